//! Every fault, and an interrupt, at every step of a workload.

use usbstack_backend::Speed;
use usbstack_emulator::System;
use usbstack_emulator::storage::Fault;
use usbstack_native_tests::scsi::{FORMS, Rig, fuzz, open, read_all, stick};
use usbstack_storage::{Block, Disk, ErrorKind, Form, Payload, Result};
use usbstack_testkit::noise;
use usbstack_uas::Uas;

use crate::{Setup, TAIL};

const SIZE: usize = 12 << 10;
const COMMAND: usize = 2048;
/// One command that bulk-only sends in two transfers.
const LARGE: usize = 384 << 10;

on_each_transport!(
    one_fault_at_any_command_of_a_read_is_survived_or_named,
    one_fault_at_any_command_of_a_write_is_survived_or_named,
    one_fault_in_a_large_write_is_survived_or_named,
    an_interrupt_in_a_large_write_loses_nothing,
    a_lasting_fault_gives_right_bytes_or_a_named_error,
    an_interrupt_at_any_await_is_reported_once_and_loses_no_write,
);

/// Each kind, with a number that bites. Those that go by the real clock have tests of their own, and so do
/// the lies about data, which only reading back can show.
fn kinds() -> impl Iterator<Item = String> {
    const LIES: [&str; 3] = ["lose-writes", "real-blocks=COUNT", "flip-bit=BLOCK"];
    let untimed = Fault::kinds().filter(|(name, _)| !name.ends_with("=MS") && !LIES.contains(name));
    untimed.map(|(name, _)| name.replace("BLOCK", "9").replace("COUNT", "1"))
}

fn reading(driver: &impl Block, rig: &Rig, form: Form) -> Result<bool> {
    Ok(read_all(&mut open(driver, Some(COMMAND as u32))?, SIZE, 2 * COMMAND, form)? == rig.contents())
}

fn writing(driver: &impl Block, rig: &Rig) -> Result<bool> {
    let (mut disk, new) = (open(driver, Some(COMMAND as u32))?, noise(2, SIZE));
    for (index, part) in new.chunks(2 * COMMAND).enumerate() {
        disk.write((index * part.len()) as u64, &Payload::copy_of(part))?;
    }
    disk.flush().map(|()| rig.contents() == new)
}

fn writing_at_once(driver: &impl Block, rig: &Rig) -> Result<bool> {
    let (mut disk, new) = (open(driver, Some(LARGE as u32))?, noise(2, LARGE));
    disk.write(0, &Payload::copy_of(&new))?;
    disk.flush().map(|()| rig.contents()[..LARGE] == new)
}

/// Runs `work`, which says whether the bytes are right, with each fault at each command that a clean run has.
fn sweep<B: Block>(setup: &Setup<B>, size: usize, work: impl Fn(&B, &Rig) -> Result<bool>) {
    let old = noise(1, size);
    let clean = setup.rig(&old);
    assert_eq!(work(&setup.driver(&clean), &clean), Ok(true));
    for fault in kinds().flat_map(|kind| (1..=clean.counts().commands).map(move |at| format!("{kind}@{at}"))) {
        let rig = setup.rig(&old);
        rig.fault(&fault);
        let expected = match fault.split(['-', '=']).next().unwrap() {
            "unplug" => Some(ErrorKind::Disconnected),
            "medium" => Some(ErrorKind::NoMedium),
            "max" => Some(ErrorKind::Device),
            _ if fault.starts_with("no-space") => Some(ErrorKind::NoSpace),
            _ if fault.starts_with("bad-flush") => Some(ErrorKind::Device),
            _ => None,
        };
        match work(&setup.driver(&rig), &rig) {
            Ok(right) => assert!(right, "wrong bytes after {fault}"),
            Err(error) => assert_eq!(Some(error.kind), expected, "{fault}: {error}"),
        }
        let log = rig.host.log();
        assert!(log.live == 0 && log.time.as_secs() <= 61, "{fault} took {:?}", log.time);
    }
}

fn one_fault_at_any_command_of_a_read_is_survived_or_named(setup: &Setup<impl Block>) {
    for form in FORMS {
        sweep(setup, SIZE, |driver, rig| reading(driver, rig, form));
    }
}

fn one_fault_at_any_command_of_a_write_is_survived_or_named(setup: &Setup<impl Block>) {
    sweep(setup, SIZE, writing);
}

fn one_fault_in_a_large_write_is_survived_or_named(setup: &Setup<impl Block>) {
    sweep(setup, LARGE + TAIL, writing_at_once);
}

