//! Only Linux tells whether a stick is mounted, and Windows cannot mount one that libusb opens. On macOS the user is asked.

use anyhow::{Result, ensure};
use usbstack_backend::Device;
use usbstack_classes::MASS_STORAGE;
use usbstack_emulator::System;
use usbstack_storage::ErrorKind;

use super::{DeviceArgs, Devices, interfaces, name};
use crate::terminal;

impl DeviceArgs {
    fn may_be_mounted(&self) -> bool {
        let is_local = !self.emulate.is_given() && !self.remote.is_given();
        !self.unmounted && (is_local && cfg!(target_vendor = "apple") || self.emulate.system() == System::MacOs)
    }

    /// It comes before a stick is opened for writing, since opening takes it from under its mounts.
    pub fn confirm_unmounted(&self, stick: &dyn Device) -> Result<()> {
        if self.may_be_mounted() {
            let doubt =
                format!("macOS does not tell whether {} is mounted, and a write could damage it", name(stick.info()));
            let advice = "unmount it with `diskutil unmountDisk`, and pass --unmounted";
            ensure!(terminal::is_attended(), ErrorKind::Busy.because(format!("{doubt}; {advice}")));
            ensure!(terminal::confirm(&format!("{doubt}. Have you unmounted it?"))?, "nothing was changed");
        }
        Ok(())
    }

    /// For a command that cannot know whether its guest or its client will write.
    pub fn confirm_all_unmounted(&self, granted: &Devices) -> Result<()> {
        let all = if self.may_be_mounted() { granted.list()? } else { Vec::new() };
        let mut sticks = all.iter().filter(|device| interfaces::all(&***device).iter().any(|it| it[0] == MASS_STORAGE));
        sticks.try_for_each(|stick| self.confirm_unmounted(&**stick))
    }

    /// The same flags, for a command that only shows what a write would use.
    pub fn never_writing(&self) -> Self {
        Self { unmounted: true, ..self.clone() }
    }
}
