//! A fault at each command of a copy that both reads and writes an emulated stick.

use usbstack_native_tests::scsi::{Rig, SYSTEMS};
use usbstack_native_tests::volumes::Files;
use usbstack_storage::{EntryKind, FileSystem, Volume};
use usbstack_testkit::noise;

use crate::image::{Image, MIB, exfat, fat};
use crate::stick::{plug, plug_on};

const SIZES: [usize; 4] = [300, 9000, 4096, 1500];
/// The copy flushes after this many files, and at its end.
const FILES_PER_FLUSH: usize = 2;
/// All that the copy touches lies before this.
const USED: u64 = 256 << 10;

fn content(index: usize) -> Vec<u8> {
    noise(index as u64, SIZES[index])
}

#[derive(Default)]
struct Outcome {
    copied: Vec<usize>,
    /// How many of those a flush has confirmed.
    flushed: usize,
    finished: bool,
}

/// Goes on after a failure, as `cp` does.
fn copy(fs: &mut impl FileSystem) -> Outcome {
    let mut outcome = Outcome::default();
    for index in 0..SIZES.len() {
        _ = fs.make("/copy", EntryKind::Directory);
        let copied = fs.get(&format!("/source/{index}")).and_then(|read| fs.put(&format!("/copy/{index}"), &read));
        outcome.copied.extend(copied.is_ok().then_some(index));
        if (index + 1) % FILES_PER_FLUSH == 0 {
            outcome.finished = fs.flush().is_ok();
            outcome.flushed = if outcome.finished { outcome.copied.len() } else { outcome.flushed };
        }
    }
    outcome
}

/// Runs the copy once for each of its commands on each system, with the faults that `arm` sets for that command.
fn sweep_on<V: Volume>(image: &Image<V>, arm: &impl Fn(&Rig, u64, u64), check: &impl Fn(&Outcome) -> bool) {
    image.change(|fs| {
        fs.make("/source", EntryKind::Directory)?;
        (0..SIZES.len()).try_for_each(|index| fs.put(&format!("/source/{index}"), &content(index)).map(drop))
    });
    let (restore, source) = (image.snapshot(0..USED), image.find(&content(1)) / 512);
    let commands = {
        let (rig, mut fs) = plug(image, &[]);
        let first = rig.counts().commands + 1;
        assert!(copy(&mut fs).finished);
        first..=rig.counts().commands
    };
    assert!(commands.clone().count() > 20);
    for (command, system) in commands.flat_map(|command| SYSTEMS.map(|system| (command, system))) {
        restore();
        let (rig, mut fs) = plug_on(system, image, &[]);
        arm(&rig, command, source);
        let outcome = copy(&mut fs);
        assert!(check(&outcome), "command {command} on {system:?}: copied {:?}", outcome.copied);
        let mut fs = image.reader();
        for index in 0..SIZES.len() {
            assert!(fs.get(&format!("/source/{index}")) == Ok(content(index)), "command {command}");
            match fs.get(&format!("/copy/{index}")) {
                Ok(copy) => assert!(copy == content(index), "command {command}: file {index} is wrong"),
                Err(_) => assert!(!outcome.copied[..outcome.flushed].contains(&index), "command {command}"),
            }
        }
        if outcome.finished || !fs.info().dirty {
            image.fsck();
        } else if image.is_exfat() {
            image.check_owners();
        }
    }
}

fn sweep(arm: impl Fn(&Rig, u64, u64), check: impl Fn(&Outcome) -> bool) {
    sweep_on(&exfat(3 * MIB, &["-b", "4K"]), &arm, &check);
    sweep_on(&fat(MIB, &[]), &arm, &check);
}

fn costs_at_most(files: usize) -> impl Fn(&Outcome) -> bool {
    move |outcome| outcome.finished && outcome.copied.len() + files >= SIZES.len()
}

#[test]
fn a_fault_in_one_command_costs_nothing() {
    for fault in ["stall-data", "phase-error", "silent-status", "unit-attention"] {
        sweep(|rig, command, _| rig.fault(&format!("{fault}@{command}")), costs_at_most(0));
    }
}

#[test]
fn a_fault_that_outlasts_the_transports_retries_costs_only_the_files_that_meet_it() {
    // A refusal is not retried, and takes two commands: the longer spell can reach the reads of four files.
    for (fault, commands, files) in [("phase-error", 4, 1), ("max-blocks=0", 2, 1), ("max-blocks=0", 8, 4)] {
        sweep(
            |rig, command, _| rig.fault(&format!("{fault}@{command}-{}", command + commands - 1)),
            costs_at_most(files),
        );
    }
}

#[test]
fn a_source_sector_that_goes_bad_at_any_command_costs_only_its_file() {
    let spares_the_others = |outcome: &Outcome| [0, 2, 3].iter().all(|index| outcome.copied.contains(index));
    sweep(
        |rig, command, source| rig.fault(&format!("bad-sector={}@{command}-", source + 3)),
        |outcome| outcome.finished && spares_the_others(outcome),
    );
}

#[test]
fn an_unplug_at_any_command_spares_every_file_from_before_the_last_flush() {
    let is_noticed = |outcome: &Outcome| !outcome.finished || outcome.copied.len() < SIZES.len();
    for phase in ["command", "status"] {
        sweep(|rig, command, _| rig.fault(&format!("unplug-{phase}@{command}")), is_noticed);
    }
}
