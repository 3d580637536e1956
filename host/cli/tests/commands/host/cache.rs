//! The compile cache holds native code, so it is believed only when it is whole and the user's own.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Command, Output};

use usbstack_testkit::{Run, under};

use crate::common::Folder;
use crate::compose::forge::RUN;

/// A folder with a program that succeeds by way of atomic instructions, on a memory of this type.
fn with_program(memory: &str) -> Folder {
    let folder = Folder::default();
    let text = format!(
        r#"(component
            (core module (memory {memory})
                (func (export "run") (result i32)
                    (drop (i32.atomic.rmw.add (i32.const 0) (i32.const 7)))
                    (i32.ne (i32.atomic.load (i32.const 0)) (i32.const 7))))
            (core instance $code (instantiate 0))
            (func $run (result (result)) (canon lift (core func $code "run")))
            (instance $own (export "run" (func $run)))
            (export "{RUN}" (instance $own)))"#
    );
    folder.write("app.wasm", wat::parse_str(text).unwrap());
    folder
}

fn run(folder: &Folder) -> Command {
    let mut command = folder.usbstack("run --emulate loopback app.wasm");
    command.env("USBSTACK_CACHE", "cache");
    command
}

fn entries(folder: &Folder) -> Vec<PathBuf> {
    fs::read_dir(folder.join("cache")).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn atomic_instructions_run_but_no_memory_is_shared() {
    run(&with_program("1 1")).succeeds();
    assert!(run(&with_program("1 1 shared")).fails(1).contains("shared memory"));
}

#[test]
fn a_damaged_entry_is_compiled_again() {
    let folder = with_program("1");
    run(&folder).succeeds();
    let [entry] = &entries(&folder)[..] else { panic!("{:?}", entries(&folder)) };
    let (whole, mut random) = (fs::read(entry).unwrap(), fastrand::Rng::with_seed(4));
    for round in 0..40 {
        let (mut damaged, at) = (whole.clone(), random.usize(..whole.len()));
        damaged[at] ^= 1 << random.u8(..8);
        fs::write(entry, if round % 8 == 0 { &whole[..at] } else { &damaged }).unwrap();
        run(&folder).succeeds();
        assert!(fs::read(entry).unwrap() == whole, "byte {at}");
    }
}

#[test]
fn a_cache_that_others_can_write_is_not_used() {
    let folder = with_program("1");
    fs::create_dir(folder.join("cache")).unwrap();
    fs::set_permissions(folder.join("cache"), Permissions::from_mode(0o777)).unwrap();
    let Output { status, stderr, .. } = run(&folder).output().unwrap();
    assert!(
        status.success() && String::from_utf8(stderr).unwrap().contains("is not used: other users can write to it")
    );
    assert!(entries(&folder).is_empty());
}

#[test]
fn a_cache_that_could_not_be_written_once_heals() {
    let folder = with_program("1");
    under(&["env", "--ignore-signal=XFSZ", "prlimit", "--fsize=4096"], &run(&folder)).succeeds();
    assert!(entries(&folder).is_empty());
    run(&folder).succeeds();
    let written =
        || entries(&folder).iter().map(|entry| entry.metadata().unwrap().modified().unwrap()).collect::<Vec<_>>();
    let first = written();
    run(&folder).succeeds();
    assert!(first.len() == 1 && first == written());
}
