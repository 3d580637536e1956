//! Paths on the command line that are unusual, missing or many.

use usbstack_testkit::Run;

use crate::common::Desk;

#[test]
fn an_empty_source_names_nothing() {
    let desk = Desk::exfat();
    desk.write("f", b"1");
    assert_eq!(desk.refusal(&["cp", "-r", "", "::/"]), "\"\": no such file or folder");
    assert_eq!(desk.refusal(&["cp", "-r", "", "f", "::/"]), "\"\": no such file or folder");
    assert_eq!(desk.sh("$USBSTACK ls '' 2>&1"), "usbstack: warning: an empty path is taken for the root, ::/\nf\n");
}

#[test]
fn a_source_in_a_missing_folder_costs_only_itself() {
    let desk = Desk::exfat();
    desk.write("good", b"1");
    assert_eq!(desk.refusal(&["cp", "missing/x", "good", "::/"]), "missing/x: no such file or folder");
    assert_eq!(desk.stick(&["ls"]).succeeds(), "good\n");
    assert_eq!(desk.refusal(&["cp", "good/x", "::/"]), "good/x: a part of its path is not a folder");
}

#[test]
fn rm_f_warns_that_a_wildcard_deleted_nothing() {
    let printed = Desk::holding(&[("a.txt", b"")]).sh("$USBSTACK rm -f '::/*.tmp' ::/absent 2>&1; $USBSTACK ls");
    assert_eq!(printed, "usbstack: warning: ::/*.tmp: nothing matches, so nothing was deleted\na.txt\n");
}

#[test]
fn hyphens_backslashes_colons_and_a_final_slash_are_read_as_meant() {
    let listing = Desk::holding(&[("f", b"1"), ("d/g", b"2"), ("dir/h", b"3")]).sh(r"
        $USBSTACK cp -- ::/f -o; $USBSTACK cp -- tree/f -o ::/d; $USBSTACK cp tree/f '::/d\new'
        echo 4 >::x; $USBSTACK cp ./::x ::/y; $USBSTACK mv ::/dir ::/new/
        mkdir out; $USBSTACK cp -r '::\new\.' out; $USBSTACK cp -r '::\d\' out
        $USBSTACK cat ::/y ::/new/h; echo; find out -type f | LC_ALL=C sort | xargs");
    assert_eq!(listing, "4\n3\nout/d/-o out/d/f out/d/g out/d/new out/h\n");
}

#[test]
fn sources_from_thousands_of_folders_need_few_descriptors() {
    let desk = Desk::exfat();
    (0..1500).for_each(|number| desk.write(&format!("d/{number}/f{number}"), b""));
    desk.write("elsewhere/linked", b"");
    let count =
        desk.sh("ln -s \"$PWD/elsewhere\" d/link; ulimit -n 1024; $USBSTACK cp d/*/* ::/; $USBSTACK ls | wc -l");
    assert_eq!(count, "1501\n");
}

#[test]
fn a_name_that_is_not_utf8_is_named() {
    let printed = Desk::exfat().sh(r"mkdir -p t/sub; touch t/sub/$'caf\xe9'
        $USBSTACK cp -r ./t/ ::/ 2>&1 || true; $USBSTACK cp t/sub/* ::/ 2>&1 || true");
    assert!(printed.starts_with("usbstack: ./t/sub: \"caf\\xE9\": its name is not UTF-8\n"), "{printed}");
    assert!(printed.contains("\"t/sub/caf\\xE9\" is not UTF-8"), "{printed}");
}

#[test]
fn a_link_in_a_target_folders_place_is_called_a_link() {
    let desk = Desk::holding(&[("d/f", b"1")]);
    desk.sh("mkdir -p out/real; ln -s real out/d");
    assert!(
        desk.refusal(&["cp", "-r", "::/d", "out"]).starts_with("::/d: the target has a link in this folder's place")
    );
}
