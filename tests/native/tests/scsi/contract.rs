//! What `block.wit` promises.

use usbstack_native_tests::scsi::{FORMS, open, read_all};
use usbstack_storage::{Block, Chunk, Disk, DiskId, ErrorKind, Extent, Form, OpenOptions, Payload};
use usbstack_testkit::noise;

use crate::Setup;

const SIZE: usize = 128 << 10;

on_each_transport!(
    random_reads_writes_and_hints_agree_with_a_model,
    held_bytes_enter_memory_only_where_they_are_wanted,
    ranges_outside_the_disk_and_partial_blocks_are_refused,
    a_disk_opened_for_reading_never_writes,
    a_failed_write_is_reported_once_to_the_disk_that_made_it,
    dropping_a_disk_finishes_its_write,
    a_bad_sector_costs_only_the_reads_that_touch_it,
    a_changed_medium_is_not_written_through_the_old_disk,
    a_silent_device_is_given_up_on,
);

fn random_reads_writes_and_hints_agree_with_a_model(setup: &Setup<impl Block>) {
    for seed in 0..8 {
        let (mut random, mut model) = (fastrand::Rng::with_seed(seed), noise(seed, SIZE));
        let rig = setup.rig(&model);
        if seed % 2 == 0 {
            rig.fault("reorder");
        }
        let (driver, max_transfer) = (setup.driver(&rig), random.u32(512..20_000));
        let mut disks = [(); 2].map(|()| open(&driver, Some(max_transfer)).unwrap());
        let mut hints: Vec<Extent> = Vec::new();
        for _ in 0..300 {
            let disk = &mut disks[random.usize(..2)];
            if random.u8(..5) == 0 {
                let data = noise(random.u64(..), random.usize(1..40) * 512);
                let offset = random.usize(..=(SIZE - data.len()) / 512) * 512;
                disk.write(offset as u64, &Payload::copy_of(&data)).unwrap();
                model[offset..][..data.len()].copy_from_slice(&data);
                continue;
            }
            let hinted = hints.first().map(|hint| hint.offset + random.u64(..3) * 300).filter(|_| random.u8(..4) > 0);
            let offset = hinted.unwrap_or(random.u64(..)) as usize % SIZE;
            let length = random.usize(1..=30_000.min(SIZE - offset));
            hints.drain(..hints.len().min(1));
            hints.resize_with(random.usize(..6), || Extent {
                offset: random.u64(..140_000),
                length: random.u32(..9000),
            });
            let data = disk.read_data(offset as u64, length as u32, FORMS[random.usize(..2)], &hints).unwrap();
            assert!((1..=length).contains(&data.len()) && *data == model[offset..][..data.len()], "seed {seed}");
        }
        drop(disks);
        assert!(rig.contents() == model);
        assert!(rig.counts().largest <= max_transfer.into());
        assert_eq!((rig.counts().resets, rig.host.log().time.as_millis()), (0, 0));
    }
}

fn held_bytes_enter_memory_only_where_they_are_wanted(setup: &Setup<impl Block>) {
    let contents = noise(1, SIZE);
    let (rig, mut disk) = setup.open(&contents, None);
    rig.host.log().received = 0;
    let chunk = disk.read(700, 65_000, Form::Held, &[]).unwrap();
    assert!(matches!(chunk, Chunk::Held { skip: 188, length: 65_000, .. }));
    assert!(rig.host.log().received < 32, "only the status has come");
    assert!(*chunk.into_data().unwrap().unwrap() == contents[700..65_700]);
    assert!(matches!(disk.read(0, 512, Form::Bytes, &[]).unwrap(), Chunk::Bytes(_)));
}

fn ranges_outside_the_disk_and_partial_blocks_are_refused(setup: &Setup<impl Block>) {
    let (rig, mut disk) = setup.open(&[0; SIZE], None);
    for (offset, length) in [(0, 0), (SIZE as u64, 1), (1, SIZE as u32), (u64::MAX, u32::MAX)] {
        assert_eq!(disk.read_data(offset, length, Form::Held, &[]).unwrap_err().kind, ErrorKind::InvalidArgument);
    }
    for (offset, length) in [(0, 0), (0, 100), (100, 512), (SIZE as u64, 512)] {
        assert_eq!(disk.write(offset, &Payload::Zeros(length)).unwrap_err().kind, ErrorKind::InvalidArgument);
    }
    assert_eq!((rig.counts().reads, rig.counts().writes), (0, 0));
}

