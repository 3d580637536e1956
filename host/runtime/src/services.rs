//! The host's side of `wasi:config/store` and `wasi:logging`, of which each part of a stack has its own.

use std::collections::BTreeMap;
use std::sync::Arc;

use wasmtime::component::{ComponentType, Lift, Linker, Lower};
use zeroize::Zeroizing;

use crate::State;

/// Where a part finds its secret: as text, and in hex for one that is not.
const SECRET_KEY: &str = "key";
const SECRET_HEX_KEY: &str = "key-hex";

/// The standard names, which a component that was composed elsewhere can still have open.
const STORES: [&str; 2] = ["wasi:config/store@0.2.0-rc.1", "wasi:config/store@0.2.0-draft"];
const LOGS: [&str; 2] = ["wasi:logging/logging@0.1.0-draft", "wasi:logging/logging"];

/// What one part can read through `wasi:config/store`.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct PartSettings {
    /// By key.
    pub values: BTreeMap<String, String>,
    /// A key or a passphrase. The part gets it only by asking for `key` or `key-hex`.
    pub secret: Option<Arc<Zeroizing<Vec<u8>>>>,
    /// Answers the keys that the above lack, or says why it cannot. It runs on a thread of its own, and may take long.
    pub computed: Option<Computed>,
}

/// See [`PartSettings::computed`].
pub type Computed = Arc<dyn Fn(&str) -> Result<Option<String>, String> + Send + Sync>;

/// How grave a logged message is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ComponentType, Lift)]
#[component(enum)]
#[repr(u8)]
#[allow(missing_docs, reason = "they are wasi:logging's own")]
pub enum LogLevel {
    #[component(name = "trace")]
    Trace,
    #[component(name = "debug")]
    Debug,
    #[component(name = "info")]
    Info,
    #[component(name = "warn")]
    Warn,
    #[component(name = "error")]
    Error,
    #[component(name = "critical")]
    Critical,
}

#[derive(ComponentType, Lower)]
#[component(variant)]
enum StoreError {
    #[component(name = "upstream")]
    Upstream(String),
    #[component(name = "io")]
    #[expect(dead_code, reason = "the interface has it")]
    Io(String),
}

type Listener = Arc<dyn Fn(LogLevel, &str, &str) + Send + Sync>;

/// Settings and logs, each under the name by which a component imports it.
#[derive(Clone, Default)]
pub struct Services {
    settings: Vec<(String, PartSettings)>,
    logs: Vec<(String, Listener)>,
}

impl PartSettings {
    fn get(&self, key: &str) -> Result<Option<String>, StoreError> {
        match (key, &self.secret) {
            (SECRET_KEY, Some(secret)) => match str::from_utf8(secret) {
                Ok(text) => Ok(Some(text.into())),
                Err(_) => Err(StoreError::Upstream(format!("the key is not text; ask for {SECRET_HEX_KEY}"))),
            },
            (SECRET_HEX_KEY, Some(secret)) => Ok(Some(hex::encode(secret.as_slice()))),
            _ => match (self.values.get(key), &self.computed) {
                (None, Some(computed)) => computed(key).map_err(StoreError::Upstream),
                (value, _) => Ok(value.cloned()),
            },
        }
    }
}

impl Services {
    /// Answers `import` as a `wasi:config/store`.
    pub fn add_settings(&mut self, import: impl Into<String>, settings: PartSettings) {
        self.settings.push((import.into(), settings));
    }

    /// Answers `import` as a `wasi:logging/logging`. `listener` gets the level, the context and the message.
    pub fn add_log(
        &mut self,
        import: impl Into<String>,
        listener: impl Fn(LogLevel, &str, &str) + Send + Sync + 'static,
    ) {
        self.logs.push((import.into(), Arc::new(listener)));
    }

    /// No settings and a silent log, under the standard names.
    pub(crate) fn standard() -> Self {
        let mut services = Self::default();
        STORES.into_iter().for_each(|import| services.add_settings(import, PartSettings::default()));
        LOGS.into_iter().for_each(|import| services.add_log(import, |_, _, _| {}));
        services
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.settings.is_empty() && self.logs.is_empty()
    }

    pub(crate) fn link(&self, linker: &mut Linker<State>) -> wasmtime::Result<()> {
        for (import, settings) in &self.settings {
            let (mut store, settings) = (linker.instance(import)?, settings.clone());
            let all: Vec<_> = settings.values.clone().into_iter().collect();
            store.func_wrap("get-all", move |_, (): ()| Ok((Ok::<_, StoreError>(all.clone()),)))?;
            if settings.computed.is_none() {
                store.func_wrap("get", move |_, (key,): (String,)| Ok((settings.get(&key),)))?;
                continue;
            }
            store.func_wrap_async("get", move |_, (key,): (String,)| {
                let (settings, (sender, answer)) = (settings.clone(), tokio::sync::oneshot::channel());
                // The call can then be ended while this still runs.
                let thread = std::thread::Builder::new().spawn(move || drop(sender.send(settings.get(&key))));
                Box::new(async move { Ok((thread.map(|_| answer)?.await?,)) })
            })?;
        }
        for (import, listener) in &self.logs {
            let listener = listener.clone();
            linker.instance(import)?.func_wrap("log", move |_, (level, context, message): (_, String, String)| {
                listener(level, &context, &message);
                Ok(())
            })?;
        }
        Ok(())
    }
}
