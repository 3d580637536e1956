//! The builds that are compared. A composed one is the stack that the command assembles, with the workload as its application.

use anyhow::{Context, Result};
use usbstack_catalogue::{Chain, FILES};
use usbstack_compose::Composer;
use usbstack_runtime::Runtime;
use usbstack_workload::Crossing;

use crate::program::Program;

static WORKLOADS: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/components.rs"));

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Build {
    Native,
    Monolith,
    Composed(Crossing),
}

pub const CROSSINGS: [Crossing; 4] = [Crossing::Bytes, Crossing::Lines, Crossing::Strings, Crossing::HandOff];

pub fn crossing_name(crossing: Crossing) -> &'static str {
    match crossing {
        Crossing::Bytes => "bytes",
        Crossing::Lines => "lines",
        Crossing::Strings => "strings",
        Crossing::HandOff => "hand-off",
    }
}

pub fn workload(name: &str) -> &'static [u8] {
    WORKLOADS.iter().find(|(known, _)| *known == name).expect("the workload has this binary").1
}

fn shipped(file: &str) -> Result<&'static str> {
    usbstack_builtins::composition(file).with_context(|| format!("{file} is not built in"))
}

/// What a partitioned exFAT stick gets, with `layers` more on its transport. Those pass every call on as it is.
pub fn assembled(writes: bool, layers: u32) -> String {
    let (layers, layer): (_, fn(_) -> _) =
        if writes { (layers, Chain::partitions) } else { (layers + 1, Chain::read_only) };
    let below = (0..layers).fold(Chain::new("usbstack:scsi-bot"), |chain, _| layer(chain));
    below.partitions().file_system("exfat", "usbstack:exfat").under(FILES, "usbstack:measured-stack")
}

fn composer(application: &str, crossing: Crossing) -> Composer {
    let composer = Composer::new(usbstack_builtins::COMPONENTS);
    let composer = if crossing == Crossing::Lines { composer.without_shortcuts() } else { composer };
    composer.dep(format!("usbstack:{application}"), workload(&format!("{application}-application")))
}

fn compose(runtime: &Runtime, composer: &Composer, source: &str) -> Result<Program> {
    let stack = composer.compose("measured.wac", source)?;
    Ok(Program::Wasm {
        runtime: runtime.clone(),
        component: runtime.compile(stack.bytes())?,
        links: stack.links().into(),
    })
}

impl Build {
    /// As the command runs: reads and writes are handed off.
    pub const SHIPPED: Self = Self::Composed(Crossing::HandOff);
    pub const THREE: [Self; 3] = [Self::Native, Self::Monolith, Self::SHIPPED];

    pub fn name(self) -> &'static str {
        match self {
            Self::Native => "native",
            Self::Monolith => "monolith",
            Self::SHIPPED => "composed",
            Self::Composed(Crossing::Lines) => "composed as lines",
            Self::Composed(Crossing::Strings) => "composed as strings",
            Self::Composed(Crossing::Bytes) => "composed as bytes",
        }
    }

    /// With no link to cross, plain bytes cost nothing to pack or to hold.
    pub fn crossing(self) -> Crossing {
        if let Self::Composed(crossing) = self { crossing } else { Crossing::Bytes }
    }

    pub fn files(self, runtime: &Runtime, writes: bool) -> Result<Program> {
        self.build(runtime, "files", &assembled(writes, 0))
    }

    pub fn program(self, runtime: &Runtime, application: &str, composition: &str) -> Result<Program> {
        self.build(runtime, application, shipped(composition)?)
    }

    fn build(self, runtime: &Runtime, application: &str, source: &str) -> Result<Program> {
        match self {
            Self::Native => Ok(Program::Native),
            Self::Monolith => {
                let component = runtime.compile(workload(&format!("{application}-with-drivers")))?;
                Ok(Program::Wasm { runtime: runtime.clone(), component, links: Vec::new() })
            }
            Self::Composed(crossing) => compose(runtime, &composer(application, crossing), source),
        }
    }
}

/// The reading stack, with a counter on each link.
pub fn counted(runtime: &Runtime) -> Result<Program> {
    compose(runtime, &composer("files", Crossing::HandOff).count_links(), &assembled(false, 0))
}

/// The stack, with more `read-only` layers, or for writing more `partition` layers.
pub fn deepened(runtime: &Runtime, crossing: Crossing, writes: bool, layers: u32) -> Result<Program> {
    compose(runtime, &composer("files", crossing), &assembled(writes, layers))
}
