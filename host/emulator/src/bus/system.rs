//! What differs between the systems' USB stacks, as libusb 1.0.27 shows them.

/// The operating system that a bus behaves as, under usbstack's libusb back end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum System {
    /// usbfs.
    #[default]
    Linux,
    /// WinUSB. It clears the stall of an IN endpoint by itself, and keeps what overflows a read for the next one.
    /// It has no port reset, no streams, no kernel driver to detach, and no other configuration.
    Windows,
    /// IOKit. A cancel aborts every transfer of the endpoint, which [`Resuming`](usbstack_backend::Resuming) makes up for.
    /// A stalled endpoint refuses a submit. Once a kernel driver is detached, all are, and there is no port reset.
    MacOs,
}
