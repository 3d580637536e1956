//! The block layer below a driver that is being checked. It keeps the contract, in the ways that drivers least expect.

#![no_main]

use std::cell::RefCell;

use bindings::exports::usbstack::check::rig::{self, Conduct, Fault, Style, Trace};
use bindings::exports::usbstack::storage::block::{self, GuestDisk};
use bindings::usbstack::storage::block as below;
use usbstack_storage::types::Chunk;
use usbstack_storage::{DiskId, DiskInfo, ErrorKind, Extent, Form, OpenOptions, Packed, Payload, Result, Selector};

#[allow(unsafe_code)]
mod bindings {
    wit_bindgen::generate!({
        path: ["../../wit/usb", "../../wit/storage", "wit"],
        inline: "package usbstack:bindings; world rigged {
            import usbstack:storage/block@0.1.0;
            export usbstack:storage/block@0.1.0;
            export usbstack:check/rig;
        }",
        with: {
            "wasi:usb/errors@0.2.1": usbstack_usb::bindings::wasi::usb::errors,
            "wasi:usb/transfers@0.2.1": usbstack_usb::bindings::wasi::usb::transfers,
            "usbstack:storage/types@0.1.0": usbstack_storage::types,
        },
        generate_all,
    });

    use crate::Rig;
    export!(Rig with_types_in self);
}

const MAX_NOTED_READS: usize = 4096;
const NOTHING_YET: Trace = Trace { calls: 0, opened_to_write: false, unflushed: false, reads: Vec::new() };

thread_local! {
    static CONDUCT: RefCell<Conduct> = const {
        RefCell::new(Conduct { style: Style::AsBelow, longest: u32::MAX, fault: None, counts_writes: false, flips: Vec::new() })
    };
    static TRACE: RefCell<Trace> = const { RefCell::new(NOTHING_YET) };
}

struct Rig;

struct Rigged(below::Disk);

impl rig::Guest for Rig {
    fn behave(conduct: Conduct) {
        CONDUCT.set(conduct);
        TRACE.set(NOTHING_YET);
    }

    fn traced() -> Trace {
        TRACE.with_borrow(Trace::clone)
    }
}

/// Numbers a call, and fails it if its turn has come.
fn admit(is_write: bool) -> Result<()> {
    let (fault, is_counted) = CONDUCT.with_borrow(|conduct| (conduct.fault, conduct.counts_writes == is_write));
    let number = TRACE.with_borrow_mut(|trace| {
        trace.calls += u32::from(is_counted);
        trace.calls.checked_sub(1)
    });
    match fault {
        Some((Fault::Unplug, at)) if number >= Some(at) => {
            Err(ErrorKind::Disconnected.because("the check unplugged the disk"))
        }
        Some((Fault::Device, at)) if is_counted && number == Some(at) => {
            Err(ErrorKind::Device.because("the check failed this call"))
        }
        Some((Fault::Interrupt, at)) if is_counted && number == Some(at) => {
            Err(ErrorKind::Interrupted.because("interrupted"))
        }
        _ => Ok(()),
    }
}

impl block::Guest for Rig {
    type Disk = Rigged;

    fn list_disks(selector: Selector) -> Result<Vec<DiskInfo>> {
        below::list_disks(selector)
    }

    fn open(id: DiskId, options: OpenOptions) -> Result<block::Disk> {
        TRACE.with_borrow_mut(|trace| trace.opened_to_write |= options.write);
        below::open(id, options).map(|disk| block::Disk::new(Rigged(disk)))
    }
}

impl GuestDisk for Rigged {
    fn info(&self) -> DiskInfo {
        self.0.info()
    }

    fn read(&self, offset: u64, length: u32, form: Form, next: Vec<Extent>) -> Result<Chunk> {
        self.0.info().check_read(offset, length.into())?;
        admit(false)?;
        let Conduct { style, longest, flips, .. } = CONDUCT.with_borrow(Conduct::clone);
        let length = length.min(longest);
        TRACE.with_borrow_mut(|Trace { reads, .. }| {
            reads.extend((reads.len() < MAX_NOTED_READS).then_some((offset, length, form == Form::Bytes)));
        });
        let chunk = match style {
            Style::AsBelow => return self.0.read(offset, length, form, &next),
            Style::Blank => return Ok(Chunk::Zeros(length)),
            Style::Bytes | Style::Lines => self.0.read(offset, length, Form::Lines, &next)?,
        };
        let data = usbstack_storage::Chunk::try_from_wire(chunk, length)?.into_data()?;
        let mut bytes = Vec::from(data.ok_or_else(|| ErrorKind::Protocol.because("the disk handed off data unasked"))?);
        for (place, flip) in flips {
            let index = place.checked_sub(offset).and_then(|index| usize::try_from(index).ok());
            index.and_then(|index| bytes.get_mut(index)).into_iter().for_each(|byte| *byte ^= flip);
        }
        Ok(match style {
            Style::Bytes => Chunk::Bytes(bytes),
            _ if bytes.iter().all(|byte| *byte == 0) => Chunk::Zeros(bytes.len() as u32),
            _ => Chunk::Lines(Packed::new(&bytes)),
        })
    }

    fn write(&self, offset: u64, data: Payload) -> Result<()> {
        admit(true)?;
        self.0.write(offset, &data).inspect(|()| TRACE.with_borrow_mut(|trace| trace.unflushed = true))
    }

    fn flush(&self) -> Result<()> {
        admit(true)?;
        self.0.flush().inspect(|()| TRACE.with_borrow_mut(|trace| trace.unflushed = false))
    }

    fn set_format(&self, format: String) -> Result<()> {
        self.0.set_format(&format)
    }
}
