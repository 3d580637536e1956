//! The stack of a command that takes a disk's blocks as they are, whatever they hold.

use anyhow::Result;
use usbstack_catalogue::{DISK, Kind, MOUNT, Origin};
use usbstack_compose::Application;
use usbstack_storage::Selector;

use super::Stick;
use super::format::route;
use super::survey::Step;
use super::wiring::Wiring;
use crate::context::Context;
use crate::parts::{StackFile, Text};

/// The file system of `mount --raw`.
pub const RAW: Application = Application { package: "usbstack:raw", takes: "block", gives: "volume" };

/// `top` is [`DISK`] or [`RAW`]. Nothing is read to choose the stack unless the user has added drivers, so that a
/// failing stick is spared, and no table can stand in the way.
pub fn for_blocks(context: &Context, top: Application, write: bool) -> Result<Wiring<'_>> {
    let own = match context.parts.own_wiring_of_blocks(top)? {
        Some(text) if top == RAW => text.under(MOUNT)?,
        own => own,
    };
    let own = own.map(StackFile::Text);
    let transport = own.as_ref().map(|file| context.parts.transport_of(file)).transpose()?.flatten();
    let (stick, mut selector) = (Stick::find(context, write, transport)?, context.disk.selector());
    let file = match own {
        Some(file) => file,
        None => {
            let route = steps(&stick, &mut selector)?;
            let chain = stick.chain(write, &route);
            StackFile::Text(match top {
                RAW => Text::assembled(&chain.file_system("raw", RAW.package), MOUNT),
                _ => Text::assembled(&chain, DISK),
            })
        }
    };
    if write {
        context.parts.require_use_of_keys(&file)?;
    }
    Ok(Wiring { stick, file, selector, others: None })
}

/// The layers that the user gave, and then `selector` is for the volume that they are on.
fn steps<'a>(stick: &Stick<'a>, selector: &mut Selector) -> Result<Vec<Step<'a>>> {
    let parts = &stick.context.parts;
    let has_layers = parts.settings.has_secrets()
        || parts.catalogue.of_kind(Kind::BlockLayer).any(|layer| layer.origin == Origin::Given);
    let mut steps = Vec::new();
    if has_layers || stick.transports.len() > 1 {
        let survey = stick.survey(false)?;
        if has_layers
            && let (layers, Some(volume)) = route(stick, &survey, false)?
            && !layers.is_empty()
        {
            let is_on_partition = layers.iter().any(|step| matches!(step, Step::Partitions));
            selector.partition = selector.partition.or(is_on_partition.then_some(volume.disk.id.partition));
            steps = layers;
        }
    }
    if selector.partition.is_some_and(|number| number > 0) && !steps.iter().any(|step| matches!(step, Step::Partitions))
    {
        steps.push(Step::Partitions);
    }
    Ok(steps)
}
