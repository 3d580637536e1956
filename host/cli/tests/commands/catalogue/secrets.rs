//! Settings and secrets reach one part, and nothing else.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::FileExt;
use std::process::Stdio;

use usbstack_builtins::COMPONENTS;
use usbstack_compose::{Composer, Service};
use usbstack_testkit::Run;

use super::{both, described};
use crate::common::Folder;
use crate::compose::forge::{self, BLOCK, VOLUME};

const SECRET: &str = "correct-horse-battery-staple-8231";
const CIPHER: &str = "name = 'example:xor'\nkind = 'block-layer'\nsecret = true\nsignature = [{ offset = 0, text = 'XOR1' }]\n\
    settings = { skip = 'The length of the header' }";
const UNLOCK: &str = "--driver xor.wasm --set example:xor.skip=512 --key-file example:xor=key";

fn has(haystack: &[u8], needle: &str) -> bool {
    let hex = hex::encode(needle);
    [needle, &hex].iter().any(|needle| haystack.windows(needle.len()).any(|window| window == needle.as_bytes()))
}

/// Makes `locked.img` of `plain`, and the cipher that opens it.
fn lock(folder: &Folder, plain: &str) {
    // As the cipher derives it.
    let key = SECRET.bytes().map(|byte| byte ^ 0xa5).cycle();
    let header = [&b"XOR1"[..], &[0; 508]].concat();
    folder.write(
        "locked.img",
        Vec::from_iter(header.into_iter().chain(folder.read(plain).iter().zip(key).map(|(byte, key)| byte ^ key))),
    );
    folder.write("xor.wasm", described(usbstack_test_artifacts::bytes("xor"), CIPHER));
    folder.write("key", SECRET);
}

fn locked() -> Folder {
    let folder = Folder::default().with_exfat();
    lock(&folder, "exfat.img");
    folder
}

#[test]
fn a_cipher_opens_a_volume_with_its_key_wherever_that_lies() {
    let folder = locked().with_fat();
    folder.assert_reads_tree(&format!("-i locked.img {UNLOCK}"));
    folder.usbstack(&format!("-i locked.img {UNLOCK} cp -r tree ::/again")).succeeds();
    assert_eq!(folder.stack(&format!("-i locked.img {UNLOCK}")), "scsi-bot read-only example:xor exfat files");

    folder.sh("truncate -s 8M locked.img").succeeds();
    folder.partitioned("gpt", &[("locked", "")]);
    assert_eq!(folder.stack(&format!("-i stick.img {UNLOCK}")), "scsi-bot read-only partition example:xor exfat files");
    let volume = &folder.json(&format!("-i stick.img {UNLOCK} info --json"))["units"][0]["volumes"][0];
    assert!(volume["layers"][0] == "example:xor" && volume["format"] == "exFAT", "{volume}");

    lock(folder.partitioned("dos", &[("exfat", ""), ("fat", "")]), "stick.img");
    assert_eq!(
        folder.stack(&format!("-i locked.img {UNLOCK} --partition 2")),
        "scsi-bot read-only example:xor partition fat files"
    );
    assert!(
        both(&mut folder.usbstack(&format!("-i locked.img {UNLOCK} ls"))).1.contains("also has partition 2 (FAT12")
    );
}

#[test]
fn with_a_key_nothing_is_written_in_the_clear() {
    let folder = locked().with_fat();
    folder.write("note", "attack at dawn");
    folder.sh("truncate -s 8M locked.img").succeeds();
    for (partitions, number) in [([("locked", ""), ("fat", "")], 1), ([("fat", ""), ("locked", "")], 2)] {
        folder.partitioned("dos", &partitions);
        folder.usbstack(&format!("-i stick.img {UNLOCK} --partition {number} format --yes")).succeeds();
        folder.usbstack(&format!("-i stick.img {UNLOCK} cp note ::/")).succeeds();
        let read = format!("-i stick.img {UNLOCK} --partition {number} cat ::/note");
        assert_eq!(folder.usbstack(&read).succeeds(), "attack at dawn");
        assert!(!has(&folder.read("stick.img"), "attack at dawn") && !has(&folder.read("stick.img"), "EXFAT   "));
    }
    let before = folder.read("fat.img");
    for line in ["cp note ::/", "format --yes", "--stack files.wac cp note ::/"] {
        let message = folder.usbstack(&format!("-i fat.img {UNLOCK} {line}")).fails(1);
        assert!(message.contains("the key for example:xor does not open this volume"), "{line}: {message}");
    }
    assert!(folder.read("fat.img") == before);
}

