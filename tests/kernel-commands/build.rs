//! Builds the probe, which these tests run on real devices.

fn main() -> anyhow::Result<()> {
    usbstack_guest_build::build("tests/probe")
}
