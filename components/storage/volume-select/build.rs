//! Writes the bindings of a world that imports `volume` twice, as `first` and `second`.
//!
//! A world can import a named interface only once, so each import is a copy of the interface's body.

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let source = "../../../wit/storage/volume.wit";
    println!("cargo::rerun-if-changed={source}");
    let wit = fs::read_to_string(source)?;
    let (_, rest) = wit.split_once("interface volume {").expect("volume.wit declares volume");
    let (body, _) = rest.split_once("\n}").expect("the interface ends at the start of a line");
    let body = body.replace("use types.", "use usbstack:storage/types@0.1.0.");
    let imports = ["first", "second"].map(|name| format!("import {name}: interface {{{body}\n}}\n")).concat();
    let world = format!("package usbstack:volume-select;\nworld volumes {{\n{imports}}}");

    // As a macro, so that its panics name the file that calls it, and not this build's folder.
    let bindings = format!(
        r#"macro_rules! bindings {{ () => {{ wit_bindgen::generate!({{
            path: ["../../../wit/usb", "../../../wit/storage"],
            inline: {world:?},
            with: {{
                "wasi:usb/errors@0.2.1": usbstack_usb::bindings::wasi::usb::errors,
                "wasi:usb/transfers@0.2.1": usbstack_usb::bindings::wasi::usb::transfers,
                "usbstack:storage/types@0.1.0": usbstack_storage::types,
            }},
        }}); }} }}"#
    );
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    fs::write(out.join("bindings.rs"), bindings)
}
