//! The emulated stick's flags, through the real binary and the real components.

use std::fs::{self, File};
use std::process::Command;

use tempfile::TempDir;
use usbstack_emulator::storage::Fault;
use usbstack_testkit::{Run, bash, mkfs, noise, tool, under};

use crate::common::usbstack;

const UAS: &str = "--emulate uas --dep usbstack:scsi-bot=uas";

/// A folder with `a.img`, which holds the file `data`.
struct Folder(TempDir);

fn data() -> Vec<u8> {
    noise(1, (3 << 20) + 17)
}

impl Folder {
    fn new(sector_size: &str) -> Self {
        let folder = TempDir::new().unwrap();
        mkfs(&folder.path().join("a.img"), 64 << 20, &["mkfs.fat", "-S", sector_size]);
        fs::write(folder.path().join("data"), data()).unwrap();
        tool("mcopy").current_dir(&folder).args(["-i", "a.img", "data", "::/"]).succeeds();
        Self(folder)
    }

    fn usbstack(&self, line: &str) -> Command {
        let mut command = usbstack(line.split_whitespace());
        command.current_dir(&self.0);
        command
    }

    #[track_caller]
    fn assert_copies(&self, flags: &str) {
        self.usbstack(&format!("-i a.img {flags} cp ::/data copy")).succeeds();
        let copy = self.0.path().join("copy");
        assert!(fs::read(&copy).unwrap() == data(), "wrong bytes with {flags}");
        fs::remove_file(copy).unwrap();
    }
}

#[test]
fn both_transports_read_at_both_speeds() {
    let folder = Folder::new("4096");
    for transport in ["", UAS] {
        for speed in ["high", "super"] {
            folder.assert_copies(&format!("{transport} --stick-speed {speed} --pace --stick-sector-size 4096"));
        }
    }
}

// B4 to B7 and B11
#[test]
fn faults_that_defeat_hand_off_still_give_the_right_bytes() {
    let folder = Folder::new("512");
    for fault in ["skip-data", "short-then-stall", "extra-packet", "wrong-residue", "hidden-short-data", "lose-status"]
    {
        // By then the file's own data is being read.
        folder.assert_copies(&format!("--max-transfer 64K --fault {fault}@40"));
    }
}

#[test]
fn a_fault_that_cannot_be_survived_is_named_and_leaves_no_file() {
    let folder = Folder::new("512");
    for (fault, cause) in
        [("bad-sector=4000", "sense 03/11"), ("unplug-data@40", "unplugged"), ("bad-tag@40-", "another command")]
    {
        let message = folder.usbstack(&format!("-i a.img --max-transfer 64K --fault {fault} cp ::/data copy")).fails(1);
        assert!(message.contains(cause) && message.lines().count() == 1, "{fault}: {message}");
        assert!(!folder.0.path().join("copy").exists());
    }
}

#[test]
fn wrong_flags_and_images_say_what_to_do() {
    let folder = Folder::new("512");
    fs::write(folder.0.path().join("empty.img"), []).unwrap();
    for (line, code, advice) in [
        ("--fault bad-tag ls", 1, "add -i IMAGE"),
        ("--emulate with-keyboard ls", 1, "add -i IMAGE"),
        ("-i a.img --fault bad-tags ls", 2, "bad-tag, "),
        ("-i missing.img ls", 1, "cannot open the image missing.img"),
        ("-i . ls", 1, "is a directory"),
        ("-i empty.img ls", 1, "too small"),
    ] {
        let message = folder.usbstack(line).fails(code);
        assert!(message.contains(advice), "{line}: {message}");
    }
}

#[test]
fn a_stick_that_is_also_something_else_lists_as_that_and_still_reads() {
    let folder = Folder::new("512");
    let flags = "--emulate with-keyboard,with-network";
    let listing = folder.usbstack(&format!("-i a.img {flags} list -v")).succeeds().to_lowercase();
    assert!(listing.contains("hid") && listing.contains("cdc"), "{listing}");
    folder.assert_copies(flags);
    folder.assert_copies(&format!("{flags},uas-only"));
}

#[test]
fn an_image_opens_with_the_sector_size_that_it_states_unless_the_flag_says_otherwise() {
    let folder = Folder::new("4096");
    let script = "mv a.img volume; truncate -s 70M a.img; printf 'g\\nn\\n1\\n256\\n\\nw\\n' | fdisk -b 4096 a.img
        dd if=volume of=a.img bs=1M seek=1 conv=notrunc,sparse";
    bash(script).current_dir(&folder.0).succeeds();
    folder.assert_copies("");
    assert!(folder.usbstack("-i a.img --stick-sector-size 512 ls").fails(1).contains("4096-byte"));
}

#[test]
fn readers_of_an_image_work_together_and_never_beside_a_writer() {
    let folder = Folder::new("512");
    let other = File::open(folder.0.path().join("a.img")).unwrap();
    other.lock_shared().unwrap();
    folder.assert_copies("");
    assert!(folder.usbstack("-i a.img rm ::/data").fails(1).ends_with("for writing: in use by another program\n"));
    other.lock().unwrap();
    assert!(folder.usbstack("-i a.img ls").fails(1).ends_with("a.img: another program has it open for writing\n"));
}

#[test]
fn an_image_that_cannot_grow_is_not_called_damaged() {
    let folder = Folder::new("512");
    // Fills the compile cache, which the limit would also stop.
    folder.usbstack("-i a.img cp data ::/second").succeeds();
    // As on a full disk, writes past a point fail, and the volume's tables before it do not.
    let limited = ["env", "--ignore-signal=XFSZ", "prlimit", "--fsize=8000000"];
    let message = under(&limited, &folder.usbstack("-i a.img cp data ::/third")).fails(1);
    assert!(message.contains("the image a.img: File too large") && message.contains("no space is left"), "{message}");
    assert!(!message.contains("damaged"), "{message}");
}

#[test]
fn a_stick_that_miscounts_works_with_the_setting_that_its_error_names() {
    const SETTING: &str = "--set usbstack:scsi-bot.ignore-residue";
    let folder = Folder::new("512");
    // Small commands put this far past the start, where a wrong residue would be found out.
    let faulty = "-i a.img --max-transfer 512 --fault wrong-residue@1000- cp ::/data copy";
    assert!(folder.usbstack(faulty).fails(1).contains(&format!("{SETTING}=true")));
    assert!(folder.usbstack(&format!("{SETTING}=maybe {faulty}")).fails(1).contains("true or false"));
    folder.usbstack(&format!("{SETTING}=true {faulty}")).succeeds();
    assert!(fs::read(folder.0.path().join("copy")).unwrap() == data());
}

#[test]
fn the_manual_lists_every_fault() {
    let manual = include_str!("../../../../docs/emulator.md");
    for (name, effect) in Fault::kinds() {
        assert!(manual.contains(&format!("| `{name}` | {effect}")), "{name}");
    }
}

#[test]
fn bytes_after_the_last_whole_sector_draw_one_warning() {
    let desk = crate::common::Desk::exfat();
    let told = desk.sh("printf tail >>stick.img; $USBSTACK ls 2>&1; truncate -s %512 stick.img; $USBSTACK ls 2>&1");
    assert!(told.lines().count() == 1 && told.contains("the last 4 bytes of stick.img"), "{told}");
}
