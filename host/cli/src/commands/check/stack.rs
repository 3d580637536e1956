//! The stack in which a driver is checked: sound parts below it, and a checker directly on it.

use std::path::Path;

use anyhow::{Result, bail};
use usbstack_builtins::component;
use usbstack_catalogue::{Chain, Driver, Kind, Origin, is_package_name};
use usbstack_check::Target;
use usbstack_compose::Application;

use crate::parts::{self, PartArgs, Text, store};

const CHECKER: &str = "usbstack:checker";
const RIG: &str = "usbstack:check-rig";

pub struct Subject {
    pub driver: Driver,
    pub target: Target,
    /// The package of the transport at the bottom, which may be the driver itself.
    pub transport: String,
}

impl Subject {
    /// As with `--dep`, a built-in's name goes before a file's.
    pub fn read(file: &Path) -> Result<Self> {
        let built_in = file.to_str().and_then(|name| component(name.strip_prefix("usbstack:").unwrap_or(name)));
        let kept = || file.to_str().filter(|name| is_package_name(name) && !file.exists()).and_then(store::bytes_of);
        let bytes = built_in.map(Vec::from).or_else(kept).map_or_else(|| parts::read(file), Ok)?;
        let driver = Driver::read(file, bytes, Origin::Given)?;
        let target = match (driver.kind().gives(), driver.kind().takes()) {
            ("volume", _) => Target::Volume,
            ("block", Some(_)) => Target::Layer,
            ("block", None) => Target::Transport,
            ("reports", _) => Target::Reports,
            ("gamepad", _) => Target::Gamepad,
            ("serial", _) => Target::Serial,
            _ => bail!("there are no rules for a {}", driver.kind()),
        };
        let transport = match driver.kind().takes() {
            None => driver.package(),
            Some("block" | "volume") => "usbstack:scsi-bot",
            Some("serial") => "usbstack:cdc-acm",
            Some(_) => "usbstack:usb-hid",
        };
        Ok(Self { transport: transport.into(), driver, target })
    }

    pub fn is_storage(&self) -> bool {
        matches!(self.target, Target::Volume | Target::Layer | Target::Transport)
    }

    pub fn supply(&self, parts: &mut PartArgs) {
        let Self { driver, .. } = self;
        let checker = usbstack_kit::component(&format!("check-{}", driver.kind().gives()));
        parts.supplied.push((CHECKER.into(), checker.into()));
        parts.supplied.extend(self.is_storage().then(|| (RIG.into(), usbstack_kit::component("check-rig").into())));
        // A built-in cipher that is replaced, even by itself, no longer gets a key that names no package.
        if driver.package().strip_prefix("usbstack:").and_then(component) != Some(&driver.bytes) {
            parts.supplied.push((driver.package().into(), driver.bytes.clone()));
        }
        parts.settings.hides_warnings = true;
    }

    /// A block layer gets the whole unit, unless the user names a partition.
    pub fn text(&self, has_partition: bool) -> Text {
        let (bottom, rig) = (Chain::new(&self.transport), |below: Chain| below.then("rig", RIG, "block"));
        let chain = match self.driver.kind() {
            Kind::BlockLayer if !has_partition => rig(bottom).driver(&self.driver),
            Kind::BlockLayer | Kind::FileSystem => rig(bottom.partitions()).driver(&self.driver),
            Kind::VolumeLayer => rig(bottom.partitions()).exfat_and_fat().driver(&self.driver),
            Kind::GamepadLayer => bottom.then("pad", "usbstack:hid-gamepad", "reports").driver(&self.driver),
            kind if kind.takes().is_some() => bottom.driver(&self.driver),
            _ => bottom,
        };
        let checker = Application { package: CHECKER, takes: self.driver.kind().gives(), gives: "run" };
        let mut source = chain.under(checker, "usbstack:checked-stack");
        if self.is_storage() {
            source = source.replace(&format!("{CHECKER} {{"), &format!("{CHECKER} {{ rig: rig.rig,"));
        }
        if self.target == Target::Transport {
            // Nothing can lie below a transport, so the rig that the checker imports stands aside.
            source =
                source.replace("let app", &format!("let rig = new {RIG} {{ block: transport.block, ... }};\nlet app"));
        }
        Text { name: "checked.wac".into(), source, assembled_from: None }
    }
}
