use usbstack_cache::Cache;
use usbstack_storage::{Block, Disk, DiskId, Extent, Form, OpenOptions, Payload};
use usbstack_testkit::{Call, TestDisk, noise};

const WRITE: OpenOptions = OpenOptions { write: true, max_transfer: None };

fn read(disk: &mut impl Disk, offset: usize, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    disk.read_exact(offset as u64, &mut bytes).unwrap();
    bytes
}

#[test]
fn a_small_read_reaches_the_disk_once_and_a_large_one_passes_unchanged() {
    let unit = TestDisk::memory(noise(1, 1 << 20), 512);
    let mut disk = Cache::new(unit.clone()).open(DiskId::default(), WRITE).unwrap();
    let next = vec![Extent { offset: 4096, length: 9 }];
    unit.take_calls();
    assert_eq!(read(&mut disk, 600, 500), read(&mut disk, 600, 500));
    disk.read(0, 100_000, Form::Held, &next).unwrap();
    let small = Call::Read { offset: 512, length: 1024, form: Form::Lines, next: Vec::new() };
    assert_eq!(unit.take_calls(), [small, Call::Read { offset: 0, length: 100_000, form: Form::Held, next }]);
}

#[test]
fn blocks_in_use_stay_and_idle_ones_go() {
    let unit = TestDisk::memory(vec![0; 12 << 20], 4096);
    let mut disk = Cache::new(unit.clone()).open(DiskId::default(), WRITE).unwrap();
    read(&mut disk, 0, 8192);
    unit.take_calls();
    for piece in 1..192 {
        read(&mut disk, piece << 16, 1 << 16);
        read(&mut disk, 0, 1);
    }
    assert_eq!(unit.take_calls().len(), 191);
    read(&mut disk, 4096, 1);
    assert_eq!(unit.take_calls().len(), 1);
}

#[test]
fn the_read_after_a_write_reaches_the_disk_so_that_it_can_report_a_failure() {
    let unit = TestDisk::memory(vec![0; 4096], 512);
    let mut disk = Cache::new(unit.clone()).open(DiskId::default(), WRITE).unwrap();
    read(&mut disk, 0, 512);
    disk.write(512, &Payload::Zeros(512)).unwrap();
    unit.take_calls();
    read(&mut disk, 0, 512);
    read(&mut disk, 0, 512);
    assert_eq!(unit.take_calls(), [Call::Read { offset: 0, length: 512, form: Form::Lines, next: Vec::new() }]);
}

#[test]
fn every_open_disk_sees_every_write() {
    let mut model = noise(2, 256 << 10);
    let cache = Cache::new(TestDisk::memory(model.clone(), 512));
    let mut disks = [(); 2].map(|()| cache.open(DiskId::default(), WRITE).unwrap());
    let mut random = fastrand::Rng::with_seed(3);
    for step in 0..1000 {
        let disk = &mut disks[random.usize(..2)];
        if random.bool() {
            let (offset, data) = (random.usize(..500) * 512, noise(step, random.usize(1..=12) * 512));
            disk.write(offset as u64, &Payload::copy_of(&data)).unwrap();
            model[offset..][..data.len()].copy_from_slice(&data);
        } else {
            let offset = random.usize(..model.len());
            let length = random.usize(1..80_000).min(model.len() - offset);
            assert!(read(disk, offset, length) == model[offset..][..length], "step {step}");
        }
    }
}
