//! An emulated test gadget.
