use std::time::Duration;

use bytesize::ByteSize;
use wasmtime::{ResourceLimiter, Result, ensure};

use crate::engine::TICK;

/// Each is for all the components of a stack together.
const MAX_TABLE_ELEMENTS: usize = 1 << 20;
const MAX_MEMORIES: usize = 256;

/// Past any of these a guest traps. The limits on USB are in its `UsbCtx`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// Bytes of linear memory, over all components.
    pub memory: u64,
    /// How long a guest may compute without I/O. `None` is for ever.
    pub compute: Option<Duration>,
    /// How many USB transfers a guest may make, for one that should soon be done. `None` is any number.
    pub transfers: Option<u64>,
}

impl Limits {
    /// 256 MiB and ten seconds.
    pub const DEFAULT: Self = Self { memory: 256 << 20, compute: Some(Duration::from_secs(10)), transfers: None };
}

impl Default for Limits {
    fn default() -> Self {
        Self::DEFAULT
    }
}

/// The cause of a trap at one of the [`Limits`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Exceeded {
    /// [`Limits::memory`], which was this.
    #[error("it needs more than {} of memory", ByteSize(*.0))]
    Memory(u64),
    /// [`Limits::compute`], which was this.
    #[error("it computed for {0:?} without I/O")]
    Compute(Duration),
    /// [`Limits::transfers`], which was this.
    #[error("it made more than {0} USB transfers without answering")]
    Transfers(u64),
}

/// What a guest has used of its limits.
#[derive(Default)]
pub(crate) struct Meter {
    limits: Limits,
    memory: u64,
    table_elements: usize,
    io_seen: u64,
    ticks_without_io: u32,
}

impl Meter {
    pub fn new(limits: Limits) -> Self {
        Self { limits, ..Self::default() }
    }

    pub fn reset_compute(&mut self) {
        self.ticks_without_io = 0;
    }

    /// Called for each tick that finds the guest computing, with counts of its I/O so far.
    pub fn tick(&mut self, wasi_calls: u64, transfers: u64) -> Result<()> {
        if let Some(limit) = self.limits.transfers.filter(|limit| transfers > *limit) {
            return Err(Exceeded::Transfers(limit).into());
        }
        let io = wasi_calls + transfers;
        self.ticks_without_io = if io == self.io_seen { self.ticks_without_io.saturating_add(1) } else { 0 };
        self.io_seen = io;
        match self.limits.compute {
            Some(limit) if TICK * self.ticks_without_io > limit => Err(Exceeded::Compute(limit).into()),
            _ => Ok(()),
        }
    }
}

impl ResourceLimiter for Meter {
    fn memory_growing(&mut self, current: usize, desired: usize, maximum: Option<usize>) -> Result<bool> {
        if maximum.is_some_and(|maximum| desired > maximum) {
            return Ok(false);
        }
        self.memory = self.memory.saturating_add((desired - current) as u64);
        if self.memory > self.limits.memory {
            return Err(Exceeded::Memory(self.limits.memory).into());
        }
        Ok(true)
    }

    fn table_growing(&mut self, current: usize, desired: usize, maximum: Option<usize>) -> Result<bool> {
        if maximum.is_some_and(|maximum| desired > maximum) {
            return Ok(false);
        }
        self.table_elements = self.table_elements.saturating_add(desired - current);
        ensure!(self.table_elements <= MAX_TABLE_ELEMENTS, "it needs more than {MAX_TABLE_ELEMENTS} table elements");
        Ok(true)
    }

    fn memories(&self) -> usize {
        MAX_MEMORIES
    }
}
