//! The layer against tables that sfdisk, fdisk and sgdisk made.

mod harness;

use std::fs::{self, File};
use std::io::{Seek, SeekFrom, Write};

use tempfile::NamedTempFile;
use usbstack_partition::{Partitions, Window};
use usbstack_storage::{Block, Disk, DiskId, ErrorKind, Extent, Form, OpenOptions, Payload, Result, Selector};
use usbstack_testkit::{Call, Run, TestDisk, mkfs, tool};

const MIB: u64 = 1 << 20;
/// Slot 2 is empty, and 3 holds two logical partitions.
const LOGICAL: &str = "label: dos\nx1: start=8, size=8, type=c\nx3: start=16, size=100, type=5\n\
    x4: start=120, size=8, type=83\nx5: start=18, size=10, type=83\nx6: start=40, size=20, type=7\n";
const TWO_GPT: &str = "label: gpt\nfirst-lba: 34\nx1: start=40, size=8\nx3: start=48, size=16\n";
const EBR_LINK: u64 = 16 * 512 + 462;

struct Image {
    file: NamedTempFile,
    block: u32,
}

impl Image {
    fn blank(size: u64) -> Self {
        let file = NamedTempFile::new().unwrap();
        file.as_file().set_len(size).unwrap();
        Self { file, block: 512 }
    }

    fn sfdisk(size: u64, script: &str) -> Self {
        let image = Self::blank(size);
        tool("sfdisk").arg("--no-tell-kernel").arg(image.file.path()).stdin(input(script)).succeeds();
        image
    }

    fn run(&self, program: &str, arguments: &str) -> String {
        tool(program).args(arguments.split(' ')).arg(self.file.path()).succeeds()
    }

    fn patch(&self, offset: u64, bytes: &[u8]) {
        self.file.as_file().seek(SeekFrom::Start(offset)).unwrap();
        self.file.as_file().write_all(bytes).unwrap();
    }

    fn unit(&self) -> TestDisk<File> {
        TestDisk::image(self.file.path(), self.block)
    }

    /// Each disk's number, first block and count of blocks.
    fn list(&self, partition: Option<u32>) -> Result<Vec<(u32, u64, u64)>> {
        let disks = Partitions(self.unit()).list_disks(Selector { partition, ..Selector::default() })?;
        let block = u64::from(self.block);
        Ok(disks.iter().map(|disk| (disk.id.partition, disk.start / block, disk.size / block)).collect())
    }

    fn refusal(&self, partition: Option<u32>) -> String {
        self.list(partition).unwrap_err().message
    }
}

fn input(text: &str) -> File {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(text.as_bytes()).unwrap();
    file.rewind().unwrap();
    file
}

fn open(unit: TestDisk<File>, partition: u32, write: bool) -> Result<Window<TestDisk<File>>> {
    Partitions(unit).open(DiskId { partition, ..DiskId::default() }, OpenOptions { write, ..OpenOptions::default() })
}

fn mac_layout() -> Image {
    let image = Image::blank(4 * MIB);
    image.run("sgdisk", "-a 8 -n 1:40:2047 -t 1:ef00 -n 2:2048:6143 -t 2:af00 -h 2");
    image.patch(462 + 4, &[0x0B]);
    image
}

#[test]
fn primaries_keep_their_slot_and_logicals_count_from_five() {
    let image = Image::sfdisk(MIB, LOGICAL);
    assert_eq!(image.list(None).unwrap(), [(1, 8, 8), (4, 120, 8), (5, 18, 10), (6, 40, 20)]);
    assert_eq!(image.list(Some(0)).unwrap(), [(0, 0, 2048)]);
    assert_eq!(image.refusal(Some(2)), "no partition 2: the disk has partitions 1, 3 (extended), 4, 5, 6");
}

#[test]
fn a_chain_that_loops_keeps_each_partition_once() {
    let image = Image::sfdisk(MIB, LOGICAL);
    image.patch(EBR_LINK + 8, &[0; 4]);
    assert_eq!(image.list(None).unwrap(), [(1, 8, 8), (4, 120, 8), (5, 18, 10)]);
}

