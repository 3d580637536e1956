//! The stack that makes a new file system, whatever is there now.

use anyhow::{Result, bail};
use usbstack_catalogue::{Driver, FILES, Kind, Origin};

use super::survey::{Step, Survey, Volume};
use super::wiring::{Wiring, listed, own_wiring};
use super::{Chooser, Purpose, Stick};
use crate::context::Context;
use crate::parts::{StackFile, Text};

pub fn for_format<'a>(context: &'a Context, format: &str) -> Result<Wiring<'a>> {
    let own = own_wiring(context, FILES, true)?;
    let transport = own.as_ref().map(|file| context.parts.transport_of(file)).transpose()?.flatten();
    let stick = Stick::find(context, true, transport)?;
    let file = match own {
        Some(file) => file,
        None => {
            let driver = maker(context, format)?;
            StackFile::Text(Text::assembled(&stick.chain(true, &route(&stick)?).driver(driver), FILES))
        }
    };
    context.parts.require_use_of_keys(&file)?;
    Ok(Wiring { stick, file, selector: context.disk.selector() })
}

fn maker<'a>(context: &'a Context, format: &str) -> Result<&'a Driver> {
    let drivers = context.parts.catalogue.of_kind(Kind::FileSystem);
    let makes = |driver: &&Driver| driver.description.formats.iter().any(|known| known.eq_ignore_ascii_case(format));
    drivers.clone().find(makes).or(drivers.clone().find(|driver| !driver.description.has_signature())).ok_or_else(
        || {
            let known: Vec<_> = drivers.flat_map(|driver| driver.description.formats.clone()).collect();
            anyhow::anyhow!("no driver makes {format}; the types are {}", known.join(", "))
        },
    )
}

/// The volume goes inside each layer that the user gave a key, or gave with `--driver`. Any other is erased.
fn route<'a>(stick: &Stick<'a>) -> Result<Vec<Step<'a>>> {
    let chooser = Chooser { stick, purpose: Purpose::Write };
    let (mut survey, mut route) = (stick.survey(true)?, Vec::new());
    while let Some(volume) = target(&survey, stick.context.disk.partition)? {
        let given = volume.matched.iter().copied().chain(chooser.unsigned());
        let given = given.filter(|driver| driver.origin == Origin::Given && driver.kind() == Kind::BlockLayer);
        let mut layers = chooser.keyed_layers(volume).into_iter().chain(given);
        let Some(layer) = layers.find(|layer| !volume.is_under(layer)) else { break };
        route = [&volume.route[..], &[Step::Layer(layer)]].concat();
        survey = chooser.look_through(layer, volume)??;
    }
    if !route.iter().any(|step| matches!(step, Step::Partitions)) {
        route.push(Step::Partitions);
    }
    Ok(route)
}

/// The area that is to be erased, or the whole unit that may hide it under a layer.
fn target<'s, 'a>(survey: &'s Survey<'a>, partition: Option<u32>) -> Result<Option<&'s Volume<'a>>> {
    let named = survey.volumes().find(|volume| Some(volume.disk.id.partition) == partition);
    let undivided = survey.volumes().filter(|volume| volume.holds_data() && !volume.is_divided);
    Ok(match (partition, &Vec::from_iter(undivided)[..]) {
        (Some(_), all) => named.or(all.iter().copied().find(|volume| volume.disk.id.partition == 0)),
        (None, all @ [_, _, ..]) => {
            let all: Vec<_> = all.iter().map(|volume| volume.describe(None)).collect();
            bail!("the drive has {}; name the one to erase with --lun and --partition", listed(&all));
        }
        (None, only) => only.first().copied(),
    })
}