fn a_disk_opened_for_reading_never_writes(setup: &Setup<impl Block>) {
    let rig = setup.rig(&[0; SIZE]);
    let mut disk = setup.driver(&rig).open(DiskId::default(), OpenOptions::default()).unwrap();
    assert_eq!(disk.write(0, &Payload::Zeros(512)).unwrap_err().kind, ErrorKind::ReadOnly);
    disk.flush().unwrap();
    assert_eq!((rig.counts().writes, rig.counts().flushes), (0, 0));
}

fn a_failed_write_is_reported_once_to_the_disk_that_made_it(setup: &Setup<impl Block>) {
    let rig = setup.rig(&[0; SIZE]);
    rig.fault("bad-sector=9");
    let driver = setup.driver(&rig);
    let [mut writer, mut reader] = [(); 2].map(|()| open(&driver, None).unwrap());
    writer.write(4096, &Payload::Zeros(1024)).unwrap();
    reader.read_exact(0, &mut [0; 512]).unwrap();
    let error = writer.write(0, &Payload::Bytes(vec![1; 512])).unwrap_err();
    assert_eq!(error.message, "cannot write blocks 8 to 9: the medium is damaged (sense 03/0C/00)");
    writer.flush().unwrap();
    assert_eq!(rig.contents()[0], 0, "the call that reports does nothing else");
}

fn dropping_a_disk_finishes_its_write(setup: &Setup<impl Block>) {
    let (rig, mut disk) = setup.open(&[0; SIZE], None);
    rig.fault_next_command("not-ready");
    disk.write(0, &Payload::Bytes(vec![1; 512])).unwrap();
    let next_await = rig.host.log().awaits + 1;
    rig.host.log().interrupt_at = Some(next_await);
    drop(disk);
    assert!(rig.contents()[..512] == [1; 512]);
}

fn a_bad_sector_costs_only_the_reads_that_touch_it(setup: &Setup<impl Block>) {
    let contents = noise(1, SIZE);
    let (rig, mut disk) = setup.open(&contents, None);
    rig.fault("bad-sector=20");
    disk.read_data(0, 512, Form::Held, &[Extent { offset: 8192, length: 8192 }]).unwrap();
    assert!(*disk.read_data(8192, 2048, Form::Held, &[]).unwrap() == contents[8192..][..2048]);
    let error = disk.read_data(10_240, 1, Form::Held, &[]).unwrap_err();
    assert_eq!(error.kind, ErrorKind::Device);
    assert_eq!(error.message, "cannot read block 20: the medium is damaged (sense 03/11/00)");
    assert!(read_all(&mut disk, 10_240, 4096, Form::Held).unwrap() == contents[..10_240]);
}

fn a_changed_medium_is_not_written_through_the_old_disk(setup: &Setup<impl Block>) {
    let rig = setup.rig(&[0; SIZE]);
    let driver = setup.driver(&rig);
    let mut old = open(&driver, None).unwrap();
    // Only a read that nobody then asks for hears of the change.
    rig.fault(&format!("medium-change@{}", rig.counts().commands + 2));
    old.read_data(0, 512, Form::Held, &[Extent { offset: 512, length: 512 }]).unwrap();
    assert_eq!(old.write(0, &Payload::Zeros(512)).unwrap_err().kind, ErrorKind::NoMedium);
    assert_eq!(rig.counts().writes, 0);
    open(&driver, None).unwrap().read_exact(0, &mut [0; 512]).unwrap();
}

fn a_silent_device_is_given_up_on(setup: &Setup<impl Block>) {
    let (rig, mut disk) = setup.open(&[0; SIZE], None);
    rig.fault("silent-command");
    for _ in 0..1000 {
        assert_eq!(disk.read_exact(0, &mut [0; 512]).unwrap_err().kind, ErrorKind::Timeout);
    }
    assert!(rig.host.log().time.as_secs() <= 42);
}
