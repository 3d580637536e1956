//! Encodes the types of `shortcuts` and `parcels` with Latin-1 strings, which wit-bindgen has no option for.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

use wit_component::{StringEncoding, metadata};
use wit_parser::Resolve;

const WIT: &str = "../../../wit/extensions/shortcuts.wit";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={WIT}");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    for interface in ["shortcuts", "parcels"] {
        for side in ["import", "export"] {
            let (mut resolve, name) = (Resolve::new(), format!("{side}-{interface}"));
            resolve.push_file(WIT)?;
            let text =
                format!("package usbstack:bindings; world %{name} {{ {side} usbstack:extensions/{interface}@0.1.0; }}");
            let package = resolve.push_str("world.wit", &text)?;
            let world = resolve.select_world(&[package], None)?;
            fs::write(out.join(name), metadata::encode(&resolve, world, StringEncoding::CompactUTF16, None)?)?;
        }
    }
    Ok(())
}
