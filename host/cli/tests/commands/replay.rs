//! `--replay`, of our own captures. The kernel suite replays Linux's.

use usbstack_testkit::Run;

use crate::common::Folder;

/// With `ls.pcap`, and the listing that it is of.
fn captured() -> (Folder, String) {
    let folder = Folder::default().with_exfat();
    let listing = folder.usbstack("-i exfat.img --stick-id 0781:5581 --capture ls.pcap ls -l ::/tree").succeeds();
    (folder, listing)
}

#[test]
fn a_capture_of_a_stick_gives_its_ids_and_the_same_listing() {
    let (folder, listing) = captured();
    assert!(folder.usbstack("--replay ls.pcap list").succeeds().contains("ID 0781:5581"));
    let output = folder.usbstack("--replay ls.pcap ls -l ::/tree").output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    assert_eq!(String::from_utf8(output.stdout).unwrap(), listing);
}

#[test]
fn a_capture_of_a_pad_gives_the_same_events() {
    let folder = Folder::default();
    let events = |devices: &str| {
        let output = folder.usbstack(&format!("{devices} gamepad --json --no-wait")).output().unwrap();
        assert_eq!(output.status.code(), Some(3), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    let live = events("--emulate gamepad-brief --capture pad.pcap");
    assert!(live.lines().count() > 5, "{live}");
    assert_eq!(events("--replay pad.pcap"), live);
}

#[test]
fn a_departure_fails_the_command_and_names_the_frame_and_the_bytes() {
    let (folder, _) = captured();
    folder.write("in", "hello");
    folder.sh("printf help >other").succeeds();
    let serial = |devices: &str, input: &str| {
        let mut command = folder.usbstack(&format!("{devices} serial"));
        command.stdin(std::fs::File::open(folder.join(input)).unwrap());
        command
    };
    assert_eq!(serial("--emulate serial --capture port.pcap", "in").succeeds(), "hello");
    let said = serial("--replay port.pcap", "other").fails(1);
    assert!(said.contains("from byte 3 it sends 70, where frame ") && said.ends_with(" has 6c 6f\n"), "{said}");

    let said = folder.usbstack("--replay ls.pcap cat ::/tree/large.bin").fails(1);
    assert!(said.contains("ls.pcap: the driver of 0781:5581 departs from the capture on endpoint 0x02"), "{said}");
}

#[test]
fn what_a_driver_leaves_unplayed_is_named() {
    let folder = Folder::default().with_exfat();
    folder.usbstack("-i exfat.img --capture all.pcap sum ::/tree/large.bin").succeeds();
    let output = folder.usbstack("--replay all.pcap ls ::/tree/large.bin").output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success() && said.contains("did not ask for"), "{said}");
}

#[test]
fn a_capture_that_stops_between_frames_is_named_wherever_it_stops() {
    let (folder, _) = captured();
    let whole = folder.read("ls.pcap");
    let after = |start: &usize| Some(start + 16 + u32::from_le_bytes(*whole[start + 8..].first_chunk()?) as usize);
    for end in std::iter::successors(Some(24), after).skip(24).take(12) {
        folder.write("cut.pcap", &whole[..end]);
        let said = folder.usbstack("--replay cut.pcap ls -l ::/tree").fails(1);
        assert!(said.contains("cut.pcap: ") && said.contains("frame "), "{said}");
    }
}

#[test]
fn a_bad_capture_is_refused_with_its_cause() {
    let (folder, _) = captured();
    let whole = folder.read("ls.pcap");
    let with = |at: usize, byte: u8| [&whole[..at], &[byte], &whole[at + 1..]].concat();
    // The file's header has 24 bytes, and each frame's 16. The first two frames fetch the device descriptor.
    let without_descriptor = [&whole[..24], &whole[24 + 2 * (16 + 64) + 18..]].concat();
    for (bytes, cause) in [
        (b"not a capture".to_vec(), "neither a pcap nor a pcapng file"),
        (whole[..24].to_vec(), "it holds no transfer"),
        (whole[..whole.len() - 1].to_vec(), "damaged or cut short"),
        (with(20, 1), "frame 1: its link type is ETHERNET"),
        (with(24 + 16 + 8, b'?'), "frame 1: 0x3f is no usbmon event"),
        (without_descriptor, "its descriptors are not in the capture"),
    ] {
        folder.write("bad.pcap", bytes);
        let said = folder.usbstack("--replay bad.pcap list").fails(1);
        assert!(said.starts_with("usbstack: cannot replay bad.pcap: ") && said.contains(cause), "{said}");
    }
    folder.sh("truncate -s 257M huge.pcap").succeeds();
    assert!(folder.usbstack("--replay huge.pcap list").fails(1).contains("larger than the limit of 256.0 MiB"));
    folder.usbstack("--replay ls.pcap --capture ls.pcap ls").fails(1);
    assert!(folder.read("ls.pcap") == whole);
    assert!(folder.usbstack("--stick-id 0781:5581 list").fails(1).contains("add -i IMAGE"));
    assert!(folder.usbstack("-i exfat.img --stick-id 0781:* list").fails(2).contains("expected VID:PID"));
}
