//! SCSI over USB Mass Storage Bulk-Only Transport 1.0. Section numbers are that specification's.

mod exchange;
mod quirks;
mod wrapper;

use usbstack_scsi::{Command, Drives, Outcome, Sense, Transport};
use usbstack_storage::{ErrorKind, Result};
use usbstack_usb::{
    ConfigurationDescriptor, Device, Error, Handle, Host, InterfaceDescriptor, Request, TransferSetup, TransferType,
};

use exchange::{Exchange, FIRST_STATUS_TIMEOUT_MS};

/// The `Block` of bulk-only drives: `ScsiBot::new(host)`.
pub type ScsiBot<H> = Drives<BulkOnly<H>>;

// 3.1, 3.2: `bmRequestType` and `bRequest`.
const CLASS_OUT: u8 = 0x21;
const CLASS_IN: u8 = 0xa1;
const RESET: u8 = 0xff;
const GET_MAX_LUN: u8 = 0xfe;
const MAX_LUN: u8 = 15;
/// Short, because some devices never answer it.
const MAX_LUN_TIMEOUT_MS: u32 = 1000;

const ATAPI: u8 = 2;
const UFI: u8 = 4;
const SFF_8070I: u8 = 5;
/// The subclasses whose commands are always `PADDED_CDB_LENGTH` bytes or more.
const PADDED_SUBCLASSES: [u8; 3] = [ATAPI, UFI, SFF_8070I];
const PADDED_CDB_LENGTH: u8 = 12;

/// How far a device is trusted. It only ever goes down.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Mode {
    /// One transfer at a time.
    Stepwise,
    /// Command, data and status are submitted together, and the data is looked at first.
    ByValue,
    /// As `ByValue`, but after a clean status the data is passed on unseen.
    HandOff,
}

/// The bulk-only transport to one device.
pub struct BulkOnly<H: Host> {
    /// Before the handle, so that its transfers are dropped first.
    exchange: Option<Exchange<H::Transfer>>,
    host: H,
    handle: H::Handle,
    interface: u8,
    bulk_in: u8,
    bulk_out: u8,
    shortest_cdb: u8,
    tag: u32,
    mode: Mode,
    /// How long a status read that is queued behind a read's data waits.
    status_timeout_ms: u32,
    ignores_residue: bool,
    /// The last status had a residue, though all the data crossed the bus.
    suspect_residue: bool,
    /// The error that is to be recovered from was silence.
    timed_out: bool,
    /// No valid status has come since the last reset recovery.
    just_reset: bool,
}

impl<H: Host + Clone> Transport for BulkOnly<H> {
    type Host = H;

    const PROTOCOL: u8 = 0x50;
    /// 3.4: a command before the last one's status is undefined.
    const DEPTH: usize = 1;
    const UNSUPPORTED: &str = "has no bulk-only interface";

    fn attach(
        host: &H,
        device: &H::Device,
        handle: H::Handle,
        _: &ConfigurationDescriptor,
        interface: &InterfaceDescriptor,
    ) -> Result<Self> {
        let endpoints = interface.endpoint_in(TransferType::Bulk).zip(interface.endpoint_out(TransferType::Bulk));
        let (bulk_in, bulk_out) =
            endpoints.ok_or_else(|| ErrorKind::Protocol.because("its bulk-only interface lacks a bulk endpoint"))?;
        let id = (device.descriptor().vendor_id, device.descriptor().product_id);
        Ok(Self {
            exchange: None,
            host: host.clone(),
            handle,
            interface: interface.interface_number,
            bulk_in: bulk_in.endpoint_address,
            bulk_out: bulk_out.endpoint_address,
            shortest_cdb: if PADDED_SUBCLASSES.contains(&interface.interface_subclass) { PADDED_CDB_LENGTH } else { 0 },
            tag: 0,
            mode: if quirks::loses_queued_status(id) { Mode::Stepwise } else { Mode::HandOff },
            status_timeout_ms: FIRST_STATUS_TIMEOUT_MS,
            ignores_residue: quirks::has_wrong_residue(id),
            suspect_residue: false,
            timed_out: false,
            just_reset: false,
        })
    }

    /// 3.2. A device with one unit may stall it, and some do worse.
    fn last_unit(&mut self) -> Result<Option<u8>> {
        let setup = TransferSetup::new(CLASS_IN, GET_MAX_LUN, 0, self.interface.into());
        match self.handle.transfer(Request::control_in(setup, 1).timeout_ms(MAX_LUN_TIMEOUT_MS)).as_deref() {
            Ok(&[last @ ..=MAX_LUN]) => Ok(Some(last)),
            Err(&error @ (Error::Interrupted | Error::NoDevice)) => Err(error.into()),
            _ => Ok(Some(0)),
        }
    }

    fn start(&mut self, command: &Command, data: &[u8]) -> Result<()> {
        let exchange = self.submit(command, data);
        self.exchange = Some(self.note_timeout(exchange)?);
        Ok(())
    }

    fn finish(&mut self, hand_off: bool) -> Result<Outcome<H::Transfer>> {
        let outcome = self.finish_with_sense(hand_off);
        self.note_timeout(outcome)
    }

    fn short_transfer_advice(&self) -> Option<&'static str> {
        self.suspect_residue.then_some("it may only be counting wrongly")
    }

    /// Reset recovery, or a port reset after silence or where reset recovery did not help.
    /// If the one fails, is not granted or is not possible on this system, the other is tried.
    fn recover(&mut self) -> Result<()> {
        self.exchange = None;
        let port_first = std::mem::take(&mut self.just_reset) | std::mem::take(&mut self.timed_out);
        match self.reset(port_first) {
            Ok(()) => Ok(()),
            Err(error @ (Error::Interrupted | Error::NoDevice)) => Err(error.into()),
            Err(_) => Ok(self.reset(!port_first)?),
        }
    }
}

impl<H: Host> BulkOnly<H> {
    /// Whether to believe that all data moved, whatever the device's `dCSWDataResidue` says. Devices that are
    /// known or seen to count wrongly get this without being asked.
    pub fn set_ignore_residue(&mut self, ignore: bool) {
        self.ignores_residue = ignore;
    }

    fn finish_with_sense(&mut self, hand_off: bool) -> Result<Outcome<H::Transfer>> {
        let exchange = self.exchange.take().expect("a command was started");
        let unit = exchange.command.unit;
        let (passed, outcome) = self.complete(exchange, hand_off)?;
        if passed {
            return Ok(outcome);
        }
        // The next command would clear the sense.
        let request = self.submit(&Command::request_sense(unit), &[])?;
        let sense = match self.complete(request, false)? {
            (true, Outcome::Done(bytes)) => Sense::parse(&bytes),
            _ => Sense::default(),
        };
        Ok(if sense.is_recovered() { outcome } else { Outcome::Failed(sense) })
    }

    fn note_timeout<R>(&mut self, result: Result<R>) -> Result<R> {
        result.inspect_err(|error| self.timed_out = error.kind == ErrorKind::Timeout)
    }

    fn reset(&mut self, port: bool) -> usbstack_usb::Result<()> {
        if port {
            return self.handle.reset();
        }
        // 5.3.4: reset recovery.
        self.handle
            .transfer(Request::control_out(TransferSetup::new(CLASS_OUT, RESET, 0, self.interface.into()), &[]))?;
        self.handle.clear_halt(self.bulk_in)?;
        self.handle.clear_halt(self.bulk_out)?;
        self.just_reset = true;
        Ok(())
    }
}
