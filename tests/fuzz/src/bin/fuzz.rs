//! Runs libFuzzer on the target that `FUZZ_TARGET` names, with its seed added to the folder `FUZZ_CORPUS`.

#![no_main]

use std::path::Path;
use std::sync::LazyLock;
use std::{env, fs};

use usbstack_fuzz::{TARGETS, Target};

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = env::var("FUZZ_TARGET").unwrap_or_default();
    let names: Vec<_> = TARGETS.iter().map(|target| target.name).collect();
    TARGETS.iter().find(|target| target.name == name).unwrap_or_else(|| panic!("the targets are {names:?}"))
});

fn plant_seed() {
    let corpus = env::var_os("FUZZ_CORPUS").expect("FUZZ_CORPUS names a folder");
    fs::write(Path::new(&corpus).join("seed"), (TARGET.seed)()).expect("the corpus can be written");
}

libfuzzer_sys::fuzz_target!(init: plant_seed(), |input: &[u8]| (TARGET.run)(input));
