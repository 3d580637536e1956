//! A storage transport: USB Mass Storage Bulk-Only Transport 1.0, one transfer at a time.
//!
//! This only carries SCSI commands. Finding drives, retries and reading ahead come from `usbstack-scsi`.
//! A device that does not speak SCSI implements `usbstack_storage::Block` itself.

#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests;

use usbstack_scsi::{Command, Direction, Drives, Outcome, Sense, Transport};
use usbstack_storage::{ErrorKind, Result};
use usbstack_usb::TransferType::Bulk;
use usbstack_usb::{ConfigurationDescriptor, Error, Handle, Host, InterfaceDescriptor, Request};

pub type Driver<H> = Drives<Carrier<H>>;

pub struct Carrier<H: Host> {
    handle: H::Handle,
    bulk_in: u8,
    bulk_out: u8,
    tag: u32,
    /// Of the command that was started.
    outcome: Option<Outcome<H::Transfer>>,
}

impl<H: Host + Clone> Transport for Carrier<H> {
    type Host = H;

    const PROTOCOL: u8 = 0x50;
    const DEPTH: usize = 1;
    const UNSUPPORTED: &str = "does not speak this transport's protocol";

    fn attach(
        _: &H,
        _: &H::Device,
        handle: H::Handle,
        _: &ConfigurationDescriptor,
        interface: &InterfaceDescriptor,
    ) -> Result<Self> {
        let endpoints = interface.endpoint_in(Bulk).zip(interface.endpoint_out(Bulk));
        let (input, output) = endpoints.ok_or_else(|| ErrorKind::Protocol.because("it lacks a bulk endpoint"))?;
        Ok(Self { handle, bulk_in: input.endpoint_address, bulk_out: output.endpoint_address, tag: 0, outcome: None })
    }

    fn last_unit(&mut self) -> Result<Option<u8>> {
        Ok(Some(0))
    }

    fn start(&mut self, command: &Command, data: &[u8]) -> Result<()> {
        self.outcome = Some(match self.exchange(command, data)? {
            Some(outcome) => outcome,
            None => match self.exchange(&Command::request_sense(command.unit), &[])? {
                Some(Outcome::Done(sense)) => Outcome::Failed(Sense::parse(&sense)),
                _ => Outcome::Failed(Sense::default()),
            },
        });
        Ok(())
    }

    fn finish(&mut self, _hand_off: bool) -> Result<Outcome<H::Transfer>> {
        Ok(self.outcome.take().expect("a command was started"))
    }

    fn recover(&mut self) -> Result<()> {
        log::info!("resetting the device");
        Ok(self.handle.reset()?)
    }
}

impl<H: Host> Carrier<H> {
    /// The command (5.1), its data and its status (5.2). `None` if the device failed the command.
    fn exchange(&mut self, command: &Command, data: &[u8]) -> Result<Option<Outcome<H::Transfer>>> {
        self.tag = self.tag.wrapping_add(1);
        let (tag, is_in) = (self.tag.to_le_bytes(), command.direction == Direction::In);
        let transfer = |request: Request<'_>| self.handle.transfer(request.timeout_ms(command.timeout_ms));
        let fields = [if is_in { 0x80 } else { 0 }, command.unit, command.cdb_length];
        let wrapper = [&b"USBC"[..], &tag, &command.length.to_le_bytes(), &fields, &command.cdb].concat();
        transfer(Request::write(Bulk, self.bulk_out, &wrapper))?;

        let (endpoint, moved) = match command.direction {
            Direction::None => (0, Ok(Vec::new())),
            Direction::In => (self.bulk_in, transfer(Request::read(Bulk, self.bulk_in, command.length))),
            Direction::Out => (self.bulk_out, transfer(Request::write(Bulk, self.bulk_out, data))),
        };
        let bytes = match moved {
            // 6.7: a device that has no more to move stalls, and its status still follows.
            Err(Error::Pipe) => self.handle.clear_halt(endpoint).map(|()| Vec::new())?,
            moved => moved?,
        };
        match transfer(Request::read(Bulk, self.bulk_in, 13))?.strip_prefix(&[*b"USBS", tag].concat()[..]) {
            Some([0, 0, 0, 0, 0]) => Ok(Some(Outcome::Done(bytes))),
            Some([_, _, _, _, 0]) => Ok(Some(if is_in { Outcome::Done(bytes) } else { Outcome::Short })),
            Some([_, _, _, _, 1]) => Ok(None),
            _ => Err(ErrorKind::Protocol.because("the device sent no valid status")),
        }
    }
}
