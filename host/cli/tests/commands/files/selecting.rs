//! Wildcards, `--include` and `--exclude`, `-n`, `-u` and `-v`.

use usbstack_testkit::{Run, noise};

use crate::common::{Desk, statistic, utf16};

fn papers() -> Desk {
    let names = [
        "a.pdf",
        "B.PDF",
        ".c.pdf",
        "[a].pdf",
        "note.txt",
        "docs/d.pdf",
        "docs/old/e.pdf",
        "docs/old/f.tmp",
        "pics/g.jpg",
    ];
    Desk::holding(&names.map(|name| (name, name.as_bytes())))
}

#[test]
fn wildcards_work_in_each_command_and_an_exact_name_wins() {
    let desk = papers();
    assert_eq!(desk.sh("$USBSTACK cat '::/*.pdf'"), ".c.pdfB.PDF[a].pdfa.pdf");
    assert_eq!(desk.sh("$USBSTACK cat '::/[a].pdf' '::/[ab].pdf' '::/*/?.*'"), "[a].pdfB.PDFa.pdfdocs/d.pdfpics/g.jpg");
    assert_eq!(desk.sh("$USBSTACK ls '::/*/'"), "::/docs:\nd.pdf\nold\n\n::/pics:\ng.jpg\n");
    desk.sh("mkdir out; $USBSTACK cp '::/?.pdf' out; cd out; test $(ls | wc -l) = 2; cd ..; $USBSTACK sum '::/?.pdf' >sums; cd out; sha256sum -c ../sums");
    assert!(desk.refusal(&["cp", "::/*.pdf", "one"]).contains("no such folder"));
    assert!(desk.refusal(&["cat", "::/*.doc"]).contains("nothing matches"));
    assert_eq!(
        desk.sh("$USBSTACK mv '::/?.pdf' ::/pics; $USBSTACK rm '::/*.pdf'; $USBSTACK ls '::/pics'"),
        "B.PDF\na.pdf\ng.jpg\n"
    );
    assert_eq!(desk.sh("$USBSTACK ls"), "docs\nnote.txt\npics\n");
}

#[test]
fn a_match_whose_name_is_a_path_leads_to_no_other_file() {
    let desk = Desk::holding(&[("x", b"keep"), ("d/hostile", b"1"), ("d/plain", b"2")]);
    desk.edit_entries("hostile", |set| set[66..80].copy_from_slice(&utf16("..//./x")));
    let told = desk.stick(&["cat", "::/d/*"]).output().unwrap();
    assert!(told.stdout == b"2" && told.status.code() == Some(1), "{told:?}");
}

#[test]
fn patterns_choose_what_rsync_does() {
    let desk = papers();
    for rules in [
        "--exclude '*.tmp' --exclude pics",
        "--include '*/' --include '[d-g].*' --exclude '*'",
        "--include e.pdf --exclude 'old/*'",
        "--exclude 'old/*' --include e.pdf --exclude nothing",
        "--exclude /old --exclude '/docs/*.pdf' --exclude note.txt/",
        "--include 'docs/***' --exclude '*'",
        "--exclude 'docs/**/e.pdf'",
    ] {
        desk.sh(&format!("rm -rf a b; rsync -r {rules} tree/ a; $USBSTACK cp -r {rules} ::/ b; diff -r a b"));
    }
}

#[test]
fn a_last_include_copies_nothing_else_and_leaves_no_empty_folder() {
    let desk = papers();
    let copied = |rules: &str| {
        desk.sh(&format!("rm -rf out; $USBSTACK cp -r {rules} ::/ out; cd out; find . -mindepth 1 | sort | xargs"))
    };
    assert_eq!(copied("--exclude old --include '?.pdf'"), "./B.PDF ./a.pdf ./docs ./docs/d.pdf\n");
    assert_eq!(copied("--include ::/docs/old"), "./docs ./docs/old ./docs/old/e.pdf ./docs/old/f.tmp\n");
    assert_eq!(
        desk.sh("$USBSTACK cp -r --include '*.jpg' tree ::/up; $USBSTACK ls -R ::/up | xargs"),
        "::/up: pics ::/up/pics: g.jpg\n"
    );
    assert!(desk.sh("$USBSTACK cp -r --include '*.doc' ::/ none 2>&1").contains("left no file to copy"));
    desk.stick(&["cp", "--include", "[", "::/a.pdf", "out"]).fails(2);
}

