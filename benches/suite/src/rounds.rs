//! Interleaving. One of criterion's iterations is a round, in which every arm runs once, in a new order.

use std::cell::RefCell;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use criterion::{Criterion, SamplingMode};
use usbstack_report::{Case, Rounds, Samples};
use usbstack_workload::Check;

/// Criterion's least.
pub const LEAST_ROUNDS: u64 = 10;
/// Enough where a pace leaves little noise, or a figure lies far from its target.
pub const FEW_ROUNDS: u64 = 5;
/// For whole commands that take seconds a round.
pub const COMMAND_ROUNDS: u64 = 7;
/// On a virtual machine, one run in four of any tool takes up to twice as long to fill so much memory.
pub const LARGE_FILE_ROUNDS: u64 = 21;

pub struct Arm<'a> {
    samples: Samples,
    run: Box<dyn FnMut(Check) -> Result<f64> + 'a>,
}

impl<'a> Arm<'a> {
    /// `run` does `amount` of some work, checks it and gives its figure. Runs that check every byte do not count.
    pub fn new(name: &str, amount: u64, run: impl FnMut(Check) -> Result<f64> + 'a) -> Self {
        Self { samples: Samples { arm: name.into(), amount, values: Rounds::default() }, run: Box::new(run) }
    }
}

pub struct Referee {
    quick: bool,
    criterion: RefCell<Criterion>,
    order: RefCell<fastrand::Rng>,
    interrupted: Arc<AtomicBool>,
}

impl Referee {
    pub fn new(quick: bool, out: &Path) -> Result<Self> {
        // Ctrl-C ends the run with an error, so that gigabytes of scratch files are deleted.
        let interrupted = Arc::default();
        signal_hook::flag::register(signal_hook::consts::SIGINT, Arc::clone(&interrupted))?;
        // So short a warm-up is one iteration.
        let criterion = Criterion::default().warm_up_time(Duration::from_nanos(1)).sample_size(LEAST_ROUNDS as usize);
        let criterion = criterion.nresamples(10_000).output_directory(&out.join("criterion")).without_plots();
        Ok(Self { quick, criterion: criterion.into(), order: fastrand::Rng::with_seed(0).into(), interrupted })
    }

    /// Times arms for about `seconds`, and in at least ten rounds. Criterion follows the last arm from run to run.
    pub fn time(&self, id: &str, seconds: u64, mut arms: Vec<Arm>) -> Result<Case> {
        if self.quick {
            return self.repeat(id, "seconds", 1, arms);
        }
        // Criterion's warm-up is the round that checks every byte.
        let (mut failure, mut next_check) = (Ok(()), Check::EveryByte);
        let mut criterion = self.criterion.borrow_mut();
        let mut group = criterion.benchmark_group(id);
        group.sampling_mode(SamplingMode::Flat).measurement_time(Duration::from_secs(seconds));
        group.bench_function(arms.last().context("no arms")?.samples.arm.clone(), |bencher| {
            bencher.iter_custom(|rounds| {
                let (mut total, check) = (Duration::ZERO, std::mem::replace(&mut next_check, Check::EachPage));
                if failure.is_ok() {
                    failure = (0..rounds).try_for_each(|_| {
                        self.round(id, &mut arms, check).map(|last| total += Duration::from_secs_f64(last))
                    });
                }
                total
            });
        });
        group.finish();
        failure.map(|()| case(id, "seconds", arms))
    }

    /// For a figure that is not a time, or a case that is too long for ten rounds.
    pub fn repeat(&self, id: &str, unit: &'static str, rounds: u64, mut arms: Vec<Arm>) -> Result<Case> {
        println!("{id}");
        self.round(id, &mut arms, Check::EveryByte)?;
        for _ in 0..if self.quick { 1 } else { rounds } {
            self.round(id, &mut arms, Check::EachPage)?;
        }
        Ok(case(id, unit, arms))
    }

    /// Gives the last arm's figure.
    fn round(&self, id: &str, arms: &mut [Arm], check: Check) -> Result<f64> {
        let mut figures = vec![0.0; arms.len()];
        let mut turns: Vec<_> = arms.iter_mut().zip(&mut figures).collect();
        self.order.borrow_mut().shuffle(&mut turns);
        for (Arm { samples, run }, figure) in turns {
            ensure!(!self.interrupted.load(Ordering::Relaxed), "interrupted");
            *figure = run(check).with_context(|| format!("{id}, {}", samples.arm))?;
            samples.values.0.extend((check == Check::EachPage).then_some(*figure));
        }
        figures.pop().context("no arms")
    }
}

fn case(id: &str, unit: &'static str, arms: Vec<Arm>) -> Case {
    Case { id: id.into(), unit, arms: arms.into_iter().map(|arm| arm.samples).collect() }
}
