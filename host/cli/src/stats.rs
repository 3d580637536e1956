//! The table that `--stats` prints.

use usbstack_runtime::Sandbox;
use usbstack_runtime::wasmtime::component::Instance;

use crate::stack::Loaded;

pub fn print(_: &Loaded, sandbox: &mut Sandbox, _: &Instance) {
    let host = sandbox.traffic();
    eprintln!("host: {} calls, {} bytes copied", host.calls, host.bytes_to_guest + host.bytes_from_guest);
}
