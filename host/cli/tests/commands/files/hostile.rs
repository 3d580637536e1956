//! Volumes made to hurt whoever copies them.

use usbstack_testkit::Run;

use crate::common::{Desk, utf16};

/// Offsets in an entry set: the stream's name length, first cluster and size, and the name.
const NAME_LENGTH: usize = 35;
const FIRST_CLUSTER: usize = 52;
const SIZE: usize = 56;
const NAME: usize = 66;

fn rename(desk: &Desk, from: &str, to: &[u8]) {
    desk.edit_entries(from, |set| {
        set[NAME_LENGTH] = (to.len() / 2) as u8;
        set[NAME..].fill(0);
        set[NAME..][..to.len()].copy_from_slice(to);
    });
}

#[test]
fn hostile_names_stay_inside_the_target_and_never_reach_the_terminal() {
    let names = ["..", "../../escaped", "/etc/x", "a\0b", "\x1b[2J\n", "twin", "twin", "..~1"].map(utf16);
    let surrogates = [vec![0, 0xd8], vec![1, 0xd8]];
    let files: Vec<_> = (0..10).map(|number| (format!("name-{number}"), format!("{number}\n"))).collect();
    let desk = Desk::holding(&files.iter().map(|(name, text)| (name.as_str(), text.as_bytes())).collect::<Vec<_>>());
    names.iter().chain(&surrogates).zip(&files).for_each(|(hostile, (name, _))| rename(&desk, name, hostile));

    desk.sh("mkdir -p deep/er/out");
    let messages = desk.stick(&["cp", "-r", "::/", "deep/er/out"]).fails(1);
    assert_eq!(messages.matches("copied as").count(), 7, "{messages}");
    for reason in ["no file can have that name", "has a slash", "has a control character", "is taken"] {
        assert!(messages.contains(reason), "{reason} in {messages}");
    }
    let check =
        desk.sh("$USBSTACK sum -r ::/ >sums; cd deep/er/out; sha256sum --check --warn ../../../sums 2>&1 || true");
    assert!(check.contains("FAILED") && !check.contains("improperly"), "{check}");
    assert_eq!(desk.sh("find deep -type f -printf '%h\n' | uniq -c | xargs"), "10 deep/er/out\n");
    assert_eq!(
        desk.sh("find deep -type f -exec cat {} + | sort | xargs; cat deep/er/out/..~1"),
        "0 1 2 3 4 5 6 7 8 9\n7\n"
    );
    let printed = desk.sh("$USBSTACK ls -lR; $USBSTACK ls --json; $USBSTACK sum -r ::/; ls -A deep/er/out") + &messages;
    assert!(printed.chars().all(|character| character == '\n' || !character.is_control()));
    assert_eq!(printed.lines().count(), 11 + 10 + 10 + 10 + 7);
}

#[test]
fn a_name_too_long_for_the_target_is_shortened() {
    let desk = Desk::holding(&[("f", b"kept")]);
    let name = format!("::/{}.txt", "写".repeat(251));
    desk.stick(&["mv", "::/f", &name]).succeeds();
    assert!(
        desk.refusal(&["cp", "-r", "::/", "out"])
            .ends_with(&format!("its name is too long for the target; copied as {}~1.txt", "写".repeat(66)))
    );
    assert_eq!(desk.sh("cat out/*"), "kept");
}

#[test]
fn a_folder_loop_and_a_size_beyond_the_disk_cost_only_themselves() {
    let desk = Desk::holding(&[("outer/inner/lost", b""), ("outer/good", b"good"), ("huge", b"1")]);
    let outer = desk.edit_entries("outer", |set| set[FIRST_CLUSTER..SIZE].to_vec());
    desk.edit_entries("inner", |set| set[FIRST_CLUSTER..SIZE].copy_from_slice(&outer));
    desk.edit_entries("huge", |set| set[SIZE..][..8].copy_from_slice(&(1_u64 << 60).to_le_bytes()));
    for command in [&["cp", "-r", "::/", "out"][..], &["sum", "-r", "::/"]] {
        let messages = desk.stick(command).fails(1);
        assert!(messages.contains("huge") && messages.contains("reached twice"), "{messages}");
    }
    assert_eq!(desk.read("out/outer/good"), b"good");
    assert!(desk.refusal(&["rm", "-r", "::/outer"]).contains("usbstack repair"));
}

#[test]
fn nesting_past_the_limit_is_named_and_the_rest_is_copied() {
    let desk = Desk::holding(&[("z", b"kept")]);
    desk.stick(&["mkdir", "-p", &format!("::{}", "/d".repeat(300))]).succeeds();
    for command in [&["cp", "-r", "::/", "out"][..], &["ls", "-R"]] {
        assert!(desk.refusal(command).ends_with("folders nest more than 256 deep"));
    }
    assert_eq!(desk.read("out/z"), b"kept");
}
