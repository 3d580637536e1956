//! Each argument is a step, such as "claim 0" or "new bulk 0x81 512". Each step prints one line: its result.

use std::fmt::Debug;
use std::hint::black_box;
use std::io::Write;

use usbstack_app::wasip2::cli::{environment, stdin};
use usbstack_app::wasip2::clocks::monotonic_clock;
use usbstack_app::wasip2::filesystem::preopens;
use usbstack_app::{Output, SUCCESS, Status, wasip2};

use crate::usb::configuration::ConfigValue;
use crate::usb::device::{self, DeviceHandle, UsbDevice};
use crate::usb::errors::LibusbError;
use crate::usb::hotplug;
use crate::usb::transfers::{Transfer, TransferOptions, TransferSetup, TransferType, await_transfer};

type Result<T> = std::result::Result<T, LibusbError>;

const NO_SETUP: TransferSetup = TransferSetup { bm_request_type: 0, b_request: 0, w_value: 0, w_index: 0 };

#[derive(clap::Parser)]
pub struct Script {
    #[arg(allow_hyphen_values = true)]
    steps: Vec<String>,
}

#[derive(Default)]
struct Probe {
    handles: Vec<DeviceHandle>,
    /// Steps act on the last.
    transfers: Vec<Transfer>,
}

pub fn run(script: Script) -> Status {
    let mut probe = Probe::default();
    for step in &script.steps {
        let (words, numbers): (Vec<_>, Vec<_>) = step.split(' ').partition(|word| number(word).is_none());
        let numbers = numbers.into_iter().filter_map(number).chain([0; 5]).take(5).collect::<Vec<_>>();
        let line = probe.step(&words, numbers.try_into().unwrap()).unwrap_or_else(|error| error.name().into());
        _ = Output::stdout().write_all(format!("{line}\n").as_bytes());
    }
    SUCCESS
}

fn number(word: &str) -> Option<u32> {
    word.strip_prefix("0x").map_or_else(|| word.parse(), |hex| u32::from_str_radix(hex, 16)).ok()
}

fn ok<T>(_: T) -> String {
    "ok".into()
}

fn shown(value: impl Debug) -> String {
    format!("{value:?}")
}

fn first_device() -> Result<UsbDevice> {
    device::init()?;
    Ok(device::list_devices()?.into_iter().next().ok_or(LibusbError::NoDevice)?.0)
}

impl Probe {
    fn handle(&self) -> &DeviceHandle {
        self.handles.last().unwrap()
    }

    fn prepare(
        &self,
        kind: &str,
        [endpoint, length, timeout_ms, iso_packets, stream_id]: [u32; 5],
    ) -> Result<Transfer> {
        let kind = match kind {
            "control" => TransferType::Control,
            "bulk" => TransferType::Bulk,
            "interrupt" => TransferType::Interrupt,
            _ => TransferType::Isochronous,
        };
        let options = TransferOptions { endpoint: endpoint as u8, timeout_ms, stream_id, iso_packets };
        self.handle().new_transfer(kind, NO_SETUP, length, options)
    }