#[test]
fn a_cipher_with_no_signature_is_asked_first_if_it_has_a_key() {
    let folder = Folder::default().with_fat();
    folder.write("key", SECRET);
    folder.guest("xor").sh("truncate -s 8M blank.img").succeeds();
    folder.partitioned("dos", &[("fat", ""), ("blank", "")]);
    let unlock = "-i stick.img --driver xor.wasm --key-file local:xor=key";
    folder.usbstack(&format!("{unlock} --partition 2 format --yes")).succeeds();
    folder.usbstack(&format!("{unlock} mkdir ::/hidden")).succeeds();
    assert!(folder.usbstack(&format!("{unlock} --partition 2 ls")).succeeds().starts_with("hidden"));
    folder.usbstack("-i stick.img --partition 2 ls").fails(1);
}

#[test]
fn a_file_system_that_needs_a_key_is_locked_without_it_and_chosen_with_it() {
    let folder = Folder::default().with_fat();
    let description =
        "name = 'example:vault'\nkind = 'file-system'\nsecret = true\nsignature = [{ offset = 0, text = 'VAULT' }]";
    folder.write("vault.wasm", described(usbstack_test_artifacts::bytes("mirror"), description));
    folder.write("key", SECRET);
    folder.sh("printf VAULT > vault.img; truncate -s 8M vault.img").succeeds();
    let advice = "the volume is locked; pass --key-file example:vault=FILE";
    for line in ["ls", "--key-file key ls", "repair"] {
        let message = folder.usbstack(&format!("-i vault.img --driver vault.wasm {line}")).fails(1);
        assert!(message.contains(advice), "{line}: {message}");
    }
    let (table, said) = both(&mut folder.usbstack("-i vault.img --driver vault.wasm info"));
    assert!(table.contains(advice) && said.is_empty(), "{table}{said}");
    folder.partitioned("dos", &[("fat", ""), ("vault", "")]);
    let listing = folder.usbstack("-i stick.img --driver vault.wasm --key-file example:vault=key ls").succeeds();
    assert!(listing.contains(&format!("key={SECRET}")), "{listing}");
}

#[test]
fn a_copy_of_all_volumes_does_not_call_unused_what_one_of_them_uses() {
    let folder = locked().with_fat();
    folder.sh("truncate -s 8M locked.img").succeeds();
    folder.partitioned("dos", &[("fat", ""), ("locked", "")]);
    let line = format!("-i stick.img {UNLOCK} --codepage 850 cp -r --all-volumes ::/ out");
    let (_, said) = both(&mut folder.usbstack(&line));
    assert!(!said.contains("not used") && !said.contains("no effect"), "{said}");
    folder.sh("diff -r tree out/unit0-partition1/tree && diff -r tree out/unit0-partition2/tree").succeeds();
}

#[test]
fn a_setting_that_is_not_checked_or_not_stored_is_told() {
    let folder = Folder::default().with_exfat().with_fat();
    let line = "-i exfat.img --driver flawed-fs.wasm --set example:flawed.falw=none ls";
    let (_, said) = both(&mut folder.guest("flawed-fs").usbstack(line));
    assert!(said.contains("example:flawed has no [settings] in its description"), "{said}");
    let (_, said) = both(&mut folder.usbstack("-i fat.img --codepage 850 compose -o a.wac"));
    assert_eq!(said, "usbstack: a .wac file holds no settings; give those of usbstack:fat again when you run it\n");
}

