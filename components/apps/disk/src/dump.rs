//! `dump`: a disk to stdout, as plain bytes or as frames for the host to keep.

use std::io::{Write, read_to_string};
use std::time::Duration;

use bytesize::ByteSize;
use serde_json::json;
use usbstack_app::{Input, Output, complain};
use usbstack_files::host::Frame;
use usbstack_files::shared::{CHUNK, Frames, Progress, Report, Stopwatch, count, read_around_faults};
use usbstack_fs_common::place;
use usbstack_storage::{Block, Disk, DiskInfo, Error, ErrorKind, OpenOptions, Result, Selector};

use crate::map::{Map, State};
use crate::rescue::{Image, read, rescue};

/// How much work a crash of the machine can cost. The host syncs the image for each map.
const MAP_INTERVAL: Duration = Duration::from_secs(10);

struct Out<'a> {
    frames: Option<Frames>,
    plain: Output,
    report: &'a Report,
    progress: Progress,
    size: u64,
    /// Where the next byte goes.
    position: u64,
    /// The bytes that the image has, with those of earlier runs.
    done: u64,
    map_age: Stopwatch,
}

pub fn run(
    block: &impl Block,
    selector: Selector,
    options: OpenOptions,
    in_passes: bool,
    report: &Report,
) -> Result<()> {
    let disks = block.list_disks(selector)?;
    let (first, others) = disks.split_first().ok_or_else(|| ErrorKind::NoDisk.because("there is no disk"))?;
    if !others.is_empty() {
        let others = Vec::from_iter(others.iter().map(|other| place(other.id))).join(", ");
        complain(format_args!("using {}; the stick also has {others}; --lun picks one", place(first.id)));
    }
    let mut disk = block.open(first.id, options)?;
    let DiskInfo { id, size, block_size, .. } = disk.info();
    if id.partition > 0 && size <= block_size.into() {
        complain(format_args!(
            "warning: {} is one sector; of an extended partition, only its first record counts",
            place(id)
        ));
    }
    let (frames, plain, progress, map_age) =
        (Frames::new(), Output::stdout(), Progress::new(false), Stopwatch::start());
    let mut out = Out { frames, plain, report, progress, size, position: 0, done: 0, map_age };
    out.send(Frame::Disk, json!([id.unit, id.partition, size]).to_string().as_bytes())?;
    let (missing, moved) = if in_passes { out.in_passes(&mut disk)? } else { (out.in_one_pass(&mut disk)?, size) };
    out.send(Frame::End, &[])?;
    if missing > 0 {
        let sectors = count(missing.div_ceil(block_size.into()), "sector");
        let cause = format!(
            "{missing} bytes ({}) in {sectors} could not be read; the image has zeros there",
            ByteSize(missing)
        );
        report.problem(ErrorKind::Device.because(cause));
    }
    out.progress.summarize_as(&format!("read {}", ByteSize(moved)), moved, report);
    Ok(())
}

impl Out<'_> {
    /// Without a host that reads frames, only the data goes out.
    fn send(&mut self, frame: Frame, bytes: &[u8]) -> Result<()> {
        self.report.printed(match &mut self.frames {
            Some(frames) => frames.send(frame, bytes),
            None if frame == Frame::Data => self.plain.write_all(bytes),
            None => Ok(()),
        })
    }

    fn unfinished(&self, error: Error) -> Error {
        let (missing, size) = (self.size - self.done, ByteSize(self.size));
        error.kind.because(format!("{error}; {missing} bytes ({}) of the {size} are missing", ByteSize(missing)))
    }

    /// Gives how many bytes are missing.
    fn in_one_pass(&mut self, disk: &mut impl Disk) -> Result<u64> {
        let DiskInfo { size, block_size, .. } = disk.info();
        let read =
            |offset, length| read(disk, offset..offset + u64::from(length), if length > CHUNK / 2 { size } else { 0 });
        let missing = read_around_faults(0..size, block_size, read, |bytes| {
            self.put(self.position, bytes)?;
            self.progress.show_stage("reading", self.done, size);
            Ok(())
        });
        missing.map_err(|error| self.unfinished(error))
    }

    /// Gives how many bytes are missing, and how many this run has read.
    fn in_passes(&mut self, disk: &mut impl Disk) -> Result<(u64, u64)> {
        if self.frames.is_none() {
            return Err(ErrorKind::Unsupported.because("--in-passes needs a host that writes the image"));
        }
        let text = read_to_string(Input::stdin()).map_err(|error| error.to_string());
        let mut map =
            text.and_then(|text| Map::parse(&text)).map_err(|cause| ErrorKind::InvalidArgument.because(cause))?;
        map.extend_to(self.size);
        map.cut_to(self.size);
        let earlier = map.bytes(State::Rescued);
        self.done = earlier;
        // Nothing can show that the stick is the same and unchanged, short of reading that again.
        match earlier {
            0 => {}
            _ if earlier == self.size => {
                complain("the map says that the image is whole, so nothing is read; to start over, delete both")
            }
            _ => complain(format_args!(
                "going on from the map: {} of the image are from earlier runs",
                ByteSize(earlier)
            )),
        }
        let rescued = rescue(disk, &mut map, self);
        self.send(Frame::Map, map.to_string().as_bytes())?;
        rescued.map_err(|error| self.unfinished(error))?;
        Ok((self.size - self.done, self.done - earlier))
    }
}

impl Image for Out<'_> {
    fn put(&mut self, offset: u64, bytes: &[u8]) -> Result<()> {
        if offset != self.position {
            self.send(Frame::Seek, &offset.to_le_bytes())?;
        }
        self.send(Frame::Data, bytes)?;
        (self.position, self.done) = (offset + bytes.len() as u64, self.done + bytes.len() as u64);
        Ok(())
    }

    fn note(&mut self, stage: &str, map: &Map) -> Result<()> {
        self.progress.show_stage(stage, self.done, self.size);
        if self.map_age.elapsed() >= MAP_INTERVAL {
            self.send(Frame::Map, map.to_string().as_bytes())?;
            self.map_age = Stopwatch::start();
        }
        Ok(())
    }
}
