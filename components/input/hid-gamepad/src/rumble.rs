//! The output reports that run motors. Each starts with its id.

use usbstack_input::{ErrorKind, HidDevice, Motors, ReportKind, Result};

// Output report ids.
const STADIA_RUMBLE_REPORT: u8 = 0x05;
const DUALSHOCK4_OUTPUT_REPORT: u8 = 0x05;
const DUALSENSE_OUTPUT_REPORT: u8 = 0x02;
// Flags that say which fields of such a report are valid.
const DUALSHOCK4_MOTOR: u8 = 0x01;
const DUALSENSE_COMPATIBLE_VIBRATION: u8 = 0x01;
const DUALSENSE_HAPTICS_SELECT: u8 = 0x02;
const DUALSENSE_COMPATIBLE_VIBRATION_2: u8 = 0x04;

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
        let dualsense = |flag: u8| [DUALSENSE_OUTPUT_REPORT, DUALSENSE_HAPTICS_SELECT | flag, 0, weak, strong];
        match self {
            Self::Stadia => {
                [&[STADIA_RUMBLE_REPORT][..], &motors.strong.to_le_bytes(), &motors.weak.to_le_bytes()].concat()
            }
            Self::DualShock4 => padded(&[DUALSHOCK4_OUTPUT_REPORT, DUALSHOCK4_MOTOR, 0, 0, weak, strong], 32),
            Self::DualSense => padded(&dualsense(DUALSENSE_COMPATIBLE_VIBRATION), 48),
            Self::DualSenseImproved => {
                [padded(&dualsense(0), 39), padded(&[DUALSENSE_COMPATIBLE_VIBRATION_2], 9)].concat()
            }
        }
    }
}
