//! Waits for a pad, and runs the stack that it needs with a grant of that pad alone. When the pad goes, so does
//! the stack, since the next may be of the other kind.

use std::rc::Rc;
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Result, bail};
use usbstack_backend::{Device, DeviceInfo};
use usbstack_gamepad_app::{NO_PAD, Options};
use usbstack_wasi_usb::Rule;

use super::interfaces;
use crate::context::{Context, Io};
use crate::devices::{Devices, name};
use crate::emulate::Access;
use crate::stack::Loaded;
use crate::{Status, complain};

const HID_STACK: &str = "gamepad.wac";
const XINPUT_STACK: &str = "xinput.wac";
const POLL: Duration = Duration::from_millis(100);
/// A device is listed before the system has bound its drivers and set its permissions.
const SETTLE: Duration = Duration::from_millis(250);

/// What a device's standard descriptors show it to be, from most to least like a pad.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    KnownHid,
    Xinput,
    /// Only its report descriptor can tell, and reading that takes it from the system.
    UnknownHid,
    /// A keyboard or mouse with a further interface, most likely for media keys.
    PartlyBoot,
    Boot,
    Other,
}

fn kind(device: &dyn Device) -> Kind {
    let (interfaces, (vendor, product)) = (interfaces::of(device), device.info().id());
    let has = |test: fn([u8; 3]) -> bool| interfaces.iter().copied().any(test);
    match (has(usbstack_usb_hid::drives), has(usbstack_usb_hid::is_boot_device)) {
        (true, _) if usbstack_hid_gamepad::is_known(vendor, product) => Kind::KnownHid,
        _ if has(usbstack_xinput::drives) => Kind::Xinput,
        (true, false) => Kind::UnknownHid,
        (true, true) => Kind::PartlyBoot,
        (false, true) => Kind::Boot,
        (false, false) => Kind::Other,
    }
}

/// A stack, and the class of the interfaces that it drives.
struct Driver {
    stack: Rc<Loaded>,
    class: u8,
}

pub fn run(context: &Context, options: &Options) -> Result<Status> {
    // Both are composed now, so that a bad --dep is refused before the wait.
    let compose = |name, other| context.global.stack.built_in_beside(name, other).map(Rc::new);
    let hid = Driver { stack: compose(HID_STACK, XINPUT_STACK)?, class: usbstack_usb_hid::CLASS };
    let xinput = Driver { stack: compose(XINPUT_STACK, HID_STACK)?, class: usbstack_xinput::CLASS };
    let devices = context.global.devices.open(Access::Read)?;
    let named = context.global.devices.is_narrowed();
    // What was plugged in at the last look. `None` before the first.
    let mut seen: Option<Vec<DeviceInfo>> = None;
    loop {
        let listed = devices.list()?;
        let present: Vec<_> = listed.iter().map(|device| (kind(&**device), device.info())).collect();
        match present.iter().min_by_key(|(kind, _)| *kind) {
            Some((Kind::Boot, device)) if named => bail!("{} is a keyboard or a mouse, not a gamepad", name(device)),
            Some((Kind::Other, device)) if named => {
                bail!("{} is not a gamepad: it has no HID or wired Xbox 360 interface", name(device))
            }
            Some(&(kind, device)) if named || kind <= Kind::Xinput => {
                if seen.as_ref().is_some_and(|seen| !seen.contains(device)) {
                    sleep(SETTLE);
                }
                let driver = if kind == Kind::Xinput { &xinput } else { &hid };
                let status = follow(context, &devices.just(device), driver)?;
                if status != NO_PAD || options.no_wait {
                    return Ok(status);
                }
            }
            _ => {
                let is_new = |device| seen.as_ref().is_none_or(|seen| !seen.contains(device));
                for (_, device) in present.iter().filter(|(kind, device)| *kind == Kind::UnknownHid && is_new(device)) {
                    let (vendor, product) = device.id();
                    complain(format_args!(
                        "{} may be a gamepad; to try it, add -d {vendor:04x}:{product:04x}",
                        name(device)
                    ));
                }
                if options.no_wait {
                    complain("found no gamepad; `usbstack list` shows what is plugged in");
                    return Ok(NO_PAD);
                }
                if seen.is_none() {
                    complain("waiting for a gamepad");
                }
            }
        }
        seen = Some(present.into_iter().map(|(_, device)| device.clone()).collect());
        sleep(POLL);
    }
}

fn follow(context: &Context, pad: &Devices, driver: &Driver) -> Result<Status> {
    let granted = pad.only([Rule::Classes(vec![driver.class])]);
    let mut arguments = context.forward::<Options>("gamepad");
    arguments.retain(|argument| argument != "--no-wait");
    arguments.extend(["--no-wait", "--probe"].map(String::from));
    context.run(&context.compile(Rc::clone(&driver.stack))?, &granted, Io::new(&arguments))
}
