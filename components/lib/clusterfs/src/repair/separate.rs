//! Giving each file and folder clusters of its own, by copying. Nothing else is changed until that is done,
//! since a change to a shared cluster or link would reach all of its owners.

use usbstack_storage::{Disk, EntryKind, ErrorKind, Result};

use super::survey::Survey;
use super::walk::Walk;
use super::{ClusterSet, Cursor, Ending, Folder, Kind, Mend, Mender, Piece, Runs, counted};
use crate::{Layout, SLOT, Stream, damaged};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Owner {
    File,
    Folder,
    Root,
}

struct Separation<'a> {
    survey: &'a Survey,
    /// The clusters that stay with an owner that has been visited.
    settled: ClusterSet,
}

/// Records a changed stream in its entry.
type Save<'a, M> = &'a mut dyn FnMut(&mut M, Stream) -> Result<()>;

impl<D: Disk, F: Mend> Mender<D, F> {
    pub(super) fn separate(&mut self, survey: &Survey) -> Result<()> {
        let before = self.log.count();
        self.separate_tree(survey)?;
        if self.log.count() == before {
            return Err(damaged("the start of its root folder shares clusters with one of its tables"));
        }
        Ok(())
    }

    fn separate_tree(&mut self, survey: &Survey) -> Result<()> {
        let mut state = Separation { survey, settled: ClusterSet::default() };
        self.tables.add_to(&mut state.settled)?;
        let root = self.heap.geometry.root;
        let Some((_, runs)) = self.settle(&mut state, root, Owner::Root, "", &mut |_, _| Ok(()))? else {
            return Ok(());
        };
        let mut walk = Walk::new(self, Folder::new(String::new(), root, runs, None))?;
        while let Some((mut found, piece)) = walk.next(self)? {
            let (path, record) = match piece {
                Piece::Entry(record) => (walk.folder().path_of(&record.name), Some(record)),
                Piece::Foreign => (walk.folder().path.clone(), None),
                _ => continue,
            };
            for (slot, extra) in F::extras(&found.set) {
                self.settle(&mut state, extra, Owner::File, &path, &mut |mender, stream| {
                    F::set_extra(&mut found.set, slot, stream);
                    mender.put(&found.places, &found.set)?;
                    mender.commit()
                })?;
            }
            let Some(record) = record else { continue };
            let (first, is_folder) = (record.stream.first, record.kind == EntryKind::Directory);
            if is_folder && self.heap.geometry.table.all_clusters().contains(&first) && walk.is_inside(first) {
                let emptied = self.make_empty(&mut found, walk.folder().as_parent());
                let fault = "it led back to a folder that holds it";
                self.log_outcome(Kind::FolderLoop, &path, fault, emptied.map(|()| "it is now empty".into()))?;
                continue;
            }
            let owner = if is_folder { Owner::Folder } else { Owner::File };
            let mut save = |mender: &mut Self, stream| mender.set_stream(&mut found, stream);
            if let Some((stream, runs)) = self.settle(&mut state, record.stream, owner, &path, &mut save)?
                && is_folder
            {
                walk.enter(first, Folder::new(path, stream, runs, Some(found)))?;
            }
        }
        Ok(())
    }

    /// Moves a stream off the clusters that it may not keep. `None` if it could not be moved.
    fn settle(
        &mut self,
        state: &mut Separation,
        stream: Stream,
        owner: Owner,
        path: &str,
        save: Save<Self>,
    ) -> Result<Option<(Stream, Runs)>> {
        let trace = self.trace(stream)?;
        let (runs, is_folder) = (&trace.runs, owner != Owner::File);
        // A folder yields to a file, since its entries may be about to change.
        let taken =
            runs.before(&state.settled).into_iter().chain(runs.before(&state.survey.data).filter(|_| is_folder));
        let (taken, bad) = (taken.min(), (trace.ending == Ending::Bad).then(|| runs.length() - 1));
        // The link that changes must be the stream's own.
        let keep = [taken, bad, runs.before(&state.survey.shared)].into_iter().flatten().min().unwrap_or(0);
        if taken.or(bad).is_none() || owner == Owner::Root && keep == 0 {
            runs.add_to(&mut state.settled)?;
            return Ok(Some((stream, trace.runs)));
        }
        self.retraced(stream, runs.length())?;
        let length = if is_folder { self.clusters_with_entries(stream, runs)?.max(keep) } else { runs.length() };
        let mut moved = self.relocate(stream, runs, keep, length, is_folder);
        let mut done = match length - keep {
            0 => "it needs none of them, and now ends sooner".into(),
            count => format!("it now has its own copy of {}", counted(count, "cluster")),
        };
        if taken.is_none() && !is_folder && moved.as_ref().is_err_and(|error| error.kind == ErrorKind::Device) {
            moved = self.relocate(stream, runs, keep, length - 1, false);
            done = "that cannot be read, and is left out".into();
        }
        let (kind, fault) = match taken {
            Some(_) => (Kind::CrossLink, "it shared clusters with another file or folder"),
            None => (Kind::BadCluster, "it had a cluster that is marked as bad"),
        };
        let (mut new, runs) = match moved {
            Ok(moved) => moved,
            Err(error) => return self.log_outcome(kind, path, fault, Err(error)).map(|()| None),
        };
        if is_folder && new.layout != Layout::OpenChain {
            new = Stream::new(new.first, new.layout, self.heap.geometry.size_of(runs.length()));
        }
        if new != stream {
            save(self, new)?;
        }
        self.log_outcome(kind, path, fault, Ok(done))?;
        runs.add_to(&mut state.settled).map(|()| Some((new, runs)))
    }

    /// How many of a folder's clusters come before its end mark, or hold it.
    fn clusters_with_entries(&mut self, stream: Stream, runs: &Runs) -> Result<u32> {
        let (folder, mut cursor) = (Folder::new(String::new(), stream, runs.clone(), None), Cursor::default());
        while self.next(&folder, &mut cursor)?.is_some() {}
        self.repeat(cursor.index.into())?;
        Ok(self.heap.geometry.clusters_in(u64::from(cursor.index) * SLOT as u64).max(1))
    }

    /// Logs what was done about a fault, or that a lack of room or a bad sector prevented it.
    pub fn log_outcome(&mut self, kind: Kind, path: &str, fault: &str, done: Result<String>) -> Result<()> {
        match done {
            Ok(done) => self.log.mended(kind, Some(path), format_args!("{fault}; {done}")),
            Err(error) if matches!(error.kind, ErrorKind::NoSpace | ErrorKind::Device) => {
                self.log.left(kind, Some(path), format_args!("{fault}, which cannot be mended: {error}"));
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }
}
