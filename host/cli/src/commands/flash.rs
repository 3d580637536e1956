//! `usbstack flash`. The application gets the image as a stream, so what unpacks it can reach no other file.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use usbstack_catalogue::DISK;
use usbstack_disk::{INPUT_TAIL, Packer};
use usbstack_files::args::DiskArgs;
use usbstack_storage::Selector;

use crate::context::{Context, NameArgs};
use crate::feed::Feed;
use crate::invocation::{Forwarded, Invocation, declared_by};
use crate::runner::Io;
use crate::stick::{self, Wiring, erasure};
use crate::{Status, complain, progress, staging};

/// Holds the index of an xz file with 10,000 blocks.
const TAIL_BYTES: u64 = 128 << 10;
/// The unpackers grow their window by doubling, so the largest one takes four times its size.
const UNPACKING_MEMORY: u64 = 1 << 30;

#[derive(clap::Args)]
pub struct Args {
    /// A raw image, plain or packed as .gz, .xz or .zst; - is stdin
    file: PathBuf,
    /// Do not ask first
    #[arg(short, long)]
    yes: bool,
}

/// The disk application's command line, for the disk that `selector` means.
pub fn disk_arguments(invocation: &Invocation, command: &str, selector: Selector) -> Forwarded {
    let mut arguments = invocation.forward(&["disk", command], &declared_by::<DiskArgs>());
    arguments.select(selector);
    arguments
}

/// An image, and what can be known of it before it is read.
struct Input {
    feed: Feed,
    size: Option<u64>,
    tail: Vec<u8>,
}

impl Input {
    fn open(path: &Path) -> io::Result<Self> {
        let (mut file, mut start, mut tail) = (File::open(path)?, Vec::new(), Vec::new());
        if file.metadata()?.is_dir() {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        // A pipe cannot seek, and a block device has no length in its metadata.
        let size = file.seek(SeekFrom::End(0)).ok().filter(|size| *size > 0);
        if let Some(size) = size {
            file.seek(SeekFrom::Start(size.saturating_sub(TAIL_BYTES)))?;
            (&file).take(TAIL_BYTES).read_to_end(&mut tail)?;
            file.rewind()?;
            (&file).take(Packer::MAGIC_BYTES).read_to_end(&mut start)?;
            file.rewind()?;
            let is_named_so = path
                .extension()
                .is_some_and(|own| ["gz", "xz", "zst"].iter().any(|packed| own.eq_ignore_ascii_case(packed)));
            if is_named_so && Packer::of(&start).is_none() {
                complain(format_args!(
                    "warning: {} is not packed, whatever its name says; it is taken as it is",
                    path.display()
                ));
            }
        }
        Ok(Self { feed: Feed::reading(file), size, tail })
    }
}

pub fn run(invocation: &Invocation) -> Result<Status> {
    let Args { file: path, yes } = invocation.get();
    invocation.warn_unused::<NameArgs>("on `flash`");
    Context::with(invocation, |context| {
        let source = [("source", path.as_path())];
        context.devices.refuse_capture_onto(source.into_iter())?;
        context.devices.emulate.image.iter().try_for_each(|image| staging::refuse_output_onto(image, &source))?;
        let opened = (path != Path::new("-")).then(|| Input::open(&path)).transpose();
        let opened = opened.with_context(|| format!("cannot read {}", path.display()))?;

        let Wiring { stick, file, selector, .. } = stick::for_blocks(context, DISK, true)?;
        let (stack, survey) = (context.parts.load(file)?, stick.survey(true)?);
        let area = erasure::named(&survey, selector.partition)?;
        erasure::show(&stick, &survey, area)?;
        erasure::confirm(&stick, "flashing", yes)?;

        let Input { feed, size, tail } =
            opened.map_or_else(|| context.stdin().map(|feed| Input { feed, size: None, tail: Vec::new() }), Ok)?;
        let mut arguments = disk_arguments(invocation, "flash", Selector { unit: Some(area.id.unit), ..selector });
        arguments.set("input-size", size);
        arguments.enable("yes");
        let mut io = Io::new(&arguments.words());
        io.feed(feed);
        io.memory = Some(UNPACKING_MEMORY);
        progress::attach(io.wasi.env(INPUT_TAIL, hex::encode(tail)));
        context.runner.run(&stack, &stick.granted(), io)
    })
}
