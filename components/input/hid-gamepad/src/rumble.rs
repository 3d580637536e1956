//! The output reports that run motors. Each starts with its id.

use usbstack_input::{ErrorKind, HidDevice, Motors, ReportKind, Result};

const DUALSENSE_FIRMWARE_REPORT: u8 = 0x20;
const DUALSENSE_FIRMWARE_LENGTH: u32 = 64;
/// Where that report has its feature version: minor, then major.
const DUALSENSE_VERSION_AT: usize = 44;
/// From this major and minor version, the pad imitates motors better under another flag.
const DUALSENSE_IMPROVED: (u8, u8) = (2, 21);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Protocol {
    Stadia,
    DualShock4,
    DualSense,
    DualSenseImproved,
}

impl Protocol {
    /// The variant that this pad's firmware wants.
    pub fn refine(self, device: &mut impl HidDevice) -> Result<Self> {
        if self != Self::DualSense {
            return Ok(self);
        }
        let firmware =
            match device.get_report(ReportKind::Feature, DUALSENSE_FIRMWARE_REPORT, DUALSENSE_FIRMWARE_LENGTH) {
                // Clones lack the report, and every firmware takes the first flag.
                Err(error) if matches!(error.kind, ErrorKind::Stall | ErrorKind::Timeout) => return Ok(self),
                firmware => firmware?,
            };
        Ok(match firmware.get(DUALSENSE_VERSION_AT..) {
            Some(&[minor, major, ..]) if (major, minor) >= DUALSENSE_IMPROVED => Self::DualSenseImproved,
            _ => self,
        })
    }

    pub fn report(self, motors: Motors) -> Vec<u8> {
        let [strong, weak] = motors.to_bytes();
        let padded = |start: &[u8], length: usize| [start, &vec![0; length - start.len()]].concat();
        match self {
            Self::Stadia => [&[0x05][..], &motors.strong.to_le_bytes(), &motors.weak.to_le_bytes()].concat(),
            Self::DualShock4 => padded(&[0x05, 0x01, 0, 0, weak, strong], 32),
            Self::DualSense => padded(&[0x02, 0x03, 0, weak, strong], 48),
            Self::DualSenseImproved => [padded(&[0x02, 0x02, 0, weak, strong], 39), padded(&[0x04], 9)].concat(),
        }
    }
}
