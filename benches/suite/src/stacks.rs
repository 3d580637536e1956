//! The builds that are compared. A composed one is a shipped composition with the workload as its application.

use anyhow::{Context, Result, ensure};
use usbstack_compose::Composer;
use usbstack_runtime::Runtime;
use usbstack_workload::Crossing;

use crate::program::Program;

static WORKLOADS: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/components.rs"));

const READING: &str = "files-read-only.wac";
const WRITING: &str = "files.wac";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Build {
    Native,
    Monolith,
    Composed(Crossing),
}

pub const CROSSINGS: [Crossing; 3] = [Crossing::Bytes, Crossing::Lines, Crossing::HandOff];

pub fn crossing_name(crossing: Crossing) -> &'static str {
    match crossing {
        Crossing::Bytes => "bytes",
        Crossing::Lines => "lines",
        Crossing::HandOff => "hand-off",
    }
}

fn workload(name: &str) -> &'static [u8] {
    WORKLOADS.iter().find(|(known, _)| *known == name).expect("the workload has this binary").1
}

fn shipped(file: &str) -> Result<&'static str> {
    usbstack_builtins::composition(file).with_context(|| format!("{file} is not built in"))
}

fn composer(application: &str) -> Composer {
    let composer = Composer::new(usbstack_builtins::COMPONENTS);
    composer.dep(format!("usbstack:{application}"), workload(&format!("{application}-application")))
}

fn compose(runtime: &Runtime, composer: &Composer, file: &str, source: &str) -> Result<Program> {
    let stack = composer.compose(file, source)?;
    Ok(Program::Wasm {
        runtime: runtime.clone(),
        component: runtime.compile(stack.bytes())?,
        links: stack.links().into(),
    })
}

impl Build {
    /// As the command runs: reads are handed off, and writes cross as lines.
    pub const SHIPPED: Self = Self::Composed(Crossing::HandOff);
    pub const THREE: [Self; 3] = [Self::Native, Self::Monolith, Self::SHIPPED];

    pub fn name(self) -> &'static str {
        match self {
            Self::Native => "native",
            Self::Monolith => "monolith",
            Self::SHIPPED => "composed",
            Self::Composed(Crossing::Lines) => "composed as lines",
            Self::Composed(Crossing::Bytes) => "composed as bytes",
        }
    }

    /// With no link to cross, plain bytes cost nothing to pack or to hold.
    pub fn crossing(self) -> Crossing {
        if let Self::Composed(crossing) = self { crossing } else { Crossing::Bytes }
    }

    pub fn files(self, runtime: &Runtime, writes: bool) -> Result<Program> {
        self.program(runtime, "files", if writes { WRITING } else { READING })
    }

    pub fn program(self, runtime: &Runtime, application: &str, composition: &str) -> Result<Program> {
        match self {
            Self::Native => Ok(Program::Native),
            Self::Monolith => {
                let component = runtime.compile(workload(&format!("{application}-with-drivers")))?;
                Ok(Program::Wasm { runtime: runtime.clone(), component, links: Vec::new() })
            }
            Self::Composed(_) => compose(runtime, &composer(application), composition, shipped(composition)?),
        }
    }
}

/// The reading stack, with a counter on each link.
pub fn counted(runtime: &Runtime) -> Result<Program> {
    compose(runtime, &composer("files").count_links(), READING, shipped(READING)?)
}

/// The reading stack, with more `read-only` layers on its transport. They pass every read on as it is.
pub fn deepened(runtime: &Runtime, layers: u32) -> Result<Program> {
    let source = shipped(READING)?;
    let (head, rest) = source.split_once("let transport =").context("the stack has no transport")?;
    let (transport, above) = rest.split_once(';').context("the transport's statement does not end")?;
    ensure!(above.contains("transport.block"), "nothing uses the transport");
    let mut deep = format!("{head}let extra0 ={transport};\n");
    for layer in 0..layers {
        deep += &format!("let extra{} = new usbstack:read-only {{ block: extra{layer}.block, ... }};\n", layer + 1);
    }
    deep += &above.replace("transport.", &format!("extra{layers}."));
    compose(runtime, &composer("files"), READING, &deep)
}
