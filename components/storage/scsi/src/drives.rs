//! Picks a drive among the granted devices, opens it, and keeps it open.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use usbstack_storage::{Block, DiskId, DiskInfo, Error, ErrorKind, OpenOptions, Result, Selector};
use usbstack_usb::{self as usb, ConfigValue, ConfigurationDescriptor, Device, Handle, Host, UsbSpeed};

use crate::disk::Drive;
use crate::link::{Link, is_final};
use crate::unit::Unit;
use crate::{ScsiDisk, Transport};

const MASS_STORAGE: u8 = 8;
/// Linux's limits for one command, which sticks are tested against.
const MAX_TRANSFER: u32 = 120 << 10;
const MAX_TRANSFER_SUPERSPEED: u32 = 1 << 20;

/// A little less than the bus carries while a drive starts a command: about 100 µs at SuperSpeed, 250 µs at high speed.
fn command_cost(speed: UsbSpeed) -> u32 {
    match speed {
        _ if speed >= UsbSpeed::Super => 32 << 10,
        UsbSpeed::High => 8 << 10,
        _ => 0,
    }
}

/// The disks of the granted drives, through the transport `T`.
pub struct Drives<T: Transport> {
    host: T::Host,
    open: RefCell<BTreeMap<Address, Rc<Opened<T>>>>,
    configure: fn(&mut T) -> Result<()>,
}

/// The bus and the address, which differ after a replug.
type Address = (u8, u8);

/// A mass-storage device that has not been touched.
struct Found<D> {
    device: D,
    configuration: ConfigurationDescriptor,
    configured: bool,
}

struct Opened<T: Transport> {
    name: String,
    speed: UsbSpeed,
    drive: Rc<RefCell<Drive<T>>>,
    /// Each unit, once it has been started.
    units: RefCell<BTreeMap<u8, Option<Rc<Unit>>>>,
}

impl<D: Device> Found<D> {
    fn new(device: D) -> Option<Self> {
        let stores = |c: &ConfigurationDescriptor| c.interfaces.iter().any(|i| i.interface_class == MASS_STORAGE);
        let active = device.active_configuration();
        let configured = active.is_ok();
        let configuration = match active {
            Err(usb::Error::NotFound) => {
                (0..device.descriptor().num_configurations).flat_map(|index| device.configuration(index)).find(stores)
            }
            active => active.ok().filter(stores),
        }?;
        Some(Self { device, configuration, configured })
    }

    fn address(&self) -> Address {
        (self.device.location().bus_number, self.device.location().device_address)
    }
}

impl<T: Transport> Drives<T> {
    /// Touches no device until it is asked for disks.
    pub fn new(host: T::Host) -> Self {
        Self { host, open: RefCell::default(), configure: |_| Ok(()) }
    }

    /// Has `configure` applied to each drive's transport before its first command. An error refuses the drive.
    pub fn configured(self, configure: fn(&mut T) -> Result<()>) -> Self {
        Self { configure, ..self }
    }

    fn select(&self, choice: Option<u32>) -> Result<(u32, Rc<Opened<T>>)> {
        let devices = self.host.devices().map_err(|error| Error::from(error).context("cannot list USB devices"))?;
        let found: Vec<_> = devices.into_iter().filter_map(Found::new).collect();
        let mut open = self.open.borrow_mut();
        open.retain(|address, _| found.iter().any(|drive| drive.address() == *address));
        let index = choice.unwrap_or(0);
        let chosen = match found.get(index as usize) {
            Some(chosen) if choice.is_some() || found.len() == 1 => chosen,
            Some(_) => {
                let ids: Vec<_> = found.iter().map(|drive| drive.device.descriptor().id()).collect();
                let message = format!("there are several drives ({})", ids.join(", "));
                return Err(ErrorKind::Ambiguous.because(message));
            }
            None if found.is_empty() => return Err(ErrorKind::NoDisk.because("no USB drive is plugged in and granted")),
            None => return Err(ErrorKind::NoDisk.because(format!("no drive {index}; the last is {}", found.len() - 1))),
        };
        let opened = open.get(&chosen.address()).cloned().map_or_else(|| self.attach(chosen).map(Rc::new), Ok)?;
        open.insert(chosen.address(), opened.clone());
        // Whoever asks anew is willing to wait for it once more.
        opened.drive.borrow_mut().link.silent = false;
        Ok((index, opened))
    }

