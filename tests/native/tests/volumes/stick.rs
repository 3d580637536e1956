//! An image in an emulated stick, under the real transport.

use std::ops::Range;

use usbstack_emulator::System;
use usbstack_emulator::storage::{Medium, Stick};
use usbstack_exfat::Exfat;
use usbstack_fat::Fat;
use usbstack_native_tests::scsi::Rig;
use usbstack_scsi_bot::ScsiBot;
use usbstack_storage::{FileSystem, Volume};
use usbstack_volume_select::Either;

use crate::image::{Image, open};
use crate::raw::number;

/// The stick, with its volume open for writing.
pub fn plug<V: Volume>(image: &Image<V>, bad_sectors: &[u64]) -> (Rig, impl FileSystem + use<V>) {
    plug_on(System::Linux, image, bad_sectors)
}

pub fn plug_on<V: Volume>(system: System, image: &Image<V>, bad_sectors: &[u64]) -> (Rig, impl FileSystem + use<V>) {
    let rig = Rig::on(system, Stick::new(Medium::writable_image(image.path()).unwrap()));
    spoil(&rig, bad_sectors);
    let transport = ScsiBot::new(rig.host.clone());
    let fs = match image.is_exfat() {
        true => Either::First(open(&Exfat(transport), true).unwrap()),
        false => Either::Second(open(&Fat(transport), true).unwrap()),
    };
    (rig, fs)
}

/// From now on, the sectors at these offsets can be neither read nor written.
pub fn spoil(rig: &Rig, offsets: &[u64]) {
    offsets.iter().for_each(|offset| rig.fault(&format!("bad-sector={}", offset / 512)));
}

impl<V: Volume> Image<V> {
    /// Where a file with this content starts.
    pub fn find(&self, content: &[u8]) -> u64 {
        let found = (0..).step_by(512).find(|&offset| self.peek(offset, 16) == content[..16]);
        found.unwrap()
    }

    /// Whether the table of exFAT or FAT32 marks the cluster with this byte as bad.
    pub fn is_marked_bad(&self, offset: u64) -> bool {
        let geometry = self.geometry().unwrap();
        let entry = self.peek(geometry.table + 4 * (2 + (offset - geometry.heap) / geometry.cluster), 4);
        number(&entry, 0..4) == if self.is_exfat() { 0xFFFF_FFF7 } else { 0x0FFF_FFF7 }
    }

    /// Gives a function that puts these bytes back as they are now.
    pub fn snapshot(&self, range: Range<u64>) -> impl Fn() {
        let bytes = self.peek(range.start, (range.end - range.start) as usize);
        move || self.poke(range.start, &bytes)
    }
}
