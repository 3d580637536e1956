fn main() -> anyhow::Result<()> {
    usbstack_guest_build::build("benches/workload")
}