    fn attach(&self, found: &Found<<T::Host as Host>::Device>) -> Result<Opened<T>> {
        let Found { device, configuration, configured } = found;
        let name = device.descriptor().id();
        let mut interfaces = configuration.interfaces.iter();
        let interface = interfaces
            .find(|i| (i.interface_class, i.interface_protocol) == (MASS_STORAGE, T::PROTOCOL))
            .ok_or_else(|| ErrorKind::Unsupported.because(format!("{name} {}", T::UNSUPPORTED)))?;
        // Some devices break on a request that changes nothing, so neither setting is sent without need.
        let claim = || {
            let handle = device.open()?;
            if !configured {
                handle.set_configuration(ConfigValue::Value(configuration.configuration_value))?;
            }
            handle.take_interface(interface.interface_number)?;
            if interface.alternate_setting != 0 {
                handle.set_alternate(interface.interface_number, interface.alternate_setting)?;
            }
            Ok(handle)
        };
        let handle = claim().map_err(|e: usb::Error| Error::from(e).kind.because(e.opening(device.descriptor())))?;
        let named = |error: Error| error.context(&name);
        let mut transport = T::attach(&self.host, device, handle, configuration, interface).map_err(named)?;
        (self.configure)(&mut transport)?;
        let mut link = Link::new(self.host.clone(), transport);
        let units = link.unit_numbers().map_err(named)?.into_iter().map(|number| (number, None)).collect();
        let speed = device.location().speed;
        Ok(Opened { name, speed, drive: Rc::new(Drive::new(link).into()), units: RefCell::new(units) })
    }
}

impl<T: Transport> Opened<T> {
    fn unit(&self, number: u8, is_named: bool) -> Result<Rc<Unit>> {
        let mut units = self.units.borrow_mut();
        let last = units.keys().last().copied().unwrap_or(0);
        let name = if last == 0 { self.name.clone() } else { format!("{} unit {number}", self.name) };
        let known = units.get_mut(&number).ok_or_else(|| {
            ErrorKind::NoDisk.because(format!("{} has no unit {number}; its last is {last}", self.name))
        })?;
        let drive = &mut *self.drive.borrow_mut();
        drive.link.report_interrupt()?;
        if let Some(unit) =
            known.as_ref().filter(|unit| unit.medium == drive.link.medium(number) && (is_named || !unit.is_cd))
        {
            return Ok(unit.clone());
        }
        drive.quiesce()?;
        let unit = drive.link.start_unit(number, is_named).map_err(|error| error.context(name))?;
        // What was lost until now was another medium's, or another program's.
        drive.link.lost_writes.remove(&number);
        Ok(known.insert(Rc::new(unit)).clone())
    }

    /// Those that are disks and have a medium. With none, the error is the most telling one.
    fn usable_units(&self) -> Result<Vec<Rc<Unit>>> {
        let numbers: Vec<_> = self.units.borrow().keys().copied().collect();
        let (mut usable, mut errors, is_alone) = (Vec::new(), Vec::new(), numbers.len() == 1);
        for number in numbers {
            match self.unit(number, is_alone) {
                Ok(unit) => usable.push(unit),
                Err(error) if is_final(&error) => return Err(error),
                Err(error) => errors.push(error),
            }
        }
        let vagueness = |error: &Error| (error.kind == ErrorKind::NoDisk, error.kind == ErrorKind::NoMedium);
        errors.into_iter().min_by_key(vagueness).filter(|_| usable.is_empty()).map_or(Ok(usable), Err)
    }
}

fn whole_unit(partition: u32) -> Result<()> {
    match partition {
        0 => Ok(()),
        _ => Err(ErrorKind::NoDisk.because(format!("no partition {partition}: this stack reads no partition tables"))),
    }
}

fn describe(drive: u32, unit: &Unit) -> DiskInfo {
    let Unit { number, size, block_size, writable, .. } = *unit;
    let id = DiskId { drive, unit: number, partition: 0 };
    DiskInfo { id, description: unit.description.clone(), start: 0, size, block_size, writable }
}

impl<T: Transport> Block for Drives<T> {
    type Disk = ScsiDisk<T>;

    fn list_disks(&self, selector: Selector) -> Result<Vec<DiskInfo>> {
        whole_unit(selector.partition.unwrap_or(0))?;
        let (index, opened) = self.select(selector.drive)?;
        let units = match selector.unit {
            Some(number) => vec![opened.unit(number, true)?],
            None => opened.usable_units()?,
        };
        Ok(units.iter().map(|unit| describe(index, unit)).collect())
    }

    fn open(&self, id: DiskId, options: OpenOptions) -> Result<ScsiDisk<T>> {
        whole_unit(id.partition)?;
        let (index, opened) = self.select(Some(id.drive))?;
        let unit = opened.unit(id.unit, true)?;
        if options.write && !unit.writable {
            return Err(ErrorKind::ReadOnly.because(format!("{} is write-protected", opened.name)));
        }
        let usual = if opened.speed >= UsbSpeed::Super { MAX_TRANSFER_SUPERSPEED } else { MAX_TRANSFER };
        let (max_transfer, cost) = (options.max_transfer.unwrap_or(usual), command_cost(opened.speed));
        ScsiDisk::new(opened.drive.clone(), describe(index, &unit), unit, options.write, max_transfer, cost)
    }
}
