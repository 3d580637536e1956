//! Tells a stack that was composed elsewhere, and so has `shortcuts`, `parcels` and `names` open, that there are none.

use wasmtime::component::{Linker, Val, WasmStr};

use crate::State;

pub(crate) fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    let mut shortcuts = linker.instance("usbstack:extensions/shortcuts@0.1.0")?;
    shortcuts.func_wrap("command-cost", |_, (): ()| Ok((0_u32,)))?;
    shortcuts.func_wrap("allow-pick-up", |_, (): ()| Ok(()))?;
    shortcuts.func_wrap("pick-up", |_, (): ()| Ok(("",)))?;
    shortcuts.func_wrap("allow-merging", |_, (): ()| Ok(()))?;
    shortcuts.func_wrap("merged-places", |_, (): ()| Ok(("",)))?;
    let mut names = linker.instance("usbstack:extensions/names@0.1.0")?;
    names.func_new("features-of", |_, _, _, results| {
        results.fill(Val::Flags(Vec::new()));
        Ok(())
    })?;
    for function in ["details-of", "lookup-bytes"] {
        names.func_new(function, move |_, _, _, _| {
            wasmtime::bail!("{function} was called on a volume with plain names")
        })?;
    }
    let mut parcels = linker.instance("usbstack:extensions/parcels@0.1.0")?;
    parcels.func_wrap("is-kept", |_, (): ()| Ok((false,)))?;
    parcels.func_wrap("put", |_, _: (WasmStr,)| Ok((0_u64,)))?;
    parcels.func_wrap("hold", |_, _: (u64, u32)| Ok((false,)))?;
    parcels.func_wrap("release", |_, _: (u64,)| Ok(()))?;
    parcels.func_wrap("get", |_, _: (u64, u32, u32)| Ok(("",)))
}
