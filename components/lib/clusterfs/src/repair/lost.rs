//! Keeping the clusters that are in use but have no owner, as files with the names that chkdsk gives them.

use usbstack_storage::{Disk, EntryKind, ErrorKind, Result, Times, Timestamp};

use super::names::Names;
use super::{ClusterSet, Cursor, Folder, Kind, Mend, Mender, Piece, Runs, counted};
use crate::heap::Link;
use crate::{Layout, Slot, Stream};

/// FOUND.000 to FOUND.999, each with FILE0000.CHK to FILE9999.CHK.
const FOLDER_NAMES: u32 = 1000;
const FILE_NAMES: u32 = 10_000;
/// Of one repair.
const MAX_FOLDERS: usize = 10;
/// Files that are put on the medium together.
const BATCH: usize = 256;

/// The clusters that are still to be kept.
struct Lost {
    clusters: ClusterSet,
    /// Those that no other links to. They go first, so that only a loop is entered in its middle.
    heads: ClusterSet,
    from: u32,
}

impl<D: Disk, F: Mend> Mender<D, F> {
    pub(super) fn keep_lost_chains(&mut self, now: Timestamp) -> Result<()> {
        let mut lost = self.lost()?;
        let times = Times { created: Some(now), modified: Some(now), accessed: Some(now) };
        let mut kept = Ok(());
        for _ in 0..MAX_FOLDERS {
            if lost.clusters.count() > 0 && kept.is_ok() {
                kept = self.fill_folder(&mut lost, times);
            }
        }
        let why = match kept {
            Err(error) if error.kind != ErrorKind::NoSpace => return Err(error),
            Err(error) => error.message,
            Ok(()) if lost.clusters.count() == 0 => return Ok(()),
            Ok(()) => format!("one repair keeps {} chains", MAX_FOLDERS as u32 * FILE_NAMES),
        };
        let bytes = self.heap.geometry.size_of(lost.clusters.count());
        self.log.left(
            Kind::LostChain,
            None,
            format_args!("{bytes} bytes have no owner, and cannot be given one: {why}"),
        );
        Ok(())
    }

    fn lost(&mut self) -> Result<Lost> {
        let table = self.heap.geometry.table;
        let (all, mut clusters) = (table.all_clusters(), self.used.clone());
        self.owned.runs(all.clone()).try_for_each(|run| clusters.remove(run))?;
        let (mut heads, mut from) = (clusters.clone(), all.start);
        while let Some(cluster) = clusters.first_in(from..all.end) {
            self.step(1)?;
            from = cluster + 1;
            match table.follow(&mut self.heap.store, cluster)? {
                Link::Next(next) => heads.remove(next..next + 1)?,
                Link::Broken if self.is_bad(cluster)? => {
                    clusters.remove(cluster..from)?;
                    heads.remove(cluster..from)?;
                }
                Link::End | Link::Broken => {}
            }
        }
        Ok(Lost { clusters, heads, from: all.start })
    }

    /// Takes one chain out of `lost`, which is not empty.
    fn next_chain(&mut self, lost: &mut Lost) -> Result<Runs> {
        let table = self.heap.geometry.table;
        let (all, most) = (table.all_clusters(), F::MAX_FILE_SIZE / self.heap.geometry.size_of(1));
        if lost.heads.count() == 0 {
            (lost.heads, lost.from) = (lost.clusters.clone(), all.start);
        }
        let (mut runs, mut next) = (Runs::default(), lost.heads.first_in(lost.from..all.end));
        lost.from = next.unwrap_or(all.start);
        while let Some(cluster) = next.filter(|&next| lost.clusters.contains(next) && u64::from(runs.length()) < most) {
            self.step(1)?;
            runs.push(cluster..cluster + 1)?;
            lost.clusters.remove(cluster..cluster + 1)?;
            lost.heads.remove(cluster..cluster + 1)?;
            next = match table.follow(&mut self.heap.store, cluster)? {
                Link::Next(next) => Some(next),
                // exFAT records no links for a file in one piece.
                Link::Broken if F::NEW_LAYOUT == Layout::Contiguous => {
                    Some(cluster + 1).filter(|&next| lost.heads.contains(next))
                }
                Link::End | Link::Broken => None,
            };
        }
        Ok(runs)
    }

