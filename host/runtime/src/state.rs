use usbstack_wasi_usb::{UsbCtx, UsbCtxView, UsbView};
use wasmtime::component::{Linker, ResourceTable};
use wasmtime_wasi::clocks::{WasiClocks, WasiClocksCtxView};
use wasmtime_wasi::p2::bindings::clocks::{monotonic_clock, wall_clock};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use crate::limits::{Limits, Meter};
use crate::{BehindWriter, Services};

/// A store's data.
pub struct State {
    table: ResourceTable,
    wasi: WasiCtx,
    pub(crate) usb: UsbCtx,
    pub(crate) meter: Meter,
    pub(crate) behind_writer: Option<Box<dyn BehindWriter>>,
    wasi_calls: u64,
}

impl State {
    pub(crate) fn new(wasi: WasiCtx, usb: UsbCtx, limits: Limits) -> Self {
        Self { table: ResourceTable::new(), wasi, usb, meter: Meter::new(limits), behind_writer: None, wasi_calls: 0 }
    }

    pub(crate) fn link(linker: &mut Linker<Self>) -> wasmtime::Result<()> {
        wasmtime_wasi::p2::add_to_linker_async(linker)?;
        usbstack_wasi_usb::add_to_linker(linker)?;
        Services::standard().link(linker)?;
        crate::no_shortcuts::link(linker)?;
        linker.allow_shadowing(true);
        crate::file_io::link(linker)?;
        // Watching a clock is not I/O, so the clocks are defined again in a way that is not counted.
        monotonic_clock::add_to_linker::<Self, WasiClocks>(linker, Self::clocks)?;
        wall_clock::add_to_linker::<Self, WasiClocks>(linker, Self::clocks)
    }

    fn clocks(&mut self) -> WasiClocksCtxView<'_> {
        WasiClocksCtxView { ctx: self.wasi.clocks(), table: &mut self.table }
    }

    pub(crate) fn tick(&mut self) -> wasmtime::Result<()> {
        self.meter.tick(self.wasi_calls, self.usb.traffic().transfers)
    }
}

impl WasiView for State {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        self.wasi_calls += 1;
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}

impl UsbView for State {
    fn usb(&mut self) -> UsbCtxView<'_> {
        UsbCtxView { ctx: &mut self.usb, table: &mut self.table }
    }
}
