//! `usbstack info`.

use serde_json::json;
use usbstack_testkit::Run;

use crate::common::Folder;

#[test]
fn info_agrees_with_the_tools_that_made_the_stick() {
    let folder = Folder::default().with_exfat().with_fat().with_refs();
    folder.sh("fatlabel fat.img HELPER; exfatlabel exfat.img Photos; printf '\\2' | dd of=exfat.img bs=1 seek=106 conv=notrunc").succeeds();
    folder.partitioned("gpt", &[("refs", ""), ("exfat", ""), ("fat", "type=U")]);
    let info = folder.json("-i stick.img --emulate with-keyboard --stick-speed high info --json");
    let (device, listed) = (&info["device"], folder.json("-i stick.img list --json"));
    assert!(
        device["serial"].is_string() && device["serial"] == listed["serial"] && device["bus_id"] == listed["bus_id"],
        "{info}"
    );
    assert_eq!((&device["speed"], &device["also"]), (&json!("high"), &json!(["a keyboard"])));
    let unit = &info["units"][0];
    assert_eq!((&unit["table"], &unit["size"]), (&json!("GPT"), &json!(26 << 20)));

    let fields = ["partition", "start", "format", "label", "dirty", "driver", "default", "role"];
    let volumes: Vec<_> =
        unit["volumes"].as_array().unwrap().iter().map(|volume| json!(fields.map(|field| &volume[field]))).collect();
    let expected = [
        json!([1, 1 << 20, "ReFS", null, null, null, false, null]),
        json!([2, 9 << 20, "exFAT", "Photos", true, "usbstack:exfat", true, null]),
        json!([3, 17 << 20, "FAT12", "HELPER", false, "usbstack:fat", false, "EFI system"]),
    ];
    assert_eq!(volumes, expected);
    let by_mtools = folder.sh("mdir -i fat.img | grep 'bytes free' | tr -dc 0-9").succeeds();
    assert_eq!(unit["volumes"][2]["free"].to_string(), by_mtools);

    let text = folder.usbstack("-i stick.img --emulate with-keyboard info").succeeds();
    let row = |name: &str| {
        text.lines().find(|line| line.contains(name)).unwrap().split_whitespace().collect::<Vec<_>>().join(" ")
    };
    assert_eq!(row("partition 1"), "├─partition 1 8.0 MiB ReFS none this is ReFS, which no driver can read");
    assert!(
        row("partition 2").ends_with("yes usbstack:exfat default") && text.contains("this stick is also a keyboard"),
        "{text}"
    );
}

#[test]
fn info_shows_added_drivers_and_keeps_their_words_inert() {
    let folder = Folder::default().with_refs();
    let text = folder.guest("mirror").usbstack("-i refs.img --driver mirror.wasm info").succeeds();
    assert!(text.contains("local:mirror") && text.contains(r"\u{1b}[2J") && !text.contains('\x1b'), "{text}");
}

#[test]
fn info_shows_the_device_even_if_it_cannot_be_read() {
    let output =
        Folder::default().with_fat().usbstack("-i fat.img --fault bad-signature info --json").output().unwrap();
    let info: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(
        output.status.code() == Some(1) && info["device"]["serial"].is_string() && info["error"].is_string(),
        "{info}"
    );
}
