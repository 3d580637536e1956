//! Offers two file system drivers as one, so that an application need not know what is on a stick.

mod either;

use usbstack_storage::{DiskId, Error, ErrorKind, FileSystem, FormatOptions, OpenOptions, Result, Selector, Volume};

pub use either::Either;

/// Earlier partitions that are looked at before a write. Linux stops at 255.
const MAX_PARTITIONS: u32 = 256;

/// Opens whichever of two drivers' volumes comes first on the drive. The first driver wins a tie.
pub struct Select<A, B>(pub A, pub B);

/// Whether the fault is the drive's or the user's, so that another driver would fare no better.
fn is_final(error: &Error) -> bool {
    use ErrorKind::*;
    matches!(
        error.kind,
        NoDisk | Ambiguous | Access | Busy | Disconnected | NoMedium | NotReady | Timeout | Interrupted
    )
}

fn nothing_precedes(id: DiskId, selector: Selector) -> bool {
    id.unit == selector.unit.unwrap_or(0) && id.partition <= selector.partition.unwrap_or(1)
}

fn exactly(id: DiskId) -> Selector {
    Selector { drive: Some(id.drive), unit: Some(id.unit), partition: Some(id.partition) }
}

impl<A: Volume, B: Volume> Select<A, B> {
    fn find(&self, selector: Selector, options: OpenOptions) -> Result<Either<A::FileSystem, B::FileSystem>> {
        let first = match self.0.open(selector, options) {
            Ok(volume) if nothing_precedes(volume.info().disk.id, selector) => return Ok(Either::First(volume)),
            Err(error) if is_final(&error) => return Err(error),
            first => first,
        };
        match (first, self.1.open(selector, options)) {
            (_, Err(error)) if is_final(&error) => Err(error),
            (Ok(first), Ok(second)) if second.info().disk.id < first.info().disk.id => Ok(Either::Second(second)),
            (Ok(first), _) => Ok(Either::First(first)),
            (Err(_), Ok(second)) => Ok(Either::Second(second)),
            (Err(first), Err(second)) => Err(more_telling(first, second)),
        }
    }

    /// Refuses to write to `chosen` if reading passed over a volume that the user may mean.
    fn check_earlier(&self, selector: Selector, options: OpenOptions, chosen: DiskId) -> Result<()> {
        let units = (selector.unit.unwrap_or(0)..chosen.unit)
            .map(|unit| ("unit", unit.into(), Selector { unit: Some(unit), ..selector }));
        let partitions = (selector.partition.unwrap_or(1)..chosen.partition.min(MAX_PARTITIONS))
            .map(|number| ("partition", number, Selector { partition: Some(number), ..exactly(chosen) }));
        for (what, number, earlier) in units.chain(partitions) {
            match self.find(earlier, options) {
                Err(error) if error.kind == ErrorKind::Interrupted => return Err(error),
                Err(Error { kind: ErrorKind::Unrecognized | ErrorKind::NoDisk | ErrorKind::NoMedium, .. }) => {}
                Err(error) => return Err(chosen.refusal_after(error.context(format_args!("{what} {number}")))),
                // A system partition, which is opened only by its number.
                Ok(_) => {}
            }
        }
        Ok(())
    }
}

/// A driver that knew the volume for its own has more to say than one that did not.
fn more_telling(first: Error, second: Error) -> Error {
    if first.kind == ErrorKind::Unrecognized && second.kind != ErrorKind::Unrecognized { second } else { first }
}

impl<A, B> Volume for Select<A, B>
where
    A: Volume,
    B: Volume<FileSystem: FileSystem<Transfer = <A::FileSystem as FileSystem>::Transfer>>,
{
    type FileSystem = Either<A::FileSystem, B::FileSystem>;

    fn open(&self, selector: Selector, options: OpenOptions) -> Result<Self::FileSystem> {
        // Always choose as a reader would. Otherwise writes that one volume refuses would land on the next.
        let reading = OpenOptions { write: false, ..options };
        let found = self.find(selector, reading)?;
        if !options.write {
            return Ok(found);
        }
        let (id, is_first) = (found.info().disk.id, matches!(found, Either::First(_)));
        drop(found);
        self.check_earlier(selector, reading, id)?;
        if is_first {
            self.0.open(exactly(id), options).map(Either::First)
        } else {
            self.1.open(exactly(id), options).map(Either::Second)
        }
    }

    fn format(&self, selector: Selector, options: &FormatOptions) -> Result<()> {
        match self.0.format(selector, options) {
            Err(first) if first.kind == ErrorKind::Unrecognized => {
                self.1.format(selector, options).map_err(|second| match second.kind {
                    ErrorKind::Unrecognized => second.kind.because(format!("{first}; {second}")),
                    _ => second,
                })
            }
            done => done,
        }
    }
}
