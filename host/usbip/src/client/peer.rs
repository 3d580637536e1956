//! What a client asks of a server before any transfer.

use std::io::ErrorKind;
use std::net::{SocketAddr, TcpStream};
use std::thread;
use std::time::{Duration, Instant};

use zerocopy::IntoBytes;
use zerocopy::big_endian::U32;

use crate::error::{ConnectError, Fault};
use crate::link::{self, Incoming, Outgoing};
use crate::wire::operation::*;
use crate::{Options, resolve};

/// As many as one bus can hold.
pub const MAX_DEVICES: u32 = 127;
const RETRY_PAUSE: Duration = Duration::from_millis(20);

pub struct Peer {
    /// As the user wrote it.
    pub name: String,
    pub options: Options,
    addresses: Vec<SocketAddr>,
}

/// A connection that now carries one device's transfers.
pub struct Import {
    pub record: DeviceRecord,
    pub incoming: Incoming,
    pub outgoing: Outgoing,
}

impl Peer {
    pub fn new(name: &str, options: Options) -> Result<Self, ConnectError> {
        Ok(Self { name: name.into(), options, addresses: resolve(name)? })
    }

    pub fn list(&self) -> Result<Vec<DeviceRecord>, Fault> {
        let (mut incoming, _) = self.ask(OP_REQ_DEVLIST, &[], OP_REP_DEVLIST)?;
        let count = Fault::bound(incoming.read::<U32>()?.get(), "devices", MAX_DEVICES)?;
        let read_device = |_| {
            let record: DeviceRecord = incoming.read()?;
            incoming.read_many::<InterfaceRecord>(record.num_interfaces.into())?;
            Ok(record)
        };
        (0..count).map(read_device).collect()
    }

    pub fn import(&self, listed: &DeviceRecord) -> Result<Import, Fault> {
        let (mut incoming, outgoing) = self.ask(OP_REQ_IMPORT, listed.bus_id.as_bytes(), OP_REP_IMPORT)?;
        let record: DeviceRecord = incoming.read()?;
        // Another device may have taken its port.
        if record.identity() != listed.identity() {
            return Err(Fault::Unplugged);
        }
        Ok(Import { record, incoming, outgoing })
    }

    /// Imports a device that another client may be holding for a moment, to read its descriptors.
    pub fn import_to_open(&self, listed: &DeviceRecord) -> Result<Import, Fault> {
        self.import_within(listed, self.options.patience / 5)
    }

    /// The same for a listing, which must not wait long for a device that is really in use.
    pub fn import_to_list(&self, listed: &DeviceRecord) -> Result<Import, Fault> {
        self.import_within(listed, self.options.patience / 40)
    }

    fn import_within(&self, listed: &DeviceRecord, time: Duration) -> Result<Import, Fault> {
        retry(time, || self.import(listed), |result| matches!(result, Err(Fault::Busy)))
    }

    /// Linux hangs up first, and hides the device until it has reset it. Whoever comes next must find it.
    pub fn await_return(&self, released: &DeviceRecord) {
        let is_absent = |records: &[DeviceRecord]| records.iter().all(|each| each.identity() != released.identity());
        retry(self.options.patience / 5, || self.list().is_ok_and(|records| is_absent(&records)), |&absent| absent);
    }

    fn ask(&self, request: u16, body: &[u8], reply: u16) -> Result<(Incoming, Outgoing), Fault> {
        let (mut incoming, mut outgoing) = link::split(self.dial()?, self.options.patience)?;
        outgoing.send([Operation::new(request, ST_OK).as_bytes(), body])?;
        let answer = Operation::read(&mut incoming)?;
        match answer.status.get() {
            _ if answer.code != reply => Err(Fault::Unexpected("reply", answer.code.get().into())),
            ST_OK => Ok((incoming, outgoing)),
            ST_DEV_BUSY if request == OP_REQ_IMPORT => Err(Fault::Busy),
            ST_NODEV if request == OP_REQ_IMPORT => Err(Fault::Unplugged),
            status => Err(Fault::Refused(status)),
        }
    }

    fn dial(&self) -> Result<TcpStream, Fault> {
        let mut last = ErrorKind::AddrNotAvailable.into();
        for address in &self.addresses {
            match TcpStream::connect_timeout(address, self.options.patience) {
                Ok(stream) => return Ok(stream),
                Err(error) => last = error,
            }
        }
        Err(Fault::Unreachable(last))
    }
}

fn retry<T>(time: Duration, attempt: impl Fn() -> T, is_early: impl Fn(&T) -> bool) -> T {
    let deadline = Instant::now() + time;
    loop {
        let result = attempt();
        if !is_early(&result) || Instant::now() >= deadline {
            return result;
        }
        thread::sleep(RETRY_PAUSE);
    }
}