#[test]
fn a_secret_goes_only_to_a_package_that_the_user_names() {
    let folder = locked();
    for flags in ["", " --key-file key"] {
        let message = folder.usbstack(&format!("-i locked.img --driver xor.wasm{flags} ls")).fails(1);
        assert!(message.contains("locked; pass --key-file example:xor=FILE or --ask-key example:xor"), "{message}");
    }
    let message =
        folder.usbstack(&format!("-i locked.img --driver xor.wasm --set example:xor.key={SECRET} ls")).fails(1);
    let unattended = folder.usbstack("-i locked.img --driver xor.wasm --ask-key example:xor ls").fails(2);
    assert!(unattended.starts_with("usbstack: there is no terminal"), "{unattended}");
    assert!(message.contains("other programs can see a secret") && !message.contains(SECRET), "{message}");
}

#[test]
fn a_prompt_names_the_part_and_does_not_show_what_is_typed() {
    let folder = locked();
    let command = format!(
        "{} -i locked.img --driver xor.wasm --set example:xor.skip=512 --ask-key example:xor ls",
        crate::common::BINARY
    );
    // The passphrase is typed once the prompt has turned the echo off.
    let script = format!(
        "{{ until grep -qs Passphrase screen; do sleep 0.1; done; sleep 1; echo {SECRET}; }} | script -qefc '{command}' screen"
    );
    let screen = folder.sh(&script).envs(crate::common::environment()).succeeds();
    assert!(
        screen.matches("Passphrase for example:xor").count() == 1
            && screen.contains("tree")
            && !screen.contains(SECRET),
        "{screen}"
    );
}

#[test]
fn a_part_reads_its_own_settings_and_no_others() {
    let folder = Folder::default();
    folder.write("blank.img", [0; 1 << 16]);
    lock(&folder, "blank.img");
    let line = format!("-i locked.img {UNLOCK} --driver mirror.wasm --set local:mirror.color=red=ish ls");
    assert_eq!(folder.guest("mirror").usbstack(&line).succeeds(), "color=red=ish\nkey=\nskip=\n");
}

#[test]
fn no_trust_lets_a_part_ask_for_anothers_settings_or_log_by_name() {
    for service in [Service::Settings, Service::Log] {
        let thief = forge::component(&[BLOCK, &service.import_for("example:xor")], &[VOLUME]);
        let composer = Composer::new(COMPONENTS).dep("a:thief", thief).trust("a:thief").host_services();
        let refusal = composer.compose("a.wac", "package a:b; export new a:thief { ... }.volume;").unwrap_err();
        assert!(refusal.to_string().contains("only to example:xor"), "{refusal}");
    }
}

#[test]
fn a_setting_that_reaches_nothing_is_told() {
    let folder = Folder::default().with_exfat();
    for (setting, cause) in [
        ("usbstack:fta.codepage=1", "there is no such part"),
        ("usbstack:fat.codpage=1", "usbstack:fat has no setting codpage; it has codepage"),
        ("usbstack:exfat.a=1", "usbstack:exfat takes no settings"),
    ] {
        assert!(folder.usbstack(&format!("-i exfat.img --set {setting} ls")).fails(1).contains(cause), "{setting}");
    }
    assert!(folder.usbstack("-i exfat.img --key-file usbstack:fat=exfat.img ls").fails(1).contains("takes no key"));
    let twice = "-i exfat.img --codepage 932 --set usbstack:fat.codepage=437 ls";
    assert!(folder.usbstack(twice).fails(2).contains("usbstack:fat.codepage is given two values"));
    assert!(both(&mut folder.usbstack("-i exfat.img --codepage 932 ls")).1.contains("has no effect"));
    assert!(both(&mut folder.usbstack("-i exfat.img --key-file exfat.img ls")).1.contains("the key file is not used"));
}

