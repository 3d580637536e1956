#![no_main]

use usbstack_partition::{NewTable, Scheme};
use usbstack_settings::get;
use usbstack_storage::ShortcutBlock;

fn layer() -> NewTable<ShortcutBlock> {
    let scheme = if get("scheme").as_deref() == Some("gpt") { Scheme::Gpt } else { Scheme::Mbr };
    let random = get("random").and_then(|text| hex::decode(text).ok()?.try_into().ok());
    NewTable::new(ShortcutBlock, scheme, random.unwrap_or_default())
}

usbstack_storage::export_block!(NewTable<ShortcutBlock> = layer(); passes_parcels);
