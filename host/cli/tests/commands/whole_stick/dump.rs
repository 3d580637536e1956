use std::collections::BTreeSet;

use usbstack_testkit::Run;

use super::{MIB, noisy};
use crate::common::{Desk, IMAGE, statistic};

#[test]
fn an_image_is_sparse_and_its_line_is_one_that_sha256sum_checks() {
    let desk = Desk::holding(&[("f", b"content")]);
    desk.sh(r#"$USBSTACK dump 'a\b.img' | sha256sum --check --strict; cmp stick.img 'a\b.img'
        test $(du -k 'a\b.img' | cut -f1) -lt 1024
        for flags in '' '--stick-speed high' '--emulate uas-only' '--stick-sector-size 4096'; do
            $USBSTACK $flags dump - 2>hash | cmp - stick.img; sha256sum <stick.img | cmp - hash
        done
        $USBSTACK dump - 2>quiet | head -c1 >/dev/null; test ! -s quiet"#);
}

#[test]
fn a_partition_is_dumped_alone_and_the_unit_whatever_its_table_says() {
    let desk = noisy(8);
    desk.sh("echo 'start=2048,size=4096' | sfdisk -q --wipe never stick.img
        $USBSTACK dump --partition 1 p.img; dd if=stick.img bs=1M skip=1 count=2 status=none | cmp - p.img
        refused $USBSTACK dump --partition 2 none.img; test ! -e none.img
        refused $USBSTACK --fault bad-sector=0 dump all.img; cmp -i 512 all.img stick.img
        $USBSTACK --stack files-cache.wac dump own.img; cmp own.img stick.img");
}

fn bad_sectors() -> (BTreeSet<usize>, String) {
    let mut random = fastrand::Rng::with_seed(16);
    let scattered = BTreeSet::from_iter([0, 32_767].into_iter().chain((0..48).map(|_| random.usize(..32_768))));
    assert_eq!(scattered.len(), 50);
    let faults = String::from_iter(scattered.iter().map(|block| format!("bad-sector={block},")));
    (scattered.into_iter().chain(9001..9001 + 2048).collect(), faults + "bad-megabyte=9001")
}

#[test]
fn every_good_sector_of_a_failing_stick_is_rescued_and_ddrescue_reads_the_map() {
    let (desk, (bad, faults)) = (noisy(16), bad_sectors());
    let mut expected = desk.read(IMAGE);
    bad.iter().for_each(|block| expected[block * 512..][..512].fill(0));
    let told = desk.stick(&["--fault", &faults, "dump", "out", "--map", "map"]).fails(1);
    assert!(
        told.contains(&format!("{} bytes", bad.len() * 512)) && told.contains(&format!("{} sectors", bad.len())),
        "{told}"
    );
    assert!(desk.read("out") == expected);
    assert_eq!(desk.sh("ddrescuelog -l- map"), String::from_iter(bad.iter().map(|block| format!("{block}\n"))));
    assert_eq!(desk.sh("ddrescuelog '-l?*/' map"), "");

    desk.sh(&format!("refused $USBSTACK --stick-speed high --fault {faults} dump - >piped; cmp piped out"));
    desk.sh("cp out ours; cp map ours.map; $USBSTACK dump ours --map ours.map | sha256sum -c; cmp ours stick.img");
    desk.sh("ddrescue -q -r1 stick.img out map; cmp out stick.img; ddrescuelog -D map");
}

#[test]
fn the_good_areas_come_first() {
    let desk = noisy(16);
    // Far fewer commands than the bad megabyte has sectors.
    desk.stick(&["--fault", "bad-megabyte=2048,unplug-command@100", "dump", "out", "--map", "map"]).fails(1);
    assert!(desk.read("out")[2 * MIB..] == desk.read(IMAGE)[2 * MIB..]);
}

#[test]
fn after_an_unplug_a_second_run_reads_only_what_is_missing() {
    let desk = noisy(16);
    let told = desk.stick(&["--fault", "unplug-data@16", "dump", "out", "--map", "map"]).fails(1);
    assert!(told.contains("unplugged") && told.contains("are missing") && told.contains("goes on from here"), "{told}");
    let missing = desk.sh("ddrescuelog '-l?' map").lines().count() as u64 * 512;
    assert!((1..12 << 20).contains(&missing), "{missing}");
    let table = desk.sh("$USBSTACK --stats dump out --map map 2>&1 >hash; sha256sum -c hash; cmp out stick.img");
    assert_eq!(statistic(&table, "-> app", 0), missing);
}

#[test]
fn it_goes_on_from_ddrescues_map_and_overwrites_what_that_does_not_vouch_for() {
    noisy(8).sh("dd if=/dev/zero of=stick.img bs=1M seek=5 count=1 conv=notrunc status=none
        head -c 8M /dev/urandom >out; ddrescue -q -i 1MiB -s 1000000 stick.img out map
        cp stick.img before; printf changed | dd of=stick.img bs=1 seek=1500000 conv=notrunc status=none
        $USBSTACK dump out --map map | sha256sum -c; cmp out before; ddrescuelog -D map");
}

#[test]
fn a_map_that_does_not_belong_is_refused_and_nothing_is_lost() {
    let desk = noisy(4);
    desk.sh("echo 'start=2048' | sfdisk -q --wipe never stick.img; $USBSTACK dump out --map map; cp out good; cp map good.map
        grep -v Source map >theirs; echo junk >junk");
    for (words, cause) in [
        ("dump out --map map --partition 1", "the map is of 1209:0001"),
        ("dump out --map theirs --partition 1", "the map is of 4194304 bytes"),
        ("dump other --map map", "has data up to byte"),
        ("dump out --map typo", "no map typo says what it holds"),
        ("dump out --map junk", "line 1"),
        ("dump stick.img", "it is the image"),
        ("dump new --map stick.img", "it is the image"),
        ("dump /dev/null", "not a regular file"),
    ] {
        assert!(desk.refusal(&Vec::from_iter(words.split(' '))).contains(cause), "{words}");
    }
    desk.sh("cmp out good; cmp map good.map; cmp out stick.img; test ! -e other -a ! -e typo -a ! -e new");
    desk.stick(&["dump", "-", "--map", "map"]).fails(2);
}

#[test]
fn only_a_whole_image_replaces_a_file() {
    noisy(4).sh("head -c 5M /dev/urandom >out; chmod 600 out; cp out old
        refused $USBSTACK --fault bad-sector=9 dump out | sha256sum -c; cmp out old; cmp -i 5120 out.*.part stick.img
        $USBSTACK dump out; cmp out stick.img; test $(stat -c %a out) = 600");
}

#[test]
fn the_bar_shows_a_stall_and_a_summary() {
    let screen = noisy(4).on_terminal("--fault slow-data=3000@9 dump out", "");
    assert!(
        ["stalled for ", "reading", "usbstack: read 4.0 MiB, in "].iter().all(|part| screen.contains(part)),
        "{screen}"
    );
}
