//! The rules of `block`.

use std::io::Read as _;

use usbstack_app::Input;
use usbstack_storage::types::Chunk;
use usbstack_storage::{DiskId, DiskInfo, ErrorKind, Form, Packed, Payload, Result};

use super::reading::Read;
use super::{Extent, Readable, Subject, Survey, check_disk_info, options, pattern};
use crate::bindings::usbstack::storage::block;
use crate::{Fault, Name, Outcome, Stop, Trial, may_fail, refused, require};

/// The blocks that are written in each form.
const RUN: usize = 3;

pub struct OpenDisk {
    disk: block::Disk,
    info: DiskInfo,
}

impl Readable for &OpenDisk {
    fn name(&self) -> String {
        "the disk".into()
    }

    fn size(&self) -> u64 {
        self.info.size
    }

    fn read(&self, offset: u64, length: u32, form: Form, hints: &[(u64, u32)]) -> Result<Chunk> {
        let hints = hints.iter().map(|&(offset, length)| usbstack_storage::Extent { offset, length });
        self.disk.read(offset, length, form, &Vec::from_iter(hints))
    }
}

impl Subject for OpenDisk {
    fn open(trial: &Trial, write: bool) -> Outcome<Self> {
        let disks = block::list_disks(trial.selector())?;
        require!(!disks.is_empty(), "`list-disks` gave an empty list, and no error that says why");
        require!(
            disks.is_sorted_by(|one, next| one.id < next.id),
            "`list-disks` is not in the order of unit and partition"
        );
        disks.iter().try_for_each(check_disk_info)?;
        let disk = block::open(disks[0].id, options(write))?;
        let info = disk.info();
        let shape = |info: &DiskInfo| (info.id, info.start, info.size, info.block_size);
        require!(shape(&info) == shape(&disks[0]), "it listed {:?}, but opened {info:?}", disks[0]);
        Ok(Self { disk, info })
    }

    fn survey(&self, _: Extent) -> Outcome<Survey<'_>> {
        let DiskInfo { id, start, size, .. } = self.info;
        let facts = vec![format!("partition {} has {size} bytes from {start}", id.partition)];
        Ok(Survey { facts, skipped: 0, readables: vec![Box::new(self)] })
    }

    fn change(&self) -> Outcome {
        let (start, expected) = self.changed()?;
        let [first, second, _] = [0, 1, 2].map(|run| &expected[run * expected.len() / 3..][..expected.len() / 3]);
        // All of it first, so that later writes have something to replace, and in an order to keep.
        self.disk.write(start, &Payload::Bytes(vec![0xa5; expected.len()]))?;
        let payloads = [Payload::Bytes(first.into()), Payload::copy_of(second), Payload::Zeros(first.len() as u32)];
        (0..).zip(payloads).try_for_each(|(run, data)| self.disk.write(start + run * first.len() as u64, &data))?;
        Ok(self.disk.flush()?)
    }

    fn verify_change(&self) -> Outcome {
        let (start, expected) = self.changed()?;
        Read::plain(&self).must_give(start, &expected).map(drop)
    }

    fn check_own(trial: &Trial) -> Outcome {
        let open = |write| Self::open(trial, write);
        match trial.rule {
            // A disk can be open several times.
            Name::Open => open(false).and_then(|_first| open(false)).map(drop),
            Name::BadArguments => open(false)?.bad_reads(),
            Name::ReadOnly => {
                let Self { disk, info } = open(false)?;
                refused(
                    "a write",
                    disk.write(0, &Payload::Zeros(info.block_size)).and_then(|()| disk.flush()),
                    &["read-only"],
                )
            }
            Name::Writes => open(true)?.bad_writes(),
            Name::Contents => open(false)?.matches_image(),
            Name::DeviceFaults => match open(false).and_then(|disk| disk.matches_image()) {
                Err(Stop::Failed { kind, message }) if trial.fault().0 == Fault::Unplug => {
                    refused::<()>("using an unplugged drive", Err(Stop::Failed { kind, message }), &["disconnected"])
                }
                outcome => may_fail(outcome).map(drop),
            },
            Name::DeviceMutations => {
                let read = |disk: Self| Read { length: 4096, ..Read::plain(&&disk) }.all(0..disk.info.size.min(16_384));
                may_fail(open(false).and_then(read)).map(drop)
            }
            _ => Ok(()),
        }
    }
}

impl OpenDisk {
    /// Where the change lies, and its bytes. It ends with the disk, away from any header that a layer reads.
    fn changed(&self) -> Outcome<(u64, Vec<u8>)> {
        let run = RUN * self.info.block_size as usize;
        let start = self.info.size.checked_sub(3 * run as u64).ok_or(Stop::Skipped("the disk is too small".into()))?;
        Ok((start, [pattern(2 * run), vec![0; run]].concat()))
    }

    fn bad_reads(&self) -> Outcome {
        let size = self.info.size;
        for (offset, length) in [(0, 0), (size, 1), (size.saturating_sub(1), 2), (u64::MAX, 2), (u64::MAX - 511, 512)] {
            let read = Read { offset, length, ..Read::plain(&self) };
            refused(&read.to_string(), self.disk.read(offset, length, Form::Lines, &[]), &["invalid-argument"])?;
        }
        let absent = DiskId { drive: u32::MAX, unit: u8::MAX, partition: u32::MAX };
        refused("opening a disk that is not listed", block::open(absent, options(false)), &[])?;
        Read::plain(&self).all(0..size.min(512)).map(drop)
    }

    fn bad_writes(&self) -> Outcome {
        let DiskInfo { size, block_size, .. } = self.info;
        let (last, hollow) = (size - u64::from(block_size), Packed { lines: Vec::new(), length: block_size });
        for (what, offset, data) in [
            ("a write of part of a block", last, Payload::Zeros(1)),
            ("a write that starts inside a block", last - 1, Payload::Zeros(block_size)),
            ("a write that passes the end", last, Payload::Zeros(2 * block_size)),
            ("a write near the largest offset", u64::MAX - u64::from(block_size) + 1, Payload::Zeros(block_size)),
            ("a write that claims more bytes than its lines hold", last, Payload::Lines(hollow)),
        ] {
            refused(what, self.disk.write(offset, &data).and_then(|()| self.disk.flush()), &[])?;
        }
        self.verify_change()
    }

    /// Stdin has the image's size, and then its first bytes.
    fn matches_image(&self) -> Outcome {
        let mut known = Vec::new();
        Input::stdin().read_to_end(&mut known).map_err(|error| ErrorKind::Other.because(error.to_string()))?;
        let (size, start) = known.split_first_chunk().expect("the host gives the size");
        let (size, block) = (u64::from_le_bytes(*size), u64::from(self.info.block_size));
        require!(self.info.size == size / block * block, "the image has {size} bytes, but the disk {}", self.info.size);
        let start = &start[..(start.len() as u64).min(self.info.size) as usize];
        Read { form: Form::Held, length: 32 << 10, ..Read::plain(&self) }.must_give(0, start).map(drop)
    }
}
