//! From a file's frames to each device's transfers.

use std::collections::{BTreeMap, HashMap};
use std::error::Error;

use pcap_file::pcap::PcapParser;
use pcap_file::pcapng::{Block, PcapNgParser};
use pcap_file::{DataLink, Endianness};
use usbstack_backend::{Setup, SetupPacket};
use zerocopy::{FromZeros, IntoBytes, transmute};

use super::Replay;
use crate::usbmon::{CONTROL, Header, IN, PRESENT};

/// The header of usbmon's first binary format, which ends after the setup packet.
const SHORT_HEADER: usize = 48;

/// A bus and an address.
type Place = (u16, u8);

/// A transfer that the capture saw end.
pub struct Recorded {
    /// The frames of its two events. They are the same if the capture began after its submission.
    pub submitted: usize,
    pub completed: usize,
    pub transfer_type: u8,
    pub endpoint: u8,
    pub setup: Option<Setup>,
    /// 0, or a negative errno of Linux.
    pub status: i32,
    /// The bytes that it moved, or that a control transfer offered.
    pub length: usize,
    /// As many of those as the capture kept.
    pub data: Vec<u8>,
}

#[derive(Default)]
struct Collector {
    frames: usize,
    pending: HashMap<(Place, u64), Recorded>,
    devices: BTreeMap<Place, Vec<Recorded>>,
}

/// Each device's transfers, in the order in which they ended.
pub fn transfers(file: &[u8]) -> Result<BTreeMap<Place, Vec<Recorded>>, String> {
    let mut collector = Collector::default();
    let read = match (PcapParser::new(file), PcapNgParser::new(file)) {
        (Ok((rest, parser)), _) => collector.read_pcap(&parser, rest),
        (_, Ok((rest, parser))) => collector.read_pcapng(parser, rest),
        _ => return Err("it is neither a pcap nor a pcapng file".into()),
    };
    read.map_err(|cause| format!("frame {}: {cause}", collector.frames + 1))?;
    Ok(collector.devices)
}

fn unreadable(cause: impl Error) -> String {
    format!("it is damaged or cut short ({cause})")
}

impl Collector {
    fn read_pcap(&mut self, parser: &PcapParser, mut rest: &[u8]) -> Result<(), String> {
        while !rest.is_empty() {
            let (after, packet) = parser.next_raw_packet(rest).map_err(unreadable)?;
            self.frame(parser.header().datalink, parser.header().endianness, &packet.data)?;
            rest = after;
        }
        Ok(())
    }

    fn read_pcapng(&mut self, mut parser: PcapNgParser, mut rest: &[u8]) -> Result<(), String> {
        while !rest.is_empty() {
            let (after, block) = parser.next_block(rest).map_err(unreadable)?;
            rest = after;
            let (interface, data) = match block {
                Block::EnhancedPacket(packet) => (packet.interface_id as usize, packet.data),
                Block::Packet(packet) => (packet.interface_id.into(), packet.data),
                Block::SimplePacket(packet) => (0, packet.data),
                _ => continue,
            };
            let interface = parser.interfaces().get(interface).ok_or("its interface is not described")?;
            self.frame(interface.linktype, parser.section().endianness, &data)?;
        }
        Ok(())
    }

    fn frame(&mut self, link: DataLink, order: Endianness, bytes: &[u8]) -> Result<(), String> {
        let header_length = match link {
            _ if self.frames == Replay::MAX_FRAMES => return Err(format!("the limit is {} frames", self.frames)),
            _ if order == Endianness::Big => return Err("captures from big-endian machines are not supported".into()),
            DataLink::USB_LINUX_MMAPPED => size_of::<Header>(),
            DataLink::USB_LINUX => SHORT_HEADER,
            other => return Err(format!("its link type is {other:?}, and only Linux's usbmon can be replayed")),
        };
        let (start, data) = bytes.split_at_checked(header_length).ok_or("it is shorter than a usbmon header")?;
        let mut header = Header::new_zeroed();
        header.as_mut_bytes()[..header_length].copy_from_slice(start);
        // Address 0 is any device that is still being enumerated.
        if header.address != 0 {
            self.event(&header, data)?;
        }
        self.frames += 1;
        Ok(())
    }

    fn event(&mut self, header: &Header, data: &[u8]) -> Result<(), String> {
        let (frame, place, length) =
            (self.frames + 1, (header.bus.get(), header.address), header.length.get() as usize);
        let setup: SetupPacket = transmute!(header.setup);
        let mut transfer = Recorded {
            submitted: frame,
            completed: frame,
            transfer_type: header.transfer_type,
            endpoint: header.endpoint,
            setup: (header.transfer_type == CONTROL && header.setup_flag == PRESENT).then(|| setup.setup()),
            status: header.status.get(),
            length,
            data: data[..data.len().min(length)].into(),
        };
        let submission = self.pending.remove(&(place, header.id()));
        match header.event {
            b'S' => _ = self.pending.insert((place, header.id()), transfer),
            // The system refused it, so the device never saw it.
            b'E' => {}
            b'C' => {
                let is_in = header.endpoint & IN != 0;
                match submission {
                    Some(start) if is_in => (transfer.submitted, transfer.setup) = (start.submitted, start.setup),
                    Some(mut start) => {
                        let length = if start.setup.is_some() { start.length } else { length.min(start.length) };
                        start.data.truncate(length);
                        transfer = Recorded { completed: frame, status: transfer.status, length, ..start };
                    }
                    // It began before the capture, and only its answer can be of use.
                    None if is_in && header.transfer_type != CONTROL => {}
                    None => return Ok(()),
                }
                self.devices.entry(place).or_default().push(transfer);
                if self.devices.len() > Replay::MAX_DEVICES {
                    return Err(format!("the limit is {} devices", Replay::MAX_DEVICES));
                }
            }
            other => return Err(format!("{other:#04x} is no usbmon event")),
        }
        Ok(())
    }
}
