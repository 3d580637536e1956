//! The projects of `usbstack new`, built by cargo as the guide and their own READMEs say.

#[path = "../common/mod.rs"]
mod common;

use std::sync::Mutex;

use usbstack_testkit::Run;

use crate::common::{BINARY, Folder, binary_folder, commands_of, environment, scratch};

const GUIDE: &str = include_str!("../../../../docs/write-a-driver.md");
/// The projects share one `target`, and find our libraries compiled there unless the command is newer.
const SHARING: &str = r#"
    PATH=$BUILT:$PATH
    share() { ln -s "$SHARED" "$1/target"; find "$1/usbstack" -exec touch -r "$BINARY" {} +; }"#;

/// What `script` prints. In it, `share PROJECT` must follow `usbstack new`.
fn run(folder: &Folder, script: &str) -> String {
    // They take turns, since they build files of the same names.
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
    std::fs::create_dir_all(scratch("projects")).unwrap();
    let mut shell = folder.sh(&format!("{SHARING}\n{script}"));
    shell.envs(environment()).env("USBSTACK_DRIVERS", folder.join("kept")).env_remove("CARGO_TARGET_DIR");
    shell.env("BUILT", binary_folder()).env("BINARY", BINARY).env("SHARED", scratch("projects")).succeeds()
}

/// The speed in the last row of the table that `bench` printed last.
fn speed(printed: &str) -> f64 {
    let row = printed.lines().last().unwrap();
    row.split_whitespace().nth_back(2).and_then(|median| median.parse().ok()).expect(printed)
}

#[test]
fn the_guide_writes_tests_checks_mounts_and_measures_a_file_system() {
    let folder = Folder::default().with_exfat();
    let script = commands_of(GUIDE).replacen("cd tarfs\n", "share tarfs; cd tarfs\n", 1);
    let printed = run(&folder, &format!("mkdir empty; cd empty\n{script}"));
    for line in [
        "test tests::reads_what_tar_wrote ... ok",
        "passed   forms: it hands data off",
        "passed   mutations: 100 trials",
    ] {
        assert!(printed.lines().any(|found| found == line), "{line}: {printed}");
    }
    assert!(printed.contains("2 files, 6888902 bytes") && (0.1..3.0).contains(&speed(&printed)), "{printed}");
    assert!(folder.join("empty/tarfs/cost.html").exists());
    // With the driver kept, a built-in one still gets its own volumes.
    assert_eq!(run(&folder, "usbstack driver list | grep -c tarfs; usbstack -i exfat.img ls"), "1\ntree\n");
}

/// Gives what its README's commands print.
fn follow_readme(folder: &Folder, kind: &str) -> String {
    run(folder, &format!("usbstack new {kind} mine; share mine"));
    let readme = String::from_utf8(folder.read("mine/README.md")).unwrap();
    let printed = run(folder, &format!("cd mine; cargo clippy -- -D warnings\n{}", commands_of(&readme)));
    assert!(printed.contains("\ntest tests::") && speed(&printed) > 0.0, "{printed}");
    printed
}

#[test]
fn a_file_system_shows_its_file_its_log_and_its_panic() {
    let folder = Folder::default();
    assert!(follow_readme(&folder, "file-system").contains(" hello.bin\n"));
    let script = r#"
        cd mine
        sed -i 's/^ *log::debug.*/&\nassert!(name.len() > 99, "too short");/' src/lib.rs
        cargo build --bin mine
        usbstack -i disk.img --driver target/wasm32-unknown-unknown/debug/mine.wasm --log ls 2>&1 || true"#;
    let said = run(&folder, script);
    assert!(said.contains("usbstack: example:mine: debug: the file is called hello.bin\n"), "{said}");
    assert!(said.contains("example:mine panicked at src/lib.rs:") && said.contains(":1: too short"), "{said}");
}

#[test]
fn a_block_layer_shows_the_volume_inside() {
    assert!(follow_readme(&Folder::default(), "block-layer").contains(" README.md\n"));
}

#[test]
fn a_storage_transport_reads_the_emulated_stick() {
    assert!(follow_readme(&Folder::default(), "storage-transport").contains(" README.md\n"));
}

#[test]
fn a_gamepad_transport_shows_the_stick_move() {
    let printed = follow_readme(&Folder::default(), "gamepad-transport");
    assert_eq!(printed.matches(r#"{"event":"state","#).count(), 39, "{printed}");
}

#[test]
fn a_serial_transport_echoes() {
    assert!(follow_readme(&Folder::default(), "serial-transport").contains("# mine\n"));
}

#[test]
fn an_application_counts_the_file() {
    assert!(follow_readme(&Folder::default(), "application").contains("\n1 files, "));
}

/// It takes over a minute and hardly computes, so it runs here, beside the builds.
#[test]
fn uas_passes_its_device_faults() {
    let verdict = Folder::default().usbstack("check uas --rule device-faults").succeeds();
    assert_eq!(verdict, "passed   device-faults: 24 trials\n");
}
