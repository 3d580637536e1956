use std::fs;
use std::path::Path;

fn code(path: &Path) -> Vec<String> {
    if path.is_dir() {
        return fs::read_dir(path).unwrap().flat_map(|entry| code(&entry.unwrap().path())).collect();
    }
    let source = fs::read_to_string(path).unwrap();
    source.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with("//")).map(String::from).collect()
}

/// The back-end trait is counted too, since the core's conversions live there.
#[test]
fn the_trusted_core_is_small_and_names_no_device_class() {
    let host = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../host");
    let lines = [code(&host.join("wasi-usb/src")), code(&host.join("backend/src"))].concat();
    println!("{} lines", lines.len());
    assert!((500..=2000).contains(&lines.len()));
    let text = lines.join(" ").to_lowercase();
    let words: Vec<_> = text.split(|character: char| !character.is_alphanumeric()).collect();
    for class in ["scsi", "storage", "hid", "cdc", "gamepad", "emulator"] {
        assert!(!words.contains(&class), "{class}");
    }
}
