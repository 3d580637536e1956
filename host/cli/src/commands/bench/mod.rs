//! Times the same work on several stacks, in rounds, and requires the same output of each.

mod arm;
mod results;

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context as _, Result, bail, ensure};
use clap::ValueEnum;
use usbstack_files::args::{DiskArgs, size};
use usbstack_report::Rounds;
use usbstack_runtime::wasmtime_wasi::p2::pipe::MemoryInputPipe;
use usbstack_workload_app::command::Workload;

use self::arm::Arm;
use self::results::Results;
use crate::context::Context;
use crate::devices::Devices;
use crate::invocation::{Invocation, Usage, declared_by};
use crate::runner::Io;
use crate::testbed::{Printed, Testbed};
use crate::{SUCCESS, Status, complain_once, staging};

pub const UNFIT_FLAGS: &[&str] = &["capture", "remote", "stack", "stats"];
/// With fewer, the interval is narrower than it claims.
const LEAST_ROUNDS: i64 = 10;
const DEFAULT_SIZE: u64 = 32 << 20;

#[derive(clap::Args)]
pub struct Args {
    /// A .wac file, a finished component, or a driver for the stack that the device gets with it. The first is the baseline
    #[arg(value_name = "STACK", required = true)]
    stacks: Vec<PathBuf>,
    /// The work, on the stick of -i [default: read]
    #[arg(long, value_name = "WORK", conflicts_with = "own")]
    workload: Option<Workload>,
    /// The size of the file that --workload write makes [default: 32M]
    #[arg(long, value_name = "SIZE", value_parser = size::<u64>)]
    size: Option<u64>,
    /// Run each stack's own application, with the ARGS that follow --
    #[arg(long)]
    own: bool,
    /// Give that application this file as its stdin
    #[arg(long, value_name = "FILE", requires = "own")]
    stdin: Option<PathBuf>,
    /// The exit code with which that application ends well
    #[arg(long, value_name = "CODE", default_value_t = SUCCESS, requires = "own")]
    exit_code: Status,
    /// How often each stack is timed
    #[arg(long, value_name = "COUNT", default_value_t = 30, value_parser = clap::value_parser!(u32).range(LEAST_ROUNDS..))]
    rounds: u32,
    /// Also write a report with a plot
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Print the figures, and every round's time, as JSON
    #[arg(long)]
    json: bool,
    /// The arguments of the application that --own runs
    #[arg(value_name = "ARGS", last = true, requires = "own")]
    arguments: Vec<String>,
}

struct Bench<'a> {
    args: &'a Args,
    context: Context,
    testbed: Testbed,
    /// `None` with `--own`.
    workload: Option<Workload>,
    arguments: Vec<String>,
    stdin: bytes::Bytes,
}

pub fn run(invocation: &Invocation) -> Result<Status> {
    invocation.refuse(UNFIT_FLAGS.iter().copied())?;
    let args: Args = invocation.get();
    let bench = Bench::new(invocation, &args)?;
    let arms = Arm::all(invocation, &bench.context, &args.stacks, bench.workload)?;

    // This round is not timed. It warms the caches, and is the one that compares every byte.
    let output = bench.round(&arms, (0..arms.len()).collect(), true, &mut None)?.1;
    let (mut times, mut order) = (vec![Rounds::default(); arms.len()], fastrand::Rng::with_seed(0));
    let mut expected = args.own.then(|| (0, output.clone()));
    for _ in 0..args.rounds {
        let mut turns = Vec::from_iter(0..arms.len());
        order.shuffle(&mut turns);
        let seconds = bench.round(&arms, turns, false, &mut expected)?.0;
        times.iter_mut().zip(seconds).for_each(|(times, seconds)| times.0.push(seconds));
    }
    if output.digest().0 == 0 {
        complain_once("warning: the stacks printed nothing, so only their exit codes were checked".into());
    }
    let (work, output) = (bench.work(), bench.summary(&output));
    let results = Results { work, output, stacks: arms.into_iter().map(|arm| arm.name).zip(times).collect() };
    if let Some(path) = &args.html {
        std::fs::write(path, results.html()?).with_context(|| format!("cannot write {}", path.display()))?;
    }
    results.print(args.json).map(|()| SUCCESS)
}

