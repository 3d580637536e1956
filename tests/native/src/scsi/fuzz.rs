//! A harness for fuzzers: a stick whose replies are changed on their way to the driver.

use usbstack_backend::{Completion, Error, Speed};
use usbstack_scsi_bot::ScsiBot;
use usbstack_storage::{Block, Disk, Extent, Form, Payload};
use usbstack_uas::Uas;

use crate::scsi::{Rig, open, stick};

/// Far above what the workload needs when every command uses up its retries.
const MAX_AWAITS: u64 = 20_000;

/// Runs a short workload, and panics if the driver does, breaks the `block` contract or goes on without end.
///
/// The first byte picks the transport. Each four after it are an edit: how many transfers to leave alone first,
/// the kind of change, a position and a value.
pub fn replies(input: &[u8]) {
    let Some((choice, edits)) = input.split_first() else { return };
    let stick = stick(&[0x5a; 16 << 10]).empty_slot().uas();
    let rig = Rig::new(stick.speed(if choice & 1 == 0 { Speed::High } else { Speed::Super }));
    let mut edits: Vec<[u8; 4]> = edits.as_chunks().0.iter().rev().copied().collect();
    rig.host.log().tamper = Some(Box::new(move |completion| {
        while let Some(edit) = edits.pop_if(|[skip, ..]| *skip == 0) {
            apply(edit, completion);
        }
        if let Some([skip, ..]) = edits.last_mut() {
            *skip -= 1;
        }
    }));
    if choice & 2 == 0 {
        exercise(&ScsiBot::new(rig.host.clone()));
    } else {
        exercise(&Uas::new(rig.host.clone()));
    }
    let log = rig.host.log();
    assert!(log.awaits < MAX_AWAITS && log.live == 0, "{} awaits, {} transfers left", log.awaits, log.live);
}

fn apply([_, kind, position, value]: [u8; 4], completion: &mut Completion) {
    let data = &mut completion.data;
    let at = usize::from(position) % data.len().max(1);
    match kind % 8 {
        0 => data.truncate(at),
        1 => data[at..].fill(value),
        2 => data.resize(position.into(), value),
        3 => {
            let errors = [Error::Pipe, Error::Timeout, Error::Overflow, Error::Io, Error::Interrupted, Error::NoMem];
            *completion = Completion::failed(errors[usize::from(value) % errors.len()]);
        }
        4 | 5 => data.iter_mut().skip(at).take(1).for_each(|byte| *byte ^= 1 << (value % 8)),
        _ => data.iter_mut().skip(at).take(1).for_each(|byte| *byte = value),
    }
}

fn exercise(block: &impl Block) {
    let Ok(mut disk) = open(block, Some(4096)) else { return };
    let info = disk.info();
    assert!(info.block_size.is_power_of_two() && (512..=4096).contains(&info.block_size));
    assert!(info.size.is_multiple_of(info.block_size.into()));
    let hints = [4096, 8192, u64::MAX].map(|offset| Extent { offset, length: 5000 });
    for (offset, length, form) in [(100, 5000, Form::Held), (4096, 4096, Form::Lines), (info.size - 1, 1, Form::Held)] {
        if let Ok(data) = disk.read_data(offset, length, form, &hints) {
            assert!((1..=length as usize).contains(&data.len()));
        }
    }
    // Any error will do.
    let _ = disk.write(0, &Payload::Zeros(8192));
    let _ = disk.flush();
}
