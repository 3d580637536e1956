//! The user's secret, and a way to derive keys from it.

use usbstack_derivation::{Derivation, MEMORY_ALLOWANCE};
use usbstack_fs_common::damaged;
use usbstack_storage::{ErrorKind, Result};

/// What opens a volume.
pub struct Keys {
    /// The bytes of a key file or a passphrase.
    pub secret: Option<Vec<u8>>,
    /// Runs a derivation.
    pub derive: fn(&Derivation) -> Result<Vec<u8>>,
}

fn derive_here(derivation: &Derivation) -> Result<Vec<u8>> {
    if derivation.memory() > MEMORY_ALLOWANCE {
        return Err(ErrorKind::Limit.because(format!("deriving its key takes {} MiB", derivation.memory() >> 20)));
    }
    derivation.run().map_err(damaged)
}

fn derive_in_host(derivation: &Derivation) -> Result<Vec<u8>> {
    let answer =
        usbstack_settings::try_get(&derivation.to_setting()).map_err(|cause| ErrorKind::Limit.because(cause))?;
    let key = answer.and_then(|key| hex::decode(key).ok()).filter(|key| key.len() == derivation.length);
    key.map_or_else(|| derive_here(derivation), Ok)
}

impl Keys {
    /// Keys are derived here, for as long as the header says.
    pub fn new(secret: Option<Vec<u8>>) -> Self {
        Self { secret, derive: derive_here }
    }

    /// The secret that the user gave this component. Its host derives the keys, if it can.
    pub fn of_component() -> Self {
        Self { secret: usbstack_settings::secret(), derive: derive_in_host }
    }

    /// The secret as it is, and then without the line ending that an editor or `echo` adds.
    pub fn spellings(&self) -> Result<impl DoubleEndedIterator<Item = &[u8]>> {
        let secret = self.secret.as_deref().ok_or_else(|| ErrorKind::Access.because("the volume is locked"))?;
        Ok([secret].into_iter().chain(secret.strip_suffix(b"\r\n").or(secret.strip_suffix(b"\n"))))
    }
}
