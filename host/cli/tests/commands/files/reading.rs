use serde_json::{Value, json};
use usbstack_testkit::{Run, noise};

use crate::common::{Desk, IMAGE, statistic};

fn desk() -> Desk {
    Desk::holding(&[("b.txt", b"bee\n"), ("Été/写真 🎉.bin", &noise(1, 3_000_001)), ("a/empty", b"")])
}

#[test]
fn ls_is_sorted_and_descends_on_request() {
    let desk = desk();
    assert_eq!(desk.stick(&["ls"]).succeeds(), "a\nb.txt\nÉté\n");
    assert_eq!(desk.stick(&["ls", "-R"]).succeeds(), "::/:\na\nb.txt\nÉté\n\n::/a:\nempty\n\n::/Été:\n写真 🎉.bin\n");
}

#[test]
fn long_and_json_listings_give_size_and_time() {
    let desk = Desk::exfat();
    desk.sh("echo hello >f; touch -d '2024-05-01 12:00:07.25 +0200' f; $USBSTACK cp f ::/");
    assert_eq!(desk.stick(&["ls", "-l"]).succeeds(), "----a            6 2024-05-01T10:00:07Z f\n");
    let entry: Value = desk.usbstack(&["--json", "ls", "-i", IMAGE]).succeeds().parse().unwrap();
    let fields = ["path", "type", "size", "modified"].map(|field| entry[field].clone());
    assert_eq!(fields, [json!("::/f"), json!("file"), json!(6), json!("2024-05-01T10:00:07.25Z")]);
}

#[test]
fn a_path_can_be_typed_in_any_usual_way() {
    let desk = desk();
    for path in ["::/b.txt", "::b.txt", "/b.txt", "b.txt", "::/B.TXT", r"::\a\..\b.txt", "::/éTÉ/.././/b.txt"] {
        assert_eq!(desk.stick(&["cat", path]).succeeds(), "bee\n", "{path}");
    }
}

#[test]
fn sha256sum_accepts_what_sum_prints() {
    let checked = desk().sh("$USBSTACK sum -r ::/ >sums; cd tree; sha256sum --check --strict ../sums");
    assert_eq!(checked, "b.txt: OK\na/empty: OK\nÉté/写真 🎉.bin: OK\n");
}

#[test]
fn a_closed_pipe_is_quiet_and_a_full_disk_is_not() {
    let desk = desk();
    assert_eq!(desk.sh("$USBSTACK cat '::/Été/写真 🎉.bin' 2>errors | head -c 1 >/dev/null; cat errors"), "");
    assert!(desk.sh("refused $USBSTACK cat ::/b.txt 2>&1 >/dev/full").contains("cannot write to stdout"));
}

#[test]
fn reading_changes_nothing() {
    let desk = desk();
    let before = desk.read(IMAGE);
    desk.sh("$USBSTACK ls -lR; $USBSTACK sum -r ::/; $USBSTACK cp -r ::/ out");
    assert!(desk.read(IMAGE) == before);
}

#[test]
fn each_file_byte_enters_guest_memory_once() {
    const SIZE: u64 = 24 << 20;
    let desk = Desk::holding(&[("big", &noise(2, SIZE as usize))]);
    let table = desk.sh("$USBSTACK --stats sum ::/big 2>&1 >/dev/null");
    let links: Vec<_> = table.lines().filter(|line| line.contains(" -> ")).collect();
    assert!(links.len() >= 3, "{table}");
    // The rest is metadata.
    assert!((SIZE..SIZE + SIZE / 50).contains(&statistic(&table, "host", 1)), "{table}");
    assert!(links.iter().map(|link| statistic(link, "", 1)).sum::<u64>() < SIZE / 20, "{table}");
    assert_eq!(statistic(&table, "-> app", 0), SIZE, "{table}");
}

#[test]
fn the_first_readable_data_partition_is_the_default() {
    let desk = Desk::holding(&[("f", b"second")]);
    desk.sh("mv stick.img volume; truncate -s 48M stick.img; printf ',8M,83\n,32M,7\n' | sfdisk -q stick.img
        dd if=volume of=stick.img bs=1M seek=9 conv=notrunc,sparse status=none");
    assert_eq!(desk.stick(&["cat", "::/f"]).succeeds(), "second");
    assert_eq!(desk.stick(&["cat", "--partition", "2", "--lun", "0", "::/f"]).succeeds(), "second");
    assert!(desk.refusal(&["ls", "--partition", "3"]).contains("partition 3"));
}
