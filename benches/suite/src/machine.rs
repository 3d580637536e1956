use std::collections::BTreeMap;
use std::fs;

use anyhow::{Context, Result};
use usbstack_testkit::{Run, tool};

/// What a reader needs to compare this run with another.
pub fn describe() -> Result<BTreeMap<&'static str, String>> {
    let output = |program, arguments: &[&str]| tool(program).args(arguments).succeeds().trim().to_owned();
    let processor = output("lscpu", &[]);
    let field = |text: &str, name| {
        text.lines().find_map(|line| Some(line.trim().strip_prefix(name)?.trim().to_owned())).unwrap_or("none".into())
    };
    let [model, cores, cache, hypervisor] =
        ["Model name:", "CPU(s):", "L3 cache:", "Hypervisor vendor:"].map(|name| field(&processor, name));
    let load = fs::read_to_string("/proc/loadavg")?;
    let lock = include_str!("../../../Cargo.lock").split_once("name = \"wasmtime\"\n").context("no Wasmtime")?.1;
    Ok(BTreeMap::from([
        ("Processor", format!("{model}, {cores} cores, L3 cache {cache}, hypervisor {hypervisor}")),
        ("Memory", field(&fs::read_to_string("/proc/meminfo")?, "MemTotal:")),
        ("System", output("uname", &["-srm"])),
        ("Load average at the start", load.split(' ').take(1).collect()),
        ("Rust", output("rustc", &["--version"])),
        ("Wasmtime", field(lock, "version =").replace('"', "")),
        ("Date", format!("{:.0}", jiff::Timestamp::now())),
    ]))
}
