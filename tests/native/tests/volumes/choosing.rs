//! Which of a drive's volumes is read, written or formatted.

use usbstack_exfat::Exfat;
use usbstack_fat::Fat;
use usbstack_partition::Partitions;
use usbstack_storage::{
    Block, Chunk, Disk as _, DiskId, DiskInfo, ErrorKind, Extent, FileSystem, Form, FormatOptions, OpenOptions,
    Payload, Result, Selector, Volume,
};
use usbstack_testkit::{Call, NeverHeld, Run, TestDisk, noise, tool};
use usbstack_volume_select::Select;

use crate::failing::Failing;
use crate::image::{Disk, Image, MIB, exfat, fat, refused};

const ANY: Selector = Selector { drive: None, unit: None, partition: None };
const SIZE: u64 = 3 * MIB;

fn sound_exfat(label: &str) -> Vec<u8> {
    exfat(SIZE, &["-b", "4K", "-L", label]).bytes()
}

fn sound_fat(label: &str) -> Vec<u8> {
    fat(SIZE, &["-n", label]).bytes()
}

fn patched(mut volume: Vec<u8>, offsets: &[usize], value: u8) -> Vec<u8> {
    offsets.iter().for_each(|&offset| volume[offset] = value);
    volume
}

/// Both boot regions fail their checksum.
fn broken_exfat() -> Vec<u8> {
    patched(sound_exfat("BROKEN"), &[600, 12 * 512 + 600], 1)
}

/// It claims to have no table.
fn broken_fat() -> Vec<u8> {
    patched(sound_fat("BROKEN"), &[16], 0)
}

/// A unit with these volumes, under a table that sfdisk made.
fn unit(label: &str, volumes: &[(&str, &[u8])]) -> Image<Exfat<Disk>> {
    let start = |index: usize| MIB + index as u64 * SIZE;
    let line = |(index, (kind, _)): (usize, &(&str, _))| format!("{},{},{kind}\n", start(index) / 512, SIZE / 512);
    let lines: String = volumes.iter().enumerate().map(line).collect();
    let script = format!("printf 'label: {label}\n{lines}' | sfdisk -q \"$0\"");
    let image = Image::new(start(volumes.len()) + MIB, 512, &["sh", "-c", &script], Exfat, "fsck.exfat");
    volumes.iter().enumerate().for_each(|(index, (_, volume))| image.poke(start(index), volume));
    image
}

fn stick(volumes: &[&[u8]]) -> Partitions<Disk> {
    Partitions(unit("dos", &volumes.iter().map(|&volume| ("7", volume)).collect::<Vec<_>>()).disk)
}

/// A card reader.
#[derive(Clone)]
struct Slots(Vec<Disk>);

impl Block for Slots {
    type Disk = InSlot;

    fn list_disks(&self, selector: Selector) -> Result<Vec<DiskInfo>> {
        let units = (0..self.0.len() as u8).filter(|&unit| selector.unit.is_none_or(|wanted| wanted == unit));
        units.map(|unit| Ok(self.open(DiskId { unit, ..DiskId::default() }, OpenOptions::default())?.info())).collect()
    }

    fn open(&self, id: DiskId, options: OpenOptions) -> Result<InSlot> {
        Ok(InSlot(id, self.0[usize::from(id.unit)].open(id, options)?))
    }
}

struct InSlot(DiskId, Disk);

impl usbstack_storage::Disk for InSlot {
    type Transfer = NeverHeld;

    fn info(&self) -> DiskInfo {
        DiskInfo { id: self.0, ..self.1.info() }
    }

    fn read(&mut self, offset: u64, length: u32, form: Form, next: &[Extent]) -> Result<Chunk<NeverHeld>> {
        self.1.read(offset, length, form, next)
    }

    fn write(&mut self, offset: u64, data: &Payload) -> Result<()> {
        self.1.write(offset, data)
    }

    fn flush(&mut self) -> Result<()> {
        self.1.flush()
    }

    fn set_format(&mut self, format: &str) -> Result<()> {
        self.1.set_format(format)
    }
}

fn both<B: Block + Clone>(below: &B) -> impl Volume + use<B> {
    Select(Exfat(Partitions(below.clone())), Fat(Partitions(below.clone())))
}

