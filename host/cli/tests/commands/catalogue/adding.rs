//! `--driver` and `usbstack driver`, with honest drivers and with others.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use usbstack_testkit::Run;

use super::{both, described};
use crate::common::Folder;
use crate::compose::forge::{DEVICE, exfat_with};

const REFS: &str = "{ offset = 3, text = 'ReFS' }";
/// Nearly every disk has this.
const BOOT_SIGNATURE: &str = "{ offset = 510, hex = '55 aa' }";
const MIRRORED: &str = "color=\nkey=\nskip=\n";

fn keeping(folder: &Folder, line: &str) -> Command {
    let mut command = folder.usbstack(line);
    command.env("USBSTACK_DRIVERS", folder.join("store"));
    command
}

#[test]
fn a_driver_with_no_signature_is_asked_last() {
    let folder = Folder::default().with_exfat().with_fat().with_refs();
    folder.guest("mirror");
    folder.assert_reads_tree("-i exfat.img --driver mirror.wasm");
    folder.assert_reads_tree("-i fat.img --driver mirror.wasm");
    assert_eq!(both(&mut folder.usbstack("-i refs.img --driver mirror.wasm ls")), (MIRRORED.into(), String::new()));
    assert_eq!(folder.stack("-i refs.img --driver mirror.wasm"), "scsi-bot read-only local:mirror files");
}

#[test]
fn an_added_driver_wins_where_its_signature_matches_and_a_clash_is_named() {
    let folder = Folder::default().with_exfat().with_refs();
    folder.mirror("refs", REFS).mirror("greedy", BOOT_SIGNATURE);
    folder.assert_reads_tree("-i exfat.img --driver refs.wasm");
    assert_eq!(both(&mut folder.usbstack("-i refs.img --driver refs.wasm ls")), (MIRRORED.into(), String::new()));

    let (listing, said) = both(&mut folder.usbstack("-i exfat.img --driver greedy.wasm ls"));
    assert_eq!(
        (&*listing, &*said),
        (MIRRORED, "usbstack: example:greedy takes unit 0, which also has the signature of usbstack:exfat\n")
    );
    let (_, said) = both(&mut folder.usbstack("-i refs.img --driver greedy.wasm --driver refs.wasm ls"));
    assert!(said.contains("example:refs takes unit 0, which also has the signature of example:greedy"), "{said}");
}

#[test]
fn a_driver_that_traps_loops_or_refuses_leaves_the_volume_to_the_next() {
    let folder = Folder::default().with_exfat().with_refs();
    folder.mirror("greedy", BOOT_SIGNATURE);
    let line = |image, how| format!("-i {image}.img --driver greedy.wasm --set example:greedy.fail={how}");
    folder.assert_reads_tree(&line("exfat", "refuse"));
    folder.assert_reads_tree(&line("exfat", "trap"));
    for how in ["trap", "loop"] {
        let (listing, said) = both(&mut folder.usbstack(&format!("{} ls", line("exfat", how))));
        assert!(said.starts_with("usbstack: example:greedy failed when it was asked about unit 0"), "{said}");
        assert!(listing.starts_with("tree"), "{listing}");
    }
    assert!(
        folder
            .usbstack(&format!("{} ls", line("refs", "refuse")))
            .fails(1)
            .contains("example:greedy: this is no mirror")
    );
}

#[test]
fn a_description_that_lies_or_is_broken_is_refused_by_name() {
    let (folder, mirror) = (Folder::default(), usbstack_test_artifacts::bytes("mirror"));
    let file_system = |more: &str| described(mirror, &format!("name = 'example:bad'\nkind = 'file-system'\n{more}"));
    for (bytes, cause) in [
        (
            described(mirror, "name = 'example:bad'\nkind = 'storage-transport'"),
            "calls itself a storage-transport, but",
        ),
        (described(mirror, "name = 'usbstack:exfat'\nkind = 'file-system'"), "usbstack: is not for added drivers"),
        (described(mirror, "name = 'a:b; let x'\nkind = 'file-system'"), "is not a package name"),
        (described(mirror, "\u{0}"), "its description is invalid"),
        (file_system("signature = [{ offset = 0, text = '' }]"), "a signature has 1 to 256 bytes"),
        (file_system("ids = ['0781:*']"), "a file-system cannot match that way"),
        (file_system("preferred = true"), "only for built-in drivers"),
        (file_system("powers = ['devices']"), "unknown field `powers`"),
        (described(&exfat_with(DEVICE), "name = 'example:bad'\nkind = 'file-system'"), "may not have devices"),
        (usbstack_builtins::component("files").unwrap().into(), "it is not a driver"),
        (b"MZ".into(), "is not WebAssembly"),
    ] {
        folder.write("bad.wasm", bytes);
        for line in ["--emulate loopback --driver bad.wasm ls", "driver add bad.wasm"] {
            let message = keeping(&folder, line).fails(1);
            assert!(message.starts_with("usbstack: bad.wasm") && message.contains(cause), "{message}");
        }
    }
    assert!(!folder.join("store").exists());
}

