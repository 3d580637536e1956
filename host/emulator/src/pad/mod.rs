//! Emulated gamepads.
