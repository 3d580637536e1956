//! `usbstack dump`. The application decides what to read, and the command keeps it, so no folder is granted.

use std::io::{Cursor, IsTerminal, stdout};
use std::path::{Path, PathBuf, absolute};

use anyhow::{Result, ensure};
use usbstack_catalogue::DISK;
use usbstack_text::printable;

use super::flash::disk_arguments;
use crate::context::{Context, NameArgs};
use crate::feed::Feed;
use crate::frames::{self, ImageFile, ImageStream};
use crate::invocation::{Invocation, Usage};
use crate::runner::Io;
use crate::stick::report::Device;
use crate::stick::{self, Wiring};
use crate::{SUCCESS, Status, failure, progress, staging};

#[derive(clap::Args)]
pub struct Args {
    /// The image to write; - is stdout, in one pass
    file: PathBuf,
    /// Keep a GNU ddrescue map in this file, and go on from it if it exists
    #[arg(long, value_name = "FILE")]
    map: Option<PathBuf>,
}

pub fn run(invocation: &Invocation) -> Result<Status> {
    let Args { file, map } = invocation.get();
    invocation.warn_unused::<NameArgs>("on `dump`");
    if file == Path::new("-") {
        ensure!(map.is_none(), Usage("--map needs an image file, since a later run goes back to fill it in".into()));
        ensure!(!stdout().is_terminal(), Usage("stdout is a terminal; name a file, or add a pipe".into()));
        return Context::with(invocation, |context| to_stdout(context, invocation));
    }
    Context::with(invocation, |context| {
        let outputs =
            Vec::from_iter([("image", file.as_path())].into_iter().chain(map.as_deref().map(|map| ("map", map))));
        outputs.iter().try_for_each(|(_, output)| staging::refuse_output_onto(output, &context.files_in_use()))?;
        context.devices.refuse_capture_onto(outputs.iter().copied())?;
        staging::refuse_stdout_onto(&outputs)?;
        if let Some(map) = &map {
            ensure!(absolute(map)? != absolute(&file)?, Usage("the image and its map need a file each".into()));
            staging::refuse_output_onto(map, &outputs[..1])?;
        }
        to_file(context, invocation, ImageFile::new(&file, map.as_deref())?)
    })
}

fn to_stdout(context: &Context, invocation: &Invocation) -> Result<Status> {
    let Wiring { stick, file, selector, .. } = stick::for_blocks(context, DISK, false)?;
    let (stack, mut io) = (context.parts.load(file)?, Io::new(&disk_arguments(invocation, "dump", selector).words()));
    progress::attach(&mut io.wasi);
    let stream = frames::attach(&mut io.wasi, ImageStream::default());
    let status = context.runner.run(&stack, &stick.granted(), io)?;
    let (stream, written) = stream.detach();
    written.map(|()| stream.finish()).map(|()| status)
}

fn to_file(context: &Context, invocation: &Invocation, image: ImageFile) -> Result<Status> {
    let Wiring { stick, file, selector, .. } = stick::for_blocks(context, DISK, false)?;
    let (stack, mut arguments) = (context.parts.load(file)?, disk_arguments(invocation, "dump", selector));
    arguments.enable("in-passes");
    let (mut io, Device { id, serial, .. }) = (Io::new(&arguments.words()), Device::of(&stick));
    io.feed(Feed::reading(Cursor::new(image.earlier.to_string())));
    progress::attach(&mut io.wasi);
    let source = format!("{id}, serial {}", printable(serial.as_deref().unwrap_or("none")));
    let image = frames::attach(&mut io.wasi, image.of_stick(source));
    let status = context.runner.run(&stack, &stick.granted(), io)?;
    let (image, written) = image.detach();
    let status = written.map_or_else(|error| failure::report(&error), |()| status);
    match image.finish(status == SUCCESS) {
        Ok(()) => Ok(status),
        Err(error) => Ok(failure::report(&error).max(status)),
    }
}
