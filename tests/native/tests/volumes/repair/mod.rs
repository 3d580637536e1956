//! Repair. Each test also checks what every repair promises: see [`Image::repaired`].

mod bad_sectors;
mod damage;
mod exfat;
mod fat;
mod limits;
mod mutations;
mod power_cut;

use usbstack_native_tests::volumes::{Files, Memory, assert_kept, faults, readable, repair};
use usbstack_storage::{Repair, RepairReport, Volume};
use usbstack_testkit::{Call, TestDisk, noise};

use crate::image::{Image, open};

/// A driver that can be put on another disk.
pub trait Driver: Volume + Repair {
    fn over(disk: Memory) -> impl Volume + Repair;
}

impl<B: usbstack_storage::Block> Driver for usbstack_exfat::Exfat<B> {
    fn over(disk: Memory) -> impl Volume + Repair {
        usbstack_exfat::Exfat(disk)
    }
}

impl<B: usbstack_storage::Block> Driver for usbstack_fat::Fat<B> {
    fn over(disk: Memory) -> impl Volume + Repair {
        usbstack_fat::Fat(disk)
    }
}

fn is_write(call: &Call) -> bool {
    matches!(call, Call::Write { .. })
}

/// The sorted kinds of a report's findings, each once.
fn kinds(report: &RepairReport) -> Vec<&str> {
    let kinds: std::collections::BTreeSet<_> = report.findings.iter().map(|finding| finding.kind.as_str()).collect();
    kinds.into_iter().collect()
}

impl<V: Driver> Image<V> {
    /// Repairs the volume, and checks that a dry run foretold it, that all that could be read still can,
    /// that fsck finds nothing, that the volume takes writes, and that a second repair has nothing to do.
    #[track_caller]
    fn repaired(&self) -> RepairReport {
        let before = readable(&self.driver);
        self.disk.take_calls();
        let foretold = repair(&self.driver, true).unwrap();
        assert!(!self.disk.take_calls().iter().any(is_write), "a dry run wrote");
        let report = repair(&self.driver, false).unwrap();
        assert!(report.writable && faults(&report).is_empty(), "{:#?}", report.findings);
        assert_eq!((&foretold.findings, foretold.writable), (&report.findings, true));
        assert_kept(&before, &readable(&self.driver), &report.findings);
        self.disk.take_calls();
        assert_eq!(repair(&self.driver, false).unwrap().findings, []);
        assert!(!self.disk.take_calls().iter().any(is_write), "a sound volume was written");
        if report.notes.is_empty() {
            self.fsck();
        }
        self.writer().tree();
        report
    }

    /// As [`repaired`](Self::repaired), and also cuts the power after each block that the repair writes.
    #[track_caller]
    fn repaired_despite_cuts(&self) -> RepairReport {
        self.cut_repair_everywhere();
        self.repaired()
    }

    /// Works on a copy. Gives the number of cuts.
    fn cut_repair_everywhere(&self) -> usize {
        let disk = TestDisk::memory(self.bytes(), 512);
        let (driver, before) = (V::over(disk.clone()), readable(&self.driver));
        disk.take_calls();
        let mut findings = repair(&driver, false).unwrap().findings;
        let calls = disk.take_calls();
        disk.medium().get_mut().copy_from_slice(&self.bytes());
        let poke = |at: u64, block: &[u8]| {
            let mut medium = disk.medium();
            let place = &mut medium.get_mut()[at as usize..][..block.len()];
            let old = place.to_vec();
            place.copy_from_slice(block);
            old
        };
        let mut cuts = 0;
        let mut check = || {
            cuts += 1;
            assert_kept(&before, &readable(&driver), &findings);
            let copy = V::over(TestDisk::memory(disk.medium().get_ref().clone(), 512));
            let second = repair(&copy, false).unwrap();
            assert!(second.writable && faults(&second).is_empty(), "cut {cuts}: {:#?}", second.findings);
            findings.extend(second.findings);
            assert_kept(&before, &readable(&copy), &findings);
            open(&copy, true).unwrap().tree();
        };
        for flushed in calls.split(|call| *call == Call::Flush) {
            let writes = flushed.iter().filter_map(|call| match call {
                Call::Write { offset, data } => Some((*offset..).step_by(512).zip(data.chunks(512))),
                _ => None,
            });
            let blocks: Vec<_> = writes.flatten().collect();
            // A device with a cache may take the blocks between two flushes in any order, such as the reverse.
            let mut undo = Vec::new();
            for &(at, block) in blocks.iter().skip(1).rev() {
                undo.push((at, poke(at, block)));
                check();
            }
            undo.iter().rev().for_each(|(at, old)| _ = poke(*at, old));
            for &(at, block) in &blocks {
                poke(at, block);
                check();
            }
        }
        cuts
    }

    /// Makes files whose clusters alternate, so that each has a chain, and gives their ids.
    /// The content of each is the noise of its index.
    fn chained<const N: usize>(&self, paths: [&str; N], clusters: usize) -> [u64; N] {
        use usbstack_storage::{EntryKind, FileSystem, Payload};
        self.change(|fs| {
            let (size, ids) =
                (fs.info().cluster_size as usize, paths.map(|path| fs.make(path, EntryKind::File).unwrap()));
            for offset in (0..clusters * size).step_by(size) {
                for (seed, &id) in (0..).zip(&ids) {
                    fs.write(id, offset as u64, &Payload::copy_of(&noise(seed, clusters * size)[offset..][..size]))?;
                }
            }
            Ok(ids)
        })
    }

    fn clusters_of(&self, id: u64) -> Vec<u64> {
        self.chain(&self.geometry().unwrap(), self.first_cluster(id)).collect()
    }

    /// On exFAT and FAT32, as is the next.
    fn link_in_all_copies(&self, cluster: u64, next: u64) {
        let geometry = self.geometry().unwrap();
        let (next, second) = (next & 0x0FFF_FFFF, (geometry.table + geometry.heap) / 2);
        if self.is_exfat() {
            self.link(cluster, if next > 0x0FFF_FFF0 { next | 0xF000_0000 } else { next });
        } else {
            [geometry.table, second].iter().for_each(|at| self.poke(at + 4 * cluster, &next.to_le_bytes()[..4]));
        }
    }

    fn set_dirty(&self) {
        let (at, bit) = if self.is_exfat() { (106, 2) } else { (65, 1) };
        self.poke(at, &[self.peek(at, 1)[0] | bit]);
    }
}

fn small_exfat() -> Image<usbstack_exfat::Exfat<crate::image::Disk>> {
    crate::image::exfat(3 * crate::image::MIB, &["-c", "512", "-b", "4K"])
}

/// fsck.fat adds a warning to its report on FAT32 with few clusters, but on stderr.
fn small_fat32() -> Image<usbstack_fat::Fat<crate::image::Disk>> {
    crate::image::fat(crate::image::MIB, &["-F32", "-s1"])
}
