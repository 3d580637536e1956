//! Components that ask for what they should not.

use usbstack_builtins::COMPONENTS;
use usbstack_compose::Composer;

pub const DEVICE: &str = "wasi:usb/device@0.2.1";
pub const BLOCK: &str = "usbstack:storage/block@0.1.0";
pub const VOLUME: &str = "usbstack:storage/volume@0.1.0";
pub const RUN: &str = "wasi:cli/run@0.2.0";

/// A component whose every interface has the one function `get-random-u64`, which `wasi:random` really has.
pub fn component(imports: &[&str], exports: &[&str]) -> Vec<u8> {
    let imports = imports
        .iter()
        .map(|name| format!(r#"(import "{name}" (instance (export "get-random-u64" (func (result u64)))))"#));
    let exports = exports.iter().map(|name| format!(r#"(export "{name}" (instance $own))"#));
    let text = format!(
        r#"(component {}
            (core module $code (func (export "f") (result i64) i64.const 4))
            (core instance $code (instantiate $code))
            (func $f (result u64) (canon lift (core func $code "f")))
            (instance $own (export "get-random-u64" (func $f)))
            {})"#,
        imports.collect::<String>(),
        exports.collect::<String>(),
    );
    wat::parse_str(text).unwrap()
}

/// The real exFAT driver, with one more import.
pub fn exfat_with(import: &str) -> Vec<u8> {
    let source = "package test:greedy; let real = new usbstack:exfat { ... }; let extra = new test:extra { ... }; export real.volume;";
    let composer = Composer::new(COMPONENTS).dep("test:extra", component(&[import], &[]));
    composer.trust("usbstack:exfat").trust("test:extra").compose("greedy.wac", source).unwrap().bytes().into()
}

/// `bytes` with a name changed for one of the same length.
pub fn renamed(bytes: &[u8], from: &str, to: &str) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for at in 0..bytes.len() {
        if bytes[at..].starts_with(from.as_bytes()) {
            bytes[at..][..from.len()].copy_from_slice(to.as_bytes());
        }
    }
    bytes
}
