//! Moves the reports of USB HID devices, without reading them. Section numbers are those of HID 1.11.

use usbstack_class::{Doing, Link, Reader};
use usbstack_input::{DeviceId, DeviceInfo, ErrorKind, HidDevice, MAX_REPORT, ReportKind, Reports, Result};
use usbstack_usb::{Handle, Host, Request, TransferSetup, TransferType};

/// 4.1.
pub const CLASS: u8 = 3;
// 4.2, 4.3: a subclass and its protocols.
const BOOT_INTERFACE: u8 = 1;
const KEYBOARD: u8 = 1;
const MOUSE: u8 = 2;

// 7.1.
const GET_DESCRIPTOR: u8 = 6;
const HID_DESCRIPTOR: u8 = 0x21;
const REPORT_DESCRIPTOR: u8 = 0x22;
// 7.2.
const GET_REPORT: u8 = 1;
const SET_REPORT: u8 = 9;
const SET_IDLE: u8 = 10;
const STANDARD_IN: u8 = 0x81;
const CLASS_IN: u8 = 0xa1;
const CLASS_OUT: u8 = 0x21;

/// What to ask for when no HID descriptor gives the length: the most that Linux takes.
const USUAL_MAX_DESCRIPTOR: u16 = 4096;
const OUTPUT_TIMEOUT_MS: u32 = 1000;

/// Whether an interface's class, subclass and protocol are those of a boot keyboard or mouse (4.2, 4.3).
pub fn is_boot_device(interface: [u8; 3]) -> bool {
    matches!(interface, [CLASS, BOOT_INTERFACE, KEYBOARD | MOUSE])
}

/// Whether this driver lists an interface with this class, subclass and protocol.
pub fn drives(interface: [u8; 3]) -> bool {
    interface[0] == CLASS && !is_boot_device(interface)
}

#[derive(Clone, Default)]
pub struct UsbHid<H>(pub H);

pub struct Device<H: Host> {
    reader: Option<Reader<H>>,
    link: Link<H>,
}

impl<H: Host + Clone> Reports for UsbHid<H> {
    type Device = Device<H>;

    fn list_devices(&self, seen: &[DeviceId], wait_ms: u32) -> Result<Vec<DeviceInfo>> {
        Ok(usbstack_class::list(&self.0, drives, seen, wait_ms)?)
    }

    fn open(&self, id: DeviceId) -> Result<Device<H>> {
        Ok(Device { reader: None, link: Link::open(self.0.clone(), drives, id.into())? })
    }
}

impl<H: Host> Device<H> {
    fn setup(&self, request_type: u8, request: u8, value: [u8; 2]) -> TransferSetup {
        TransferSetup::new(request_type, request, u16::from_be_bytes(value), self.link.found.place.interface.into())
    }

    /// 6.2.1: after six bytes, the HID descriptor has a type and a length for each class descriptor.
    fn descriptor_length(&self) -> Result<u16> {
        let hid = self.link.class_descriptors(HID_DESCRIPTOR)?;
        let mut entries = hid.iter().filter_map(|hid| hid.get(6..)).flat_map(|entries| entries.as_chunks().0);
        let length = entries.find_map(|&[kind, low, high]| (kind == REPORT_DESCRIPTOR).then_some([low, high]));
        Ok(length.map_or(USUAL_MAX_DESCRIPTOR, u16::from_le_bytes))
    }
}

/// 7.2.1.
fn report_type(kind: ReportKind) -> u8 {
    match kind {
        ReportKind::Input => 1,
        ReportKind::Output => 2,
        ReportKind::Feature => 3,
    }
}

fn checked(length: u32) -> Result<u16> {
    match length {
        1..=MAX_REPORT => Ok(length as u16),
        _ => Err(ErrorKind::InvalidArgument.because(format!("a report has 1 to {MAX_REPORT} bytes, not {length}"))),
    }
}

impl<H: Host> HidDevice for Device<H> {
    fn info(&self) -> DeviceInfo {
        self.link.found.into()
    }

    fn name(&mut self) -> Result<String> {
        Ok(self.link.name()?)
    }

    fn descriptor(&mut self) -> Result<Vec<u8>> {
        let setup = self.setup(STANDARD_IN, GET_DESCRIPTOR, [REPORT_DESCRIPTOR, 0]);
        let reply = self.link.handle.transfer(Request::control_in(setup, self.descriptor_length()?));
        Ok(reply.doing(&format!("cannot read the report descriptor of {}", self.link.id()))?)
    }

    fn listen(&mut self, length: u32, timeout_ms: u32) -> Result<()> {
        if self.reader.is_some() {
            return Err(ErrorKind::InvalidArgument.because("`listen` was called twice"));
        }
        let Some(endpoint) = self.link.interface.endpoint_in(TransferType::Interrupt) else {
            return Err(ErrorKind::Protocol.because(format!("{} has no endpoint for input reports", self.link.id())));
        };
        let mut reader = Reader::new(endpoint, checked(length)?.into(), timeout_ms);
        // 7.2.4: report only changes. Windows and Linux both send it, so some devices wait for it.
        let idle = Request::control_out(self.setup(CLASS_OUT, SET_IDLE, [0, 0]), &[]).timeout_ms(OUTPUT_TIMEOUT_MS);
        self.link.offer(idle).and_then(|()| reader.fill(&self.link)).doing("cannot ask for reports")?;
        self.reader = Some(reader);
        Ok(())
    }

    fn read(&mut self) -> Result<Vec<u8>> {
        let reader = self.reader.as_mut().ok_or_else(|| ErrorKind::InvalidArgument.because("`listen` comes first"))?;
        Ok(reader.read_report(&self.link).doing("cannot read a report")?)
    }

    fn get_report(&mut self, kind: ReportKind, id: u8, length: u32) -> Result<Vec<u8>> {
        let request = Request::control_in(self.setup(CLASS_IN, GET_REPORT, [report_type(kind), id]), checked(length)?);
        Ok(self.link.handle.transfer(request).doing("cannot get a report")?)
    }

    fn set_report(&mut self, kind: ReportKind, id: u8, report: &[u8]) -> Result<()> {
        checked(report.len().try_into().unwrap_or(u32::MAX))?;
        // 4.4: output reports use the interrupt OUT endpoint if there is one.
        let sent = match (kind, self.link.interface.endpoint_out(TransferType::Interrupt)) {
            (ReportKind::Input, _) => return Err(ErrorKind::InvalidArgument.because("input reports cannot be sent")),
            (ReportKind::Output, Some(endpoint)) => self.link.send(endpoint, report, OUTPUT_TIMEOUT_MS),
            _ => {
                let setup = self.setup(CLASS_OUT, SET_REPORT, [report_type(kind), id]);
                self.link.handle.transfer(Request::control_out(setup, report)).map(drop)
            }
        };
        Ok(sent.doing("cannot send a report")?)
    }
}