fn an_interrupt_in_a_large_write_loses_nothing(setup: &Setup<impl Block>) {
    for at in 1.. {
        let (rig, new, mut interrupts) = (setup.rig(&noise(1, LARGE + TAIL)), noise(2, LARGE), 0);
        rig.host.log().interrupt_at = Some(at);
        let driver = setup.driver(&rig);
        let mut disk = insist(&mut interrupts, || open(&driver, Some(LARGE as u32)));
        insist(&mut interrupts, || disk.write(0, &Payload::copy_of(&new)));
        insist(&mut interrupts, || disk.flush());
        assert!(rig.contents()[..LARGE] == new, "await {at}");
        if interrupts == 0 {
            return;
        }
    }
}

fn a_lasting_fault_gives_right_bytes_or_a_named_error(setup: &Setup<impl Block>) {
    for fault in kinds().flat_map(|kind| [1, 4, 8, 10].map(|from| format!("{kind}@{from}-"))) {
        for form in [Some(Form::Held), Some(Form::Lines), None] {
            let rig = setup.rig(&noise(1, SIZE));
            rig.fault(&fault);
            let driver = setup.driver(&rig);
            match form.map_or_else(|| writing(&driver, &rig), |form| reading(&driver, &rig, form)) {
                Ok(right) => assert!(right, "wrong bytes after {fault}"),
                Err(error) => {
                    assert!(![ErrorKind::Other, ErrorKind::Interrupted].contains(&error.kind), "{fault}: {error}")
                }
            }
            let time = rig.host.log().time;
            // Windows reports no overflow, so UAS learns of each one only from a timeout.
            let is_hidden = setup.system == System::Windows && !setup.is_bulk_only && fault.starts_with("long-data");
            assert!(time.as_secs() <= if is_hidden { 300 } else { 180 }, "{fault} took {time:?}");
        }
    }
}

/// Repeats a call that was interrupted, as a caller that cleans up does.
fn insist<R>(interrupts: &mut u32, mut call: impl FnMut() -> Result<R>) -> R {
    call().unwrap_or_else(|error| {
        assert_eq!(error.kind, ErrorKind::Interrupted, "{error}");
        *interrupts += 1;
        call().unwrap()
    })
}

fn an_interrupt_at_any_await_is_reported_once_and_loses_no_write(setup: &Setup<impl Block>) {
    for at in 1.. {
        let (rig, new, mut interrupts) = (setup.rig(&noise(1, SIZE)), noise(2, SIZE), 0);
        rig.host.log().interrupt_at = Some(at);
        // So that some land in a recovery, and some writes have failed when theirs comes.
        ["bad-tag@9", "stall-data@13", "not-ready@17-19", "bad-tag@26"].into_iter().for_each(|fault| rig.fault(fault));
        let driver = setup.driver(&rig);
        let mut disk = insist(&mut interrupts, || open(&driver, Some(COMMAND as u32)));
        for (index, part) in new.chunks(2 * COMMAND).enumerate() {
            insist(&mut interrupts, || disk.write((index * part.len()) as u64, &Payload::copy_of(part)));
        }
        for form in FORMS {
            assert!(insist(&mut interrupts, || read_all(&mut disk, SIZE, 2 * COMMAND, form)) == new, "await {at}");
        }
        insist(&mut interrupts, || disk.flush());
        let reached = rig.host.log().awaits >= at;
        assert_eq!(interrupts, u32::from(reached), "await {at}");
        if !reached {
            return;
        }
    }
}

#[test]
fn a_uas_read_that_passes_without_its_data_takes_no_later_bytes() {
    for speed in [Speed::High, Speed::Super] {
        let contents = noise(1, SIZE);
        let rig = Rig::new(stick(&contents).uas().speed(speed));
        let mut disk = open(&Uas::new(rig.host.clone()), None).unwrap();
        rig.fault_next_command("skip-data");
        // The status of a sense unit becomes GOOD.
        rig.host.log().tamper = Some(Box::new(|completion| {
            if let [3, _, _, _, _, _, status, ..] = &mut completion.data[..] {
                *status = 0;
            }
        }));
        let held = disk.read(0, 512, Form::Held, &[]);
        rig.host.log().tamper = None;
        // Enough commands for every tag to come round.
        for offset in (512..SIZE).step_by(512) {
            assert!(*disk.read_data(offset as u64, 512, Form::Held, &[]).unwrap() == contents[offset..][..512]);
        }
        assert!(*held.unwrap().into_data().unwrap().unwrap() == contents[..512], "wrong bytes at {speed:?}");
    }
}

#[test]
fn mutated_replies_cause_no_panic_and_no_endless_loop() {
    for seed in 0..2000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let edits =
            (0..random.usize(1..8)).flat_map(|_| [random.u8(..20), random.u8(..), random.u8(..), random.u8(..)]);
        fuzz::replies(&[seed as u8].into_iter().chain(edits).collect::<Vec<_>>());
    }
}
