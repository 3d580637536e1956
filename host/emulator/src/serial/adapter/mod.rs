//! Serial adapters that have a UART and vendor requests. Each port has its TX pin wired to its RX pin.

mod ch341;
mod cp210x;
mod ftdi;

use std::collections::VecDeque;
use std::time::Instant;

use usbstack_backend::{Setup, TransferKind::Bulk};

use super::take_packets;
use crate::{Descriptors, Model, Reply, Token};

/// How a port's UART is set, as its chip makes out from the requests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Uart {
    /// Whether it sends and receives.
    pub enabled: bool,
    /// The rate that it runs at, rounded down.
    pub baud: u32,
    /// The bits that asked for that rate, as the chip got them.
    pub rate_register: u32,
    /// 5 to 8.
    pub data_bits: u8,
    /// `N`, `O`, `E`, `M` or `S`.
    pub parity: char,
    /// `1`, `1.5` or `2`.
    pub stop_bits: &'static str,
    /// Whether DTR is on.
    pub dtr: bool,
    /// Whether RTS is on.
    pub rts: bool,
    /// Whether any kind of flow control is on.
    pub flow_control: bool,
}

impl Uart {
    const AT_POWER_ON: Self = Self {
        enabled: false,
        baud: 9600,
        rate_register: 0,
        data_bits: 8,
        parity: 'N',
        stop_bits: "1",
        dtr: false,
        rts: false,
        flow_control: false,
    };

    /// From the numbers that FTDI and Silicon Labs both use. `None` for one that means nothing.
    fn set_framing(&mut self, data_bits: u8, parity: u8, stop_bits: u8) -> Option<()> {
        let parity = *['N', 'O', 'E', 'M', 'S'].get(usize::from(parity))?;
        let stop_bits = *["1", "1.5", "2"].get(usize::from(stop_bits))?;
        *self = (5..=8).contains(&data_bits).then_some(Self { data_bits, parity, stop_bits, ..*self })?;
        Some(())
    }

    /// From their request for DTR and RTS: a byte of levels, and above it one that says which count.
    fn set_lines(&mut self, value: u16) {
        let [levels, mask] = value.to_le_bytes();
        for (bit, line) in [(1, &mut self.dtr), (2, &mut self.rts)] {
            if mask & bit != 0 {
                *line = levels & bit != 0;
            }
        }
    }
}

/// One port.
struct Channel {
    uart: Uart,
    /// What has gone round, and waits for the host.
    received: VecDeque<u8>,
    /// Answers to the next reads, ahead of those bytes.
    pushed: VecDeque<Reply>,
    /// When it last gave the host a packet.
    last_packet: Option<Instant>,
}

/// What differs from one family to the next.
trait Chip: Send {
    /// The data of the reply. `None` stalls.
    fn control(&mut self, channels: &mut [Channel], setup: Setup, data: &[u8]) -> Option<Vec<u8>>;

    /// Answers a read with one packet, which has at most `packet` bytes.
    fn read(&self, channel: &mut Channel, token: &Token, packet: usize) -> Reply;
}

impl Channel {
    fn take(&mut self, most: usize) -> Vec<u8> {
        self.received.drain(..most.min(self.received.len())).collect()
    }
}

/// Only a short packet ends a transfer.
fn packet_of(bytes: Vec<u8>, packet: usize) -> Reply {
    if bytes.len() == packet { Reply::Packets(bytes) } else { Reply::Data(bytes) }
}

/// An FTDI, CP210x or CH340 adapter whose ports send back what they are sent, as fast as they get it.
pub struct Adapter {
    descriptors: Descriptors,
    chip: Box<dyn Chip>,
    channels: Vec<Channel>,
    packet: u16,
}

impl Adapter {
    /// Port N is interface N, and has the bulk endpoints numbered N + 1.
    fn new(mut descriptors: Descriptors, class: [u8; 3], ports: u8, packet: u16, chip: impl Chip + 'static) -> Self {
        let mut channels = Vec::new();
        for port in 0..ports {
            descriptors = descriptors.interface(port, 0, class).kernel_driver();
            descriptors = descriptors.endpoint(0x81 + port, Bulk, packet, 0).endpoint(1 + port, Bulk, packet, 0);
            let (received, pushed) = Default::default();
            channels.push(Channel { uart: Uart::AT_POWER_ON, received, pushed, last_packet: None });
        }
        Self { descriptors, chip: Box::new(chip), channels, packet }
    }

    /// Starts with XON and XOFF in force, as a program may leave a chip that has them. It then swallows those bytes.
    pub fn with_flow_control(mut self) -> Self {
        self.channels.iter_mut().for_each(|channel| channel.uart.flow_control = true);
        self
    }

    /// How a port is set. They count from 0.
    pub fn uart(&self, port: usize) -> Uart {
        self.channels[port].uart
    }

    /// Answers one read of a port, ahead of the echo.
    pub fn push(&mut self, port: usize, reply: Reply) {
        self.channels[port].pushed.push_back(reply);
    }
}

fn port_of(token: &Token) -> usize {
    usize::from(token.endpoint & 0x0f) - 1
}

impl Model for Adapter {
    fn descriptors(&self) -> Descriptors {
        self.descriptors.clone()
    }

    fn control(&mut self, _: &mut Token, setup: Setup, data: &[u8]) -> Reply {
        self.chip.control(&mut self.channels, setup, data).map_or(Reply::Stall, Reply::Data)
    }

    fn read(&mut self, token: &mut Token) -> Reply {
        // The endpoint after the last port's tells of the modem's lines, which never change.
        let Some(channel) = self.channels.get_mut(port_of(token)) else { return Reply::Nak };
        channel.pushed.pop_front().unwrap_or_else(|| self.chip.read(channel, token, self.packet.into()))
    }

    fn write(&mut self, token: &mut Token, data: &[u8]) -> Reply {
        const XON_XOFF: [u8; 2] = [0x11, 0x13];
        let Channel { uart, received, .. } = &mut self.channels[port_of(token)];
        if !uart.enabled {
            return Reply::Nak;
        }
        let taken = take_packets(data, received.len(), self.packet.into());
        let on_the_wire = taken.iter().map(|byte| byte & u8::MAX >> (8 - uart.data_bits));
        received.extend(on_the_wire.filter(|byte| !(uart.flow_control && XON_XOFF.contains(byte))));
        Reply::Took(taken.len())
    }
}