// P1
#[test]
fn a_boot_sector_is_not_a_table() {
    let formatters: [&[&str]; 3] = [&["mkfs.fat", "-F", "32"], &["mkfs.fat", "--mbr=y"], &["mkfs.exfat"]];
    for formatter in formatters {
        let image = Image::blank(0);
        mkfs(image.file.path(), 40 * MIB, formatter);
        assert_eq!(image.list(None).unwrap(), [(0, 0, 81920)], "{formatter:?}");
        image.patch(446, b"Remove disks or other media.\xff\r\nDisk error\xff\r\nPress any key");
        assert_eq!(image.list(None).unwrap(), [(0, 0, 81920)], "{formatter:?}");
        assert_eq!(image.refusal(Some(1)), "no partition 1: the disk has no partition table");
    }
}

// P2
#[test]
fn a_hybrid_disk_is_read_as_gpt_and_its_system_partition_must_be_named() {
    let image = mac_layout();
    assert_eq!(image.list(None).unwrap(), [(2, 2048, 4096)]);
    assert_eq!(image.list(Some(1)).unwrap(), [(1, 40, 2008)]);
}

#[test]
fn a_disk_of_system_partitions_says_what_it_has() {
    let image = Image::blank(MIB);
    image.run("sgdisk", "-a 1 -n 1::+8 -t 1:ef00 -n 2::+8 -t 2:ef02 -n 3::+8 -t 3:ea00 -n 4::+8 -t 4:0c01");
    image.run("sgdisk", "-a 1 -n 5::+8 -t 5:2700 -n 6::+8 -t 6:ab00 -n 7::+8 -t 7:8200 -n 8::+8 -A 8:set:0");
    assert_eq!(
        image.refusal(None),
        "no data partition: the disk has partitions 1 (EFI system), 2 (BIOS boot), 3 (boot loader), \
         4 (Microsoft reserved), 5 (recovery), 6 (Apple boot), 7 (swap), 8 (system)"
    );
}

// B8
#[test]
fn tables_count_in_the_units_own_blocks() {
    for label in ["o\nn\np", "g\nn"] {
        let image = Image { block: 4096, ..Image::blank(8 * MIB) };
        let keys = input(&format!("{label}\n1\n256\n1279\nw\n"));
        tool("fdisk").args(["-b", "4096"]).arg(image.file.path()).stdin(keys).succeeds();
        assert_eq!(image.list(None).unwrap(), [(1, 256, 1024)]);
    }
}

// B8
#[test]
fn a_partition_may_lie_beyond_two_tebibytes() {
    let image = Image::sfdisk(3 << 40, "label: gpt\nstart=5000000000, size=1000000000\n");
    assert_eq!(image.list(None).unwrap(), [(1, 5_000_000_000, 1_000_000_000)]);
}

#[test]
fn a_gpt_made_for_another_block_size_is_named() {
    let image = Image { block: 4096, ..Image::sfdisk(MIB, TWO_GPT) };
    assert!(image.refusal(None).starts_with("the GPT was made for 512-byte blocks, but this drive has 4096-byte"));
}

#[test]
fn the_backup_stands_in_for_a_damaged_gpt() {
    for (damage, size, fault) in
        [(512 + 40, MIB, "its header checksum"), (1024, 2 * MIB, "the checksum of its entries")]
    {
        let image = Image::sfdisk(MIB, TWO_GPT);
        image.file.as_file().set_len(size).unwrap();
        image.patch(damage, b"junk");
        assert_eq!(image.list(None).unwrap(), [(1, 40, 8), (3, 48, 16)]);
        assert_eq!(open(image.unit(), 1, true).unwrap().set_format("exfat").unwrap_err().kind, ErrorKind::Damaged);
        image.patch(MIB - 512, b"junk");
        assert_eq!(image.refusal(None), format!("the GPT fails {fault}, and its backup is missing"));
    }
}

