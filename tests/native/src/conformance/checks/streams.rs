//! Bulk streams, on the one class that has them.

use std::collections::BTreeMap;

use usbstack_backend::{Request, TransferKind};

use crate::conformance::opened::{GET_DESCRIPTOR, Opened, PATIENCE};
use crate::conformance::{Rig, Role};

const PIPE_USAGE: u8 = 0x24;

/// The command pipe, then those with streams: status, data-in and data-out.
fn open(rig: &dyn Rig) -> (Opened, u8, Vec<u8>) {
    let disk = Opened::claimed(rig, Role::Uas);
    disk.handle.set_alternate(disk.interface(), disk.setting.descriptor.alternate).unwrap();
    // Each endpoint is followed by a descriptor that numbers it in that order.
    let descriptors = disk.control(GET_DESCRIPTOR, 0x0200, 0, 1024).unwrap();
    let numbers = descriptors.windows(4).filter(|bytes| bytes[..2] == [4, PIPE_USAGE]).map(|bytes| bytes[2]);
    let pipes: BTreeMap<_, _> = numbers.zip(disk.setting.endpoints.iter().map(|endpoint| endpoint.address)).collect();
    let mut pipes: Vec<_> = pipes.into_values().collect();
    let command = pipes.remove(0);
    (disk, command, pipes)
}

pub fn streams_finish_independently(rig: &dyn Rig) {
    const COMMAND_IU: u8 = 1;
    const SENSE_IU: u8 = 3;
    let (disk, command, pipes) = open(rig);
    disk.handle.alloc_streams(4, &pipes).unwrap();
    let read_status = |tag: u8| Request { stream: tag.into(), ..Request::read(TransferKind::Bulk, pipes[0], 1024) };
    let statuses = [1, 2, 3, 4].map(|tag| (tag, disk.submit(read_status(tag).timeout(PATIENCE))));
    for (tag, status) in statuses.into_iter().rev() {
        // The rest is zeros: TEST UNIT READY, to unit 0.
        let mut unit = vec![COMMAND_IU, 0, 0, tag];
        unit.resize(32, 0);
        assert_eq!(disk.run(Request::write(TransferKind::Bulk, command, unit).timeout(PATIENCE)).status, Ok(()));
        assert_eq!(status.wait().into_result().unwrap()[..4], [SENSE_IU, 0, 0, tag]);
    }
    disk.handle.free_streams(&pipes).unwrap();
}

pub fn streams_are_all_granted_or_none(rig: &dyn Rig) {
    let (disk, command, pipes) = open(rig);
    assert!(disk.handle.alloc_streams(0, &pipes).is_err());
    assert!(disk.handle.alloc_streams(60_000, &pipes).is_err());
    assert!(disk.handle.alloc_streams(2, &[command]).is_err());
    for count in [1, 2] {
        disk.handle.alloc_streams(count, &pipes).unwrap();
        disk.handle.free_streams(&pipes).unwrap();
    }
}
