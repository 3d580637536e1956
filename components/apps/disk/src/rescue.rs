//! Reading a failing disk: the good areas first, since it may not last, and then ever smaller pieces of the rest.

use std::ops::Range;

use usbstack_files::shared::{CHUNK, NARROW};
use usbstack_storage::{Data, Disk, ErrorKind, Extent, Form, Result};

use crate::map::{Map, State};

/// Enough for a transport that queues commands.
const HINTS: usize = 4;
/// The first pass jumps over this much at most, after failures in a row.
const MAX_JUMP: u64 = 1 << 30;
/// Failures in a row that are no medium errors. One may be a bad area, but more are a stick that has died.
const MAX_BREAKDOWNS: u32 = 3;

/// Where a rescue goes.
pub trait Image {
    fn put(&mut self, offset: u64, bytes: &[u8]) -> Result<()>;
    /// Comes after each read, whether or not it failed. `map` has all that has been put.
    fn note(&mut self, stage: &str, map: &Map) -> Result<()>;
}

struct Pass {
    name: &'static str,
    step: u32,
    /// What an area becomes when its read fails.
    failed: State,
    jumps: bool,
}

/// Tries all that `map` lacks, and last the sectors that an earlier run found bad.
pub fn rescue(disk: &mut impl Disk, map: &mut Map, image: &mut impl Image) -> Result<()> {
    use State::*;
    let (sector, known_bad) = (disk.info().block_size, Vec::from_iter(map.areas(Bad)));
    for (state, name, step, failed, jumps) in [
        (Untried, "reading", CHUNK, Untrimmed, true),
        (Untried, "reading near bad areas", CHUNK, Untrimmed, false),
        (Untrimmed, "narrowing bad areas", NARROW, Unscraped, false),
        (Unscraped, "reading bad areas by the sector", sector, Bad, false),
    ] {
        Pass { name, step, failed, jumps }.run(disk, Vec::from_iter(map.areas(state)), map, image)?;
    }
    Pass { name: "trying bad sectors again", step: sector, failed: Bad, jumps: false }.run(disk, known_bad, map, image)
}

impl Pass {
    fn run(&self, disk: &mut impl Disk, areas: Vec<Range<u64>>, map: &mut Map, image: &mut impl Image) -> Result<()> {
        let (step, mut breakdowns) = (u64::from(self.step), 0);
        for area in areas {
            let (mut offset, mut jump) = (area.start, 0);
            while offset < area.end {
                let end = (offset + 1).next_multiple_of(step).min(area.end);
                // Reading ahead in a bad area would only wear it.
                let ahead_to = if self.step == CHUNK && jump == 0 { area.end } else { end };
                let (range, state) = match read(disk, offset..end, ahead_to) {
                    Ok(data) => {
                        image.put(offset, &data)?;
                        (jump, breakdowns) = (0, 0);
                        (offset..offset + data.len() as u64, State::Rescued)
                    }
                    Err(error) => {
                        use ErrorKind::*;
                        breakdowns = if error.kind == Device { 0 } else { breakdowns + 1 };
                        if !matches!(error.kind, Device | Protocol | Stall | Timeout) || breakdowns == MAX_BREAKDOWNS {
                            return Err(error);
                        }
                        jump = (jump * 2).clamp(step, MAX_JUMP);
                        (offset..end, self.failed)
                    }
                };
                offset = range.end + if self.jumps { jump.saturating_sub(step) } else { 0 };
                map.mark(range, state).map_err(|limit| ErrorKind::Limit.because(limit))?;
                image.note(self.name, map)?;
            }
        }
        Ok(())
    }
}

/// At least one byte from the start of `range`. The device starts on what follows it, up to `ahead_to`.
pub fn read(disk: &mut impl Disk, range: Range<u64>, ahead_to: u64) -> Result<Data> {
    let extent = |offset: u64, end: u64| Extent { offset, length: (end - offset).min(CHUNK.into()) as u32 };
    let next = Vec::from_iter((range.end..ahead_to).step_by(CHUNK as usize).take(HINTS).map(|at| extent(at, ahead_to)));
    let data = disk.read_data(range.start, extent(range.start, range.end).length, Form::Held, &next)?;
    if data.is_empty() {
        return Err(ErrorKind::Protocol.because(format!("the disk gave no bytes at {}", range.start)));
    }
    Ok(data)
}
