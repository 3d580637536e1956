//! Mending what each folder holds, once no cluster is shared.

use std::collections::BTreeSet;

use usbstack_storage::{Disk, EntryKind, ErrorKind, Result};

use super::names::Names;
use super::walk::Walk;
use super::{Cursor, Ending, Folder, Found, Kind, Mend, Mender, Piece, Trace, counted};
use crate::{Layout, MAX_FOLDER_SIZE, Record, Slot, Stream};

/// What a scan of a folder leaves until it knows all the names and free slots. Entries go by their first slots.
#[derive(Default)]
struct Later {
    names: Names,
    /// Entries to rewrite, each with whether it may keep its name and its short name.
    flawed: Vec<(u32, bool, bool)>,
    /// Entries that the driver cannot read.
    hidden: Vec<u32>,
    strays: u32,
}

impl<D: Disk, F: Mend> Mender<D, F> {
    pub(super) fn mend_entries(&mut self) -> Result<()> {
        self.log.forget_notes();
        // Folders that were just brought back, and so are not yet surveyed.
        let mut revived = BTreeSet::new();
        self.fit(self.heap.geometry.root, true, "", false, |_, _| Ok(()))?;
        let mut root = self.root()?;
        self.mend_folder(&mut root, 0, &mut revived)?;
        let mut walk = Walk::new(self, root)?;
        while let Some((found, piece)) = walk.next(self)? {
            let Piece::Entry(Record { kind: EntryKind::Directory, name, stream, .. }) = piece else { continue };
            let runs = self.trace(stream)?.runs;
            if runs.length() > 0 && !revived.remove(&stream.first) {
                let mut folder = Folder::new(walk.folder().path_of(&name), stream, runs, Some(found));
                self.mend_folder(&mut folder, walk.folder().as_parent(), &mut revived)?;
                walk.enter(stream.first, folder)?;
            }
        }
        Ok(())
    }

    fn mend_folder(&mut self, folder: &mut Folder, parent: u32, revived: &mut BTreeSet<u32>) -> Result<()> {
        let dots =
            folder.entry.as_ref().map_or(Vec::new(), |entry| F::preamble(folder.stream.first, parent, &entry.set));
        let (mut later, mut cursor) = (Later::default(), Cursor { goes_past_end: true, ..Cursor::default() });
        folder.next_free = dots.len() as u32;
        while let Some((found, piece)) = self.next(folder, &mut cursor)? {
            match (piece, cursor.end) {
                (Piece::Entry(record), None) => self.mend_entry(folder, found, record, &mut later)?,
                (Piece::Entry(_) | Piece::Salvage(_), _) => later.hidden.push(found.index),
                (Piece::Foreign, None) => self.mend_extras(&folder.path, &mut found.clone())?,
                (Piece::System, None) if found.index >= folder.next_free => {}
                (Piece::Dot, _) if found.index < folder.next_free => {}
                _ => {
                    later.strays += found.set.len() as u32;
                    self.erase(&found)?;
                }
            }
        }
        for index in std::mem::take(&mut later.hidden) {
            let (found, piece) = self.piece(folder, index)?;
            let is_past_end = cursor.end.is_some_and(|end| index > end);
            let set = match piece {
                Piece::Entry(_) => self.trimmed(found.set.clone(), is_past_end)?,
                Piece::Salvage(set) => self.trimmed(set, is_past_end)?,
                _ => None,
            };
            let Some(set) = set else {
                later.strays += found.set.len() as u32;
                self.erase(&found)?;
                continue;
            };
            let record = self.record_of(&set)?;
            revived.extend((record.kind == EntryKind::Directory).then_some(record.stream.first));
            self.revive(folder, &found, set, &mut later.names)?;
            if let Some(end) = cursor.end.as_mut().filter(|_| is_past_end) {
                self.uncover(folder, *end..index)?;
                *end = index;
                self.commit()?;
            }
        }
        if later.strays > 0 {
            self.commit()?;
            let message = format!("it had {} that belonged to no file, now cleared", counted(later.strays, "slot"));
            self.log.mended(Kind::StrayEntries, Some(&folder.path), message);
        }
        for (index, keeps_name, keeps_short_name) in later.flawed {
            self.mend_set(folder, index, [keeps_name, keeps_short_name], &mut later.names)?;
        }
        self.mend_dots(folder, &dots)
    }

