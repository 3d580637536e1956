//! Reading components and compositions.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use anyhow::{Context, Result, bail};
use bytesize::ByteSize;
use usbstack_builtins::composition;
use usbstack_catalogue::{Chain, FILES, MOUNT, REPAIR};
use usbstack_compose::{Application, Audit, Part};
use wasmparser::{Parser, Payload};
use wit_component::ComponentEncoder;

/// A component with a whole language runtime inside has about 40 MiB.
const MAX_FILE: ByteSize = ByteSize::mib(128);

/// A composition.
#[derive(Clone)]
pub struct Text {
    /// What messages call it.
    pub name: String,
    pub source: String,
    /// Its packages, if we wrote it from the catalogue.
    pub assembled_from: Option<Vec<String>>,
}

pub enum StackFile {
    Text(Text),
    /// A component, whose inside is not known.
    Finished(Part),
}

/// Reads all of a file, unless it has more than `limit`. A device or a pipe may never end.
pub fn read_at_most(file: File, limit: ByteSize) -> io::Result<Vec<u8>> {
    // On Windows a pipe may have no metadata.
    let (size, mut bytes) = (file.metadata().map_or(0, |metadata| metadata.len()), Vec::new());
    if size > limit.0 || file.take(limit.0 + 1).read_to_end(&mut bytes)? as u64 > limit.0 {
        return Err(io::Error::other(format!("it is larger than the limit of {limit}")));
    }
    Ok(bytes)
}

/// Plain cargo gives a core module, with its WIT in a custom section. Any other file stays as it is.
fn as_component(bytes: Vec<u8>) -> io::Result<Vec<u8>> {
    let is_wit = |payload| matches!(payload, Payload::CustomSection(it) if it.name().starts_with("component-type"));
    if !Parser::is_core_wasm(&bytes) || !Parser::new(0).parse_all(&bytes).map_while(Result::ok).any(is_wit) {
        return Ok(bytes);
    }
    let encode = || ComponentEncoder::default().validate(true).module(&bytes)?.encode();
    encode().map_err(|error| io::Error::other(format!("it is a module that cannot be made a component: {error:#}")))
}

pub fn read_opened(file: io::Result<File>) -> io::Result<Vec<u8>> {
    as_component(read_at_most(file?, MAX_FILE)?)
}

pub fn is_command(part: &Part) -> bool {
    part.exports.iter().any(|name| name.starts_with("wasi:cli/run"))
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    read_opened(File::open(path)).with_context(|| format!("cannot read {}", path.display()))
}

impl StackFile {
    /// The component in the file, if it is a command that needs a `volume` under it. A pipe is left unread.
    pub fn application_on_volume(path: &Path) -> Option<Part> {
        let Self::Finished(part) = Self::read(Some(path).filter(|path| path.is_file())?).ok()? else { return None };
        let takes_volume = part.imports.iter().any(|import| import.interface.starts_with("usbstack:storage/volume@"));
        (takes_volume && is_command(&part)).then_some(part)
    }

    /// The file, or if there is none, the built-in composition of that name.
    pub fn read(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let bytes = match (read_opened(File::open(path)), composition(&name)) {
            (Err(error), Some(source)) if error.kind() == ErrorKind::NotFound => source.into(),
            (Err(_), None) if composition(&format!("{name}.wac")).is_some() => {
                bail!("cannot read {name}; the built-in stack is called {name}.wac")
            }
            (read, _) => read.with_context(|| format!("cannot read {name}"))?,
        };
        if bytes.starts_with(b"\0asm") || path.extension().is_some_and(|extension| extension == "wasm") {
            return Ok(Self::Finished(Audit::of_component(&name, bytes)?.parts.remove(0)));
        }
        let Ok(source) = String::from_utf8(bytes) else {
            bail!("{name} is neither a component nor UTF-8 text; save a .wac file as UTF-8");
        };
        Ok(Self::Text(Text { name, source, assembled_from: None }))
    }
}

/// The applications that can take each other's place on a volume.
const ON_VOLUMES: [Application; 3] = [FILES, MOUNT, REPAIR];

impl Text {
    /// A file of `compositions/`, such as `list.wac`.
    pub fn built_in(name: &str) -> Self {
        Self { name: name.into(), source: composition(name).expect("it is built in").into(), assembled_from: None }
    }

    /// A stack that was put together for the device in hand.
    pub fn assembled(chain: &Chain, application: Application) -> Self {
        let assembled_from = Some(chain.packages().chain([application.package]).map(String::from).collect());
        Self {
            name: "assembled.wac".into(),
            source: chain.under(application, "usbstack:assembled-stack"),
            assembled_from,
        }
    }

    /// The same wiring with `application` on top. `None` if it has an application of its own.
    pub fn under(&self, application: Application) -> Result<Option<Self>> {
        let own = [application];
        let relatives = if ON_VOLUMES.contains(&application) { &ON_VOLUMES[..] } else { &own };
        let source = application.on_top_of(&self.name, &self.source, relatives)?;
        Ok(source.map(|source| Self { name: self.name.clone(), source, assembled_from: None }))
    }
}
