//! `cp` keeps what it has read, and replaces nothing that it should not.

use usbstack_testkit::{Run, noise};

use crate::common::{Desk, IMAGE};

#[test]
fn a_copy_is_kept_if_another_program_takes_its_name_meanwhile() {
    let desk = Desk::holding(&[("d/f", &noise(1, 1 << 20))]);
    for (intrusion, source, copied) in [
        ("mkdir out", "-r ::/d", "out~1/f"),
        ("echo theirs >out", "-r ::/d", "out~1/f"),
        ("echo theirs >out", "::/d/f", "out~1"),
    ] {
        // The copy is stopped once it has its stand-in, so that the other program is surely first.
        let message = desk.sh(&format!(
            "rm -rf out out~1; $USBSTACK --pace --stick-speed full cp {source} out 2>&1 &
            until compgen -G '.usbstack-*' >/dev/null; do :; done; kill -STOP $!; {intrusion}; kill -CONT $!
            wait $! || echo $?; cmp tree/d/f {copied}; [ -d out ] || grep -q theirs out; ls -A | xargs"
        ));
        let expected = "usbstack: cannot write out: another program made it meanwhile; the copy is in out~1";
        assert_eq!(message, format!("{expected}\n1\nout out~1 stick.img tree\n"));
    }
}

#[test]
fn a_copy_is_kept_if_the_other_kind_of_entry_has_its_name() {
    let desk = Desk::holding(&[("d/f", b"read once")]);
    desk.sh("echo old >file; mkdir -p folder/f");
    assert!(desk.refusal(&["cp", "-r", "::/d", "file"]).ends_with("file~1"));
    assert_eq!(desk.refusal(&["cp", "::/d/f", "folder"]), "::/d/f: a folder is in the way; copied as f~1");
    assert_eq!(desk.sh("cat file file~1/f folder/f~1"), "old\nread onceread once");
}

#[test]
fn a_replaced_file_keeps_its_owner_and_loses_setuid_and_setgid() {
    let printed = Desk::holding(&[("f", b"stranger")]).sh("touch a; ((EUID)) || chown 1234:5678 a; chmod 6755 a
        owner=$(stat -c %u:%g a); $USBSTACK cp ::/f a; [ $(stat -c %u:%g a) = $owner ]; stat -c '%a %s' a");
    assert_eq!(printed, "755 8\n");
}

#[test]
fn no_copy_replaces_the_image_under_any_name() {
    let desk = Desk::holding(&[(IMAGE, b"x"), ("sub/hard", b"x"), ("soft", b"x"), ("good", b"good")]);
    desk.sh("mkdir sub; ln stick.img sub/hard; ln -s stick.img soft");
    let before = desk.read(IMAGE);
    for target in [IMAGE, "sub/hard", "soft", "sub/../stick.img"] {
        assert_eq!(
            desk.refusal(&["cp", "::/good", target]),
            format!("cannot write to {target}: it is the image stick.img")
        );
    }
    let messages = desk.stick(&["cp", "-r", "::/", "."]).fails(1);
    assert_eq!(messages.matches("not copied: it would replace the image stick.img").count(), 3, "{messages}");
    let by_link = desk.usbstack(&["-i", "soft", "cp", "::/soft", "::/stick.img", "."]).fails(1);
    assert_eq!(by_link.matches("it would replace the image soft").count(), 2, "{by_link}");
    assert!(desk.sh("$USBSTACK cat ::/good 2>&1 >>soft || true").contains("cannot write to stdout: it is the image"));
    assert!([IMAGE, "sub/hard", "soft"].iter().all(|name| desk.read(name) == before));
    assert_eq!(desk.read("good"), b"good");
}

#[test]
fn a_capture_and_a_copy_or_the_image_do_not_replace_each_other() {
    let desk = Desk::holding(&[("usb.pcap", b"x")]);
    let before = desk.read(IMAGE);
    for target in [".", "usb.pcap"] {
        assert!(
            desk.refusal(&["--capture", "usb.pcap", "cp", "::/usb.pcap", target]).ends_with("the capture usb.pcap")
        );
        assert!(desk.read("usb.pcap").len() > 1);
    }
    assert!(desk.refusal(&["--capture", "./stick.img", "ls"]).ends_with("it is the image stick.img"));
    assert!(desk.read(IMAGE) == before);
}

#[test]
fn the_image_is_left_out_of_a_copy_onto_itself() {
    let desk = Desk::exfat();
    desk.write("z", b"after the image");
    assert_eq!(desk.refusal(&["cp", "-r", ".", "::/"]), "./stick.img: not copied: it is the image stick.img");
    assert_eq!(desk.stick(&["ls"]).succeeds(), "z\n");
}

#[test]
fn sources_of_one_name_are_all_kept_in_any_order_and_at_any_depth() {
    let files: [(&str, &[u8]); 4] = [("a/x", b"1\n"), ("b/x/f", b"2\n"), ("c/x", b"3\n"), ("d/x/f", b"4\n")];
    let desk = Desk::holding(&files);
    for order in ["a,b,c,d", "b,a,d,c", "d,b,c,a"] {
        let kept = desk.sh(&format!(
            "rm -rf out back; mkdir out; $USBSTACK rm -rf ::/in; $USBSTACK mkdir ::/in
            $USBSTACK cp -r ::/{{{order}}}/x out || echo $?
            $USBSTACK cp -r tree/{{{order}}}/x ::/in || echo $?; $USBSTACK cp -r ::/in back
            for copy in out back; do find $copy -type f -exec cat {{}} + | sort | xargs; done"
        ));
        assert_eq!(kept, "1\n1\n1 2 3 4\n1 2 3 4\n", "{order}");
    }
}

#[test]
fn a_driver_that_gives_too_much_fails_the_file() {
    let desk = Desk::holding(&[("odd", b"three"), ("even", b"four")]);
    let driver = format!("--dep=usbstack:exfat={}", usbstack_test_artifacts::path("overlong"));
    assert_eq!(desk.stick(&[&driver, "cat", "::/even"]).succeeds(), "four");
    for command in [&["cat", "::/odd"][..], &["sum", "::/odd"], &["cp", "::/odd", "out"]] {
        let message = desk.refusal(&[&[driver.as_str()], command].concat());
        assert_eq!(message, "::/odd: a driver gave 6 bytes for a read of 5");
    }
    assert!(!desk.path("out").exists());
}
