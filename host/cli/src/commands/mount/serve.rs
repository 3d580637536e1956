use std::time::Instant;

use anyhow::{Context as _, Result};
use usbstack_catalogue::MOUNT;
use usbstack_mount::{Event, Mount, Options};
use usbstack_storage::{FileSystem, VolumeInfo};

use super::Args;
use super::volume::StackVolume;
use crate::bindings::mount::Stack;
use crate::bindings::names;
use crate::context::Context;
use crate::runner::{Io, Started};
use crate::stick::{self, Wiring};
use crate::{SUCCESS, Status, complain, failure, signals, stats, trap};

pub fn run(context: &Context, args: &Args) -> Result<Status> {
    let mount = Mount::at(&args.folder)?;
    let Wiring { stick, file, selector, .. } = if args.raw {
        stick::for_blocks(context, stick::RAW, false)?
    } else {
        stick::wiring(context, MOUNT, args.write)?
    };
    let loaded = context.parts.load(file)?;
    let Started { mut sandbox, instance, signals: opening } =
        context.runner.start(&loaded, &stick.granted(), Io::new(&[]))?;
    let (stop, start) = (sandbox.stop(), Instant::now());
    let stack = Stack::new(sandbox.store(), &instance).map_err(anyhow::Error::from);
    let stack = (stack.context("cannot mount the stack")?, names::Stack::new(sandbox.store(), &instance).ok());
    let volume = match StackVolume::open(sandbox, stack, selector, context.disk.options(args.write)) {
        Ok(_) if stop.requested() => return Ok(failure::interrupted()),
        Ok(opened) => opened?,
        Err(error) => return Ok(trap::report(&error)),
    };
    drop(opening);

    // The first signal must not interrupt the stack, which may be in the middle of a program's write.
    let (unmount, mut first) = (mount.stopper(), true);
    let _signals = signals::handle(move || if std::mem::take(&mut first) { unmount() } else { stop.end() })?;
    let mut options = Options::default();
    options.write = args.write;
    options.time_zone = Some(jiff::tz::TimeZone::system());
    let greeting = greeting(&volume.info(), args);
    let (volume, outcome) = mount.serve(volume, &options, move |event| match event {
        Event::Mounted => complain(&greeting),
        Event::Problem(problem) => failure::fail("other", problem),
        _ => {}
    });
    let (mut sandbox, trapped) = volume.close();
    stats::print(&loaded, &mut sandbox, &instance, start);
    drop(sandbox);
    match (outcome, trapped) {
        (Err(error), Some(status)) => {
            failure::fail("other", error);
            Ok(status)
        }
        (outcome, trapped) => Ok(outcome.map(|()| trapped.unwrap_or(SUCCESS))?),
    }
}

fn greeting(VolumeInfo { format, label, dirty, .. }: &VolumeInfo, args: &Args) -> String {
    if args.raw {
        return format!(
            "mounted the stick's units and partitions read-only at {}; Ctrl-C unmounts them",
            args.folder.display()
        );
    }
    let label = if label.is_empty() { String::new() } else { format!(" \"{label:.64}\"") };
    let state = if *dirty { ", which its last writer left dirty," } else { "" };
    let access = if args.write { "for writing" } else { "read-only" };
    format!("mounted the {format:.16} volume{label}{state} {access} at {}; Ctrl-C unmounts it", args.folder.display())
}
