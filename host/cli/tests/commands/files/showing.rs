//! Checksum lines, the progress bar and times.

use usbstack_testkit::{Run, noise};

use crate::common::Desk;

#[test]
fn sha256sum_checks_the_line_of_a_disguised_name_and_a_terminal_gets_escapes() {
    let desk = Desk::holding(&[("a\u{202e}gpj.exe", b"1"), ("b\u{2028}", b"2"), ("-", b"3")]);
    let warnings = desk.sh("$USBSTACK cp -r ::/ out 2>&1");
    assert!(warnings.contains(r"warning: ::/a\u{202e}gpj.exe: copied, but its name has a character that disguises it"));
    let checked = desk.sh("$USBSTACK sum -r ::/ >sums; cd out; sha256sum --check --strict ../sums </dev/null");
    assert_eq!(checked.matches(": OK\n").count(), 3);
    assert_eq!(desk.sh("cd out; rm a*; sha256sum --status --check ../sums || echo $?"), "1\n");
    let screen = desk.on_terminal("sum -r ::/", "");
    assert!(screen.contains(r"  a\u{202e}gpj.exe") && !screen.contains('\u{202e}'), "{screen}");
}

#[test]
fn the_bar_names_the_file_shows_a_stall_and_ends_with_a_summary() {
    let desk = Desk::holding(&[("big", &noise(1, 2 << 20))]);
    let screen = desk.on_terminal("--pace --stick-speed high sum ::/big", "");
    assert!(screen.contains("/2.00 MiB") && screen.contains("usbstack: summed 1 file, 2.0 MiB, in "), "{screen}");
    // The file takes 512 commands, so this one is well within it.
    let screen = desk.on_terminal("--max-transfer 4K --fault slow-data=3500@400 cp ::/big out", "");
    for shown in ["stalled for ", "::/big", "usbstack: copied 1 file, 2.0 MiB, in "] {
        assert!(screen.contains(shown), "{shown} in {screen}");
    }
}

#[test]
fn programs_still_get_lines_of_done_and_total() {
    let desk = Desk::holding(&[("f", b"12345")]);
    let run = ["run", "--allow", "all", "files.wac", "--progress"];
    assert_eq!(desk.stick(&[&run[..], &["cp", "::/f", "::/g"]].concat()).succeeds(), "5 5\n");
    assert_eq!(desk.stick(&[&run[..], &["sum", "::/f"]].concat()).succeeds().lines().count(), 1);
}

#[test]
fn fat_times_have_the_offset_of_their_own_date_as_in_mtools() {
    let times = Desk::new(8 << 20, &["mkfs.fat"]).sh("export TZ=CET-1CEST,M3.5.0,M10.5.0/3; mkdir in ours theirs
        touch -d @1705320000 in/winter; touch -d @1721044800 in/summer
        mcopy -sm -i stick.img in ::/m; $USBSTACK cp -r ::/m/. ours
        $USBSTACK cp -r in ::/u; mcopy -m -i stick.img '::/u/*' theirs
        stat -c %Y {ours,theirs}/{winter,summer} | xargs");
    assert_eq!(times, "1705320000 1721044800 1705320000 1721044800\n");
}
