//! The file: pcap, with the binary events of Linux's Documentation/usb/usbmon.rst.

use std::fs::File;
use std::io::{self, BufWriter};
use std::time::SystemTime;

use pcap_file::pcap::{PcapHeader, PcapPacket, PcapWriteError, PcapWriter};
use pcap_file::{DataLink, Endianness};
use usbstack_backend::{Completion, DeviceInfo, Error, Packet, Request, Result, SetupPacket, TransferKind};
use zerocopy::little_endian::{I32, U16, U32, U64};
use zerocopy::{FromBytes, FromZeros, Immutable, IntoBytes, transmute};

/// The largest USB event that Wireshark reads. Data past it is left out.
const MAX_EVENT: usize = 128 << 20;
pub const IN: u8 = 0x80;
/// In `setup_flag` and `data_flag`, where anything else says why the part is absent.
pub const PRESENT: u8 = 0;
const EINPROGRESS: i32 = 115;
/// Values of `transfer_type`.
pub const ISOCHRONOUS: u8 = 0;
pub const INTERRUPT: u8 = 1;
pub const CONTROL: u8 = 2;
pub const BULK: u8 = 3;

/// What the two events of one transfer have in common.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Header {
    id: U64,
    pub event: u8,
    pub transfer_type: u8,
    pub endpoint: u8,
    pub address: u8,
    pub bus: U16,
    pub setup_flag: u8,
    data_flag: u8,
    seconds: U64,
    microseconds: U32,
    pub status: I32,
    pub length: U32,
    captured_length: U32,
    /// Or, for isochronous transfers, the counts of failed packets and of all.
    pub setup: [u8; 8],
    interval: I32,
    start_frame: I32,
    transfer_flags: U32,
    packet_count: U32,
}

#[derive(IntoBytes, Immutable)]
#[repr(C)]
struct PacketDescriptor {
    status: I32,
    offset: U32,
    length: U32,
    padding: U32,
}

pub struct Writer {
    /// `None` after an error, or the end.
    pcap: Option<PcapWriter<BufWriter<File>>>,
    error: Option<io::Error>,
    transfers: u64,
    event: Vec<u8>,
}

impl Header {
    /// Counts up in the order of submission.
    pub fn id(&self) -> u64 {
        self.id.get()
    }
}

impl Writer {
    pub fn new(file: File) -> io::Result<Self> {
        let header = PcapHeader {
            snaplen: MAX_EVENT as u32,
            datalink: DataLink::USB_LINUX_MMAPPED,
            // Readers take the events to be in the file's byte order.
            endianness: Endianness::Little,
            ..Default::default()
        };
        let mut pcap = PcapWriter::with_header(BufWriter::new(file), header).map_err(cause)?;
        pcap.flush().map_err(cause)?;
        Ok(Self { pcap: Some(pcap), error: None, transfers: 0, event: Vec::new() })
    }

    pub fn submitted(&mut self, device: &DeviceInfo, request: &Request) -> Header {
        self.transfers += 1;
        let transfer = Header {
            id: self.transfers.into(),
            transfer_type: match request.kind {
                TransferKind::Isochronous => ISOCHRONOUS,
                TransferKind::Interrupt => INTERRUPT,
                TransferKind::Control => CONTROL,
                TransferKind::Bulk => BULK,
            },
            endpoint: request.endpoint | if request.is_in() { IN } else { 0 },
            address: device.address,
            bus: U16::new(device.bus.into()),
            setup_flag: b'-',
            ..Header::new_zeroed()
        };
        let mut header = Header {
            event: b'S',
            data_flag: if request.is_in() { b'<' } else { PRESENT },
            status: (-EINPROGRESS).into(),
            length: request.length.into(),
            ..transfer
        };
        if request.kind == TransferKind::Control {
            header.setup_flag = PRESENT;
            header.setup = transmute!(SetupPacket::new(request.setup, request.length as u16));
        }
        let packets: Vec<_> = request.packets.iter().map(|&moved| Packet { status: Ok(()), moved }).collect();
        self.write(header, &packets, &request.data);
        transfer
    }

    pub fn refused(&mut self, transfer: Header, error: Error) {
        self.write(Header { event: b'E', data_flag: b'E', status: errno(Err(error)), ..transfer }, &[], &[]);
    }

    pub fn completed(&mut self, transfer: Header, completion: &Completion) {
        let header = Header {
            event: b'C',
            data_flag: if transfer.endpoint & IN != 0 { PRESENT } else { b'>' },
            status: errno(completion.status),
            length: completion.moved.into(),
            ..transfer
        };
        self.write(header, &completion.packets, &completion.data);
    }

    pub fn finish(&mut self) -> io::Result<()> {
        self.pcap = None;
        self.error.take().map_or(Ok(()), Err)
    }

    fn write(&mut self, mut header: Header, packets: &[Packet], data: &[u8]) {
        let Some(pcap) = &mut self.pcap else { return };
        let time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        (header.seconds, header.microseconds) = (time.as_secs().into(), time.subsec_micros().into());
        if !packets.is_empty() {
            let failed = packets.iter().filter(|packet| packet.status.is_err()).count();
            header.setup = transmute!([failed, packets.len()].map(|count| U32::new(count as u32)));
            header.packet_count = (packets.len() as u32).into();
        }
        let whole = size_of::<Header>() + packets.len() * size_of::<PacketDescriptor>() + data.len();
        header.captured_length = ((whole.min(MAX_EVENT) - size_of::<Header>()) as u32).into();

        self.event.clear();
        self.event.extend_from_slice(header.as_bytes());
        let mut offset = 0u32;
        for packet in packets {
            let (status, length) = (errno(packet.status), packet.moved.into());
            let descriptor = PacketDescriptor { status, offset: offset.into(), length, padding: U32::ZERO };
            self.event.extend_from_slice(descriptor.as_bytes());
            offset = offset.saturating_add(packet.moved);
        }
        self.event.extend_from_slice(&data[..data.len().min(MAX_EVENT)]);
        self.event.truncate(MAX_EVENT);

        let packet = PcapPacket::new(time, whole.try_into().unwrap_or(u32::MAX), &self.event[..]);
        let written = packet.map_err(Into::into).and_then(|packet| pcap.write_packet(&packet));
        if let Err(error) = written.and_then(|_| pcap.flush()) {
            (self.pcap, self.error) = (None, Some(cause(error)));
        }
    }
}

fn cause(error: PcapWriteError) -> io::Error {
    match error {
        PcapWriteError::Io(error) | PcapWriteError::FieldWriteFailed(_, error) => error,
        invalid => io::Error::other(invalid),
    }
}

/// Linux's numbers, on every system.
fn errno(status: Result<()>) -> I32 {
    I32::new(match status {
        Ok(()) => 0,
        Err(Error::NotFound) => -2,           // ENOENT
        Err(Error::NoMem) => -12,             // ENOMEM
        Err(Error::Access) => -13,            // EACCES
        Err(Error::Busy) => -16,              // EBUSY
        Err(Error::NoDevice) => -19,          // ENODEV
        Err(Error::InvalidParam) => -22,      // EINVAL
        Err(Error::Pipe) => -32,              // EPIPE
        Err(Error::Io | Error::Other) => -71, // EPROTO
        Err(Error::Overflow) => -75,          // EOVERFLOW
        Err(Error::NotSupported) => -95,      // EOPNOTSUPP
        Err(Error::Interrupted) => -104,      // ECONNRESET
        Err(Error::Timeout) => -110,          // ETIMEDOUT
    })
}
