//! The build for another system, under its emulator. Run them with `./justw test-windows` and `./justw test-arm`.

#[path = "../common/mod.rs"]
mod common;
mod devices;
mod files;
mod same_components;
mod windows;

use std::process::Command;

use common::{Desk, IMAGE, scratch};
use usbstack_testkit::tool;

/// The program that runs that build, and its words. The last is the build itself.
fn foreign() -> Vec<String> {
    let words = std::env::var("USBSTACK_FOREIGN").expect("the recipe sets USBSTACK_FOREIGN");
    words.lines().map(String::from).collect()
}

fn is_windows() -> bool {
    foreign().last().unwrap().ends_with(".exe")
}

/// That build, in the desk's folder.
fn there(desk: &Desk, arguments: &[&str]) -> Command {
    let mut command = tool(&foreign()[0]);
    command.args(&foreign()[1..]).args(arguments).current_dir(desk.path(".")).env("TZ", "UTC0");
    command.env("USBSTACK_CACHE", scratch("foreign-cache")).env("USBSTACK_DRIVERS", "drivers");
    command
}

/// With the image plugged in.
fn on_stick(desk: &Desk, arguments: &[&str]) -> Command {
    there(desk, &[&["-i", IMAGE], arguments].concat())
}

/// As [`Desk::sh`], where `there` is that build with the image plugged in.
fn sh(desk: &Desk, script: &str) -> String {
    let (cache, words) = (scratch("foreign-cache"), foreign().join("' '"));
    let there = format!("USBSTACK_CACHE={cache:?} USBSTACK_DRIVERS=drivers '{words}' -i {IMAGE} \"$@\"");
    desk.sh(&format!("there() {{ {there}; }}; {script}"))
}
