//! The released WIT is frozen. A file may gain interfaces and worlds, and its comments may change.

use std::fs;
use std::path::Path;

use usbstack_testkit::Run;

use crate::common::Folder;
use crate::{release, released_names};

/// Each top-level declaration of a file, without its comments and with single spaces.
fn declarations(file: &Path) -> Vec<String> {
    let source = fs::read_to_string(file).unwrap_or_else(|error| panic!("{}: {error}", file.display()));
    let words = source.lines().flat_map(|line| line.split("//").next().unwrap().split_whitespace());
    let (mut finished, mut current, mut depth) = (Vec::new(), Vec::new(), 0);
    for word in words {
        current.push(word);
        depth = depth + word.matches('{').count() - word.matches('}').count();
        if depth == 0 && word.ends_with([';', '}']) {
            finished.push(std::mem::take(&mut current).join(" "));
        }
    }
    assert!(current.is_empty() && finished.len() > 1, "{}", file.display());
    finished
}

#[test]
fn export_still_writes_each_released_declaration_in_the_same_file() {
    let folder = Folder::default();
    folder.usbstack("export out").succeeds();
    for package in released_names("wit", "") {
        for name in released_names(&format!("wit/{package}"), ".wit") {
            let file = format!("wit/{package}/{name}.wit");
            let today = declarations(&folder.join("out").join(&file));
            for declaration in declarations(&release().join(&file)) {
                assert!(today.contains(&declaration), "{file} no longer declares:\n{declaration}");
            }
        }
    }
}
