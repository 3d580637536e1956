//! What a driver says about itself.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use wasmparser::{Parser, Payload};

use crate::{Error, IdPattern, InterfacePattern, Kind, Signature};

/// The custom section that holds the description, as TOML. It can be the component's, or its core module's.
pub const SECTION: &str = "usbstack-driver";

/// Room for a few thousand ids.
const MAX_TEXT: usize = 64 << 10;
/// Each run of bytes can cost a read of the stick.
const MAX_SIGNATURE_PARTS: usize = 64;

/// A driver's name, its kind, and what it matches. `docs/drivers.md` describes each key.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Description {
    /// Its package name, such as `example:minix`.
    pub name: String,
    /// It must agree with the component's imports and exports.
    pub kind: Kind,
    /// One line for `usbstack driver list`.
    #[serde(default)]
    pub summary: String,
    /// Devices that it drives, whatever their interfaces.
    #[serde(default)]
    pub ids: Vec<IdPattern>,
    /// Interfaces that it drives, on any device.
    #[serde(default)]
    pub interfaces: Vec<InterfacePattern>,
    /// Those among `interfaces` that it does not drive.
    #[serde(default)]
    pub except_interfaces: Vec<InterfacePattern>,
    /// Classes of interface that it needs beside the one that matched.
    #[serde(default)]
    pub more_classes: Vec<u8>,
    /// Disks that it reads: those with any of these.
    #[serde(default, rename = "signature")]
    pub signatures: Vec<Signature>,
    /// The types that `usbstack format` can ask it for.
    #[serde(default)]
    pub formats: Vec<String>,
    /// Its settings' keys, each with a line of help.
    #[serde(default)]
    pub settings: BTreeMap<String, String>,
    /// Whether it needs a key or a passphrase.
    #[serde(default)]
    pub secret: bool,
    /// Makes a built-in transport the first choice, and a built-in file system's volumes the default ones.
    #[serde(default)]
    pub preferred: bool,
}

impl Description {
    /// That of a driver which says nothing.
    pub(crate) fn blank(name: String, kind: Kind) -> Self {
        let (summary, ids, interfaces, except_interfaces, more_classes, signatures, formats, settings) =
            Default::default();
        let (secret, preferred) = (false, false);
        Self {
            name,
            kind,
            summary,
            ids,
            interfaces,
            except_interfaces,
            more_classes,
            signatures,
            formats,
            settings,
            secret,
            preferred,
        }
    }

    /// `None` if the component has none. The parts inside a composed one do not speak for the whole.
    pub fn of(component: &[u8]) -> Result<Option<Self>, Error> {
        let section = section(component).map_err(|error| Error(format!("it is damaged: {error}")))?;
        section.map(Self::parse).transpose()
    }

    pub(crate) fn parse(bytes: &[u8]) -> Result<Self, Error> {
        let invalid = |cause: &str| Error(format!("its description is invalid: {cause}"));
        if bytes.len() > MAX_TEXT {
            return Err(invalid(&format!("it has more than {MAX_TEXT} bytes")));
        }
        let description: Self = toml::from_slice(bytes).map_err(|error| invalid(error.message()))?;
        if description.signatures.iter().map(|signature| signature.0.len()).sum::<usize>() > MAX_SIGNATURE_PARTS {
            return Err(invalid(&format!("its signatures look at more than {MAX_SIGNATURE_PARTS} places")));
        }
        let is_for_disks = matches!(description.kind, Kind::FileSystem | Kind::BlockLayer);
        let is_for_devices = description.kind.takes().is_none() || description.kind == Kind::GamepadDriver;
        if !is_for_disks && !description.signatures.is_empty() || !is_for_devices && description.names_devices() {
            return Err(invalid(&format!("a {} cannot match that way", description.kind)));
        }
        Ok(description)
    }

    fn names_devices(&self) -> bool {
        !self.ids.is_empty() || !self.interfaces.is_empty()
    }

    /// Whether it says what it matches. One that does not can only be asked.
    pub fn has_signature(&self) -> bool {
        self.names_devices() || !self.signatures.is_empty()
    }

    /// Whether it drives an interface with this class, subclass and protocol.
    pub fn matches_interface(&self, interface: [u8; 3]) -> bool {
        let is_among = |patterns: &[InterfacePattern]| patterns.iter().any(|pattern| pattern.matches(interface));
        is_among(&self.interfaces) && !is_among(&self.except_interfaces)
    }

    /// Whether it names a device with this vendor and product id.
    pub fn matches_id(&self, id: (u16, u16)) -> bool {
        self.ids.iter().any(|pattern| pattern.matches(id))
    }

    /// Whether it drives a device with these ids and interfaces.
    pub fn matches_device(&self, id: (u16, u16), interfaces: &[[u8; 3]]) -> bool {
        self.matches_id(id) || interfaces.iter().any(|&interface| self.matches_interface(interface))
    }

    /// The classes of the interfaces that it needs. Empty if it goes by ids alone, and so needs the whole device.
    pub fn classes(&self) -> BTreeSet<u8> {
        self.interfaces.iter().map(|pattern| pattern.class).chain(self.more_classes.iter().copied()).collect()
    }

    /// All that it matches, each in a few words.
    pub fn matches(&self) -> Vec<String> {
        let ids = self.ids.iter().map(|id| format!("device {id}"));
        let interfaces = self.interfaces.iter().map(|interface| format!("interface {interface}"));
        let exceptions = self.except_interfaces.iter().map(|interface| format!("not {interface}"));
        ids.chain(interfaces).chain(exceptions).chain(self.signatures.iter().map(Signature::to_string)).collect()
    }
}

fn section(component: &[u8]) -> wasmparser::Result<Option<&[u8]>> {
    let (mut parser, mut rest) = (Parser::new(0), component);
    // The parser of the component, while one of its core modules is read.
    let mut outer = None;
    loop {
        let wasmparser::Chunk::Parsed { consumed, payload } = parser.parse(rest, true)? else { return Ok(None) };
        rest = &rest[consumed..];
        let skip = |length: usize| rest.get(length..).unwrap_or_default();
        match payload {
            Payload::CustomSection(section) if section.name() == SECTION => return Ok(Some(section.data())),
            Payload::CodeSectionStart { size, .. } => {
                parser.skip_section();
                rest = skip(size as usize);
            }
            Payload::ComponentSection { unchecked_range, .. } => {
                rest = skip((unchecked_range.end - unchecked_range.start) as usize)
            }
            Payload::ModuleSection { parser: inner, .. } => outer = Some(std::mem::replace(&mut parser, inner)),
            Payload::End(_) => match outer.take() {
                Some(component) => parser = component,
                None => return Ok(None),
            },
            _ => {}
        }
    }
}
