//! Embeds WASI USB beside `wasmtime-wasi`, and runs the list application on the one device that it grants.

use std::sync::Arc;

use usbstack_emulator::Emulator;
use usbstack_emulator::gadget::{Loopback, SourceSink};
use usbstack_wasi_usb::{Grants, UsbCtx, UsbCtxView, UsbView};
use wasmtime::component::{Component, Linker, ResourceTable};
use wasmtime::{Engine, Result, Store, format_err};
use wasmtime_wasi::p2::bindings::Command;
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

struct State {
    table: ResourceTable,
    wasi: WasiCtx,
    usb: UsbCtx,
}

impl WasiView for State {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}

impl UsbView for State {
    fn usb(&mut self) -> UsbCtxView<'_> {
        UsbCtxView { ctx: &mut self.usb, table: &mut self.table }
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let engine = Engine::default();
    let mut linker = Linker::new(&engine);
    wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
    usbstack_wasi_usb::add_to_linker(&mut linker)?;

    // For real devices, use usbstack_libusb::Libusb::new().
    let bus = Emulator::new();
    bus.plug(SourceSink::default());
    bus.plug(Loopback::bulk());
    let usb = UsbCtx::new(Arc::new(bus), Grants::default().allow(["1-2".parse()?]));
    let wasi = WasiCtx::builder().arg("list").inherit_stdout().build();
    let mut store = Store::new(&engine, State { table: ResourceTable::new(), wasi, usb });

    let component = Component::new(&engine, usbstack_builtins::component("list").expect("it is built in"))?;
    let command = Command::instantiate_async(&mut store, &component, &linker).await?;
    command.wasi_cli_run().call_run(&mut store).await?.map_err(|()| format_err!("the application failed"))
}
