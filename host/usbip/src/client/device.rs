use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use usbstack_backend::descriptor::{CONFIGURATION, ConfigurationDescriptor, DEVICE};
use usbstack_backend::{Configuration, Device, DeviceDescriptor, DeviceInfo, Error, Handle, Request, Result, Settings};
use zerocopy::FromBytes;

use super::connection::Connection;
use super::handle::RemoteHandle;
use super::peer::Peer;
use crate::error::Fault;
use crate::wire::change::get_descriptor;
use crate::wire::operation::{DeviceRecord, Identity};

/// Linux's `USB_MAXCONFIG`.
const MAX_CONFIGURATIONS: u8 = 8;

/// What a device list lacks: string indexes, endpoints and, from Linux, even the interfaces' classes.
pub struct Descriptors {
    device: DeviceDescriptor,
    configurations: Vec<Configuration>,
}

impl Descriptors {
    /// Imports the device for three round trips, and sends it nothing but GET_DESCRIPTOR.
    pub fn read(peer: &Arc<Peer>, record: &DeviceRecord) -> std::result::Result<Self, Fault> {
        let connection = Connection::start(peer.clone(), peer.import_to_list(record)?, Arc::default())?;
        let read_all = |kind, lengths: Vec<u16>| -> Result<Vec<_>> {
            let ask = |(index, length)| connection.control(Request::control_in(get_descriptor(kind, index), length));
            let transfers: Result<Vec<_>> = (0..).zip(lengths).map(ask).collect();
            transfers?.into_iter().map(|transfer| transfer.wait().into_result()).collect()
        };
        let device: DeviceDescriptor = parse(&read_all(DEVICE, vec![size_of::<DeviceDescriptor>() as u16])?[0])?;
        let count = device.num_configurations.min(MAX_CONFIGURATIONS).into();
        let heads = read_all(CONFIGURATION, vec![size_of::<ConfigurationDescriptor>() as u16; count])?;
        let lengths = heads.iter().map(|head| parse(head).map(|head: ConfigurationDescriptor| head.total_length.get()));
        let whole = read_all(CONFIGURATION, lengths.collect::<Result<_>>()?)?;
        Ok(Self {
            device,
            configurations: whole.iter().map(|bytes| Configuration::parse(bytes)).collect::<Result<_>>()?,
        })
    }
}

fn parse<T: FromBytes>(bytes: &[u8]) -> Result<T> {
    T::read_from_bytes(bytes).map_err(|_| Error::Io)
}

pub struct RemoteDevice {
    peer: Arc<Peer>,
    record: DeviceRecord,
    info: DeviceInfo,
    configurations: Arc<[Configuration]>,
    state: Arc<Mutex<State>>,
    gone: Arc<AtomicBool>,
}

pub struct State {
    pub settings: Settings,
    is_open: bool,
    closes: u64,
}

/// The right to import a device, which one handle has at a time.
pub struct Lease(pub Arc<Mutex<State>>);

impl Drop for Lease {
    fn drop(&mut self) {
        let mut state = self.0.lock().unwrap();
        state.is_open = false;
        state.closes += 1;
    }
}

/// Linux exports devices unconfigured. As a kernel would, we then choose the first configuration.
fn initial_settings(configurations: &[Configuration], record: &DeviceRecord) -> Settings {
    let active = configurations.iter().find(|each| each.descriptor.value == record.configuration);
    Settings::new(active.or(configurations.first()).cloned())
}

impl RemoteDevice {
    pub fn new(peer: Arc<Peer>, record: DeviceRecord, descriptors: Descriptors, (bus, address): (u8, u8)) -> Self {
        let Descriptors { device: descriptor, configurations } = descriptors;
        let ports = record.ports().unwrap_or_else(|| vec![address]);
        let info = DeviceInfo { descriptor, bus, address, ports, speed: record.speed() };
        let state = State { settings: initial_settings(&configurations, &record), is_open: false, closes: 0 };
        let (configurations, state) = (configurations.into(), Arc::new(Mutex::new(state)));
        Self { peer, record, info, configurations, state, gone: Arc::default() }
    }

    pub fn identity(&self) -> Identity {
        self.record.identity()
    }

    pub fn is_gone(&self) -> bool {
        self.gone.load(Ordering::SeqCst)
    }

    pub fn unplug(&self) {
        self.gone.store(true, Ordering::SeqCst);
    }

    /// A point in time, for [`Self::was_open_since`].
    pub fn mark(&self) -> u64 {
        self.state.lock().unwrap().closes
    }

    pub fn was_open_since(&self, mark: u64) -> bool {
        let state = self.state.lock().unwrap();
        state.is_open || state.closes != mark
    }

    fn lease(&self) -> Result<Lease> {
        if self.is_gone() {
            return Err(Error::NoDevice);
        }
        if std::mem::replace(&mut self.state.lock().unwrap().is_open, true) {
            return Err(Error::Busy);
        }
        Ok(Lease(self.state.clone()))
    }

    fn explain(&self, fault: Fault) -> Error {
        let (bus_id, peer) = (self.record.bus_id.get(), &self.peer);
        peer.options.log(format_args!("cannot open {bus_id} on {}: {fault}", peer.name));
        match fault {
            Fault::Busy => Error::Busy,
            Fault::Refused(_) => Error::Access,
            _ => {
                self.unplug();
                Error::NoDevice
            }
        }
    }
}

impl Device for RemoteDevice {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn configuration(&self, index: u8) -> Result<Configuration> {
        self.configurations.get(usize::from(index)).cloned().ok_or(Error::NotFound)
    }

    fn active_configuration(&self) -> Result<Configuration> {
        self.state.lock().unwrap().settings.configuration().cloned().ok_or(Error::NotFound)
    }

    fn open(&self) -> Result<Box<dyn Handle>> {
        let lease = self.lease()?;
        let import = self.peer.import_to_open(&self.record).map_err(|fault| self.explain(fault))?;
        let settings = initial_settings(&self.configurations, &import.record);
        let missing = Some(settings.configuration_value()).filter(|&value| value != import.record.configuration);
        self.state.lock().unwrap().settings = settings;
        let connection = Connection::start(self.peer.clone(), import, self.gone.clone());
        let connection = connection.map_err(|fault| self.explain(fault))?;
        let handle = RemoteHandle::new(connection, lease, self.configurations.clone(), self.info.speed);
        if missing.is_some() {
            handle.set_configuration(missing)?;
        }
        Ok(Box::new(handle))
    }
}
