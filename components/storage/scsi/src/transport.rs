use usbstack_storage::Result;
use usbstack_usb::{ConfigurationDescriptor, Host, InterfaceDescriptor};

use crate::{Command, Sense};

/// The device handle of a transport's host.
pub type HandleOf<T> = <<T as Transport>::Host as Host>::Handle;
/// The transfer of a transport's host.
pub type TransferOf<T> = <<T as Transport>::Host as Host>::Transfer;

/// How a command ended, when the transport itself worked.
///
/// It may gain variants, so a match needs a wildcard:
///
/// ```compile_fail,E0004
/// use usbstack_scsi::Outcome::{self, *};
/// match Outcome::<()>::Short { Done(_) | Held(_) | Short | Failed(_) => {} }
/// ```
#[derive(Debug)]
#[non_exhaustive]
pub enum Outcome<T> {
    /// It succeeded, with these bytes if it reads. They may be fewer than were asked for.
    Done(Vec<u8>),
    /// It succeeded, and its bytes wait in this transfer. Their number is unchecked.
    Held(T),
    /// It claims success, but too little was moved.
    Short,
    /// It failed, for this reason.
    Failed(Sense),
}

/// Carries SCSI commands to one device.
///
/// After an error from `start`, `advance` or `finish`, no unfinished command counts any more, and `recover` is
/// called before the next one. Transports do not retry.
pub trait Transport: Sized {
    /// The source of devices and of time.
    type Host: Host + Clone;

    /// The `bInterfaceProtocol` that it drives.
    const PROTOCOL: u8;
    /// How many reads can be unfinished at once. Any other command is started alone.
    const DEPTH: usize;
    /// Follows the name of a drive that lacks the protocol, and says what to do.
    const UNSUPPORTED: &str;

    /// Takes over an interface that is claimed and at the given setting.
    fn attach(
        host: &Self::Host,
        device: &<Self::Host as Host>::Device,
        handle: HandleOf<Self>,
        configuration: &ConfigurationDescriptor,
        interface: &InterfaceDescriptor,
    ) -> Result<Self>;

    /// The highest unit number, or `None` if only REPORT LUNS can tell.
    fn last_unit(&mut self) -> Result<Option<u8>>;

    /// Sends a command, with `data` if it writes.
    fn start(&mut self, command: &Command, data: &[u8]) -> Result<()>;

    /// Does what the unfinished commands need in order to go on while the caller is away.
    fn advance(&mut self) -> Result<()> {
        Ok(())
    }

    /// Waits for the oldest unfinished command. Only with `hand_off` may the outcome be [`Outcome::Held`].
    fn finish(&mut self, hand_off: bool) -> Result<Outcome<TransferOf<Self>>>;

    /// What a user can do about commands that keep moving too little, if the transport knows of a likely cause.
    fn short_transfer_advice(&self) -> Option<&'static str> {
        None
    }

    /// Drops the unfinished commands and makes the device ready for a new one.
    fn recover(&mut self) -> Result<()>;
}
