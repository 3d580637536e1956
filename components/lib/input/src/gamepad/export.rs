use std::cell::RefCell;
use std::marker::PhantomData;

use self::bindings::exports::usbstack::input::gamepad;
use crate::{Candidate, DeviceId, Gamepad, Motors, Pad, PadInfo, Result, State};

#[allow(unsafe_code)]
pub mod bindings {
    bind!(
        "package usbstack:bindings; world gamepad-export { export usbstack:input/gamepad@0.1.0; }",
        "usbstack:input/gamepad@0.1.0",
        pub_export_macro: true,
        export_macro_name: "export_gamepad_side",
    );
}

/// Exports a [`Gamepad`](crate::Gamepad) as the component's `gamepad`. Each call gets the type's default value.
#[macro_export]
macro_rules! export_gamepad {
    ($driver:ty) => {
        type GamepadExport = $crate::gamepad::export::Export<$driver>;
        $crate::gamepad::export::bindings::export_gamepad_side!(
            GamepadExport with_types_in $crate::gamepad::export::bindings
        );
    };
}

pub struct Export<D>(PhantomData<D>);

pub struct ExportedPad<P>(RefCell<P>);

impl<D: Gamepad + Default + 'static> gamepad::Guest for Export<D> {
    type Pad = ExportedPad<D::Pad>;

    fn list_pads(seen: Vec<DeviceId>, wait_ms: u32) -> Result<Vec<Candidate>> {
        D::default().list_pads(&seen, wait_ms)
    }

    fn open(id: DeviceId, timeout_ms: u32) -> Result<gamepad::Pad> {
        Ok(gamepad::Pad::new(ExportedPad(RefCell::new(D::default().open(id, timeout_ms)?))))
    }
}

impl<P: Pad + 'static> gamepad::GuestPad for ExportedPad<P> {
    fn info(&self) -> PadInfo {
        self.0.borrow().info()
    }

    fn read(&self) -> Result<Option<State>> {
        self.0.borrow_mut().read()
    }

    fn rumble(&self, motors: Motors) -> Result<()> {
        self.0.borrow_mut().rumble(motors)
    }
}
