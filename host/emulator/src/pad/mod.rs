//! Emulated gamepads.

mod wiring;

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use usbstack_backend::{Setup, Speed, TransferKind::Interrupt};

use crate::{Descriptors, Event, Model, Reply, Token};
use wiring::Controls;
pub use wiring::REPORT_DESCRIPTOR;

const HID: [u8; 3] = [3, 0, 0];
const XINPUT: [u8; 3] = [0xff, 0x5d, 0x01];
const HID_DESCRIPTOR_TYPE: u8 = 0x21;
const REPORT_DESCRIPTOR_TYPE: u8 = 0x22;
const TOUR_PERIOD: Duration = Duration::from_millis(16);
/// A pad that runs for days keeps only its latest output reports.
const MAX_OUTPUTS: usize = 4096;

/// A pad, or any other device that sends reports. It sends those that are pushed, and then those of its script.
pub struct Pad {
    descriptors: Descriptors,
    report_descriptor: Vec<u8>,
    feature: Option<Vec<u8>>,
    pushed: VecDeque<Reply>,
    script: Option<Script>,
    /// It sends nothing until it is asked for its capabilities.
    dormant: bool,
    outputs: VecDeque<Vec<u8>>,
}

struct Script {
    report: Box<dyn FnMut(u64) -> Option<Vec<u8>> + Send>,
    period: Duration,
    sent: u64,
    /// Of the next report. The clock starts when the host first asks.
    due: Option<Instant>,
}

impl Pad {
    /// Any device. It gives `report_descriptor` for each interface, and its reports on each IN endpoint.
    pub fn new(descriptors: Descriptors, report_descriptor: &[u8]) -> Self {
        let (feature, pushed, script, outputs) = Default::default();
        Self {
            descriptors,
            report_descriptor: report_descriptor.into(),
            feature,
            pushed,
            script,
            dormant: false,
            outputs,
        }
    }

    /// A HID device with one interface and both interrupt endpoints.
    pub fn hid(vendor: u16, product: u16, report_descriptor: &[u8]) -> Self {
        let [low, high] = (report_descriptor.len() as u16).to_le_bytes();
        let descriptors = Descriptors::new(Speed::High, vendor, product)
            .names("usbstack", "Emulated gamepad", "1")
            .interface(0, 0, HID)
            .kernel_driver()
            .extra(&[9, HID_DESCRIPTOR_TYPE, 0x11, 0x01, 0, 1, REPORT_DESCRIPTOR_TYPE, low, high])
            .endpoint(0x81, Interrupt, 64, 1)
            .endpoint(0x01, Interrupt, 64, 1);
        Self::new(descriptors, report_descriptor)
    }

    /// A HID pad with the id, button numbers and motors of a Stadia controller. Its reports are its own: 3, then
    /// buttons 1 to 20 and a hat in three bytes, four signed 16-bit axes, and a byte for each trigger.
    pub fn stadia() -> Self {
        Self::hid(0x18d1, 0x9400, REPORT_DESCRIPTOR)
    }

    /// A wired Xbox 360 pad. Its second interface stands for the headset's.
    pub fn xbox360() -> Self {
        let descriptors = Descriptors::new(Speed::Full, 0x045e, 0x028e)
            .class([0xff; 3])
            .names("usbstack", "Emulated Xbox 360 pad", "1")
            .interface(0, 0, XINPUT)
            .kernel_driver()
            .endpoint(0x81, Interrupt, 32, 4)
            .endpoint(0x02, Interrupt, 32, 8)
            .interface(1, 0, [0xff, 0x5d, 0x03]);
        let mut pad = Self::new(descriptors, &[]);
        // What its lights show.
        pad.push(Reply::Data(vec![0x01, 0x03, 0x0e]));
        pad
    }

    /// Sends `report(0)`, `report(1)` and so on, one each `period`, and unplugs itself at the first `None`.
    /// A report waits until the host takes it. Each plugging-in starts again from 0.
    pub fn playing(self, period: Duration, report: impl FnMut(u64) -> Option<Vec<u8>> + Send + 'static) -> Self {
        Self { script: Some(Script { report: Box::new(report), period, sent: 0, due: None }), ..self }
    }

    /// Has a [`stadia`](Self::stadia) or [`xbox360`](Self::xbox360) pad work each of its controls, for ever.
    pub fn touring(self) -> Self {
        let encode = self.encoder();
        self.playing(TOUR_PERIOD, move |step| Some(encode(Controls::tour(step))))
    }

