//! A whole driver, made of a [`Chip`].

use std::marker::PhantomData;
use std::time::Duration;

use usbstack_class::{Found, Link};
use usbstack_serial::{ControlLines, ErrorKind, LineCoding, Parity, Port, PortId, PortInfo, Result, Serial, StopBits};
use usbstack_usb::{Host, TransferType::Bulk};

use crate::{Chip, Control, Pipes};

const VENDOR_CLASS: u8 = 0xff;
/// USB 2.0, 5.8.3.
const SMALLEST_BULK_PACKET: u32 = 8;
/// At a wrong rate most packets have a fault, so the same one is told only this often.
const FAULT_INTERVAL: Duration = Duration::from_secs(1);

/// The driver for the chips of family `C`. Each vendor-specific interface of such a chip is a port.
pub struct Adapter<C, H>(H, PhantomData<C>);

/// A port that an [`Adapter`] opened.
pub struct AdapterPort<C, H: Host> {
    chip: C,
    pipes: Pipes<H>,
    timeout: Duration,
    /// Bytes that came with a fault, which is told first.
    held: Vec<u8>,
    /// The faults that were told lately, and when.
    told: Vec<(&'static str, Duration)>,
    /// How long a byte takes on the wire. It is zero until the line is set.
    byte_time: Duration,
    /// When the chip will have sent all that it was given.
    drained_at: Duration,
}

impl<C, H> Adapter<C, H> {
    /// The driver on this host.
    pub fn new(host: H) -> Self {
        Self(host, PhantomData)
    }
}

impl<C, H: Default> Default for Adapter<C, H> {
    fn default() -> Self {
        Self::new(H::default())
    }
}

fn is_port([class, ..]: [u8; 3]) -> bool {
    class == VENDOR_CLASS
}

fn is_listed<C: Chip>(found: &Found) -> bool {
    C::DESCRIPTION.contains(&format!("\"{:04x}:{:04x}\"", found.vendor, found.product))
}

impl<C: Chip, H: Host + Clone> Serial for Adapter<C, H> {
    type Port = AdapterPort<C, H>;

    fn list_ports(&self, seen: &[PortId], wait_ms: u32) -> Result<Vec<PortInfo>> {
        Ok(usbstack_class::list_where(&self.0, is_port, is_listed::<C>, seen, wait_ms)?)
    }

    fn open(&self, id: PortId, timeout_ms: u32) -> Result<Self::Port> {
        // Our requests could mean anything to another vendor's device.
        if self.list_ports(&[], 0)?.iter().all(|port| port.id != id) {
            let message = format!("device {} on bus {} has no port of this driver", id.address, id.bus);
            return Err(ErrorKind::Disconnected.because(message));
        }
        let link = Link::open(self.0.clone(), is_port, id.into())?;
        let endpoints = [link.interface.endpoint_in(Bulk), link.interface.endpoint_out(Bulk)];
        let usable =
            endpoints.map(|it| it.copied().filter(|it| usbstack_class::packet_size(it) >= SMALLEST_BULK_PACKET));
        let [Some(input), Some(output)] = usable else {
            return Err(
                ErrorKind::Protocol.because(format!("the port of {} lacks two valid bulk endpoints", link.id()))
            );
        };
        Ok(AdapterPort {
            chip: C::start(&Control(&link))?,
            pipes: Pipes::new(self.0.clone(), link, &input, &output, timeout_ms),
            timeout: if timeout_ms == 0 { Duration::MAX } else { Duration::from_millis(timeout_ms.into()) },
            held: Vec::new(),
            told: Vec::new(),
            byte_time: Duration::ZERO,
            drained_at: Duration::ZERO,
        })
    }
}

impl<C, H: Host> AdapterPort<C, H> {
    /// A change of the line would spoil the bytes that the chip still holds. Not every chip can be asked about them,
    /// but with no flow control the clock tells.
    fn drain(&self) {
        let left = self.drained_at.saturating_sub(self.pipes.host.now());
        if !left.is_zero() {
            self.pipes.host.pause(left);
        }
    }

    fn is_news(&mut self, fault: &'static str) -> bool {
        let now = self.pipes.host.now();
        self.told.retain(|(_, time)| now - *time < FAULT_INTERVAL);
        let is_news = self.told.iter().all(|(told, _)| *told != fault);
        self.told.extend(is_news.then_some((fault, now)));
        is_news
    }
}

fn byte_time(LineCoding { baud, data_bits, parity, stop_bits }: LineCoding) -> Duration {
    let stop_bits = if stop_bits == StopBits::One { 1 } else { 2 };
    let bits = 1 + data_bits + u8::from(parity != Parity::None) + stop_bits;
    Duration::from_secs(bits.into()) / baud
}

impl<C: Chip, H: Host> Port for AdapterPort<C, H> {
    fn info(&self) -> PortInfo {
        self.pipes.link.found.into()
    }

    fn set_line_coding(&mut self, coding: LineCoding) -> Result<()> {
        if !matches!(coding, LineCoding { baud: 1.., data_bits: 5..=8, .. }) {
            return Err(ErrorKind::InvalidArgument.because("a UART has a baud rate above 0, and 5 to 8 data bits"));
        }
        self.drain();
        self.chip.set_line_coding(&Control(&self.pipes.link), coding)?;
        self.byte_time = byte_time(coding);
        Ok(())
    }

    fn set_control_lines(&mut self, lines: ControlLines) -> Result<()> {
        self.drain();
        self.chip.set_control_lines(&Control(&self.pipes.link), lines)
    }

    fn read(&mut self) -> Result<Vec<u8>> {
        let start = self.pipes.host.now();
        // A packet with only a status is not silence: bytes may be queued behind it.
        while self.held.is_empty() {
            self.held = self.pipes.read()?;
            if self.held.is_empty() {
                break;
            }
            if let Some(fault) = self.chip.strip_status(&mut self.held)
                && self.is_news(fault)
            {
                return Err(ErrorKind::Protocol.because(format!("{} {fault}", self.pipes.link.id())));
            }
            if self.pipes.host.now() - start >= self.timeout {
                break;
            }
        }
        Ok(std::mem::take(&mut self.held))
    }

    fn write(&mut self, data: &[u8]) -> Result<usize> {
        let start = self.pipes.host.now();
        let taken = self.pipes.write(data)?;
        let when_full = self.pipes.host.now() + self.byte_time * self.chip.send_buffer();
        self.drained_at = when_full.min(self.drained_at.max(start) + self.byte_time * taken as u32);
        Ok(taken)
    }
}
