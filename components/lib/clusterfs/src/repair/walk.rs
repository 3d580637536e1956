//! Going through the tree, depth first.

use usbstack_storage::{Disk, ErrorKind, Result};

use super::chain::MAX_RUNS;
use super::{ClusterSet, Cursor, Folder, Found, Kind, Mend, Mender, Piece};

const MAX_DEPTH: usize = 4096;

/// It gives the entries of each cluster once, however many folders hold that cluster, so it always ends.
pub struct Walk {
    frames: Vec<Frame>,
    /// Of all the folders in `frames`.
    runs: usize,
    scanned: ClusterSet,
}

struct Frame {
    folder: Folder,
    /// Its first cluster before it was moved, if it was.
    origin: u32,
    cursor: Cursor,
    /// The cluster being read, and whether it is new to the walk.
    cluster: Option<(u32, bool)>,
}

impl Walk {
    pub fn new<D: Disk, F: Mend>(mender: &mut Mender<D, F>, root: Folder) -> Result<Self> {
        mender.start_pass();
        let mut walk = Self { frames: Vec::new(), runs: 0, scanned: ClusterSet::default() };
        walk.enter(root.stream.first, root).map(|()| walk)
    }

    /// The folder of the last piece.
    pub fn folder(&self) -> &Folder {
        &self.frames.last().expect("a piece was given").folder
    }

    /// Whether the walk is inside a folder that starts at this cluster.
    pub fn is_inside(&self, first: u32) -> bool {
        self.frames.iter().any(|frame| first == frame.origin || first == frame.folder.stream.first)
    }

    /// Its pieces come next.
    pub fn enter(&mut self, origin: u32, folder: Folder) -> Result<()> {
        self.runs += folder.runs.pieces();
        if self.frames.len() == MAX_DEPTH || self.runs > MAX_RUNS {
            return Err(ErrorKind::Limit.because(format!("the folders at {} lie too deep", folder.path)));
        }
        self.frames.push(Frame { folder, origin, cursor: Cursor::default(), cluster: None });
        Ok(())
    }

    /// A folder that cannot be read to its end is logged.
    pub fn next<D: Disk, F: Mend>(&mut self, mender: &mut Mender<D, F>) -> Result<Option<(Found, Piece)>> {
        while let Some(frame) = self.frames.last_mut() {
            let next = mender.next(&frame.folder, &mut frame.cursor);
            let Some((found, piece)) =
                mender.unless_unreadable(Some(&frame.folder.path), "the folder", next)?.flatten()
            else {
                self.runs -= frame.folder.runs.pieces();
                self.frames.pop();
                continue;
            };
            let Some(cluster) = mender.heap.geometry.cluster_at(found.places[0]) else {
                return Ok(Some((found, piece)));
            };
            if frame.cluster.is_none_or(|(last, _)| last != cluster) {
                frame.cluster = Some((cluster, !self.scanned.contains(cluster)));
                self.scanned.insert(cluster..cluster + 1)?;
            }
            if frame.cluster == Some((cluster, true)) {
                return Ok(Some((found, piece)));
            }
        }
        Ok(None)
    }
}

impl<D: Disk, F: Mend> Mender<D, F> {
    /// Logs a bad sector.
    pub fn unless_unreadable<T>(&mut self, path: Option<&str>, what: &str, result: Result<T>) -> Result<Option<T>> {
        match result {
            Err(error) if error.kind == ErrorKind::Device => {
                let message = format!("{what} cannot be read, so no file or cluster is touched: {error}");
                self.log.left(Kind::Unreadable, path, message);
                Ok(None)
            }
            result => result.map(Some),
        }
    }
}
