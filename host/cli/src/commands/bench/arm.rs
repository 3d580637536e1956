//! From a STACK of the command line to something that can be run.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use usbstack_catalogue::{Driver, FILES, Origin};
use usbstack_runtime::wasmtime::component::Component;
use usbstack_workload_app::command::Workload;

use crate::commands::device_stack::other_than_a_stick;
use crate::context::Context;
use crate::emulate::Access;
use crate::invocation::Invocation;
use crate::parts::{Loaded, StackFile, is_command};
use crate::{devices, stick};

pub struct Arm {
    pub name: String,
    pub stack: Loaded,
    pub component: Component,
}

impl Arm {
    /// `workload` takes the place of each stack's application.
    pub fn all(
        invocation: &Invocation,
        context: &Context,
        paths: &[PathBuf],
        workload: Option<Workload>,
    ) -> Result<Vec<Self>> {
        let files = paths.iter().map(|path| StackFile::read(path)).collect::<Result<Vec<_>>>()?;
        let drivers = paths.iter().zip(&files).map(|(path, file)| match file {
            StackFile::Finished(part) if !is_command(part) => {
                Driver::added(path, part.bytes.to_vec(), Origin::Given).map(Some)
            }
            _ => Ok(None),
        });
        let drivers = drivers.collect::<Result<Vec<_>, _>>()?;
        let compared = drivers.iter().flatten().next().map(Driver::package);
        let arms = paths.iter().zip(files).zip(&drivers).map(|((path, file), driver)| {
            let stack = load(invocation, (path, file, driver.as_ref()), compared, workload)?;
            Ok(Self { name: path.display().to_string(), component: context.runner.compile(&stack)?, stack })
        });
        let arms = arms.collect::<Result<Vec<Self>>>()?;
        let given = context.parts.catalogue.drivers().filter(|driver| driver.origin == Origin::Given);
        for package in context.parts.replaced().chain(given.map(Driver::package)) {
            ensure!(arms.iter().any(|arm| has(&arm.stack, package)), "{package} is supplied, but no stack has it");
        }
        Ok(arms)
    }
}

fn has(stack: &Loaded, package: &str) -> bool {
    stack.stack().is_some() && stack.parts().iter().any(|part| part.package == package)
}

/// `driver` is the file's, if it is one. A monolith is taken to hold the `compared` one.
fn load(
    invocation: &Invocation,
    (path, file, driver): (&Path, StackFile, Option<&Driver>),
    compared: Option<&str>,
    workload: Option<Workload>,
) -> Result<Loaded> {
    let context = Context::new(invocation, |parts| {
        parts.driver.extend(driver.map(|_| path.into()));
        parts.supplied.extend(workload.map(|_| (FILES.package.into(), usbstack_kit::component("workload").into())));
    })?;
    // Another stack may be the one that a flag is for.
    let compose = |text| context.parts.compose_beside(&text, |_| true);
    match (file, driver) {
        (StackFile::Text(text), _) if workload.is_none() => compose(text),
        (StackFile::Text(text), _) => {
            let advice = format!("{} has an application of its own, which --own runs", text.name);
            compose(text.under(FILES)?.context(advice)?)
        }
        (StackFile::Finished(part), Some(driver)) => {
            let found = stack_of_device(&context, driver, workload.is_some_and(Workload::writes));
            devices::give_back();
            let stack = match found.with_context(|| format!("cannot find the stack of {}", part.name))? {
                StackFile::Text(text) => compose(text)?,
                finished => context.parts.load(finished)?,
            };
            ensure!(
                has(&stack, driver.package()),
                "the device does not get {}; `usbstack audit --driver {}` says why",
                driver.package(),
                part.name
            );
            Ok(stack)
        }
        (StackFile::Finished(part), None) => context.parts.load_finished(part, compared),
    }
}

fn stack_of_device(context: &Context, driver: &Driver, write: bool) -> Result<StackFile> {
    // A command has one bus, with the access that was first asked for. So the image is only read, even for `write`.
    context.devices.open(Access::Read)?;
    let other = if matches!(driver.kind().gives(), "block" | "volume") { None } else { other_than_a_stick(context)? };
    other.map_or_else(|| Ok(stick::wiring(context, FILES, write)?.file), Ok)
}
