//! The stack that a command runs on a stick: the one that the stick needs, or the user's own.

use anyhow::{Result, bail};
use usbstack_catalogue::{Chain, Kind, MOUNT, REPAIR};
use usbstack_compose::Application;
use usbstack_fs_common::place;
use usbstack_storage::Selector;

use super::choice::Choice;
use super::{Chooser, Opened, Purpose, Stick};
use crate::complain;
use crate::context::Context;
use crate::parts::{StackFile, Text};
use crate::trap::Interrupted;

/// A `--dep` or `--trust` for one of these means a place in the named stacks, whatever is on the stick.
const NAMED_STACKS_PARTS: [&str; 4] =
    ["usbstack:partition", "usbstack:exfat", "usbstack:fat", "usbstack:volume-select"];
/// How many of the other volumes one line names.
const MAX_NAMED: usize = 16;

pub struct Wiring<'a> {
    pub stick: Stick<'a>,
    pub file: StackFile,
    /// What to ask the stack for.
    pub selector: Selector,
    /// A few words on each data volume that is left out, if that is known.
    pub others: Option<Vec<String>>,
}

/// `--stack`, or the named stack that a `--dep` or a `--trust` is for.
pub fn own_wiring(context: &Context, application: Application, write: bool) -> Result<Option<StackFile>> {
    let own = context.parts.own_wiring(application)?;
    if own.is_some()
        || application == REPAIR
        || !NAMED_STACKS_PARTS.iter().any(|package| context.parts.is_named(package))
    {
        return Ok(own);
    }
    let name = format!(
        "{}{}.wac",
        if application == MOUNT { "mount" } else { "files" },
        if write { "" } else { "-read-only" }
    );
    Ok(Some(StackFile::Text(Text::built_in(&name))))
}

/// With `write`, the stack has no guard, and an image is opened for writing.
pub fn wiring(context: &Context, application: Application, write: bool) -> Result<Wiring<'_>> {
    let wiring = choose(context, application, write)?;
    if write {
        context.parts.require_use_of_keys(&wiring.file)?;
    }
    Ok(wiring)
}

fn choose(context: &Context, application: Application, write: bool) -> Result<Wiring<'_>> {
    if let Some(file) = own_wiring(context, application, write)? {
        let stick = Stick::find(context, write, context.parts.transport_of(&file)?)?;
        if !context.takes_all_volumes {
            name_volumes(&stick, &file)?;
        }
        return Ok(Wiring { stick, file, selector: context.disk.selector(), others: None });
    }
    let stick = Stick::find(context, write, None)?;
    let purpose = match (application == REPAIR, write) {
        (true, _) => Purpose::Repair,
        (false, true) => Purpose::Write,
        (false, false) => Purpose::Read,
    };
    let survey = stick.survey(false)?;
    let chosen = Chooser { stick: &stick, purpose }.choose(&survey)?;
    let Choice { volume, driver, format, others } = chosen.inspect_err(|_| {
        context.parts.tell_untried();
        if let all @ [_, _, ..] = &survey.others(None)[..]
            && context.disk.partition.is_none()
        {
            complain(format_args!("the stick has {}; --partition picks one", listed(all)));
        }
    })?;
    if !context.takes_all_volumes {
        tell_others(&format!("using {}", volume.describe(format.as_deref())), &others);
    }
    let mut chain = stick.chain(write, &volume.route).driver(driver);
    if application != REPAIR {
        chain = context.parts.catalogue.of_kind(Kind::VolumeLayer).fold(chain, Chain::driver);
    } else if !context.parts.exports_of(driver)?.iter().any(|export| export.contains("/repair@")) {
        bail!("{} cannot repair a volume: it does not export `repair`", driver.package());
    }
    Ok(Wiring {
        file: StackFile::Text(Text::assembled(&chain, application)),
        selector: volume.selector(),
        stick,
        others: Some(others),
    })
}

pub fn listed(volumes: &[String]) -> String {
    let (named, rest) = volumes.split_at(volumes.len().min(MAX_NAMED));
    named.join(", ") + &if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) }
}

fn tell_others(used: &str, others: &[String]) {
    if !others.is_empty() {
        complain(format_args!("{used}; the stick also has {}; see `usbstack info`", listed(others)));
    }
}

/// Only the user's wiring knows which volume it takes, so it is asked. What fails here will fail in the run too.
fn name_volumes(stick: &Stick<'_>, file: &StackFile) -> Result<()> {
    fn tolerate<T>(result: Result<T>) -> Result<Option<T>> {
        result.map(Some).or_else(|error| if error.is::<Interrupted>() { Err(error) } else { Ok(None) })
    }
    let Some(survey) = tolerate(stick.survey(false))?.filter(|survey| survey.others(None).len() > 1) else {
        return Ok(());
    };
    let asking = if let StackFile::Text(text) = file { text.under(MOUNT)? } else { None };
    let opened = asking.map(|text| tolerate(stick.open(&text, stick.context.disk.selector(), false))).transpose()?;
    match opened.flatten() {
        Some(Ok(Opened { info, .. })) => tell_others(
            &format!("using {} ({:.40})", place(info.disk.id), info.format),
            &survey.others(Some(info.disk.id)),
        ),
        _ => {
            let lead = if stick.context.disk.partition.is_some() { "the stick has" } else { "the stack chooses among" };
            complain(format_args!("{lead} {}", listed(&survey.others(None))));
        }
    }
    Ok(())
}
