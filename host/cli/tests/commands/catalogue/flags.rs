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
    // The command gives that name to a stack of its own.
    folder.usbstack("-i exfat.img compose -o assembled.wac").succeeds();
    for (command, reason) in [("audit", "it has no signature"), ("--stack assembled.wac ls", "assembled.wac does not")]
    {
        let (_, said) = both(&mut folder.usbstack(&format!("-i exfat.img --driver mirror.wasm {command}")));
        assert!(said.starts_with(&format!("usbstack: local:mirror is not used: {reason}")), "{said}");
    }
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

#[test]
fn a_trap_at_a_limit_names_the_flag_that_raises_it() {
    let folder = Folder::default().with_exfat();
    let output = folder.usbstack("-i exfat.img --limit-memory 1M ls").output().unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(
        !output.status.success() && message.ends_with("more than 1.0 MiB of memory; --limit-memory allows more\n"),
        "{message}"
    );
}

#[test]
fn a_flag_can_stand_between_a_source_and_its_target() {
    let folder = Folder::default().with_exfat();
    folder.usbstack("cp ::/tree -ri exfat.img --lun 0 out --max-transfer=64K").succeeds();
    folder.usbstack("mv ::/tree/empty --image exfat.img ::/moved").succeeds();
    folder.sh("diff -r tree out").succeeds();
    assert!(folder.usbstack("-i exfat.img ls").succeeds().contains("moved"));
}

#[test]
fn no_output_replaces_a_file_that_a_flag_or_an_operand_reads() {
    let folder = Folder::default().with_exfat();
    folder.guest("xor").usbstack("-i exfat.img --capture old.pcap ls").succeeds();
    let before = [folder.read("old.pcap"), folder.read("xor.wasm"), folder.read("exfat.img")];
    for line in [
        "--capture old.pcap cp old.pcap ::/",
        "--capture old.pcap --key-file old.pcap ls",
        "--key-file old.pcap cp ::/tree/empty old.pcap",
        "--driver xor.wasm compose -o xor.wasm",
        "compose -o exfat.img",
    ] {
        assert!(folder.usbstack(&format!("-i exfat.img {line}")).fails(1).contains("cannot write to"), "{line}");
    }
    assert!(before == [folder.read("old.pcap"), folder.read("xor.wasm"), folder.read("exfat.img")]);
}

#[test]
fn the_application_adds_the_flag_or_command_that_a_drivers_error_calls_for() {
    let folder = Folder::default().with_exfat().with_fat();
    folder.sh("truncate -s 8M blank.img; cp exfat.img dirty.img; printf '\\2' | dd of=dirty.img bs=1 seek=106 conv=notrunc").succeeds();
    folder.partitioned("dos", &[("exfat", ""), ("fat", "")]);
    for (line, advice) in [
        ("-i blank.img ls", "`usbstack format` does that"),
        ("-i dirty.img mkdir ::/a", "run `usbstack repair`"),
        ("-i fat.img --fault bad-sector=0 ls", "if it has none, pass --partition 0"),
        ("-i fat.img --fault wrong-residue@7- ls", "pass --set usbstack:scsi-bot.ignore-residue=true"),
        ("-i fat.img -i exfat.img run --allow all files.wac ls", "pick one with -d or --bus-id"),
        ("-i fat.img --emulate uas-only run --allow all files.wac ls", "pass --dep usbstack:scsi-bot=uas"),
        ("-i stick.img run --allow all files.wac format --yes", "name it with --lun and --partition"),
        ("-i stick.img --stack files.wac --partition 0 ls", "choose a partition with --partition"),
    ] {
        let message = folder.usbstack(line).fails(1);
        assert!(message.trim_end().ends_with(advice), "{line}: {message}");
    }
}
