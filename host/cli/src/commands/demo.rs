//! A tour on emulated devices. Each step is a real command line, run in a scratch folder.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{Write, stdout};
use std::{env, iter};

use anyhow::{Result, ensure};
use usbstack_gamepad_app::NO_PAD;

use crate::{SUCCESS, Status};

const IMAGE_BYTES: u64 = 64 << 20;
const VIDEO_BYTES: u32 = 24 << 20;
const GREETING: &str = "Hello from a stick that the kernel never parsed.\n";

const TOUR: &[(&str, &[&str])] = &[
    ("Plug in an emulated stick, which is an empty image file.", &["-i stick.img list -v"]),
    (
        "Format it and copy a folder to it. The first use of a stack compiles it, which takes a few seconds.",
        &["-i stick.img format --yes --label Demo", "-i stick.img cp -r Holiday ::/"],
    ),
    ("Read it with a stack that cannot write.", &["-i stick.img ls -lR", "-i stick.img cat ::/Holiday/hello.txt"]),
    ("What is on the stick decides which drivers it gets.", &["-i stick.img info"]),
    ("Each layer is a component, and only the lowest can reach the device.", &["-i stick.img audit"]),
    ("File data is handed up the stack, and copied only once.", &["-i stick.img --stats cp -r ::/Holiday copy"]),
    (
        "The host knows no device class. Here it carries a gamepad's stack, until the pad is unplugged.",
        &["--emulate gamepad-brief gamepad --json --no-wait"],
    ),
];

/// Runs a whole command line.
type Execute = fn(Vec<OsString>) -> Result<Status>;

pub fn run(execute: Execute) -> Result<Status> {
    let (scratch, before) = (tempfile::tempdir()?, env::current_dir()?);
    env::set_current_dir(&scratch)?;
    let status = tour(execute);
    // Windows cannot delete the working folder.
    env::set_current_dir(before)?;
    status
}

fn tour(execute: Execute) -> Result<Status> {
    let video = (0..VIDEO_BYTES / 4).flat_map(u32::to_le_bytes).collect();
    let files: [(_, Vec<u8>); 2] = [("hello.txt", GREETING.into()), ("Vidéos/海.mp4", video)];
    File::create("stick.img")?.set_len(IMAGE_BYTES)?;
    fs::create_dir_all("Holiday/Vidéos")?;
    for (name, bytes) in &files {
        fs::write(format!("Holiday/{name}"), bytes)?;
    }

    for (caption, commands) in TOUR {
        writeln!(stdout(), "# {caption}")?;
        for command in *commands {
            writeln!(stdout(), "$ usbstack {command}")?;
            let status = execute(iter::once("usbstack").chain(command.split(' ')).map(Into::into).collect())?;
            if ![SUCCESS, NO_PAD].contains(&status) {
                return Ok(status);
            }
        }
        writeln!(stdout())?;
    }

    for (name, bytes) in &files {
        ensure!(fs::read(format!("copy/{name}"))? == *bytes, "{name} came back different");
    }
    writeln!(stdout(), "The files came back identical. For a real stick, leave out -i: usbstack ls")?;
    Ok(SUCCESS)
}
