use std::io::Write;

use usbstack_app::Output;
use usbstack_storage::{FileSystem, Result};

use crate::args::Cat;
use crate::stick::Stick;
use crate::wildcards::expand;

pub fn run<F: FileSystem>(stick: &Stick<F>, cat: &Cat) -> Result<()> {
    let mut out = Output::stdout();
    stick.for_each(
        &expand(stick, &cat.paths)?,
        |_, path| stick.content(path),
        |path, file| {
            let read = stick.read_up_to_fault(&file, |bytes| stick.report.printed(out.write_all(bytes)));
            stick.report.rescue(path, read).map(drop)
        },
    )?;
    stick.report.printed(out.flush())
}
