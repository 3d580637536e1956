//! Each flag that the release took must still be taken: by the same subcommands, and on the same sides of them.
//!
//! `command_lines.txt` lists them. To write it again, set `USBSTACK_RELEASED_BINARY` to a build of the release.

use std::collections::BTreeSet;
use std::env;
use std::fs;
use std::path::Path;

use tempfile::TempDir;
use usbstack_testkit::{Run, tool};

use crate::common::{BINARY, environment};

const LIST: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/released/command_lines.txt");
const HEADING: &str = "# Generated from the binary of f0be1e8 by command_lines.rs.\n\
    # A flag, the subcommands that it may stand before, and those that it may follow. A star is all of them.\n";

/// These parse, and are then refused. The release ignored the flag and shared the whole stick.
const REFUSED_ON_PURPOSE: [&str; 2] = ["`serve` cannot honour --lun", "`serve` cannot honour --partition"];

/// Each released subcommand, with operands that it takes.
const SUBCOMMANDS: [(&str, &str); 19] = [
    ("audit", "missing.wac"),
    ("cat", "::/a ::/b"),
    ("completions", "fish"),
    ("compose", "missing.wac"),
    ("cp", "::/a ::/b c"),
    ("demo", ""),
    ("export", "/dev/null/folder"),
    ("format", ""),
    ("gamepad", ""),
    ("list", ""),
    ("ls", "::/a ::/b"),
    ("mkdir", "::/a ::/b"),
    ("mount", "missing"),
    ("mv", "::/a ::/b"),
    ("rm", "::/a ::/b"),
    ("run", "missing.wasm --for-the-application"),
    ("serial", ""),
    ("serve", ""),
    ("sum", "::/a ::/b"),
];

/// A line that stops soon after it is parsed, and reaches no real device and no network.
fn command_line(before: &str, (subcommand, operands): (&str, &str), after: &str) -> String {
    let has = |names: &[&str]| [before, after].iter().any(|flag| names.contains(&flag.split(' ').next().unwrap()));
    let output = if subcommand == "compose" && !has(&["-o", "--output"]) { "-o out.wasm" } else { "" };
    let stopper = match () {
        // Only help stops these. It checks names and values, but not how flags combine.
        () if subcommand == "demo" || has(&["--remote", "--discover"]) => "--help",
        () if has(&["-i", "--image"]) => "",
        () => "-i missing.img",
    };
    format!("{before} {subcommand} {after} {stopper} {output} {operands}")
}

/// The error is the command's complaint. Bad usage exits with 2, and a missing file with 1.
fn parses(binary: &Path, folder: &TempDir, line: &str) -> Result<(), String> {
    let mut command = tool("timeout");
    command.arg("60").arg(binary).args(line.split_whitespace()).envs(environment()).current_dir(folder);
    let output = command.output().unwrap();
    let complaint = String::from_utf8_lossy(&output.stderr);
    match output.status.code() {
        Some(0 | 1) => Ok(()),
        Some(2) if REFUSED_ON_PURPOSE.iter().any(|refusal| complaint.contains(refusal)) => Ok(()),
        _ => Err(format!("usbstack {line}: {}: {complaint}", output.status)),
    }
}

/// Values to try for a flag whose help lists none.
fn sample_values(flag: &str) -> &'static [&'static str] {
    match flag {
        "--device" => &["0781:5581"],
        "--bus-id" => &["1-2", "1-2.3"],
        "--allow" | "--deny" => &["0781:5581", "0781:*", "1-2", "class=hid", "all"],
        "--capture" => &["out.pcap"],
        "--image" => &["missing.img"],
        "--fault" => &["bad-tag@7", "bad-sector=2048"],
        "--remote" | "--listen" => &["127.0.0.1", "127.0.0.1:3241"],
        "--lun" | "--partition" | "--port" => &["0", "1"],
        "--limit-handles" | "--baud" => &["9600"],
        "--max-transfer" | "--cluster-size" => &["32K"],
        "--limit-memory" | "--limit-transfer" | "--limit-held" => &["16M"],
        "--limit-compute" => &["0", "500ms", "2m"],
        "--dep" => &["usbstack:exfat=missing.wasm"],
        "--trust" => &["usbstack:exfat"],
        "--label" => &["STICK"],
        "--type" => &["exfat", "fat12", "fat16", "fat32", "fat", "vfat"],
        "--framing" => &["8N1", "7E2", "5M1.5"],
        "--dtr" | "--rts" => &["on", "off"],
        "--linger" => &["0.5", "inf"],
        "--dir" => &[".", ".::/guest"],
        "--env" => &["NAME", "NAME=value"],
        "--output" => &["out.wasm"],
        _ => panic!("give a value for {flag}"),
    }
}

