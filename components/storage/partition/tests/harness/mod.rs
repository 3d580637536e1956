//! What must hold for a disk of any content. A fuzzer can call [`check`].

use usbstack_partition::Partitions;
use usbstack_storage::{Block, Disk, Form, OpenOptions, Payload, Selector};
use usbstack_testkit::{Call, TestDisk};

/// Takes `image` as a disk of small and of large blocks, as it is and with its GPT checksums put right.
pub fn check(image: &[u8]) {
    for block in [512, 4096] {
        let mut image = image[..image.len() / block * block].to_vec();
        check_disk(image.clone(), block as u32);
        if reseal(&mut image, block).is_some() {
            check_disk(image, block as u32);
        }
    }
}

/// Without this, hardly any change would get past the checksums.
fn reseal(image: &mut [u8], block: usize) -> Option<()> {
    let header = image.get(block..2 * block).filter(|header| header.starts_with(b"EFI PART"))?;
    let field = |at: usize| u32::from_le_bytes(header[at..at + 4].try_into().unwrap()) as usize;
    let (size, array, length) = (field(12), field(72).checked_mul(block)?, field(80).checked_mul(field(84))?);
    let checksum = crc32fast::hash(image.get(array..)?.get(..length)?);
    let header = &mut image[block..2 * block];
    header[88..92].copy_from_slice(&checksum.to_le_bytes());
    header[16..20].fill(0);
    let checksum = crc32fast::hash(header.get(..size)?);
    header[16..20].copy_from_slice(&checksum.to_le_bytes());
    Some(())
}

fn check_disk(image: Vec<u8>, block: u32) {
    let size = image.len() as u64;
    let unit = TestDisk::memory(image, block);
    let layer = Partitions(unit.clone());
    for partition in [None, Some(1), Some(2), Some(5), Some(6)] {
        let selector = Selector { partition, ..Selector::default() };
        unit.take_calls();
        let Ok(disks) = layer.list_disks(selector) else { continue };
        assert!(!disks.is_empty());
        for info in disks.iter().filter(|info| info.id.partition > 0).take(8) {
            assert!(info.size > 0 && info.start + info.size <= size, "{info:?} is outside the unit");
            let mut disk = layer.open(info.id, OpenOptions::default()).unwrap();
            disk.read(info.size - 1, 1, Form::Lines, &[]).unwrap();
            assert!(disk.read(info.size, 1, Form::Lines, &[]).is_err());
        }
        assert!(unit.take_calls().iter().all(|call| matches!(call, Call::Read { .. })), "reading wrote");

        let info = &disks[0];
        if info.id.partition > 0
            && let Ok(mut disk) = layer.open(info.id, OpenOptions { write: true, ..OpenOptions::default() })
        {
            assert!(info.start > 0, "the table's own block is open to writes");
            assert!(disk.write(info.size, &Payload::Zeros(block)).is_err());
            _ = disk.set_format("exfat");
        }
    }
}
