//! A flag is honoured, refused, or warned of.

use usbstack_testkit::Run;

use super::both;
use crate::common::Folder;

#[test]
fn run_honours_a_partition_or_refuses_it() {
    let folder = Folder::default().with_exfat().with_fat();
    folder.partitioned("dos", &[("exfat", ""), ("fat", "")]);
    folder.usbstack("-i stick.img run --allow all --partition 2 files.wac rm ::/tree/empty").succeeds();
    let has_it =
        |number| folder.usbstack(&format!("-i stick.img --partition {number} ls ::/tree")).succeeds().contains("empty");
    assert!(has_it(1) && !has_it(2));

    folder.usbstack("compose files.wac -o app.wasm").succeeds();
    assert!(
        folder
            .usbstack("-i stick.img run --allow all --partition 2 app.wasm rm ::/tree/empty")
            .fails(2)
            .contains("put them after app.wasm")
    );
    assert!(folder.usbstack("-i stick.img --partition 2 serve").fails(2).contains("cannot honour --partition"));
    assert!(has_it(1));
}

#[test]
fn a_flag_that_changes_nothing_draws_a_warning() {
    let folder = Folder::default().with_exfat();
    for (line, warning) in [
        ("--lun 1 -i exfat.img list", "--lun has no effect on `list`"),
        ("completions bash --stats", "--stats has no effect on `completions`"),
        ("-i exfat.img driver list", "--image has no effect on `driver list`"),
        ("-i exfat.img audit files.wac", "--image has no effect on a stack that is given as a file"),
        ("-i exfat.img --trust a:b ls", "--trust a:b has no effect: the stack has no such part"),
        ("-i exfat.img --trust a:b info", "--trust a:b has no effect: no stack had such a part"),
    ] {
        assert_eq!(both(&mut folder.usbstack(line)).1, format!("usbstack: {warning}\n"));
    }
    let (_, said) = both(&mut folder.guest("mirror").usbstack("-i exfat.img --driver mirror.wasm list"));
    assert_eq!(said, "usbstack: local:mirror is not used: this stack has no place for a file-system\n");
}

#[test]
fn help_shows_only_the_flags_that_a_command_uses() {
    let help = |command: &str| Folder::default().usbstack(&format!("{command} --help")).succeeds();
    assert!(help("ls").contains("--partition") && help("ls").contains("--driver"));
    assert!(
        !help("serial").contains("--partition")
            && !help("serve").contains("--dep")
            && !help("export").contains("--allow")
    );
}

#[test]
fn finding_nothing_is_said() {
    let folder = Folder::default().with_exfat();
    assert_eq!(
        both(&mut folder.usbstack("-i exfat.img --deny all list")),
        (String::new(), "usbstack: found no USB device\n".into())
    );
    assert!(folder.usbstack("-i exfat.img run files.wac ls").fails(1).contains("`run` grants them with --allow"));
}

#[test]
fn list_shows_the_bus_id_that_picks_a_device() {
    let folder = Folder::default().with_exfat();
    let line = "-i exfat.img --emulate serial --bus-id 1-2 list";
    assert_eq!(folder.json(&format!("{line} --json"))["bus_id"], "1-2");
    assert!(folder.usbstack(&format!("{line} -v")).succeeds().contains("  Bus id 1-2\n"));
}