    fn mend_entry(&mut self, folder: &Folder, mut found: Found, record: Record, later: &mut Later) -> Result<()> {
        let (path, is_folder) = (folder.path_of(&record.name), record.kind == EntryKind::Directory);
        self.mend_extras(&path, &mut found)?;
        if record.stream.layout == Layout::OpenChain
            && !self.heap.geometry.table.all_clusters().contains(&record.stream.first)
        {
            let emptied = self.make_empty(&mut found, folder.as_parent()).map(|()| "it is now empty".into());
            self.log_outcome(Kind::Chain, &path, "the folder's first cluster does not exist", emptied)?;
        } else {
            let misstates = self.format.misstates(&found.set, &record);
            self.fit(record.stream, is_folder, &path, misstates, |mender, new| mender.set_stream(&mut found, new))?;
        }
        let [keeps_name, keeps_short_name] = later.names.admit::<F>(&found.set, &record, &self.up_case);
        if !keeps_name || !keeps_short_name || F::polished(&found.set, &record, &self.up_case).1.is_some() {
            later.flawed.push((found.index, keeps_name, keeps_short_name));
        }
        Ok(())
    }

    /// Mends the clusters that a set has for other makers' entries.
    fn mend_extras(&mut self, path: &str, found: &mut Found) -> Result<()> {
        if let Some(oddity) = F::oddity(&found.set) {
            self.log.note(Kind::ForeignEntry, path, oddity);
        }
        F::extras(&found.set).into_iter().try_for_each(|(slot, extra)| {
            self.fit(extra, false, path, false, |mender, stream| {
                F::set_extra(&mut found.set, slot, stream);
                mender.put(&found.places, &found.set)?;
                mender.commit()
            })
        })
    }

    /// Makes a stream's size and its chain agree.
    fn fit(
        &mut self,
        stream: Stream,
        is_folder: bool,
        path: &str,
        misstates: bool,
        save: impl FnOnce(&mut Self, Stream) -> Result<()>,
    ) -> Result<()> {
        let mut trace = self.trace(stream)?;
        let (geometry, length) = (&self.heap.geometry, trace.runs.length());
        let (reached, wanted) = (geometry.size_of(length), geometry.clusters_in(stream.size));
        let mut new = match stream.layout {
            Layout::Region(_) | Layout::OpenChain => stream,
            layout if is_folder => Stream::new(trace.runs.first(), layout, reached),
            _ => Stream {
                first: trace.runs.first(),
                size: stream.size.min(reached),
                valid: stream.valid.min(reached),
                ..stream
            },
        };
        if trace.is_sound() && new == stream && !misstates {
            return Ok(());
        }
        if !is_folder && new.size < stream.size && stream.valid <= reached && stream.size <= geometry.capacity() {
            // The missing bytes were never written, so they read as zeros, and can go on doing so.
            match self.relocate(stream, &trace.runs, length, wanted, false) {
                Ok(whole) => (new, trace.runs) = whole,
                Err(error) if matches!(error.kind, ErrorKind::NoSpace | ErrorKind::Limit) => {}
                Err(error) => return Err(error),
            }
        }
        if new != stream || misstates {
            save(self, new)?;
        }
        if new.layout != Layout::Contiguous {
            self.link(&trace.runs)?;
            self.commit()?;
        }
        let (kind, fault) = describe(&trace);
        let done = match (is_folder, new.size < stream.size) {
            (true, _) => format!("the folder has {}", counted(trace.runs.length(), "cluster")),
            (false, true) => {
                format!("it is cut from {} to the {} that can be read", stream.size, counted(new.size, "byte"))
            }
            (false, false) => format!("it keeps its {}", counted(new.size, "byte")),
        };
        self.log_outcome(kind, path, fault, Ok(done))
    }

    /// Gives a folder's entry a new, empty folder.
    pub(super) fn make_empty(&mut self, found: &mut Found, parent: u32) -> Result<()> {
        let stream = self.empty_folder(&found.set, parent)?;
        self.set_stream(found, stream)
    }

    pub(super) fn empty_folder(&mut self, set: &[Slot], parent: u32) -> Result<Stream> {
        let runs = self.folder_cluster()?;
        let stream = Stream::new(runs.first(), Layout::Chain, self.heap.geometry.size_of(1));
        let (dots, folder) = (F::preamble(stream.first, parent, set), Folder::new(String::new(), stream, runs, None));
        let places = self.slots(&folder, 0, dots.len())?.places;
        self.put(&places, &dots)?;
        self.commit().map(|()| stream)
    }

