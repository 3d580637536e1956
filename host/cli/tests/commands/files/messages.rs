//! A mistake or a failure is told with its real cause and what to do.

use usbstack_testkit::Run;

use crate::common::{Desk, IMAGE};

#[test]
fn a_local_path_changes_nothing_on_the_stick() {
    let desk = Desk::holding(&[("f", b"1")]);
    let before = desk.read(IMAGE);
    for arguments in [&["rm", "f"][..], &["mkdir", "d"], &["mv", "::/f", "g"], &["mv", "f", "::/g"]] {
        let message = desk.stick(arguments).fails(2);
        assert!(message.contains("a path on the stick starts with ::/"), "{message}");
    }
    assert!(desk.read(IMAGE) == before);
    assert!(desk.stick(&["cp", "::/f"]).fails(2).contains("<TARGET> is missing"));
}

#[test]
fn the_path_that_is_wrong_is_the_one_named() {
    let desk = Desk::holding(&[("d/f", b"1")]);
    for (arguments, message) in [
        (&["cp", "tree/d/f", "::/no/"][..], "::/no/: no such folder"),
        (&["cp", "::/d/f", "no/"], "no/: no such folder"),
        (&["cp", "tree/d/f", "::/no/g"], "::/no: no such folder"),
        (&["mkdir", "::/no/g"], "::/no/g: there is no folder ::/no; use -p"),
        (&["mv", "::/d/f", "::/no/g"], "cannot move ::/d/f to ::/no/g: there is no folder ::/no"),
        (&["sum", "::/d"], "::/d: is a folder; use -r"),
        (&["ls", "::/*.pdf"], "::/*.pdf: no such file or folder, and nothing matches it as a pattern"),
    ] {
        assert_eq!(desk.refusal(arguments), message);
    }
}

#[test]
fn a_limit_names_its_flag() {
    let desk = Desk::exfat();
    for (flag, value) in [("--limit-transfer", "1K"), ("--limit-handles", "1")] {
        let message = desk.stick(&[flag, value, "ls"]).fails(1);
        assert!(message.contains(flag), "{message}");
    }
}

#[test]
fn a_failed_flush_is_told_even_after_the_failure_that_ended_the_work() {
    let desk = Desk::exfat();
    desk.write("small", b"1");
    desk.write("large", &vec![1; 16 << 20]);
    let messages =
        desk.stick(&["--max-transfer=64K", "--fault=unplug-data@100", "cp", "small", "large", "::/"]).fails(1);
    let [work, flush, lost, outcome] = messages.lines().collect::<Vec<_>>()[..] else { panic!("{messages}") };
    assert!(work.starts_with("usbstack: large: ") && work.contains("unplugged"), "{messages}");
    assert!(flush.ends_with("; what this command wrote may be lost"), "{messages}");
    assert_eq!(lost, "usbstack: small: its copy may not have reached the stick");
    assert_eq!(outcome, "usbstack: no file of this copy is known to be safe on the stick");
}
