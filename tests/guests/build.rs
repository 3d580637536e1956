//! Writes the bindings for WASI USB under each of its package names.

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let source = "../../wit/usb/usb.wit";
    println!("cargo::rerun-if-changed={source}");
    let wit = fs::read_to_string(source)?;
    let renamed = wit.replace("package wasi:usb", "package component:usb");
    let renamed =
        renamed.replace("interface hotplug", "interface usb-hotplug").replace("import hotplug", "import usb-hotplug");
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    for (file, wit) in [("wasi.rs", wit), ("component.rs", renamed)] {
        fs::write(out.join(file), format!("wit_bindgen::generate!({{ inline: {wit:?} }});"))?;
    }
    Ok(())
}