#[test]
fn reads_hints_and_writes_stay_inside_the_partition() {
    let image = Image::sfdisk(MIB, LOGICAL);
    let unit = image.unit();
    let mut disk = open(unit.clone(), 1, true).unwrap();
    unit.take_calls();
    let extent = |offset, length| Extent { offset, length };
    disk.read(1, 2, Form::Held, &[extent(512, 512), extent(4000, 512), extent(4096, 1), extent(u64::MAX, 9)]).unwrap();
    disk.write(3584, &Payload::Zeros(512)).unwrap();
    for offset in [3584, 4096, u64::MAX - 511] {
        assert_eq!(disk.read(offset, 513, Form::Held, &[]).unwrap_err().kind, ErrorKind::InvalidArgument);
        assert_eq!(disk.write(offset, &Payload::Zeros(1024)).unwrap_err().kind, ErrorKind::InvalidArgument);
    }
    let read =
        Call::Read { offset: 4097, length: 2, form: Form::Held, next: vec![extent(4608, 512), extent(8096, 96)] };
    assert_eq!(unit.take_calls(), [read, Call::Write { offset: 7680, data: vec![0; 512] }]);

    let mut disk = open(unit, 1, false).unwrap();
    assert_eq!(disk.write(0, &Payload::Zeros(512)).unwrap_err().kind, ErrorKind::ReadOnly);
    assert_eq!(disk.set_format("exfat").unwrap_err().kind, ErrorKind::ReadOnly);
}

#[test]
fn a_partition_that_overlaps_or_overruns_can_be_read_but_not_written() {
    let image = Image::sfdisk(MIB, LOGICAL);
    image.file.as_file().set_len(124 * 512).unwrap();
    image.patch(446 + 12, &[9]);
    image.patch(16 * 512 + 446 + 8, &[28]);
    assert_eq!(image.list(Some(4)).unwrap(), [(4, 120, 4)]);
    for (number, fault) in [(1, "overlaps the partition table"), (4, "runs past the end"), (5, "overlaps partition 6")]
    {
        open(image.unit(), number, false).unwrap();
        let message = open(image.unit(), number, true).err().unwrap().message;
        assert!(message.starts_with(&format!("partition {number} {fault}")), "{message}");
    }
}

#[test]
fn formatting_records_the_type_in_an_mbr() {
    let image = Image::sfdisk(MIB, LOGICAL);
    let before = image.run("sfdisk", "--dump");
    open(image.unit(), 1, true).unwrap().set_format("exfat").unwrap();
    open(image.unit(), 6, true).unwrap().set_format("fat32").unwrap();
    let expected = before.replace("8, type=c", "8, type=7").replace("20, type=7", "20, type=c");
    assert_ne!(before, expected);
    assert_eq!(image.run("sfdisk", "--dump"), expected);
}

#[test]
fn formatting_records_the_type_in_both_gpts_and_a_hybrid_mbr() {
    let image = mac_layout();
    open(image.unit(), 1, true).unwrap().set_format("fat32").unwrap();
    open(image.unit(), 2, true).unwrap().set_format("exfat").unwrap();
    assert!(image.run("sgdisk", "--verify").contains("No problems found"));
    assert_eq!(fs::read(image.file.path()).unwrap()[462 + 4], 0x07);
    for _replica in ["primary", "backup"] {
        let table = image.run("sfdisk", "--dump");
        assert!(table.contains("2008, type=C12A7328") && table.contains("4096, type=EBD0A0A2"), "{table}");
        image.patch(512, b"junk");
    }
}

#[test]
fn mutated_tables_never_lead_outside_the_disk() {
    let mut random = fastrand::Rng::with_seed(2);
    let mbr_fields = [446..512, 16 * 512 + 446..17 * 512];
    let gpt_fields = [512..604, 1024..1024 + 3 * 128];
    for (script, fields) in [(LOGICAL, mbr_fields), (TWO_GPT, gpt_fields)] {
        let original = fs::read(Image::sfdisk(64 << 10, script).file.path()).unwrap();
        for _ in 0..1500 {
            let mut image = original.clone();
            for _ in 0..random.usize(1..4) {
                let field = random.choice(&fields).unwrap();
                let (at, any) = (random.usize(field.clone()), random.u8(..));
                image[at..at + random.choice([1, 1, 4, 8]).unwrap()].fill(random.choice([0, 1, 5, 0xFF, any]).unwrap());
            }
            harness::check(&image);
        }
    }
}
