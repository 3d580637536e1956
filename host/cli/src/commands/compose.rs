use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context as _, Result, bail, ensure};

use super::device_stack::Which;
use crate::context::Context;
use crate::invocation::{Invocation, Usage};
use crate::parts::StackFile;
use crate::{SUCCESS, Status, complain, staging};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    which: Which,
    /// Where to write the component. For the device's stack, FILE.wac gets its text [default: that text, on stdout]
    #[arg(short, long, value_name = "APP.wasm")]
    output: Option<PathBuf>,
}

pub fn run(invocation: &Invocation) -> Result<Status> {
    let Args { which, output } = invocation.get();
    Context::with(invocation, |context| {
        let wants_text = output
            .as_ref()
            .is_none_or(|output| output.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("wac")));
        if wants_text && which.path(context).is_some() {
            let output = output.as_ref().ok_or_else(|| Usage("name the component to write with -o APP.wasm".into()))?;
            bail!("{} is a composition's name; write the component to a .wasm file", output.display());
        }
        let (file, flags) = which.find(context, invocation)?;
        let text = match file {
            StackFile::Text(text) => text,
            StackFile::Finished(part) => bail!("{} is already composed; give a .wac file", part.name),
        };
        let bytes = if wants_text {
            if let Some(refusal) = context.parts.audit(&text)?.refusals.first() {
                return Err(refusal.clone().into());
            }
            for package in context.parts.settings.packages() {
                complain(format_args!("a .wac file holds no settings; give those of {package} again when you run it"));
            }
            text.source.into_bytes()
        } else {
            context.parts.compose_to_keep(&text)?
        };
        if let Some(flags) = flags {
            complain(format_args!("a stack does not record its volume; to reach this one, run it with {flags}"));
        }
        let Some(output) = &output else { return Ok(std::io::stdout().write_all(&bytes).map(|()| SUCCESS)?) };
        let source = which.path(context).map(|path| ("stack", path.as_path()));
        staging::refuse_output_onto(output, &Vec::from_iter(context.files_in_use().into_iter().chain(source)))?;
        let is_edited = wants_text && std::fs::read(output).is_ok_and(|present| present != bytes);
        ensure!(!is_edited, "{} exists and differs; delete it, or write to another file", output.display());
        std::fs::write(output, bytes).with_context(|| format!("cannot write {}", output.display()))?;
        Ok(SUCCESS)
    })
}