    fn fill_folder(&mut self, lost: &mut Lost, times: Times) -> Result<()> {
        let (mut root, mut names, mut cursor) = (self.root()?, Names::default(), Cursor::default());
        while let Some((found, piece)) = self.next(&root, &mut cursor)? {
            if let Piece::Entry(record) = piece {
                names.admit::<F>(&found.set, &record, &self.up_case);
            }
        }
        let mut folder = match self.found_folder(&mut root, &names, times) {
            // A volume with no free cluster may still have free slots in its root.
            Err(error) if error.kind == ErrorKind::NoSpace => root,
            made => made.inspect(|_| names = Names::default())?,
        };
        let (mut kept, mut outcome) = (Vec::new(), Ok(()));
        for name in (0..FILE_NAMES).map(|number| units(format!("FILE{number:04}.CHK"))) {
            if lost.clusters.count() == 0 || outcome.is_err() {
                break;
            }
            if !names.has(&name, &self.up_case) {
                outcome = self.keep_chain(&mut folder, &name, lost, times).map(|size| kept.push((name, size)));
            }
            if kept.len() == BATCH {
                self.log_kept(&folder, &mut kept)?;
            }
        }
        match outcome {
            Err(error) if error.kind != ErrorKind::NoSpace => Err(error),
            _ => self.log_kept(&folder, &mut kept).and(outcome),
        }
    }

    fn log_kept(&mut self, folder: &Folder, kept: &mut Vec<(Vec<u16>, u64)>) -> Result<()> {
        self.commit()?;
        for (name, size) in kept.drain(..) {
            let message = format!("{} had no owner, and are kept in this file", counted(size, "byte"));
            self.log.mended(Kind::LostChain, Some(&folder.path_of(&name)), message);
        }
        Ok(())
    }

    /// Gives the file's size.
    fn keep_chain(&mut self, folder: &mut Folder, name: &[u16], lost: &mut Lost, times: Times) -> Result<u64> {
        // The entry comes first, since there may be no room for it.
        let mut found = self.insert(folder, &self.new_set(EntryKind::File, name, times)?)?;
        let runs = self.next_chain(lost)?;
        let layout = if runs.pieces() == 1 { F::NEW_LAYOUT } else { Layout::Chain };
        if layout == Layout::Chain {
            self.link(&runs)?;
        }
        let size = self.heap.geometry.size_of(runs.length());
        F::set_stream(&mut found.set, Stream::new(runs.first(), layout, size));
        self.put(&found.places, &found.set).map(|()| size)
    }

    fn found_folder(&mut self, root: &mut Folder, names: &Names, times: Times) -> Result<Folder> {
        let mut choices = (0..FOLDER_NAMES).map(|number| units(format!("FOUND.{number:03}")));
        let name = choices.find(|name| !names.has(name, &self.up_case));
        let name = name.ok_or_else(|| ErrorKind::NoSpace.because("FOUND.000 to FOUND.999 are all taken"))?;
        let mut set = self.new_set(EntryKind::Directory, &name, times)?;
        // Room for the entry comes first, or its cluster could be left with no owner.
        let mut erased = set.clone();
        erased.iter_mut().for_each(F::erase);
        let mut found = self.insert(root, &erased)?;
        root.next_free = found.index;
        let stream = self.empty_folder(&set, 0)?;
        F::set_stream(&mut set, stream);
        found.set = set;
        self.put(&found.places, &found.set)?;
        self.commit()?;
        let stream = self.record_of(&found.set)?.stream;
        Ok(Folder::new(root.path_of(&name), stream, self.trace(stream)?.runs, Some(found)))
    }

    /// `name` is a valid short name.
    fn new_set(&self, kind: EntryKind, name: &[u16], times: Times) -> Result<Vec<Slot>> {
        let mut set = F::named(&F::blank(kind), name, Some(name), &self.up_case)?;
        F::set_times(&mut set, times);
        Ok(set)
    }
}

fn units(name: String) -> Vec<u16> {
    name.encode_utf16().collect()
}
