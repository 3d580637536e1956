//! DNS-SD between two network namespaces. They are made here, and reach nothing but each other.

use usbstack_testkit::{Run, tool};

use crate::common::{binary_folder, environment};

/// Gives `far COMMAND`, which runs across a link. Every process ends with the script.
const NETWORK: &str = r#"
    mount -t tmpfs tmpfs /run
    cd /run
    ip netns add far
    ip link add name near0 type veth peer name far0 netns far
    far() { ip netns exec far "$@"; }
    ip link set lo up; ip address add 192.0.2.1/24 dev near0; ip link set near0 up
    far sh -c 'ip link set lo up; ip address add 192.0.2.2/24 dev far0; ip link set far0 up'
    serve() { mkfifo ready; far usbstack serve --emulate loopback "$@" >ready & read -r _ <ready; }
    discover() { for _ in 1 2 3 4 5; do usbstack list --discover "$@" | grep . && return; done; }
"#;

fn isolated(script: &str) -> std::process::Command {
    let mut command = tool("unshare");
    command.args(["--map-root-user", "--net", "--mount", "--pid", "--fork", "--kill-child", "bash", "-ec"]);
    command.arg(format!("PATH='{}':$PATH\n{NETWORK}\n{script}", binary_folder().display()));
    command.envs(environment());
    command
}

#[test]
fn an_advertised_server_is_discovered_and_usable() {
    let script =
        "serve --advertise --listen 0.0.0.0; discover | tee found; usbstack list --remote $(cut -d' ' -f1 found)";
    let stdout = isolated(script).succeeds();
    assert!(stdout.starts_with("192.0.2.2:3240  usbstack-") && stdout.contains("\nBus 001 Device 002"), "{stdout}");
}

#[test]
fn the_address_that_it_listens_on_is_the_one_announced() {
    let script = "far ip address add 192.0.2.9/24 dev far0; serve --advertise --listen 192.0.2.9:4000; discover --json";
    let stdout = isolated(script).succeeds();
    assert!(stdout.starts_with(r#"{"address":"192.0.2.9:4000","name":"usbstack-"#), "{stdout}");
}

#[test]
fn by_default_a_server_is_neither_announced_nor_reachable() {
    let stderr = isolated("serve; usbstack list --discover; usbstack list --remote 192.0.2.2").fails(1);
    assert!(stderr.contains("found no server") && stderr.contains("connection refused"), "{stderr}");
}

#[test]
fn advertising_a_loopback_address_is_refused() {
    assert!(isolated("usbstack serve --emulate loopback --advertise").fails(1).contains("--advertise with --listen"));
}
