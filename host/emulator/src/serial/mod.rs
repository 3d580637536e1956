//! An emulated serial port.
