//! The table that `--stats` prints.

use std::io::{Write, stderr};

use usbstack_compose::Stack;
use usbstack_runtime::Sandbox;
use usbstack_runtime::wasmtime::component::Instance;
use usbstack_text::printable;

use crate::parts::Loaded;

/// Calls, bytes copied and bytes handed off.
type Counts = (u64, u64, u64);

/// `None` also after a trap or an exit, since Wasmtime then lets no call into the stack.
fn read(counter: &str, sandbox: &mut Sandbox, instance: &Instance) -> Option<Counts> {
    let counts = instance.get_typed_func::<(), (Counts,)>(sandbox.store(), counter).ok()?;
    Some(sandbox.call(async |store| counts.call_async(store, ()).await).ok()?.0)
}

/// Does nothing unless the user asked.
pub fn print(loaded: &Loaded, sandbox: &mut Sandbox, instance: &Instance) {
    if !loaded.is_counted {
        return;
    }
    let host = sandbox.traffic();
    let mut rows = vec![("host".into(), "usb", Some((host.calls, host.bytes_to_guest + host.bytes_from_guest, 0)))];
    for link in loaded.stack().map_or(&[][..], Stack::links) {
        let counts = link.counter.as_ref().and_then(|counter| read(counter, sandbox, instance));
        rows.push((format!("{} -> {}", link.supplier, link.user), &link.interface, counts));
    }

    let width = rows.iter().map(|(link, ..): &(String, _, _)| link.len()).max().unwrap_or_default();
    let mut table = format!(
        "{:width$}  {:9}  {:>9}  {:>14}  {:>16}\n",
        "link", "interface", "calls", "bytes copied", "bytes handed off"
    );
    for (link, interface, counts) in rows {
        let counts = match counts {
            Some((calls, copied, handed_off)) => format!("{calls:9}  {copied:14}  {handed_off:16}"),
            None => "not counted".into(),
        };
        table += &format!("{link:width$}  {:9}  {counts}\n", printable(interface));
    }
    // With stderr gone there is nowhere left to report to.
    _ = stderr().write_all(table.as_bytes());
}