impl<'a> Bench<'a> {
    fn new(invocation: &Invocation, args: &'a Args) -> Result<Self> {
        let (context, workload) =
            (Context::new(invocation, |_| {})?, (!args.own).then(|| args.workload.unwrap_or(Workload::Read)));
        let emulate = &context.devices.emulate;
        ensure!(
            emulate.is_given(),
            Usage("`bench` runs on emulated devices only; give -i IMAGE, --emulate or --replay".into())
        );
        let advice = "a workload needs a stick; give -i IMAGE, or pass --own to run the stacks' own applications";
        ensure!(args.own || !emulate.image.is_empty(), Usage(advice.into()));
        ensure!(
            args.size.is_none() || workload == Some(Workload::Write),
            Usage("--size is for --workload write".into())
        );
        let inputs =
            args.stacks.iter().map(|path| ("stack", &**path)).chain(args.stdin.as_deref().map(|path| ("input", path)));
        let in_use = Vec::from_iter(context.files_in_use().into_iter().chain(inputs));
        args.html.iter().try_for_each(|path| staging::refuse_output_onto(path, &in_use))?;

        let mut arguments = invocation.forward(&["bench"], &declared_by::<DiskArgs>()).words();
        match workload.and_then(|workload| workload.to_possible_value()) {
            Some(name) => {
                arguments.extend([name.get_name().into(), format!("--size={}", args.size.unwrap_or(DEFAULT_SIZE))])
            }
            None => arguments.extend(args.arguments.iter().cloned()),
        }
        let read = |path: &PathBuf| std::fs::read(path).with_context(|| format!("cannot read {}", path.display()));
        let stdin = args.stdin.as_ref().map(read).transpose()?.unwrap_or_default().into();
        Ok(Self { args, testbed: Testbed::new((*context.devices).clone())?, context, workload, arguments, stdin })
    }

    fn work(&self) -> String {
        match self.workload.and_then(|workload| workload.to_possible_value()) {
            Some(name) => name.get_name().into(),
            None => format!("own {}", self.args.arguments.join(" ")).trim_end().into(),
        }
    }

    fn summary(&self, output: &Printed) -> String {
        let (length, checksum) = output.digest();
        if self.args.own {
            format!("{length} bytes with the CRC-32 {checksum:08x}")
        } else {
            format!("{:.200}", output.text())
        }
    }

    /// Each arm's seconds, and their output. `expected` is the first output of such a round, and whose it was.
    fn round(
        &self,
        arms: &[Arm],
        turns: Vec<usize>,
        every_byte: bool,
        expected: &mut Option<(usize, Printed)>,
    ) -> Result<(Vec<f64>, Printed)> {
        let flags = Vec::from_iter((every_byte && !self.args.own).then_some("--every-byte"));
        let (mut seconds, mut output) = (vec![0.0; arms.len()], Printed::default());
        for turn in turns {
            let (arm, writes) = (&arms[turn], self.workload.is_some_and(Workload::writes));
            (seconds[turn], output) = self.run(arm, &self.testbed.plug(writes || self.args.own, None)?, &flags)?;
            let (first, theirs) = expected.get_or_insert_with(|| (turn, output.clone()));
            let [ours, first_said] = [&output, &*theirs].map(|output| self.summary(output));
            let (name, first) = (&arm.name, &arms[*first].name);
            ensure!(output.digest() == theirs.digest(), "{name} gave \"{ours}\", but {first} gave \"{first_said}\"");
            if writes {
                let read_back =
                    self.run(&arms[0], &self.testbed.plug_as_written()?, &[&flags[..], &["--read-back"]].concat());
                let found = read_back.with_context(|| format!("what {name} wrote does not read back"))?.1;
                ensure!(
                    found.digest() == output.digest(),
                    "{name} wrote \"{ours}\", but \"{}\" read back",
                    self.summary(&found)
                );
            }
        }
        Ok((seconds, output))
    }

    /// From before the store is made until it has been dropped, as in our own benchmarks.
    fn run(&self, arm: &Arm, devices: &Devices, flags: &[&str]) -> Result<(f64, Printed)> {
        let (mut io, stdout, stderr) = (Io::new(&self.arguments), Printed::default(), Printed::default());
        io.wasi.args(flags).stdin(MemoryInputPipe::new(self.stdin.clone())).stdout(stdout.tap()).stderr(stderr.tap());
        let start = Instant::now();
        let status = self.context.runner.rerun(&arm.stack, &arm.component, devices, io, None);
        let seconds = start.elapsed().as_secs_f64();
        for line in stderr.text().lines().filter(|line| !line.is_empty()) {
            complain_once(format!("{}: {}", arm.name, line.trim_start_matches("usbstack: ")));
        }
        match self.testbed.flags.emulate.finish_replay(false).and(status).with_context(|| arm.name.clone())? {
            status if status == self.args.exit_code => Ok((seconds, stdout)),
            crate::USAGE if !self.args.own => {
                bail!("{} does not take a workload; --own runs it with its own arguments", arm.name)
            }
            status => bail!("{} ended with the exit code {status}", arm.name),
        }
    }
}
