#![no_main]

use usbstack_allocator as _;
use usbstack_scsi_bot::{BulkOnly, ScsiBot};
use usbstack_storage::{ErrorKind, Result};
use usbstack_usb::Wasi;

usbstack_storage::export_block!(ScsiBot<Wasi> = ScsiBot::new(Wasi).configured(apply_settings); keeps_parcels);

fn apply_settings(transport: &mut BulkOnly<Wasi>) -> Result<()> {
    if let Some(value) = usbstack_settings::get("ignore-residue") {
        let message = format!("usbstack:scsi-bot.ignore-residue takes true or false, not \"{value}\"");
        transport.set_ignore_residue(value.parse().map_err(|_| ErrorKind::InvalidArgument.because(message))?);
    }
    Ok(())
}
