use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use etcetera::BaseStrategy;
use wasmtime::component::{Component, Linker};
use wasmtime::{Config, Engine};

use crate::State;
use crate::cache::Cache;

/// How often a computing guest is checked against its limit, and for a request to stop.
pub(crate) const TICK: Duration = Duration::from_millis(50);

/// How components are compiled.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Settings {
    /// Where compiled code is kept. `None` is `usbstack/compiled` in the user's cache folder.
    pub cache: Option<PathBuf>,
    /// Compile for any processor of this architecture, so that machines can share a cache.
    pub baseline_cpu: bool,
}

impl Settings {
    /// From `USBSTACK_CACHE` and `USBSTACK_BASELINE_CPU`.
    pub fn from_env() -> Self {
        let set = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        Self {
            cache: set("USBSTACK_CACHE").map(PathBuf::from),
            baseline_cpu: set("USBSTACK_BASELINE_CPU").is_some_and(|value| value != "0"),
        }
    }

    fn open_cache(&self) -> Result<Cache> {
        let folder = match &self.cache {
            Some(folder) => std::path::absolute(folder)?,
            None => etcetera::choose_base_strategy()?.cache_dir().join("usbstack/compiled"),
        };
        Cache::open(folder.clone()).with_context(|| format!("the compile cache {} is not used", folder.display()))
    }
}

/// An engine, and everything that a component may import.
#[derive(Clone)]
pub struct Runtime {
    pub(crate) linker: std::sync::Arc<Linker<State>>,
    /// Without a cache every start is a cold one, but it works.
    cache: Result<Cache, String>,
}

impl Runtime {
    /// Starts an engine, and the thread that times its guests.
    pub fn new(settings: &Settings) -> Result<Self> {
        // Once glibc has freed a block this large, it stops giving each transfer's buffer back to the system.
        drop(std::hint::black_box(Vec::<u8>::with_capacity(8 << 20)));
        let mut config = Config::new();
        // Concurrency support would make each call between components four times as dear.
        config.epoch_interruption(true).concurrency_support(false);
        // C toolchains emit atomic instructions even for one thread. They are harmless where no memory is shared.
        config.wasm_threads(true).shared_memory(false);
        if settings.baseline_cpu {
            config.target(env!("TARGET"))?;
        }
        let engine = Engine::new(&config)?;
        let mut linker = Linker::new(&engine);
        State::link(&mut linker)?;

        let engine = engine.weak();
        std::thread::Builder::new().name("epoch".into()).spawn(move || {
            while engine.upgrade().inspect(Engine::increment_epoch).is_some() {
                std::thread::sleep(TICK);
            }
        })?;
        Ok(Self { linker: linker.into(), cache: settings.open_cache().map_err(|error| format!("{error:#}")) })
    }

    /// Why nothing is kept between runs, if that is so.
    pub fn cache_problem(&self) -> Option<&str> {
        self.cache.as_ref().err().map(String::as_str)
    }

    /// Compiles a component, or loads it from the cache.
    pub fn compile(&self, bytes: &[u8]) -> Result<Component> {
        self.compile_under(None, bytes)
    }

    /// As [`compile`](Self::compile), for bytes that take long to make. `alias` must stand for these bytes and no
    /// others, in every program that shares the cache. `make` is called only if the cache does not know it.
    pub fn compile_once(&self, alias: &str, make: impl FnOnce() -> Result<Vec<u8>>) -> Result<Component> {
        let known = self.cache.as_ref().ok().and_then(|cache| cache.recall(self.linker.engine(), alias));
        known.map_or_else(|| self.compile_under(Some(alias), &make()?), Ok)
    }

    fn compile_under(&self, alias: Option<&str>, bytes: &[u8]) -> Result<Component> {
        Ok(match &self.cache {
            Ok(cache) => cache.compile(self.linker.engine(), bytes, alias)?,
            Err(_) => Component::from_binary(self.linker.engine(), bytes)?,
        })
    }
}
