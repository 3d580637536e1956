//! Runs a rule's trials, each on a new instance of the stack and a new device.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::time::Duration;

use anyhow::{Context as _, Result, bail, ensure};
use tempfile::NamedTempFile;
use usbstack_catalogue::Driver;
use usbstack_check::{FAULT_TRIALS, Name, Rule, Stop, Target, Trial, Trials};
use usbstack_runtime::wasmtime::component::Component;
use usbstack_runtime::wasmtime_wasi::p2::pipe::MemoryInputPipe;

use super::stack::Subject;
use crate::context::Context;
use crate::devices::transports::covers;
use crate::invocation::{Invocation, Usage};
use crate::meddling::Meddling;
use crate::parts::Loaded;
use crate::runner::Io;
use crate::testbed::{Printed, Testbed, temporary_file};
use crate::trap::Trapped;

/// For one trial. A transport may rightly wait 20 seconds for a command, and then try it again.
const PATIENCE: Duration = Duration::from_secs(120);
/// The disk of a driver that is given no image.
const NOISE_BYTES: usize = 4 << 20;
/// How much of an image a transport's answers are compared with.
const KNOWN_BYTES: u64 = 256 << 10;

pub enum Verdict {
    /// With a remark, or none.
    Passed(String),
    Skipped(String),
    Failed(String),
}

pub struct Examiner<'a> {
    subject: &'a Subject,
    context: Context,
    stack: Loaded,
    component: Component,
    testbed: Testbed,
    _noise: Option<NamedTempFile>,
}

fn noise() -> Result<NamedTempFile> {
    let (file, mut bytes) = (temporary_file()?, vec![0; NOISE_BYTES]);
    fastrand::Rng::with_seed(0).fill(&mut bytes);
    Ok(std::fs::write(&file, bytes).map(|()| file)?)
}

impl<'a> Examiner<'a> {
    /// On the first emulated device that the driver takes, among those that the flags allow.
    pub fn new(invocation: &Invocation, subject: &'a Subject) -> Result<Self> {
        let context = Context::new(invocation, |parts| subject.supply(parts))?;
        let stack = context.parts.compose(&subject.text(context.disk.partition.is_some()))?;
        let (component, flags) = (context.runner.compile(&stack)?, context.devices.clone());
        let mut emulate = flags.emulate.clone();
        let noise =
            (subject.is_storage() && emulate.image.is_empty()).then(noise).transpose().context("cannot make a disk")?;
        emulate.image.extend(noise.iter().map(|file| file.path().into()));
        let (has_noise, testbed) = (noise.is_some(), Testbed::new(flags.on_new_bus(emulate.clone()))?);
        if emulate.is_given() {
            testbed.plug(false, None)?;
        }

        let mut examiner = Self { subject, context, stack, component, testbed, _noise: noise };
        let mut refusal = None;
        for candidate in emulate.with_each_kind().filter(|candidate| candidate.is_given()) {
            examiner.testbed.flags = flags.on_new_bus(candidate);
            if examiner.has_its_device() {
                match examiner.attempt(Name::Open, 0, None)? {
                    Err(Stop::Unfit(why)) => _ = refusal.get_or_insert(why),
                    _ => return Ok(examiner),
                }
            }
        }
        let package = subject.driver.package();
        match refusal {
            Some(_) if has_noise && subject.target != Target::Transport => {
                bail!(Usage(format!("{package} needs a disk of its own kind; give one with -i IMAGE")))
            }
            Some(why) => bail!("{package} does not open what it is to be checked on: {why}"),
            None => bail!("{package} matches no emulated device; see --emulate and --stick-id"),
        }
    }

    fn has_its_device(&self) -> bool {
        let Subject { driver, transport, .. } = self.subject;
        let transport: &Driver =
            self.context.parts.catalogue.get(transport).filter(|_| transport != driver.package()).unwrap_or(driver);
        // A kind that is a stick's cannot be plugged in without an image.
        let devices = self.testbed.plug(false, None).and_then(|devices| devices.list()).unwrap_or_default();
        devices.iter().any(|device| covers(transport, &**device))
    }

    /// The image's size, and its first bytes.
    fn known_bytes(&self) -> Result<Vec<u8>> {
        let mut image = File::open(&self.testbed.flags.emulate.image[0])?;
        let mut known = Vec::from(image.seek(SeekFrom::End(0))?.to_le_bytes());
        image.rewind().and_then(|()| image.take(KNOWN_BYTES).read_to_end(&mut known))?;
        Ok(known)
    }

    fn attempt(&self, rule: Name, number: u32, trials: Option<Trials>) -> Result<Result<String, Stop>> {
        let (disk, has_signature) = (self.context.disk, self.subject.driver.description.has_signature());
        let trial = Trial { rule, number, has_signature, unit: disk.lun, partition: disk.partition };
        let meddling = match (trials, trial.fault()) {
            (Some(Trials::DeviceFaults), (fault, place)) => Some(Meddling::Fault(fault, place)),
            (Some(Trials::DeviceMutations), _) => Some(Meddling::Mutation(number)),
            _ => None,
        };
        let (mut io, printed) = (Io::new(&[serde_json::to_string(&trial)?]), Printed::default());
        io.wasi.stdout(printed.tap());
        if self.subject.target == Target::Transport {
            io.wasi.stdin(MemoryInputPipe::new(self.known_bytes().context("cannot read the image")?));
        }
        let devices = self.testbed.plug(rule.writes(), meddling)?;
        let status = self.context.runner.rerun(&self.stack, &self.component, &devices, io, Some(PATIENCE));
        let printed = printed.text();
        let (announced, verdict) = match status {
            Err(error) if error.is::<Trapped>() => (&*printed, Err(Stop::Broke(error.to_string()))),
            status => {
                ensure!(status? == 0, "the checker did not take its trial");
                let (announced, last) = printed.rsplit_once('\n').unwrap_or(("", &printed));
                // Only a driver's own words can make a verdict too long to be kept.
                (announced, serde_json::from_str(last).unwrap_or_else(|_| Err(Stop::Broke(last.into()))))
            }
        };
        Ok(verdict.map_err(|stop| match stop {
            Stop::Broke(how) if !announced.is_empty() => Stop::Broke(format!("{announced}, {how}")),
            other => other,
        }))
    }

    /// It stops at the first trial that does not pass.
    pub fn hold_to(&self, rule: &Rule, mutations: u32) -> Result<Verdict> {
        let count = match rule.trials {
            Trials::One => 1,
            Trials::Faults | Trials::DeviceFaults => FAULT_TRIALS,
            Trials::Mutations | Trials::DeviceMutations => mutations,
        };
        let mut remark = String::new();
        for number in 0..count {
            let how = match self.attempt(rule.name, number, Some(rule.trials))? {
                Ok(said) => {
                    remark = said;
                    continue;
                }
                Err(Stop::Skipped(why)) => return Ok(Verdict::Skipped(why)),
                Err(Stop::Broke(how) | Stop::Unfit(how)) => how,
                Err(Stop::Failed { kind, message }) => format!("it gave `{kind}`: {message}"),
            };
            return Ok(Verdict::Failed(if count == 1 { how } else { format!("trial {}: {how}", number + 1) }));
        }
        Ok(Verdict::Passed(if count == 1 { remark } else { format!("{count} trials") }))
    }
}
