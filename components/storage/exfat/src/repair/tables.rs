//! The allocation bitmap (section 7.1) and the up-case table (section 7.2).

use usbstack_clusterfs::repair::{ClusterSet, Cursor, Folder, Found, Kind, Mender, Piece, Runs};
use usbstack_clusterfs::{FIRST_CLUSTER, Layout, Stream, UpCase, damaged};
use usbstack_storage::{Disk, ErrorKind, Result};
use zerocopy::{FromZeros, transmute};

use crate::entries::{ALLOCATION_BITMAP, SystemTable, UP_CASE_TABLE};
use crate::format::ExfatFormat;
use crate::{bitmap, checksum32, up_case};

type Volume<D> = Mender<D, ExfatFormat>;

/// A new bitmap is written in parts of this size.
const PART: usize = 64 << 10;
/// Of one table, which should have one.
const MAX_ENTRIES: usize = 1024;

pub fn mend<D: Disk>(mender: &mut Volume<D>, shared: &ClusterSet) -> Result<()> {
    let mut root = mender.root()?;
    let (mut bitmaps, mut tables) = (find(mender, &root, ALLOCATION_BITMAP)?, find(mender, &root, UP_CASE_TABLE)?);
    if root.runs.before(shared).is_some() && (bitmaps.is_empty() || tables.is_empty()) {
        // A new entry could land in a file.
        return Err(damaged("its root folder lacks the entries of its tables, and shares clusters with a file"));
    }
    // Drivers differ in which of several they take.
    for (entries, kind) in [(&mut bitmaps, Kind::Bitmap), (&mut tables, Kind::UpCase)] {
        if entries.len() > 1 && root.runs.before(shared).is_none() {
            entries.drain(1..).try_for_each(|found| mender.erase(&found))?;
            mender.commit()?;
            mender.log.mended(kind, None, "the root had several entries for one table; the first is kept");
        }
    }
    let (bitmap, table) = (bitmaps.into_iter().next(), tables.into_iter().next());
    let files = mender.owned.clone();
    let sound_table = load_up_case(mender, table.as_ref())?;
    sound_table.iter().try_for_each(|runs| runs.add_to(&mut mender.owned))?;
    let Some(mut tables) = mend_bitmap(mender, &mut root, bitmap)? else { return Ok(()) };
    tables.append(&match sound_table {
        Some(runs) => runs,
        None => replace_up_case(mender, &mut root, table)?,
    })?;
    (mender.tables, mender.owned) = (tables, files);
    Ok(())
}

fn entry(found: &Found) -> SystemTable {
    transmute!(found.set[0])
}

fn find<D: Disk>(mender: &mut Volume<D>, root: &Folder, kind: u8) -> Result<Vec<Found>> {
    let (mut entries, mut cursor) = (Vec::new(), Cursor::default());
    while let Some((found, piece)) = mender.next(root, &mut cursor)? {
        if matches!(piece, Piece::System) && found.set[0][0] == kind && entries.len() < MAX_ENTRIES {
            entries.push(found);
        }
    }
    Ok(entries)
}

fn record<D: Disk>(mender: &mut Volume<D>, root: &mut Folder, old: Option<Found>, new: SystemTable) -> Result<()> {
    match old {
        Some(old) => mender.put(&old.places, &[transmute!(new)])?,
        None => _ = mender.insert(root, &[transmute!(new)])?,
    }
    mender.commit()
}

fn new_entry(entry_type: u8, runs: &Runs, size: u64) -> SystemTable {
    SystemTable {
        entry_type,
        first_cluster: runs.first().into(),
        data_length: size.into(),
        ..SystemTable::new_zeroed()
    }
}

/// The table's clusters, if it is sound.
fn load_up_case<D: Disk>(mender: &mut Volume<D>, found: Option<&Found>) -> Result<Option<Runs>> {
    let Some(table) = found.map(entry).filter(|table| table.data_length.get().is_multiple_of(2)) else {
        return Ok(None);
    };
    let up_case = match up_case::load(&mut mender.heap, table) {
        Err(error) if matches!(error.kind, ErrorKind::Damaged | ErrorKind::Device) => return Ok(None),
        up_case => up_case?,
    };
    let trace = mender.trace(table.stream())?;
    if !trace.is_sound() {
        if trace.runs.before(&mender.owned).is_some() {
            return Ok(None);
        }
        mender.link(&trace.runs)?;
        mender.commit()?;
        mender.log.mended(Kind::UpCase, None, "the up-case table's chain did not end; it does now");
    }
    mender.up_case = up_case;
    Ok(Some(trace.runs))
}

fn replace_up_case<D: Disk>(mender: &mut Volume<D>, root: &mut Folder, old: Option<Found>) -> Result<Runs> {
    let mut bytes = up_case::recommended();
    let (size, checksum) = (bytes.len() as u64, checksum32(bytes.iter().copied()));
    let runs = mender
        .take(mender.heap.geometry.clusters_in(size), true)
        .map_err(|error| error.context("a new up-case table"))?;
    bytes.resize(bytes.len().next_multiple_of(mender.heap.geometry.sector_size as usize), 0);
    mender.mark_dirty()?;
    mender.disk.put(mender.heap.geometry.offset_of(runs.first()), &bytes)?;
    mender.refresh()?;
    mender.enchain(&runs)?;
    record(
        mender,
        root,
        old,
        SystemTable { table_checksum: checksum.into(), ..new_entry(UP_CASE_TABLE, &runs, size) },
    )?;
    mender.up_case = UpCase::recommended();
    mender.log.mended(Kind::UpCase, None, "the up-case table was damaged; the recommended one takes its place");
    Ok(runs)
}