/// Each spelling of each flag in a page of `-h`, with each value.
fn flags_in(help: &str) -> Vec<String> {
    let mut flags = Vec::new();
    for entry in help.replace("\n      --", "\n  --").split("\n  -").skip(1).map(|entry| format!("-{entry}")) {
        let words: Vec<_> = entry.split_whitespace().map(|word| word.trim_end_matches([',', ']'])).collect();
        let names: Vec<_> = words.iter().take_while(|word| word.starts_with('-')).collect();
        let listed = entry.split_once("values:").map(|(_, rest)| rest.split(']').next().unwrap().split(','));
        let values: Vec<_> = match listed {
            _ if !words[names.len()].starts_with('<') => vec![""],
            Some(listed) => listed.map(str::trim).collect(),
            None => sample_values(names[names.len() - 1]).into(),
        };
        flags.extend(names.iter().flat_map(|name| values.iter().map(move |value| format!("{name} {value}"))));
    }
    flags
}

/// Tries every flag with every subcommand, which also finds the aliases that a help page leaves out.
fn write_list(release: &Path) {
    let folder = TempDir::new().unwrap();
    let help = |(subcommand, _)| std::process::Command::new(release).args([subcommand, "-h"]).succeeds();
    let flags: BTreeSet<_> = SUBCOMMANDS.into_iter().flat_map(|subcommand| flags_in(&help(subcommand))).collect();
    let mut list = String::from(HEADING);
    for flag in flags.iter().map(|flag| flag.trim()).chain(["-V", "--version"]) {
        let [before, after] = [(flag, ""), ("", flag)].map(|(before, after)| {
            let takes = |subcommand: &_| parses(release, &folder, &command_line(before, *subcommand, after)).is_ok();
            let names: Vec<_> = SUBCOMMANDS.into_iter().filter(takes).map(|(name, _)| name).collect();
            if names.len() == SUBCOMMANDS.len() { "*".into() } else { names.join(" ") }
        });
        assert!(!(before.is_empty() && after.is_empty()), "the release never takes {flag}");
        list += format!("{flag} | {before} | {after}").trim_end();
        list += "\n";
    }
    fs::write(LIST, list).unwrap();
}

#[test]
fn each_released_flag_parses_wherever_it_did() {
    if let Some(release) = env::var_os("USBSTACK_RELEASED_BINARY") {
        write_list(release.as_ref());
    }
    let mut lines = Vec::from(SUBCOMMANDS.map(|subcommand| command_line("", subcommand, "")));
    for row in fs::read_to_string(LIST).unwrap().lines().filter(|row| !row.starts_with('#')) {
        let [flag, before, after] = row.split('|').map(str::trim).collect::<Vec<_>>()[..] else { panic!("{row}") };
        for subcommand in SUBCOMMANDS {
            let is_in = |names: &str| names.split(' ').any(|name| name == "*" || name == subcommand.0);
            lines.extend(is_in(before).then(|| command_line(flag, subcommand, "")));
            lines.extend(is_in(after).then(|| command_line("", subcommand, flag)));
        }
    }
    let folder = TempDir::new().unwrap();
    let refused: Vec<_> = lines.iter().filter_map(|line| parses(BINARY.as_ref(), &folder, line).err()).collect();
    assert!(refused.is_empty(), "{} of {} lines no longer parse:\n{}", refused.len(), lines.len(), refused.concat());
}

#[test]
fn each_released_shell_has_completions_and_each_subcommand_has_help() {
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        assert!(crate::common::usbstack(["completions", shell]).succeeds().contains("usbstack"), "{shell}");
    }
    for (subcommand, _) in SUBCOMMANDS {
        assert!(crate::common::usbstack(["help", subcommand]).succeeds().contains(&format!("usbstack {subcommand}")));
    }
}
