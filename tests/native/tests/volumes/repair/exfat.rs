//! Damage that only exFAT can have.

use usbstack_native_tests::volumes::{Files, repair};
use usbstack_storage::{EntryKind, FileSystem};
use usbstack_testkit::{Call, noise};

use super::{kinds, small_exfat};
use crate::image::Image;
use crate::raw::number;

type Exfat = Image<usbstack_exfat::Exfat<crate::image::Disk>>;

const BITMAP: u8 = 0x81;
const UP_CASE: u8 = 0x82;

fn with_files() -> Exfat {
    let image = small_exfat();
    image.change(|fs| {
        fs.make("/Photos", EntryKind::Directory)?;
        fs.put("/Photos/été.jpg", &noise(0, 5000))?;
        fs.put("/notes", b"notes")
    });
    image
}

/// Where the root's entry of this type lies, and where its content does.
fn table(image: &Exfat, entry_type: u8) -> (u64, u64) {
    let geometry = image.geometry().unwrap();
    let entry = (geometry.offset(geometry.root)..).step_by(32).find(|&at| image.peek(at, 1) == [entry_type]).unwrap();
    (entry, geometry.offset(number(&image.peek(entry, 32), 20..24)))
}

#[test]
fn a_move_that_was_cut_leaves_the_folder_whole_under_one_name() {
    let live = with_files();
    live.change(|fs| (0..8).try_for_each(|index| fs.make(&format!("/{index}"), EntryKind::File).map(drop)));
    let mut bytes = live.bytes();
    live.disk.take_calls();
    live.change(|fs| {
        let (folder, root) = (fs.resolve("/Photos")?.id, fs.info().root);
        fs.rename(folder, root, "Moved under a longer name", false)
    });
    let (image, mut outcomes) = (small_exfat(), Vec::new());
    for call in live.disk.take_calls() {
        let Call::Write { offset, data } = call else { continue };
        bytes[offset as usize..][..data.len()].copy_from_slice(&data);
        image.poke(0, &bytes);
        let was_half_done = kinds(&image.repaired_despite_cuts()).contains(&"half-done-move");
        let tree = image.reader().tree();
        let paths: Vec<_> = tree.into_keys().filter(|path| path.ends_with("été.jpg")).collect();
        assert_eq!(paths.len(), 1);
        outcomes.extend(paths.into_iter().filter(|_| was_half_done));
    }
    assert_eq!(outcomes, ["/Photos/été.jpg", "/Moved under a longer name/été.jpg"]);
}

#[test]
fn each_boot_region_is_restored_from_the_other() {
    for sector in [0, 5, 11, 12, 23] {
        let image = with_files();
        let lasting = |mut bytes: Vec<u8>| {
            [112, 12 * 512 + 112].into_iter().for_each(|percent_in_use| bytes[percent_in_use] = 0);
            bytes
        };
        let sound = lasting(image.bytes());
        image.poke(sector * 512, &[0x5A; 512]);
        assert_eq!(kinds(&image.repaired_despite_cuts()), ["boot-sector"]);
        assert!(lasting(image.bytes()) == sound, "sector {sector}");
    }
}

#[test]
fn an_end_mark_before_the_tables_entries_is_removed() {
    let image = with_files();
    let (tree, (entry, _)) = (image.reader().tree(), table(&image, BITMAP));
    image.poke(entry - 32, &[0]);
    assert_eq!(kinds(&image.repaired_despite_cuts()), ["damaged-entry"]);
    assert!(image.reader().tree() == tree);
}

#[test]
fn a_bitmap_that_is_blank_misplaced_or_missing_is_mended() {
    let damages: [fn(&Exfat, u64, u64); 6] = [
        |image, _, content| image.poke(content, &[0; 512]),
        |image, entry, _| image.poke(entry + 24, &[1, 0]),
        |image, entry, _| image.poke(entry + 20, &[0xFF; 4]),
        |image, entry, _| image.poke(entry, &[0x01]),
        |image, _, _| image.link(2, 0),
        |image, entry, _| {
            let file = image.reader().resolve("/Photos/été.jpg").unwrap().id;
            image.poke(entry + 20, &image.first_cluster(file).to_le_bytes()[..4]);
        },
    ];
    for (index, damage) in damages.into_iter().enumerate() {
        let image = with_files();
        let (free, (entry, content)) = (image.reader().free_space(), table(&image, BITMAP));
        damage(&image, entry, content);
        assert_eq!(kinds(&image.repaired_despite_cuts()), ["bitmap"], "damage {index}");
        assert_eq!(image.reader().free_space(), free, "damage {index}");
        image.check_owners();
    }
}

