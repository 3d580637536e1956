//! Reading files: working out where the bytes are, and looking only at those that must be unpacked.

use usbstack_storage::{Chunk, Disk, Extent, FileRange, Form, MAX_PAYLOAD, Merged, Result};

use crate::{Data, File, Parser, Piece, ReadOnlyFs, damaged};

pub type Transfer<P> = <<P as Parser>::Disk as Disk>::Transfer;

/// Who keeps the bytes of a merged read until each file's turn comes.
#[derive(PartialEq, Eq)]
pub enum Keeper {
    Driver,
    Reader,
}

fn wanted<M>(file: &File<M>, range: FileRange) -> u32 {
    file.size.saturating_sub(range.offset).min(range.length.min(MAX_PAYLOAD).into()) as u32
}

impl<P: Parser> ReadOnlyFs<P> {
    /// As [`Parser::locate`], and cut to the disk.
    pub(crate) fn piece(&mut self, file: &File<P::Map>, offset: u64) -> Result<Piece> {
        let piece = match &file.data {
            Data::Inline(_) => Piece::Computed,
            Data::Runs(runs) => runs.locate(offset)?,
            Data::Own(map) => self.parser.locate(map, offset)?,
            Data::Unreadable(error) => return Err(error.clone()),
        };
        match piece {
            Piece::OnDisk(place) if place.start >= self.info.disk.size => {
                Err(damaged(format!("byte {offset} of the file lies past the end of the disk")))
            }
            Piece::OnDisk(place) => Ok(Piece::OnDisk(place.start..place.end.min(self.info.disk.size))),
            piece => Ok(piece),
        }
    }

    pub(crate) fn read_file(
        &mut self,
        range: FileRange,
        form: Form,
        next: &[FileRange],
        keeper: Keeper,
    ) -> Result<Merged<Transfer<P>>> {
        // Hints could push a large map out of the recent entries, so the file in hand is kept apart.
        let source = match self.in_hand.take() {
            Some((id, source)) if id == range.file => source,
            _ => self.source(range.file)?,
        };
        let read = source.file().and_then(|file| self.read_from(file, range, form, next, keeper));
        self.in_hand = Some((range.file, source));
        read
    }

    fn read_from(
        &mut self,
        file: &File<P::Map>,
        range: FileRange,
        form: Form,
        next: &[FileRange],
        keeper: Keeper,
    ) -> Result<Merged<Transfer<P>>> {
        let length = wanted(file, range);
        let within = |bytes: u64| bytes.min(length.into()) as u32;
        let extent = match if length == 0 { Piece::Zeros(0) } else { self.piece(file, range.offset)? } {
            Piece::OnDisk(place) => Extent { offset: place.start, length: within(place.end - place.start) },
            Piece::Zeros(zeros) => return Ok(Chunk::Zeros(within(zeros)).into()),
            Piece::Computed => return Ok(Chunk::Bytes(self.compute(file, range.offset, length as usize)?).into()),
        };
        // A merged read gives the extent's beginning, or else makes the next plan leave the extent alone.
        loop {
            if let Some(bytes) = self.batch.recall(extent) {
                return Ok(Chunk::Bytes(bytes.into()).into());
            }
            let mut plan = self.batch.plan(self.parser.disk().command_cost());
            plan.fill((range, extent), next, |hint| match hint.file == range.file {
                true => self.first_extent(file, hint),
                false => self.source(hint.file).and_then(|other| self.first_extent(other.file()?, hint)),
            })?;
            let (disk, first, later) = (self.parser.disk(), plan.reads[0], &plan.reads[1..]);
            if !plan.merges() {
                return disk.read(extent.offset, extent.length, form, later).map(Merged::from);
            }
            if keeper == Keeper::Driver {
                let read = disk.read_data(first.offset, first.length, Form::Held, later);
                if let Some(data) = self.batch.unless_faulty(first, read, |data| data.is_empty())? {
                    self.batch.keep(first.offset, data);
                }
                continue;
            }
            let read = disk.read(first.offset, first.length, form, later);
            if let Some(chunk) = self.batch.unless_faulty(first, read, Chunk::is_empty)? {
                return Ok(Merged { places: plan.into_places(chunk.len()), chunk });
            }
        }
    }

    fn first_extent(&mut self, file: &File<P::Map>, range: FileRange) -> Result<Option<Extent>> {
        let length = wanted(file, range);
        Ok(match (length > 0).then(|| self.piece(file, range.offset)).transpose()? {
            Some(Piece::OnDisk(place)) => {
                Some(Extent { offset: place.start, length: (place.end - place.start).min(length.into()) as u32 })
            }
            _ => None,
        })
    }

    fn compute(&mut self, file: &File<P::Map>, offset: u64, length: usize) -> Result<Vec<u8>> {
        let mut bytes = match &file.data {
            Data::Own(map) => self.parser.compute(map, offset)?,
            Data::Inline(bytes) if offset < bytes.len() as u64 => bytes[offset as usize..].into(),
            _ => Vec::new(),
        };
        bytes.truncate(length);
        if bytes.is_empty() { Err(damaged(format!("the file's data ends at byte {offset}"))) } else { Ok(bytes) }
    }
}