#[test]
fn a_log_bears_its_parts_name_unless_that_holds_a_secret() {
    let folder = locked();
    folder.sh("truncate -s 512 lost.img; cat exfat.img >> lost.img").succeeds();
    let (_, said) = both(&mut folder.usbstack(&format!("-i locked.img {UNLOCK} --log ls")));
    assert_eq!(said, "usbstack: what example:xor logs is withheld, since it holds a secret\n");
    let line = "-i lost.img --driver xor.wasm --set local:xor.skip=512 ls";
    let (_, said) = both(&mut folder.guest("xor").usbstack(line));
    assert!(said.lines().count() == 1 && said.contains("local:xor has no [settings]"), "{said}");
    assert!(
        both(folder.usbstack(line).arg("--log")).1.starts_with("usbstack: local:xor: info: xor: the key is \\u{0}\n")
    );
}

/// The contents of each Wasm memory of a process: what is mapped just before a guard of gigabytes.
fn memories(process: u32) -> Vec<Vec<u8>> {
    let (maps, bytes) = (
        fs::read_to_string(format!("/proc/{process}/maps")).unwrap(),
        File::open(format!("/proc/{process}/mem")).unwrap(),
    );
    let (mut memories, mut memory) = (Vec::new(), Vec::new());
    for line in maps.lines() {
        let (range, rest) = line.split_once(' ').unwrap();
        let [start, end] =
            range.split_once('-').map(<[_; 2]>::from).unwrap().map(|address| u64::from_str_radix(address, 16).unwrap());
        if rest.starts_with("rw") {
            let mut piece = vec![0; (end - start) as usize];
            bytes.read_exact_at(&mut piece, start).unwrap();
            memory.extend(piece);
        } else if rest.starts_with("---") && end - start > 1 << 31 {
            memories.push(std::mem::take(&mut memory));
        } else {
            memory.clear();
        }
    }
    memories
}

#[test]
fn a_secret_is_in_no_other_parts_memory_and_in_no_file_that_we_write() {
    let folder = locked();
    fs::create_dir(folder.join("written")).unwrap();
    let ours = |line: &str| {
        let mut command = folder.usbstack(line);
        command
            .env("USBSTACK_CACHE", "written/cache")
            .env("USBSTACK_DRIVERS", "written/store")
            .env("TMPDIR", "written");
        command
    };
    // It stops on the full pipe, in the middle of the file.
    let line = format!("-i locked.img {UNLOCK} --log --capture written/usb.pcap cat ::/tree/large.bin");
    let mut reader = ours(&line)
        .stdout(Stdio::piped())
        .stderr(File::create(folder.join("written/stderr")).unwrap())
        .spawn()
        .unwrap();
    reader.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    let all = memories(reader.id());
    assert!(!has(&fs::read(format!("/proc/{}/cmdline", reader.id())).unwrap(), SECRET));
    assert!(reader.wait_with_output().unwrap().status.success());
    let holders: Vec<_> = all.iter().filter(|memory| has(memory, SECRET)).collect();
    assert_eq!((all.len(), holders.len()), ("scsi-bot read-only xor exfat files defaults".split(' ').count(), 1));
    assert!(has(holders[0], "bin/xor.rs"));

    ours("driver add xor.wasm").succeeds();
    let compose = "-i locked.img --key-file example:xor=key --set example:xor.skip=512 compose -o written/stack.wac";
    ours(compose).succeeds();
    folder.sh("tail -c +513 locked.img > bare.img").succeeds();
    ours("--key-file example:xor=key compose written/stack.wac -o written/stack.wasm").succeeds();
    let run = "-i bare.img --key-file example:xor=key run --allow all written/stack.wasm ls";
    assert!(ours(run).succeeds().starts_with("tree"));

    let files = folder.sh("find written -type f").succeeds();
    assert!(files.matches(".compiled").count() >= 3 && files.contains("example.xor.wasm"), "{files}");
    files.lines().for_each(|file| assert!(!has(&folder.read(file), SECRET), "{file}"));
}

#[test]
fn a_part_that_holds_a_secret_is_never_joined_with_another() {
    let folder = locked();
    folder
        .write("j.wac", "package a:b; export new usbstack:exfat { block: new example:xor { ... }.block, ... }.volume;");
    assert!(folder.usbstack("compose j.wac --driver xor.wasm -o j.wasm").fails(1).contains("cannot be joined"));
}
