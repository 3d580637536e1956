//! Writes the `.wac` text of a stack, from the bottom up.

use usbstack_compose::Application;

use crate::{Driver, Kind};

/// `ls`, `cp` and the other commands for files.
pub const FILES: Application = Application { package: "usbstack:files", takes: "volume", gives: "run" };
/// A volume for the host to call, as `mount` does.
pub const MOUNT: Application = Application { package: "usbstack:mount", takes: "volume", gives: "files" };
/// `repair`.
pub const REPAIR: Application = Application { package: "usbstack:repair", takes: "repair", gives: "run" };
/// `dump`, `flash` and the zeroing of `format --wipe`.
pub const DISK: Application = Application { package: "usbstack:disk", takes: "block", gives: "run" };
/// The second stick's side of a copy between two.
pub const COPY_TARGET: Application = Application { package: "usbstack:copy-target", takes: "volume", gives: "run" };
/// `gamepad`.
pub const GAMEPAD: Application = Application { package: "usbstack:gamepad", takes: "gamepad", gives: "run" };
/// `gamepad --learn`.
pub const GAMEPAD_LEARN: Application =
    Application { package: "usbstack:gamepad-learn", takes: "reports", gives: "run" };
/// `serial`.
pub const SERIAL: Application = Application { package: "usbstack:serial", takes: "serial", gives: "run" };

/// Parts that each stand on the one before.
///
/// ```
/// use usbstack_catalogue::{Chain, FILES};
///
/// let chain = Chain::new("usbstack:scsi-bot").read_only().partitions().file_system("exfat", "usbstack:exfat");
/// assert!(chain.under(FILES, "example:stack").contains("new usbstack:files { volume: exfat.volume, ... }"));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Chain(Vec<Step>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Step {
    name: String,
    package: String,
    arguments: String,
}

impl Chain {
    /// Starts with this transport.
    pub fn new(transport: &str) -> Self {
        Self(Vec::new()).step("transport", transport, String::new())
    }

    fn top(&self) -> &str {
        self.0.last().map_or("", |step| &step.name)
    }

    fn step(mut self, name: &str, package: &str, arguments: String) -> Self {
        let mut names = std::iter::once(name.to_owned()).chain((2..).map(|number| format!("{name}{number}")));
        let name = names.find(|name| self.0.iter().all(|step| step.name != *name)).expect("numbers do not end");
        self.0.push(Step { name, package: package.into(), arguments });
        self
    }

    /// Adds a part that imports `takes` from the top one. A `name` that is taken gets a number.
    #[must_use]
    pub fn then(self, name: &str, package: &str, takes: &str) -> Self {
        let arguments = format!("{takes}: {}.{takes}, ", self.top());
        self.step(name, package, arguments)
    }

    /// Adds a driver that is not a transport.
    #[must_use]
    pub fn driver(self, driver: &Driver) -> Self {
        let name = match driver.kind() {
            Kind::FileSystem => driver.package().strip_prefix("usbstack:").unwrap_or("fs"),
            Kind::GamepadDriver => "driver",
            _ => "layer",
        };
        self.then(name, driver.package(), driver.kind().takes().expect("only the first part is a transport"))
    }

    /// Adds the guard that lets no write through.
    #[must_use]
    pub fn read_only(self) -> Self {
        self.then("guard", "usbstack:read-only", "block")
    }

    /// Adds the reader of MBR and GPT.
    #[must_use]
    pub fn partitions(self) -> Self {
        self.then("partitions", "usbstack:partition", "block")
    }

    /// Adds one file system.
    #[must_use]
    pub fn file_system(self, name: &str, package: &str) -> Self {
        self.then(name, package, "block")
    }

    /// Adds exFAT and FAT side by side, for a stack that must serve any stick without a probe.
    #[must_use]
    pub fn exfat_and_fat(self) -> Self {
        let below = format!("block: {}.block, ", self.top());
        let both = self.step("exfat", "usbstack:exfat", below.clone()).step("fat", "usbstack:fat", below);
        both.step("select", "usbstack:volume-select", "first: exfat.volume, second: fat.volume, ".into())
    }

    /// The packages of its parts, from the bottom up.
    pub fn packages(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|step| step.package.as_str())
    }

    /// The text of the whole stack, as the package `name`.
    pub fn under(&self, application: Application, name: &str) -> String {
        let whole = self.clone().then("app", application.package, application.takes);
        let line =
            |Step { name, package, arguments }: &Step| format!("let {name} = new {package} {{ {arguments}... }};\n");
        let lines: String = whole.0.iter().map(line).collect();
        format!("package {name};\n\n{lines}\nexport {}.{};\n", whole.top(), application.gives)
    }
}
