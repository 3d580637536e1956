//! Finding out who owns each cluster. It writes nothing.

use std::collections::BTreeSet;

use usbstack_storage::{Disk, EntryKind, Result};

use super::walk::Walk;
use super::{ClusterSet, Ending, Folder, Mend, Mender, Piece, Runs};
use crate::{SLOT, Stream};

/// A cut leaves a few moves half done. Any more than this are treated as cross-links.
const MAX_CONTESTED: usize = 256;

#[derive(Default)]
pub struct Survey {
    /// The clusters of files.
    pub data: ClusterSet,
    /// The clusters with several owners.
    pub shared: ClusterSet,
    /// First clusters that were met before.
    pub contested: BTreeSet<u32>,
    /// A chain ends in a cluster that is marked as bad.
    has_bad: bool,
}

impl Survey {
    pub fn needs_separating(&self) -> bool {
        self.shared.count() > 0 || self.has_bad
    }
}

impl<D: Disk, F: Mend> Mender<D, F> {
    /// Sets `owned` to the clusters of all that the driver can reach.
    pub(super) fn survey(&mut self) -> Result<Survey> {
        self.owned = ClusterSet::default();
        let (mut survey, stream) = (Survey::default(), self.heap.geometry.root);
        let Some(runs) = self.claim(&mut survey, stream, true, String::new)? else { return Ok(survey) };
        // Only the boot sector can say that the root starts elsewhere.
        survey.has_bad &= runs.length() > 1;
        let mut walk = Walk::new(self, Folder::new(String::new(), stream, runs, None))?;
        while let Some((found, piece)) = walk.next(self)? {
            let record = match piece {
                Piece::Entry(record) => Some(record),
                Piece::Foreign => None,
                _ => continue,
            };
            let folder = walk.folder();
            let path = || record.as_ref().map_or_else(|| folder.path.clone(), |record| folder.path_of(&record.name));
            for (_, extra) in F::extras(&found.set) {
                self.claim(&mut survey, extra, false, path)?;
            }
            let Some((stream, kind)) = record.as_ref().map(|record| (record.stream, record.kind)) else { continue };
            let is_folder = kind == EntryKind::Directory;
            if let Some(runs) = self.claim(&mut survey, stream, is_folder, path)?.filter(|_| is_folder) {
                walk.enter(stream.first, Folder::new(path(), stream, runs, Some(found)))?;
            }
        }
        Ok(survey)
    }

    fn claim(
        &mut self,
        survey: &mut Survey,
        stream: Stream,
        is_folder: bool,
        path: impl Fn() -> String,
    ) -> Result<Option<Runs>> {
        let trace = match self.trace(stream) {
            Ok(trace) => trace,
            Err(error) => return self.unless_unreadable(Some(&path()), "its part of the allocation table", Err(error)),
        };
        survey.has_bad |= trace.ending == Ending::Bad;
        if let Some(before) = trace.runs.before(&self.owned) {
            survey.contested.extend((before == 0 && survey.contested.len() < MAX_CONTESTED).then_some(stream.first));
            self.retraced(stream, trace.runs.length())?;
            if is_folder {
                self.repeat(self.heap.geometry.size_of(trace.runs.length()) / SLOT as u64)?;
            }
            self.note_shared(survey, &trace.runs)?;
        }
        trace.runs.add_to(&mut self.owned)?;
        if !is_folder {
            trace.runs.add_to(&mut survey.data)?;
        }
        Ok(Some(trace.runs))
    }

    fn note_shared(&mut self, survey: &mut Survey, runs: &Runs) -> Result<()> {
        let mut count = 0;
        for overlap in runs.iter().flat_map(|run| self.owned.runs(run)) {
            survey.shared.insert(overlap)?;
            count += 1;
        }
        self.step(count)?;
        self.repeat(count)
    }

    pub(super) fn claim_tables(&mut self, survey: &mut Survey) -> Result<()> {
        let tables = self.tables.clone();
        self.note_shared(survey, &tables)?;
        tables.add_to(&mut self.owned)
    }
}
