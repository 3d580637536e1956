fn main() -> anyhow::Result<()> {
    usbstack_guest_build::build("tests/guests")
}
