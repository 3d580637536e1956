//! Shows a stack's parts, their links and the host powers that reach each.

use std::collections::BTreeSet;
use std::io::{self, Write};

use anyhow::Result;
use bytesize::ByteSize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use usbstack_catalogue::{Driver, Origin};
use usbstack_compose::{Audit, Import, Part, Power};
use usbstack_text::{printable, printable_json};

use super::device_stack::Which;
use crate::context::Context;
use crate::invocation::Invocation;
use crate::parts::StackFile;
use crate::{FAILURE, SUCCESS, Status, advice, failure};

/// How much of a digest the tree shows.
const SHORT_DIGEST: usize = 16;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    which: Which,
    /// Print JSON, with whole digests and every import
    #[arg(long)]
    json: bool,
    /// Print a Graphviz graph
    #[arg(long, conflicts_with = "json")]
    graph: bool,
}

pub fn run(invocation: &Invocation) -> Result<Status> {
    let args: Args = invocation.get();
    Context::with(invocation, |context| match args.which.find(context, invocation)?.0 {
        StackFile::Text(text) => {
            let Audit { parts, refusals, .. } = context.parts.audit(&text)?;
            let refusals: Vec<_> = refusals.iter().map(advice::on_composing).collect();
            show(&args, &parts, "REFUSED", json!({ "finished": false, "refusals": refusals }), None)?;
            refusals.iter().for_each(|refusal| failure::fail("stack", refusal));
            Ok(if refusals.is_empty() { SUCCESS } else { FAILURE })
        }
        StackFile::Finished(part) => show_finished(&args, part).map(|()| SUCCESS),
    })
}

fn show_finished(args: &Args, whole: Part) -> Result<()> {
    let Ok(driver) = Driver::read(whole.name.as_ref(), whole.bytes.to_vec(), Origin::Given) else {
        // It has no slot to be kept to, but the host has no more to give than a slot allows.
        let remark = "This is a finished component: any part inside it may have any of these powers.";
        return show(args, &[whole], "not offered", json!({ "finished": true, "refusals": [] }), Some(remark));
    };
    let (mut part, kind, matches) = (driver.part()?, driver.kind(), driver.description.matches());
    part.name.clone_from(&whole.name);
    let matching =
        if matches.is_empty() { "has no signature".into() } else { format!("matches {}", matches.join(", ")) };
    let remark = format!(
        "This is a {kind} driver: it makes {} of {}, and {matching}.",
        kind.gives(),
        kind.takes().unwrap_or("USB")
    );
    let about = json!({ "finished": true, "refusals": [], "driver": { "name": driver.package(), "kind": kind, "matches": matches } });
    // A script that reads the JSON of a finished component finds every import there.
    show(args, &[if args.json { whole } else { part }], "REFUSED", about, Some(&remark))
}

/// `excess` marks the powers that a part may not have. `about` has the JSON's other fields.
fn show(args: &Args, parts: &[Part], excess: &str, mut about: Value, remark: Option<&str>) -> Result<()> {
    let out = &mut io::stdout().lock();
    if args.json {
        about["parts"] = json(parts);
        writeln!(out, "{}", printable_json(&about.to_string()))?;
    } else if args.graph {
        graph(out, parts, excess)?;
    } else {
        tree(out, parts, excess)?;
        remark.into_iter().try_for_each(|remark| writeln!(out, "{}", printable(remark)))?;
    }
    Ok(())
}

fn digest(part: &Part) -> String {
    hex::encode(Sha256::digest(&part.bytes))
}

/// Its suppliers' indices, each with the import.
fn links(part: &Part) -> impl Iterator<Item = (usize, &Import)> {
    part.imports.iter().filter_map(|import| Some((import.supplier?, import)))
}

/// Two powers only let a part use what it is handed, and nearly every part has one.
fn is_shown(power: Power) -> bool {
    !matches!(power, Power::Transfers | Power::Streams)
}

