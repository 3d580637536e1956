//! Other people's images, unpacked.

use std::fs;
use std::path::{Path, PathBuf};

use usbstack_testkit::{Run, bash};

const UNPACK: &str = r#"
    sparse() { dd of="$1" bs=64K iflag=fullblock conv=sparse status=none; }
    for packed in "$FROM"/*; do
        name=${packed##*/}
        case $name in
            *.tar.xz) tar -xSf "$packed" --strip-components=1 ;;
            *.gz) gzip -dc "$packed" | sparse "${name%.*}" ;;
            *.xz) xz -dc "$packed" | sparse "${name%.*}" ;;
            *.zst) zstd -dc "$packed" | sparse "${name%.*}" ;;
            *) cp "$packed" . ;;
        esac
    done
    for disk in *.qcow2; do [[ ! -e $disk ]] || { qemu-img convert "$disk" "${disk%.*}.img"; rm "$disk"; }; done
"#;

/// Unpacks one format's images into a folder, and gives their names.
pub fn unpack(format: &str, into: &Path) -> Vec<String> {
    let from = PathBuf::from(std::env::var("USBSTACK_IMAGES").expect("USBSTACK_IMAGES names a folder")).join(format);
    fs::create_dir_all(into).unwrap();
    bash(UNPACK).env("FROM", from).current_dir(into).succeeds();
    let names = fs::read_dir(into).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut names =
        Vec::from_iter(names.filter(|name| !name.to_lowercase().ends_with(".bek") && name != "images.conf"));
    names.sort();
    assert!(!names.is_empty(), "there are no images of {format}");
    names
}
