//! The components of `tests/guests`, built. Each goes by the name of its `[[bin]]`, such as `probe`.

static COMPONENTS: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/components.rs"));

pub fn bytes(name: &str) -> &'static [u8] {
    COMPONENTS.iter().find(|(known, _)| *known == name).unwrap_or_else(|| panic!("tests/guests has no {name}")).1
}

pub fn path(name: &str) -> String {
    format!("{}/{name}.wasm", env!("OUT_DIR"))
}