#[test]
fn a_folder_that_is_named_like_the_files_does_not_come_whole_and_brackets_match_themselves() {
    let desk = Desk::holding(&[
        ("folder.pdf/x.exe", b"1"),
        ("Tax [2024]/a.pdf", b"2"),
        ("Docs/old/b.pdf", b"3"),
        ("c.pdf", b"4"),
    ]);
    let copied = desk
        .sh(r"$USBSTACK cp -r --exclude 'tax [2024]' --exclude 'Docs\old' --include '*.pdf' ::/ out; find out | xargs");
    assert_eq!(copied, "out out/c.pdf\n");
    assert!(
        desk.sh("$USBSTACK cp -r --include '*.pdf' --exclude '*.tmp' ::/ all 2>&1")
            .contains("--include changed nothing")
    );
}

#[test]
fn a_second_run_reads_only_what_is_missing() {
    let large = noise(1, 1 << 20);
    let desk = Desk::holding(&["a/1", "a/2", "b/3", "b/4", "c/5"].map(|name| (name, &large[..])));
    for flag in ["-n", "-u"] {
        let told = desk.sh(&format!(
            "$USBSTACK cp -r ::/ out; rm out/b/3; $USBSTACK --stats cp -rv {flag} ::/ out 2>&1; diff -r tree out"
        ));
        assert!(told.starts_with("'::/b/3' -> 'out/b/3'\nlink"), "{told}");
        assert!(statistic(&told, "host", 1) < 3 << 19, "{told}");
    }
}

#[test]
fn update_goes_by_time_in_any_zone_and_no_clobber_by_name() {
    for formatter in ["mkfs.exfat", "mkfs.fat"] {
        Desk::new(8 << 20, &[formatter]).sh(
            r#"export TZ=EST5; mkdir d; echo 1 >d/f; touch -d @1700000001.987654321 d/f
            copies() { test "$($USBSTACK cp -v "${@:2}" | wc -l)" = "$1"; }
            copies 2 -r d ::/; copies 0 -ru d ::/; copies 1 ::/d/f one; copies 0 -u ::/d/f one; copies 0 -n ::/d/f one
            echo 2 >d/f; touch -d @1700000005 d/f; copies 0 -rn d ::/; copies 1 -ru d ::/
            copies 0 -n ::/d/f one; test $(cat one) = 1; copies 1 -u ::/d/f one; test $(cat one) = 2
            echo newer >one; copies 0 -u ::/d/f one; test $(cat one) = newer"#,
        );
    }
}

#[test]
fn a_listing_that_nobody_reads_does_not_end_the_copy() {
    papers().sh("$USBSTACK cp -rv ::/ out | true; diff -r tree out");
}

#[test]
fn a_hyphen_is_stdin_unless_a_file_has_that_name() {
    Desk::exfat().sh(
        r#"head -c 3000000 /dev/urandom >data; cat data | $USBSTACK cp --verify - ::/f; $USBSTACK cat ::/f | cmp - data
        $USBSTACK cp -- - ::/empty </dev/null; test -z "$($USBSTACK cat ::/empty)"
        refused $USBSTACK cp - ::/ <data
        echo file >./-; $USBSTACK cp - ::/g <data; test "$($USBSTACK cat ::/g)" = file; rm ./-
        mkfifo pipe; exec 3<>pipe; echo half >&3
        timeout -s INT 3 $USBSTACK cp - ::/f <pipe || true
        $USBSTACK cat ::/f | cmp - data; test "$($USBSTACK ls | xargs)" = 'empty f g'; fsck.exfat -n stick.img"#,
    );
}

#[test]
fn update_takes_no_link_or_pipe_for_a_copy() {
    let desk = Desk::holding(&[("linked", b"one"), ("piped", b"two")]);
    desk.sh("mkdir out; ln -s nowhere out/linked; mkfifo out/piped; touch -hd tomorrow out/*
        $USBSTACK cp -rn ::/ out; test -L out/linked -a -p out/piped
        $USBSTACK cp -ru ::/ out; test -f out/linked -a -f out/piped; diff -r tree out");
}