    /// An entry that the driver cannot read, cut down to the clusters that nothing else has. `None` if it has none.
    fn trimmed(&mut self, mut set: Vec<Slot>, is_past_end: bool) -> Result<Option<Vec<Slot>>> {
        let Record { stream, kind, .. } = self.record_of(&set)?;
        let (geometry, is_folder) = (&self.heap.geometry, kind == EntryKind::Directory);
        let most = geometry.capacity().min(if is_folder { MAX_FOLDER_SIZE } else { u64::MAX });
        // Where the size is absurd, the count of written bytes may still be right.
        let size = if stream.size > most && stream.valid > 0 { stream.valid } else { stream.size }.min(most);
        if size == 0 && stream.layout != Layout::OpenChain {
            return Ok((!is_past_end || !F::is_noise(&set)).then_some(set));
        }
        if !geometry.table.all_clusters().contains(&stream.first) || self.owned.contains(stream.first) {
            return Ok(None);
        }
        let mut runs = self.trace(Stream { size, ..stream })?.runs;
        let traced = runs.length();
        let unmarked = runs.before_leaving(&self.used).filter(|_| !self.marks_are_lost);
        runs.truncate(runs.before(&self.owned).into_iter().chain(unmarked).min().unwrap_or(traced));
        self.retraced(stream, traced - runs.length())?;
        // What lies past the end may be left over from long ago, so all of it must fit.
        if runs.length() == 0 || is_past_end && runs.length() < traced {
            return Ok(None);
        }
        for (slot, _) in F::extras(&set) {
            F::set_extra(&mut set, slot, Stream::new(0, Layout::Chain, 0));
        }
        let size = size.min(self.heap.geometry.size_of(runs.length()));
        F::set_stream(&mut set, Stream { size, valid: stream.valid.min(size), ..stream });
        runs.add_to(&mut self.owned)?;
        runs.add_to(&mut self.used)?;
        runs.iter().try_for_each(|run| self.format.mark(&mut self.heap, run, true))?;
        if stream.layout != Layout::Contiguous && !self.is_bad(runs.at(runs.length() - 1).start)? {
            self.link(&runs)?;
        }
        Ok(Some(set))
    }

    fn revive(&mut self, folder: &mut Folder, old: &Found, set: Vec<Slot>, names: &mut Names) -> Result<()> {
        let record = self.record_of(&set)?;
        let keeps = names.admit::<F>(&set, &record, &self.up_case);
        let set = if keeps == [true; 2] { set } else { names.rename::<F>(&set, &record, keeps[0], &self.up_case)? };
        let path = folder.path_of(&self.record_of(&set)?.name);
        let written = if set.len() <= old.set.len() {
            self.erase(old).and_then(|()| self.put(&old.places, &set))
        } else {
            self.insert(folder, &set).and_then(|_| self.commit()).and_then(|()| self.erase(old))
        };
        let done = written.and_then(|()| self.commit()).map(|()| "it is listed again, but check its content".into());
        self.log_outcome(Kind::DamagedEntry, &path, "its entry was damaged or out of reach", done)
    }

    /// FAT's "." and "..", which must be a folder's first two slots.
    fn mend_dots(&mut self, folder: &mut Folder, dots: &[Slot]) -> Result<()> {
        let old = self.slots(folder, 0, dots.len())?;
        if old.set.iter().zip(dots).all(|(slot, dot)| self.format.is_preamble(slot, dot)) {
            return Ok(());
        }
        let mut mend = || {
            let mut cursor = Cursor::default();
            while let Some((found, piece)) = self.next(folder, &mut cursor)?
                && (found.index as usize) < dots.len()
            {
                match piece {
                    Piece::Entry(_) => self.displace(folder, &found, &found.set)?,
                    Piece::Salvage(_) => return Err(ErrorKind::NoSpace.because("an entry is in the way")),
                    _ => {}
                }
            }
            self.put(&old.places, dots)?;
            self.commit().map(|()| "they are written anew".into())
        };
        let done = mend();
        self.log_outcome(Kind::DotEntries, &folder.path, "its \".\" and \"..\" entries were wrong", done)
    }
}

fn describe(trace: &Trace) -> (Kind, &'static str) {
    match trace.ending {
        _ if trace.borrowed => (Kind::Chain, "its chain was broken, and is completed from a copy of the table"),
        Ending::Sound => (Kind::Size, "the sizes and first cluster in its entry disagreed"),
        Ending::Short => (Kind::Size, "it had fewer clusters than its size needs"),
        Ending::Long => (Kind::Size, "it had more clusters than its size needs"),
        Ending::Broken | Ending::Bad => (Kind::Chain, "its chain of clusters was broken"),
        Ending::Loop => (Kind::Chain, "its chain of clusters looped"),
    }
}