#[test]
fn two_drivers_cannot_have_one_name() {
    let folder = Folder::default();
    let message = folder.mirror("one", REFS).usbstack("--driver one.wasm --driver ./one.wasm ls").fails(1);
    assert!(message.contains("./one.wasm is example:one, and so is an earlier --driver"), "{message}");
}

#[test]
fn a_kept_driver_is_a_copy_that_serves_until_it_is_removed() {
    let folder = Folder::default().with_refs();
    folder.mirror("refs", REFS).guest("mirror");
    let shown = keeping(&folder, "driver add refs.wasm").succeeds();
    assert!(
        shown.contains("\"ReFS\" at 3") && shown.contains("powers     settings") && shown.contains("may touch"),
        "{shown}"
    );
    assert!(keeping(&folder, "driver add mirror.wasm").succeeds().contains("only where no other driver can read"));
    folder.mirror("refs", BOOT_SIGNATURE);
    assert!(keeping(&folder, "driver add refs.wasm").fails(1).contains("--force"));
    let listed = keeping(&folder, "driver list").succeeds();
    assert!(
        listed.starts_with("example:refs (file-system, added)\n  matches    \"ReFS\" at 3\n")
            && listed.contains("usbstack:exfat"),
        "{listed}"
    );

    for name in ["example:refs", "mirror"] {
        assert_eq!(keeping(&folder, "-i refs.img ls").succeeds(), MIRRORED);
        keeping(&folder, &format!("driver remove {name}")).succeeds();
        assert!(keeping(&folder, &format!("driver remove {name}")).fails(1).contains("you keep no driver"));
    }
    keeping(&folder, "-i refs.img ls").fails(1);
    assert!(keeping(&folder, "driver remove usbstack:fat").fails(1).contains("built in"));
}

#[test]
fn a_store_that_others_can_write_or_that_is_damaged_is_not_used() {
    let folder = Folder::default().with_refs().with_exfat();
    keeping(folder.mirror("refs", REFS), "driver add refs.wasm").succeeds();
    for (path, mode) in [("store", 0o700), ("store/example.refs.wasm", 0o600)] {
        fs::set_permissions(folder.join(path), Permissions::from_mode(mode | 0o002)).unwrap();
        assert!(keeping(&folder, "-i refs.img ls").fails(1).contains("other users can write to it"), "{path}");
        fs::set_permissions(folder.join(path), Permissions::from_mode(mode)).unwrap();
    }
    folder.write("store/example.refs.wasm", "junk");
    assert!(both(&mut keeping(&folder, "-i exfat.img ls")).1.contains("example.refs.wasm is not WebAssembly"));
}

#[test]
fn a_transport_is_kept_only_with_the_ids_that_were_confirmed() {
    let folder = Folder::default().with_exfat();
    let id = folder.json("-i exfat.img list --json")["id"].as_str().unwrap().to_owned();
    for (ids, transport) in [("'1234:5678'".into(), "usbstack:scsi-bot"), (format!("'{id}'"), "example:mine")] {
        let description =
            format!("name = 'example:mine'\nkind = 'storage-transport'\ninterfaces = ['08:*:*']\nids = [{ids}]");
        folder.write("mine.wasm", described(usbstack_builtins::component("scsi-bot").unwrap(), &description));
        assert!(keeping(&folder, "driver add --force mine.wasm").fails(1).contains("pass --yes"));
        assert!(keeping(&folder, "driver add --force --yes mine.wasm").succeeds().contains(ids.trim_matches('\'')));
        assert!(keeping(&folder, "-i exfat.img info").succeeds().contains(&format!("transport  {transport}")));
    }
}

#[test]
fn a_file_that_is_too_large_or_never_ends_is_refused() {
    let folder = Folder::default();
    folder.sh("truncate -s 1G huge.wasm").succeeds();
    for file in ["/dev/zero", "huge.wasm"] {
        for line in
            ["--dep usbstack:exfat={} ls", "--driver {} ls", "run {}", "audit {}", "driver add {}", "--key-file {} ls"]
        {
            let message = folder.usbstack(&line.replace("{}", file)).fails(1);
            assert!(message.contains("larger than the limit of"), "{line}: {message}");
        }
    }
}