fn label(driver: &impl Volume, selector: Selector, write: bool) -> Result<String> {
    driver.open(selector, OpenOptions { write, max_transfer: None }).map(|fs| fs.info().label)
}

fn format(driver: &impl Volume, selector: Selector, format: &str) -> Result<()> {
    driver.format(
        selector,
        &FormatOptions {
            format: format.into(),
            label: "NEW".into(),
            serial: 1,
            cluster_size: None,
            max_transfer: None,
        },
    )
}

#[test]
fn the_first_readable_disk_is_opened_or_else_the_most_telling_error_given() {
    let (foreign, sound, dirty) = (sound_fat("FAT"), sound_exfat("sound"), patched(sound_exfat("dirty"), &[106], 2));
    let open = |volumes: &[&[u8]], write| label(&Exfat(stick(volumes)), ANY, write);
    assert_eq!(open(&[&foreign, &broken_exfat(), &sound, &dirty], false).unwrap(), "sound");
    assert!(refused(open(&[&foreign, &broken_exfat()], false), ErrorKind::Damaged).starts_with("partition 2: "));
    refused(open(&[&dirty, &sound], true), ErrorKind::ReadOnly);
}

#[track_caller]
fn only_reading_passes_partition_1(driver: &impl Volume) {
    assert_eq!(label(driver, ANY, false).unwrap(), "SOUND");
    let message = refused(label(driver, ANY, true), ErrorKind::Damaged);
    assert!(
        message.starts_with("partition 1: the volume is damaged")
            && message.ends_with("the next volume is unit 0 partition 2"),
        "{message}"
    );
    assert_eq!(label(driver, Selector { partition: Some(2), ..ANY }, true).unwrap(), "SOUND");
}

#[test]
fn a_write_never_passes_a_volume_that_is_too_damaged_to_open() {
    only_reading_passes_partition_1(&Exfat(stick(&[&broken_exfat(), &sound_exfat("SOUND")])));
    only_reading_passes_partition_1(&Fat(stick(&[&broken_fat(), &sound_fat("SOUND")])));
    for broken in [broken_exfat(), broken_fat()] {
        for sound in [sound_exfat("SOUND"), sound_fat("SOUND")] {
            only_reading_passes_partition_1(&both(&stick(&[&broken, &sound]).0));
        }
    }
}

#[test]
fn foreign_system_and_later_partitions_do_not_stop_a_write() {
    let foreign = noise(1, SIZE as usize);
    let volumes = [("ef", &*sound_fat("EFI")), ("83", &foreign), ("7", &sound_exfat("SOUND")), ("c", &broken_fat())];
    assert_eq!(label(&both(&unit("dos", &volumes).disk), ANY, true).unwrap(), "SOUND");
}

#[test]
fn a_write_never_passes_a_damaged_card() {
    let (bad_table, sound) = (unit("gpt", &[("L", &sound_exfat("LOST"))]), stick(&[&sound_exfat("SOUND")]).0);
    [512, SIZE + 2 * MIB - 512].iter().for_each(|&header| bad_table.poke(header, b"junk"));
    let reader = Slots(vec![bad_table.disk, sound.clone()]);
    let one_driver = Exfat(Partitions(reader.clone()));
    let bad_volume = both(&Slots(vec![stick(&[&broken_fat()]).0, sound.clone()]));
    sound.take_calls();
    for result in [
        label(&one_driver, ANY, true).map(drop),
        label(&both(&reader), ANY, true).map(drop),
        label(&bad_volume, ANY, true).map(drop),
        format(&both(&reader), ANY, "exfat"),
    ] {
        let message = refused(result, ErrorKind::Damaged);
        assert!(
            message.starts_with("unit 0: ") && message.ends_with("the next volume is unit 1 partition 1"),
            "{message}"
        );
    }
    assert!(sound.take_calls().iter().all(|call| matches!(call, Call::Read { .. })));
    assert_eq!(label(&both(&reader), ANY, false).unwrap(), "SOUND");
    assert_eq!(label(&both(&reader), Selector { unit: Some(1), ..ANY }, true).unwrap(), "SOUND");
}

