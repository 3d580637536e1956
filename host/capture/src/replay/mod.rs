//! Devices that answer as those in a usbmon capture did.

mod device;
mod events;
mod script;

use std::sync::{Arc, Mutex};

pub use device::Replayed;
use script::Script;

/// Why a file cannot be replayed, or where a driver departed from it. Frames count from 1, as in Wireshark.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct ReplayError(String);

/// The devices of a capture. Plug [`devices`](Self::devices) into an emulator, run a driver, and then ask
/// [`departure`](Self::departure).
pub struct Replay {
    scripts: Vec<Arc<Mutex<Script>>>,
    omissions: Vec<String>,
}

impl Replay {
    /// The largest file. All of its data is kept in memory.
    pub const MAX_BYTES: u64 = 256 << 20;
    /// The most frames in a file. A transfer has two.
    pub const MAX_FRAMES: usize = 2_000_000;
    /// The most addresses in a file, which is as many devices as one bus holds.
    pub const MAX_DEVICES: usize = usbstack_emulator::Emulator::MAX_DEVICES;

    /// Reads a pcap or pcapng file, whatever it holds.
    pub fn parse(file: &[u8]) -> Result<Self, ReplayError> {
        if file.len() as u64 > Self::MAX_BYTES {
            return Err(ReplayError(format!("it is larger than the limit of {} MiB", Self::MAX_BYTES >> 20)));
        }
        let (mut scripts, mut omissions) = (Vec::new(), Vec::new());
        for ((bus, address), transfers) in events::transfers(file).map_err(ReplayError)? {
            let place = format!("device {address} on bus {bus}");
            match Script::new(transfers) {
                Ok(script) => scripts.push(Arc::new(Mutex::new(script))),
                Err(cause) => omissions.push(format!("{place} is left out: {cause}")),
            }
        }
        if scripts.is_empty() {
            let cause = omissions.first().map_or("it holds no transfer", String::as_str);
            return Err(ReplayError(format!("it has no device to replay; {cause}")));
        }
        Ok(Self { scripts, omissions })
    }

    /// A line for each device in the capture that cannot be replayed.
    pub fn omissions(&self) -> &[String] {
        &self.omissions
    }

    /// In the order of their buses and addresses. Each plays its transfers once.
    pub fn devices(&self) -> impl Iterator<Item = Replayed> {
        self.scripts.iter().cloned().map(Replayed)
    }

    /// The first thing that a driver did and the capture does not have. The device was unplugged at that point.
    pub fn departure(&self) -> Option<ReplayError> {
        self.scripts.iter().find_map(|script| script.lock().unwrap().departure.clone().map(ReplayError))
    }

    /// A line for each device that was unplugged because a driver read past the end.
    pub fn endings(&self) -> Vec<String> {
        let ended = self.scripts.iter().map(|script| script.lock().unwrap()).filter(|script| script.ran_out);
        ended.map(|script| format!("it has no more of {} after frame {}", script.id(), script.reached)).collect()
    }

    /// Lines on what was no departure: a driver that stopped before the capture did, or asked for a string that it lacks.
    pub fn remarks(&self) -> Vec<String> {
        self.scripts.iter().flat_map(|script| script.lock().unwrap().remarks()).collect()
    }
}