/// `excess` marks those that it may not have.
pub fn powers(part: &Part, excess: &str) -> String {
    let powers: BTreeSet<_> = part.imports.iter().filter_map(|import| import.power).collect();
    let shown = powers.into_iter().filter(|&power| is_shown(power));
    let mark = |power| match (part.slot.allows(power), part.trusted) {
        (true, _) => power.to_string(),
        (false, true) => format!("{power} (trusted)"),
        (false, false) => format!("{power} ({excess})"),
    };
    let marked: Vec<_> = shown.map(mark).collect();
    if marked.is_empty() { "none".into() } else { marked.join(", ") }
}

/// From the top down. A part with several users is shown in full once.
fn tree(out: &mut impl Write, parts: &[Part], excess: &str) -> io::Result<()> {
    let used: BTreeSet<_> = parts.iter().flat_map(links).map(|(supplier, _)| supplier).collect();
    let tops = (0..parts.len()).filter(|index| !used.contains(index));
    // Each is a part, what goes before its first line, and what goes before its other lines.
    let mut pending: Vec<_> = tops.map(|index| (index, String::new(), String::new())).collect();
    let mut shown = BTreeSet::new();
    while let Some((index, lead, indent)) = pending.pop() {
        let part = &parts[index];
        let name = printable(&part.name);
        if !shown.insert(index) {
            writeln!(out, "{lead}{name} (above)")?;
            continue;
        }
        let links: Vec<_> = links(part).collect();
        let (package, size, digest) = (printable(&part.package), ByteSize(part.bytes.len() as u64), digest(part));
        let bar = if links.is_empty() { ' ' } else { '│' };
        writeln!(out, "{lead}{name} = {package}")?;
        writeln!(out, "{indent}{bar}  {}, {size}, sha256:{}", part.slot, &digest[..SHORT_DIGEST])?;
        writeln!(out, "{indent}{bar}  powers: {}", powers(part, excess))?;
        for (from_last, (supplier, import)) in links.into_iter().rev().enumerate() {
            let (branch, bar) = if from_last == 0 { ('└', ' ') } else { ('├', '│') };
            let lead = format!("{indent}{branch}─ {} from ", printable(&import.interface));
            pending.push((supplier, lead, format!("{indent}{bar}  ")));
        }
    }
    Ok(())
}

/// Arrows go the way that calls do.
fn graph(out: &mut impl Write, parts: &[Part], excess: &str) -> io::Result<()> {
    writeln!(out, "digraph stack {{\n  node [shape=box];\n  host [shape=ellipse];")?;
    for (index, part) in parts.iter().enumerate() {
        let label = format!("{}\n{}\n{}", printable(&part.name), printable(&part.package), part.slot);
        let is_refused = !part.trusted && part.excess().next().is_some();
        writeln!(out, "  part{index} [label={}{}];", json!(label), if is_refused { ", color=red" } else { "" })?;
        for (supplier, import) in links(part) {
            writeln!(out, "  part{index} -> part{supplier} [label={}];", json!(printable(&import.interface)))?;
        }
        let from_host = |import: &&Import| import.supplier.is_none();
        if part.imports.iter().filter(from_host).filter_map(|import| import.power).any(is_shown) {
            writeln!(out, "  part{index} -> host [label={}, style=dashed];", json!(powers(part, excess)))?;
        }
    }
    writeln!(out, "}}")
}

fn json(parts: &[Part]) -> Value {
    let part = |part: &Part| {
        let import = |import: &Import| {
            json!({
                "interface": import.interface,
                "supplier": import.supplier,
                "power": import.power.map(|power| power.to_string()),
                "allowed": import.power.is_none_or(|power| part.slot.allows(power)),
            })
        };
        json!({
            "name": part.name,
            "package": part.package,
            "slot": part.slot.to_string(),
            "size": part.bytes.len(),
            "sha256": digest(part),
            "trusted": part.trusted,
            "imports": part.imports.iter().map(import).collect::<Value>(),
        })
    };
    parts.iter().map(part).collect()
}