#[test]
fn of_several_volumes_the_one_to_format_must_be_named() {
    let driver = both(&stick(&[&broken_exfat(), &sound_fat("SOUND")]).0);
    let message = refused(format(&driver, ANY, "exfat"), ErrorKind::Ambiguous);
    assert!(message.contains("partition 1 (") && message.contains("partition 2 ("), "{message}");
    assert!(message.ends_with("not clear which to erase"), "{message}");
    format(&driver, Selector { partition: Some(1), ..ANY }, "fat").unwrap();
    let labels = [1, 2].map(|number| label(&driver, Selector { partition: Some(number), ..ANY }, true).unwrap());
    assert_eq!(labels, ["NEW", "SOUND"]);
}

#[test]
fn an_unknown_format_is_told_what_both_drivers_make() {
    let message = refused(format(&both(&fat(SIZE, &[]).disk), ANY, "ntfs"), ErrorKind::Unrecognized);
    assert!(message.contains("makes exfat, not ntfs") && message.contains("fat32, not ntfs"), "{message}");
}

#[test]
fn a_gpt_is_read_without_its_first_block() {
    let driver = both(&Failing::with_bad_bytes(&unit("gpt", &[("L", &sound_exfat("SOUND"))]).disk, &[0]));
    assert_eq!(label(&driver, ANY, false).unwrap(), "SOUND");
    refused(label(&driver, ANY, true), ErrorKind::Device);
}

#[test]
fn an_unreadable_extended_record_leaves_the_primary_partitions() {
    let image = unit("dos", &[("7", &sound_exfat("SOUND")), ("5", &[])]);
    let driver = both(&Failing::with_bad_bytes(&image.disk, &[MIB + SIZE]));
    assert_eq!(label(&driver, ANY, false).unwrap(), "SOUND");
    refused(label(&driver, Selector { partition: Some(5), ..ANY }, false), ErrorKind::Device);
    refused(label(&driver, ANY, true), ErrorKind::Device);
}

#[test]
fn an_unreadable_first_block_names_the_way_to_a_backup_boot_sector() {
    let driver = both(&Failing::with_bad_bytes(&fat(40 * MIB, &["-F32", "-n", "SOUND"]).disk, &[0]));
    assert!(
        refused(label(&driver, ANY, false), ErrorKind::Device)
            .contains("partition table, if it has one, is unreadable")
    );
    assert_eq!(label(&driver, Selector { partition: Some(0), ..ANY }, false).unwrap(), "SOUND");
}

#[test]
fn a_disk_that_lost_its_table_is_not_called_empty() {
    let image = unit("dos", &[("7", &sound_exfat("SOUND"))]);
    image.poke(0, &[0; 512]);
    let message = refused(label(&both(&image.disk), ANY, false), ErrorKind::Unrecognized);
    assert!(message.starts_with("unit 0: the start of this disk is blank; if it held files they may"), "{message}");
}

#[test]
fn what_is_no_file_system_gets_its_place_and_a_next_step() {
    for table in ["dos", "gpt"] {
        let driver = both(&unit(table, &[("L", &noise(1, SIZE as usize))]).disk);
        assert_eq!(
            refused(label(&driver, Selector { partition: Some(0), ..ANY }, false), ErrorKind::Unrecognized),
            "unit 0: this looks like a partition table"
        );
        let message = refused(label(&driver, ANY, false), ErrorKind::Unrecognized);
        assert!(message.starts_with("partition 1: this is no known file system; if it is encrypted"), "{message}");
    }
}

#[test]
fn a_packed_image_is_named() {
    let image = exfat(SIZE, &[]);
    let packed = image.path().with_extension("gz");
    tool("sh").args(["-c", "gzip -c \"$0\" >\"$1\""]).arg(image.path()).arg(&packed).succeeds();
    let mut bytes = std::fs::read(&packed).unwrap();
    std::fs::remove_file(packed).unwrap();
    bytes.truncate(bytes.len() / 512 * 512);
    let message = refused(label(&both(&TestDisk::memory(bytes, 512)), ANY, false), ErrorKind::Unrecognized);
    assert_eq!(message, "unit 0: this is a gzip file; unpack the image first");
}
