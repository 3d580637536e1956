//! SCSI over USB Mass Storage Bulk-Only Transport 1.0. Section numbers are that specification's.

mod exchange;
mod wrapper;

use usbstack_scsi::{Command, Drives, Outcome, Sense, Transport};
use usbstack_storage::{ErrorKind, Result};
use usbstack_usb::{
    ConfigurationDescriptor, Device, Error, Handle, Host, InterfaceDescriptor, Request, TransferSetup, TransferType,
};

use exchange::{Exchange, FIRST_PATIENCE_MS};

/// The `Block` of bulk-only drives: `ScsiBot::new(host)`.
pub type ScsiBot<H> = Drives<BulkOnly<H>>;

const RESET: u8 = 0xff;
const GET_MAX_LUN: u8 = 0xfe;
const MAX_LUN: u8 = 15;
/// Short, because some devices never answer it.
const MAX_LUN_TIMEOUT_MS: u32 = 1000;
/// The subclasses whose commands are always 12 bytes or more: ATAPI, UFI and SFF-8070i.
const PADDED_SUBCLASSES: [u8; 3] = [2, 4, 5];
/// Devices that lose a status read that is queued behind the data: QEMU's `usb-storage`.
const STEPWISE_DEVICES: [(u16, u16); 1] = [(0x46f4, 0x0001)];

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
    patience_ms: u32,
    ignores_residue: bool,
    /// No valid status has come since the last reset recovery.
    just_reset: bool,
}

impl<H: Host + Clone> Transport for BulkOnly<H> {
    type Host = H;

    const PROTOCOL: u8 = 0x50;
    /// 3.4: a command before the last one's status is undefined.
    const DEPTH: usize = 1;
    const UNSUPPORTED: &str = "has no bulk-only interface; if it speaks UAS, pass --dep usbstack:scsi-bot=uas";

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
            shortest_cdb: if PADDED_SUBCLASSES.contains(&interface.interface_subclass) { 12 } else { 0 },
            tag: 0,
            mode: if STEPWISE_DEVICES.contains(&id) { Mode::Stepwise } else { Mode::HandOff },
            patience_ms: FIRST_PATIENCE_MS,
            ignores_residue: false,
            just_reset: false,
        })
    }

    /// 3.2. A device with one unit may stall it, and some do worse.
    fn last_unit(&mut self) -> Result<Option<u8>> {
        let setup = TransferSetup::new(0xa1, GET_MAX_LUN, 0, self.interface.into());
        match self.handle.transfer(Request::control_in(setup, 1).timeout_ms(MAX_LUN_TIMEOUT_MS)).as_deref() {
            Ok(&[last @ ..=MAX_LUN]) => Ok(Some(last)),
            Err(&error @ (Error::Interrupted | Error::NoDevice)) => Err(error.into()),
            _ => Ok(Some(0)),
        }
    }

    fn start(&mut self, command: &Command, data: &[u8]) -> Result<()> {
        self.exchange = Some(self.submit(command, data)?);
        Ok(())
    }

    fn finish(&mut self, hand_off: bool) -> Result<Outcome<H::Transfer>> {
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

    /// Reset recovery. If that fails, or did not help last time, the port is reset.
    fn recover(&mut self) -> Result<()> {
        self.exchange = None;
        if !std::mem::take(&mut self.just_reset) {
            match self.reset_recovery() {
                Ok(()) => self.just_reset = true,
                Err(error @ (Error::Interrupted | Error::NoDevice)) => return Err(error.into()),
                Err(_) => {}
            }
        }
        if !self.just_reset {
            self.handle.reset()?;
        }
        Ok(())
    }
}

impl<H: Host> BulkOnly<H> {
    /// 5.3.4.
    fn reset_recovery(&self) -> usbstack_usb::Result<()> {
        self.handle.transfer(Request::control_out(TransferSetup::new(0x21, RESET, 0, self.interface.into()), &[]))?;
        self.handle.clear_halt(self.bulk_in)?;
        self.handle.clear_halt(self.bulk_out)
    }
}