    /// As [`touring`](Self::touring), but in `count` large steps, one each `period`.
    pub fn sampling_tour(self, period: Duration, count: u64) -> Self {
        let encode = self.encoder();
        self.playing(period, move |step| (step < count).then(|| encode(Controls::tour(step * wiring::STEPS_A_BUTTON))))
    }

    /// Has such a pad send `count` reports that are numbered from 1: the left stick's x has the low 15 bits of
    /// the number, and the right stick's x the next 15.
    pub fn counting(self, period: Duration, count: u64) -> Self {
        let encode = self.encoder();
        self.playing(period, move |step| (step < count).then(|| encode(Controls::numbered(step + 1))))
    }

    /// Makes it send nothing until it gets the vendor request for its capabilities, as some Xbox 360 clones do.
    pub fn dormant(self) -> Self {
        Self { dormant: true, ..self }
    }

    fn encoder(&self) -> fn(Controls) -> Vec<u8> {
        if self.report_descriptor.is_empty() { Controls::xinput_report } else { Controls::hid_report }
    }

    /// Answers one request for input, ahead of the script.
    pub fn push(&mut self, reply: Reply) {
        self.pushed.push_back(reply);
    }

    /// Sets the device's one feature report, as the host also can.
    pub fn set_feature(&mut self, report: &[u8]) {
        self.feature = Some(report.into());
    }

    /// The output reports received since the last call, by either pipe.
    pub fn take_outputs(&mut self) -> Vec<Vec<u8>> {
        self.outputs.drain(..).collect()
    }
}

impl Script {
    fn next(&mut self, token: &Token) -> Reply {
        let due = *self.due.get_or_insert(token.now);
        if token.now < due {
            return Reply::NakUntil(due);
        }
        let Some(report) = (self.report)(self.sent) else { return Reply::Unplug };
        self.sent += 1;
        self.due = Some(due + self.period);
        Reply::Data(report)
    }
}

impl Model for Pad {
    fn descriptors(&self) -> Descriptors {
        self.descriptors.clone()
    }

    /// HID 1.11, 7.1 and 7.2. Like many pads, it stalls SET_IDLE.
    fn control(&mut self, token: &mut Token, setup: Setup, data: &[u8]) -> Reply {
        const GET_DESCRIPTOR: (u8, u8) = (0x81, 6);
        const GET_REPORT: (u8, u8) = (0xa1, 1);
        const SET_REPORT: (u8, u8) = (0x21, 9);
        const GET_CAPABILITIES: (u8, u8) = (0xc1, 1);
        const INPUT: u8 = 1;
        const OUTPUT: u8 = 2;
        const FEATURE: u8 = 3;
        match ((setup.request_type, setup.request), setup.value.to_be_bytes()) {
            (GET_DESCRIPTOR, [REPORT_DESCRIPTOR_TYPE, 0]) => Reply::Data(self.report_descriptor.clone()),
            (GET_REPORT, [FEATURE, id]) => {
                self.feature.clone().filter(|report| report.first() == Some(&id)).map_or(Reply::Stall, Reply::Data)
            }
            (SET_REPORT, [OUTPUT, _]) => self.write(token, data),
            (SET_REPORT, [FEATURE, _]) => {
                self.set_feature(data);
                Reply::Ack
            }
            (GET_CAPABILITIES, [INPUT, 0]) if self.dormant => {
                self.dormant = false;
                Reply::Data(Controls::default().xinput_report())
            }
            _ => Reply::Stall,
        }
    }

    fn read(&mut self, token: &mut Token) -> Reply {
        if self.dormant {
            return Reply::Nak;
        }
        self.pushed.pop_front().or_else(|| Some(self.script.as_mut()?.next(token))).unwrap_or(Reply::Nak)
    }

    fn write(&mut self, _: &mut Token, data: &[u8]) -> Reply {
        if self.outputs.len() == MAX_OUTPUTS {
            self.outputs.pop_front();
        }
        self.outputs.push_back(data.into());
        Reply::Ack
    }

    fn accept(&mut self, event: Event) -> bool {
        if let (Event::Reset, Some(script)) = (event, &mut self.script) {
            (script.sent, script.due) = (0, None);
        }
        true
    }
}