/// A place where the bitmap may be, and what it says there.
struct Candidate {
    runs: Runs,
    used: ClusterSet,
    /// Its chain is sound and its own.
    is_sound: bool,
    /// It marks most of what files hold.
    is_credible: bool,
}

fn candidate<D: Disk>(mender: &mut Volume<D>, stream: Stream) -> Result<Option<Candidate>> {
    let (trace, all) = (mender.trace(stream)?, mender.heap.geometry.table.all_clusters());
    if trace.runs.length() < mender.heap.geometry.clusters_in(stream.size) {
        return Ok(None);
    }
    let mut used = ClusterSet::default();
    used.insert(all.clone())?;
    bitmap::free_runs(&mut mender.heap, stream, |run| used.remove(run))?;
    let unmarked: u32 = mender.owned.runs(all).flat_map(|run| used.gaps(run)).map(|gap| gap.end - gap.start).sum();
    let is_own = trace.runs.before(&mender.owned).is_none();
    // A file's bytes can pass for a bitmap, unless they had to cover what the bitmap itself takes.
    let is_credible =
        unmarked <= mender.owned.count() / 2 && trace.runs.iter().all(|run| used.first_out(run).is_none());
    let is_sound = trace.is_sound() && stream.layout == Layout::Chain && is_own;
    Ok(Some(Candidate { runs: trace.runs, used, is_sound, is_credible }))
}

/// Gives the bitmap's clusters, unless it cannot be read.
fn mend_bitmap<D: Disk>(mender: &mut Volume<D>, root: &mut Folder, found: Option<Found>) -> Result<Option<Runs>> {
    let size = u64::from(mender.heap.geometry.table.clusters).div_ceil(8);
    let old = found.as_ref().map(entry);
    let first = old.map_or(FIRST_CLUSTER, |old| old.first_cluster.get());
    let mut best: Option<Candidate> = None;
    // Formatters put it in one piece at the start of the heap.
    for (first, layout) in [(first, Layout::Chain), (first, Layout::Contiguous), (FIRST_CLUSTER, Layout::Contiguous)] {
        if best.as_ref().is_none_or(|best| !best.is_credible) {
            let read = candidate(mender, Stream::new(first, layout, size));
            let Some(next) = mender.unless_unreadable(None, "the allocation bitmap", read)? else { return Ok(None) };
            best = next.filter(|next| next.is_credible || next.is_sound && old.is_some()).or(best);
        }
    }
    mender.marks_are_lost = best.as_ref().is_none_or(|best| !best.is_credible);
    let (own_runs, is_sound) = best.map_or((None, false), |best| {
        mender.used = best.used;
        (Some(best.runs).filter(|runs| runs.before(&mender.owned).is_none()), best.is_sound)
    });
    let geometry = &mender.heap.geometry;
    let fits = |old: &SystemTable| {
        old.data_length.get() >= size && geometry.clusters_in(old.data_length.get()) == geometry.clusters_in(size)
    };
    let is_recorded = old.is_some_and(|old| fits(&old) && old.bitmap_flags & 1 == 0);
    let moves = own_runs.is_none();
    let runs = own_runs.map_or_else(|| write_bitmap(mender, size), Ok)?;
    let new = new_entry(ALLOCATION_BITMAP, &runs, size);
    mender.format.bitmap = Some(new);
    if !is_sound || !is_recorded {
        mender.link(&runs)?;
        record(mender, root, found, new)?;
        let done = if moves { "it is written anew" } else { "they are corrected" };
        mender.log.mended(Kind::Bitmap, None, format_args!("the allocation bitmap's entry or chain was wrong; {done}"));
    }
    runs.add_to(&mut mender.owned)?;
    mender.mark_owned()?;
    Ok(Some(runs))
}

/// Writes a bitmap of all that is used or owned, in free clusters.
fn write_bitmap<D: Disk>(mender: &mut Volume<D>, size: u64) -> Result<Runs> {
    let all = mender.heap.geometry.table.all_clusters();
    mender.owned.runs(all.clone()).try_for_each(|run| mender.used.insert(run))?;
    let runs = mender
        .take(mender.heap.geometry.clusters_in(size), true)
        .map_err(|error| error.context("a new allocation bitmap"))?;
    let (start, padded) =
        (mender.heap.geometry.offset_of(runs.first()), size.next_multiple_of(mender.heap.geometry.sector_size.into()));
    mender.mark_dirty()?;
    for offset in (0..padded).step_by(PART) {
        let mut bytes = vec![0u8; (padded - offset).min(PART as u64) as usize];
        let cluster_at = |offset: u64| (u64::from(all.start) + 8 * offset).min(all.end.into()) as u32;
        let first = cluster_at(offset);
        for bit in
            mender.used.runs(first..cluster_at(offset + bytes.len() as u64)).flatten().map(|cluster| cluster - first)
        {
            bytes[bit as usize / 8] |= 1 << (bit % 8);
        }
        mender.disk.put(start + offset, &bytes)?;
    }
    mender.refresh().map(|()| runs)
}