    fn step(&mut self, words: &[&str], numbers: [u32; 5]) -> Result<String> {
        let [a, b, c, d, _] = numbers.map(|number| number as u8);
        let finish = |transfer: Transfer, to_host: bool, length: u32| {
            transfer.submit_transfer(&vec![7; if to_host { 0 } else { length as usize }])?;
            await_transfer(transfer).map(|data| format!("{} bytes", data.len()))
        };
        match *words {
            ["list"] => {
                let ids = device::list_devices()?.into_iter().map(|(_, it, _)| format!("{:04x}", it.product_id));
                Ok(ids.collect::<Vec<_>>().join(" "))
            }
            ["by-index"] => first_device()?.get_configuration_descriptor(a).map(|it| shown(it.configuration_value)),
            ["by-value"] => {
                first_device()?.get_configuration_descriptor_by_value(a).map(|it| shown(it.interfaces.len()))
            }
            ["active"] => first_device()?.get_active_configuration_descriptor().map(|it| shown(it.configuration_value)),
            ["open"] => first_device()?.open().map(|handle| self.handles.push(handle)).map(ok),
            ["close"] => Ok(ok(self.handles.last().map(DeviceHandle::close))),
            ["drop-handle"] => Ok(ok(self.handles.pop())),
            ["get-configuration"] => self.handle().get_configuration().map(shown),
            ["configure"] => self.handle().set_configuration(ConfigValue::Value(a)).map(ok),
            ["unconfigure"] => self.handle().set_configuration(ConfigValue::Unconfigured).map(ok),
            ["claim"] => self.handle().claim_interface(a).map(ok),
            ["release"] => self.handle().release_interface(a).map(ok),
            ["alternate"] => self.handle().set_interface_altsetting(a, b).map(ok),
            ["clear-halt"] => self.handle().clear_halt(a).map(ok),
            ["reset"] => self.handle().reset_device().map(ok),
            ["alloc-streams"] => self.handle().alloc_streams(numbers[1], &[a]).map(ok),
            ["free-streams"] => self.handle().free_streams(&[a]).map(ok),
            ["driver"] => self.handle().kernel_driver_active(a).map(shown),
            ["detach"] => self.handle().detach_kernel_driver(a).map(ok),
            ["attach"] => self.handle().attach_kernel_driver(a).map(ok),
            ["request"] => {
                let setup =
                    TransferSetup { bm_request_type: a, b_request: b, w_value: numbers[2] as u16, w_index: d.into() };
                let options = TransferOptions { endpoint: 0, timeout_ms: 1000, stream_id: 0, iso_packets: 0 };
                let transfer = self.handle().new_transfer(TransferType::Control, setup, numbers[4], options)?;
                finish(transfer, a >= 0x80, numbers[4])
            }
            ["move", kind] => finish(self.prepare(kind, numbers)?, a >= 0x80, numbers[1]),
            ["new", kind] => self.prepare(kind, numbers).map(|transfer| self.transfers.push(transfer)).map(ok),
            ["submit"] => self.transfers.last().unwrap().submit_transfer(&vec![c; numbers[0] as usize]).map(ok),
            ["cancel"] => self.transfers.last().unwrap().cancel_transfer().map(ok),
            ["await"] => await_transfer(self.transfers.pop().unwrap()).map(|data| format!("{} bytes", data.len())),
            ["drop-transfers"] => Ok(ok(std::mem::take(&mut self.transfers))),
            ["hoard", kind] => {
                let submitted = |_| self.prepare(kind, numbers).and_then(|it| it.submit_transfer(&[]).map(|()| it));
                let (kept, refused): (Vec<_>, Vec<_>) = (0..1_000_000).map(submitted).partition(Result::is_ok);
                let line = format!("{} kept, then {:?}", kept.len(), refused[0].as_ref().err().map(LibusbError::name));
                self.transfers.extend(kept.into_iter().flatten());
                Ok(line)
            }
            ["hotplug"] => hotplug::enable_hotplug().map(ok),
            ["event"] => Ok(next_events()),
            _ => Ok(without_usb(words, numbers[0])),
        }
    }
}

fn next_events() -> String {
    loop {
        let events = hotplug::poll_events().into_iter().map(|(event, info, _)| {
            format!("{} {:04x}", if event == hotplug::Event::LEFT { "left" } else { "arrived" }, info.product)
        });
        match events.collect::<Vec<_>>() {
            events if events.is_empty() => monotonic_clock::subscribe_duration(1_000_000).block(),
            events => return events.join(", "),
        }
    }
}

fn without_usb(words: &[&str], number: u32) -> String {
    match *words {
        ["spin"] => loop {
            black_box(());
        },
        ["watch-the-clock"] => loop {
            black_box(monotonic_clock::now());
        },
        ["grow"] => loop {
            black_box(vec![1_u8; 1 << 20]).leak();
        },
        ["flood"] => loop {
            _ = Output::stdout().write_all(&[b'x'; 4096]);
        },
        ["hoard-streams"] => loop {
            std::mem::forget(stdin::get_stdin());
        },
        ["sleep"] => {
            monotonic_clock::subscribe_duration(u64::from(number) * 1_000_000).block();
            "awake".into()
        }
        ["stdin"] => {
            stdin::get_stdin().blocking_read(64).map_or("ended".into(), |bytes| shown(String::from_utf8(bytes)))
        }
        ["environment"] => shown(environment::get_environment()),
        ["folders"] => shown(preopens::get_directories().into_iter().map(|(_, name)| name).collect::<Vec<_>>()),
        ["exit"] => {
            wasip2::cli::exit::exit_with_code(number as u8);
            unreachable!()
        }
        ["trap"] => std::process::abort(),
        _ => words.join(" "),
    }
}
