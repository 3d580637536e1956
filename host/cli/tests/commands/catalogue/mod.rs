//! The stack that a device gets, and drivers that the user adds.

mod adding;
mod flags;
mod info;
mod secrets;
mod transports;
mod volumes;
mod wiring;

use std::process::Command;

use serde_json::Value;
use usbstack_testkit::{Run, mkfs};
use wasm_encoder::{CustomSection, Section};

use crate::common::Folder;

const MIRROR_SETTINGS: &str = "settings = { color = '', fail = '' }";

/// `component` with a description, which counts before any that it has.
fn described(component: &[u8], description: &str) -> Vec<u8> {
    let (preamble, rest) = component.split_at(8);
    let mut bytes = preamble.to_vec();
    CustomSection { name: usbstack_catalogue::SECTION.into(), data: description.as_bytes().into() }
        .append_to(&mut bytes);
    [&bytes, rest].concat()
}

/// The stdout and the stderr of a command that succeeds.
#[track_caller]
fn both(command: &mut Command) -> (String, String) {
    let output = command.output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{command:?}\n{stdout}\n{stderr}");
    (stdout, stderr)
}

impl Folder {
    /// Writes a test component as NAME.wasm.
    fn guest(&self, name: &str) -> &Self {
        self.write(&format!("{name}.wasm"), usbstack_test_artifacts::bytes(name));
        self
    }

    /// Writes the test file system, as the package `example:NAME` with this signature.
    fn mirror(&self, name: &str, signature: &str) -> &Self {
        let description =
            format!("name = 'example:{name}'\nkind = 'file-system'\nsignature = [{signature}]\n{MIRROR_SETTINGS}");
        self.write(&format!("{name}.wasm"), described(usbstack_test_artifacts::bytes("mirror"), &description));
        self
    }

    /// A volume that no driver reads, with only the signature of ReFS.
    fn with_refs(self) -> Self {
        mkfs(&self.join("refs.img"), 8 << 20, &["mkfs.ntfs", "-FQ"]);
        self.sh(r"printf 'ReFS\0\0\0\0' | dd of=refs.img bs=1 seek=3 conv=notrunc status=none").succeeds();
        self
    }

    /// Makes `stick.img` with a table of this type. Each partition is an image of 8 MiB, and more fields for sfdisk.
    fn partitioned(&self, label: &str, partitions: &[(&str, &str)]) -> &Self {
        let images: String = partitions.iter().map(|(image, _)| format!(" {image}.img")).collect();
        let lines = (0..)
            .zip(partitions)
            .map(|(index, (_, more))| format!("start={},size=16384,{more}\n", 2048 + index * 16384));
        self.write("table", format!("label: {label}\n{}", lines.collect::<String>()));
        let script =
            format!("rm -f stick.img; truncate -s 1M stick.img; cat {images} >> stick.img; truncate -s +1M stick.img");
        self.sh(&format!("{script}; sfdisk -q --no-tell-kernel -W never stick.img < table")).succeeds();
        self
    }

    fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.usbstack(line).succeeds()).unwrap()
    }

    /// The packages of the stack that `audit` shows after the words in `line`, without `usbstack:`.
    fn stack(&self, line: &str) -> String {
        let audit = self.json(&format!("{line} audit --json"));
        let packages = audit["parts"].as_array().unwrap().iter().map(|part| part["package"].as_str().unwrap());
        packages.map(|package| package.trim_start_matches("usbstack:")).collect::<Vec<_>>().join(" ")
    }
}
