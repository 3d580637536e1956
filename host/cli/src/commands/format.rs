//! `usbstack format`.

use anyhow::{Context as _, Result, ensure};
use bytesize::ByteSize;
use usbstack_catalogue::DISK;
use usbstack_files::args::Format;
use usbstack_storage::{DiskInfo, Selector};

use super::{files, flash};
use crate::context::Context;
use crate::invocation::{Invocation, Usage};
use crate::runner::Io;
use crate::stick::{Formatting, NEW_TABLE, Survey, erasure};
use crate::{SUCCESS, Status, complain, progress};

#[derive(clap::Args)]
pub struct Args {
    /// Erase the whole stick, and give it this kind of table with one partition. Cameras and TVs want mbr
    #[arg(long, value_name = "KIND", value_parser = ["mbr", "gpt"], ignore_case = true)]
    table: Option<String>,
    /// First write zeros over all that is erased, and read them back
    #[arg(long)]
    wipe: bool,
}

pub fn run(invocation: &Invocation) -> Result<Status> {
    let (Args { table, wipe }, format): (_, Format) = (invocation.get(), invocation.get());
    let mut settings = Vec::new();
    if let Some(table) = &table {
        let mut random = [0; 32];
        getrandom::fill(&mut random).map_err(anyhow::Error::msg).context("cannot make the table's ids")?;
        settings = vec![(NEW_TABLE, "scheme", table.to_lowercase()), (NEW_TABLE, "random", hex::encode(random))];
    }
    Context::with_settings(invocation, &settings, |context| {
        let find = if table.is_some() { Formatting::of_unit } else { Formatting::of_volume };
        let Formatting { stick, file, wiping, erased } = find(context, &format.format)?;
        let stack = context.parts.load(file)?;
        let wiping = if wipe { wiping.or(context.parts.own_wiring_of_blocks(DISK)?) } else { None };
        ensure!(wiping.is_some() == wipe, Usage("--wipe cannot honour a --dep or --trust for a file system".into()));
        let wiping = wiping.map(|text| context.parts.compose_beside(&text, |_| true)).transpose()?;
        if let Some((survey, area)) = &erased {
            erasure::show(&stick, survey, area)?;
            tell_size(survey, area);
        }
        erasure::confirm(&stick, "formatting", format.yes)?;

        let id = erased.map(|(_, area)| area.id);
        let make_volume = || {
            let new = Selector { drive: None, unit: id.map(|id| id.unit), partition: Some(1) };
            let mut arguments =
                files::arguments(invocation, if table.is_some() { new } else { context.disk.selector() });
            arguments.enable("yes");
            context.runner.run(&stack, &stick.granted(), files::io(arguments))
        };
        // With --wipe too: options that the file system refuses must cost neither the files nor an hour.
        let status = make_volume()?;
        let Some(wiping) = wiping.filter(|_| status == SUCCESS) else { return Ok(status) };
        let id = id.context("formatted, but not wiped, since it is not clear which area that was")?;
        let mut arguments = flash::disk_arguments(
            invocation,
            "wipe",
            Selector { drive: None, unit: Some(id.unit), partition: Some(id.partition) },
        );
        arguments.enable("yes");
        let mut io = Io::new(&arguments.words());
        progress::attach(&mut io.wasi);
        match context.runner.run(&wiping, &stick.granted(), io)? {
            SUCCESS => make_volume(),
            status => {
                complain("the old volume is gone, but the wipe did not finish, so its data may remain");
                Ok(status)
            }
        }
    })
}

/// A partition can be a small part of the stick, as in an installer's image.
fn tell_size(survey: &Survey<'_>, area: &DiskInfo) {
    let whole = survey.volumes().find(|volume| volume.disk.id.unit == area.id.unit).map_or(0, |whole| whole.disk.size);
    let share = format!("{} of the stick's {}", ByteSize(area.size), ByteSize(whole));
    if area.size < whole / 2 {
        complain(format_args!("warning: the new volume has only {share}; --table mbr gives it all"));
    } else if area.size < whole {
        complain(format_args!("the new volume has {share}"));
    }
}