#[test]
fn a_file_that_lies_over_the_bitmap_keeps_its_bytes() {
    let image = with_files();
    image.set_first_cluster(image.reader().resolve("/notes").unwrap().id, 2);
    assert!(kinds(&image.repaired_despite_cuts()).contains(&"bitmap"));
}

#[test]
fn a_damaged_up_case_table_gives_way_to_the_recommended_one() {
    let image = with_files();
    image.poke(table(&image, UP_CASE).1 + 200, &[0xFF]);
    assert_eq!(kinds(&image.repaired_despite_cuts()), ["lost-chain", "up-case-table"]);
    assert!(image.writer().get("/PHOTOS/ÉTÉ.JPG").unwrap() == noise(0, 5000));
}

#[test]
fn a_set_with_a_wrong_checksum_or_count_comes_back_with_all_below_it() {
    for (at, byte) in [(2, 0x11), (1, 1), (1, 9), (35, 0), (35, 200), (36, 0x11)] {
        let image = with_files();
        let (tree, folder) = (image.reader().tree(), image.reader().resolve("/Photos").unwrap().id);
        image.poke(folder + at, &[byte]);
        assert_eq!(kinds(&image.repaired_despite_cuts()), ["damaged-entry"]);
        assert!(image.reader().tree() == tree, "byte {at}");
    }
}

#[test]
fn a_folder_that_has_lost_its_name_gets_one() {
    let image = with_files();
    image.poke(image.reader().resolve("/Photos").unwrap().id + 64, &[0x41]);
    image.repaired_despite_cuts();
    assert!(image.reader().get("/UNNAMED/été.jpg").unwrap() == noise(0, 5000));
}

#[test]
fn invalid_and_duplicate_names_are_changed() {
    let image = small_exfat();
    let names = ["name.txt", "NAME.TXT", "a:b", "..", "fifteen letters", "fifteen letters"];
    let ids = image.change(|fs| {
        let put = |(index, name): (usize, &str)| {
            fs.put(&format!("/{}", index.to_string().repeat(name.len())), &[index as u8])
        };
        names.into_iter().enumerate().map(put).collect::<Result<Vec<_>, _>>()
    });
    for (entry, name) in ids.iter().zip(names) {
        let units: Vec<_> = name.encode_utf16().flat_map(u16::to_le_bytes).collect();
        image.edit_set(entry.id, |set| set[66..66 + units.len()].copy_from_slice(&units));
    }
    assert_eq!(kinds(&image.repaired_despite_cuts()), ["damaged-entry", "duplicate-name", "invalid-name"]);
    let mut fs = image.reader();
    let expected = ["name.txt", "a_b", "__", "fifteen letters"].map(|name| fs.get(&format!("/{name}")).unwrap()[0]);
    let numbered = fs.tree().into_iter().filter(|(path, _)| path.contains('~')).map(|(_, content)| content.unwrap()[0]);
    assert_eq!((expected, numbered.collect::<Vec<_>>()), ([0, 2, 3, 4], vec![1, 5]));
}

#[test]
fn unwritten_bytes_beyond_a_short_chain_still_read_as_zeros() {
    let image = small_exfat();
    let [file, _] = image.chained(["/a", "/b"], 2);
    image.edit_set(file, |set| set[56..64].copy_from_slice(&4000u64.to_le_bytes()));
    assert_eq!(kinds(&image.repaired_despite_cuts()), ["size"]);
    assert!(image.reader().get("/a").unwrap() == [noise(0, 1024), vec![0; 2976]].concat());
}

#[test]
fn a_vendors_entry_and_its_clusters_are_kept_and_noted() {
    let image = small_exfat();
    let [file, other] = image.chained(["/a", "/b"], 2);
    assert_eq!(other, file + 96);
    // The second file's Stream Extension becomes a Vendor Allocation entry of the first.
    let mut vendor = image.peek(other + 32, 32);
    vendor[0] = 0xE1;
    image.poke(other, &[vendor, vec![0; 64]].concat());
    image.poke(file + 1, &[3]);
    image.edit_set(file, |_| {});
    let before = image.bytes();
    let report = repair(&image.driver, false).unwrap();
    assert!(report.writable && report.findings.is_empty() && image.bytes() == before);
    assert_eq!(report.notes.iter().map(|note| note.path.as_deref()).collect::<Vec<_>>(), [Some("/a")]);
}

#[test]
fn an_end_mark_that_only_fat_has_is_corrected() {
    let image = small_exfat();
    let [file, _] = image.chained(["/a", "/b"], 2);
    image.link(image.clusters_of(file)[1], 0xFFFF_FFFE);
    assert_eq!(kinds(&image.repaired()), ["chain"]);
}
