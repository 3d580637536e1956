//! A mount from start to end.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use fuser::{Config, MountOption, Session};
use usbstack_storage::FileSystem;

use crate::fuse::Fuse;
use crate::shared::Shared;
use crate::tree::Tree;
use crate::watch::Watch;

/// How often a mount is checked for changes to flush, and for a volume that has gone.
const TICK: Duration = Duration::from_millis(100);
/// How long a mount outlasts its volume, so that programs at work meet errors and not an empty folder.
const LINGER: Duration = Duration::from_secs(3);

/// How a volume is shown. The default is read-only, in UTC.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Lets programs change the volume, which must be open for writing.
    pub write: bool,
    /// The local zone in minutes east of UTC, for volumes that record none.
    pub utc_offset: i16,
    /// Takes the place of `utc_offset`, so that each time has the offset of its own date.
    pub time_zone: Option<jiff::tz::TimeZone>,
}

/// What a mount has to tell its user.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// Programs can use the folder.
    Mounted,
    /// Why a program got an error, or an entry is not shown. It can quote the volume: escape it before printing.
    Problem(&'a str),
}

/// Why a mount did not start, or did not end well.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The folder could not be mounted.
    #[error("cannot mount at {}: {cause}", .folder.display())]
    #[non_exhaustive]
    Mount {
        /// The mount point.
        folder: PathBuf,
        /// What is wrong, and what to do about it.
        cause: String,
    },
    /// The volume was flushed, but the folder is still mounted.
    #[error("cannot unmount {}: {cause}", .folder.display())]
    #[non_exhaustive]
    Unmount {
        /// The mount point.
        folder: PathBuf,
        /// The system's error.
        cause: io::Error,
    },
    /// The stick was unplugged, or its drivers ended. No change was lost.
    #[error("unmounted, because the volume has gone")]
    Gone,
    /// A write or a flush failed. Each file at risk has been named in an [`Event::Problem`].
    #[error("unmounted, but some changes may not have reached the stick")]
    Unflushed,
}

/// A folder to mount at.
pub struct Mount {
    folder: PathBuf,
    stop: Sender<()>,
    stopped: Receiver<()>,
}

impl Mount {
    /// Checks what it can without a volume.
    pub fn at(folder: &Path) -> Result<Self, Error> {
        let (stop, stopped) = mpsc::channel();
        let mount = Self { folder: folder.into(), stop, stopped };
        let cause = match fs::read_dir(folder).map_err(|error| (error.kind(), error)) {
            Err((io::ErrorKind::NotFound, _)) => "no such folder; make it first".into(),
            Err((io::ErrorKind::NotADirectory, _)) => "it is not a folder".into(),
            Err((io::ErrorKind::NotConnected, _)) => "a dead mount is there; remove it with `fusermount3 -u`".into(),
            Err((_, error)) => error.to_string(),
            Ok(_) if cfg!(target_os = "linux") && !Path::new("/dev/fuse").exists() => {
                "there is no /dev/fuse; install fuse3, or give the container that device".into()
            }
            Ok(_) => return Ok(mount),
        };
        Err(mount.failure(cause))
    }

    /// Ends [`serve`](Self::serve) from any thread, even before it has begun.
    pub fn stopper(&self) -> impl Fn() + Send + 'static {
        let stop = self.stop.clone();
        move || _ = stop.send(())
    }

    /// Shows `volume` until it is stopped, unmounted or gone. Then it flushes, and gives the volume back.
    pub fn serve<F: FileSystem + Send + 'static>(
        self,
        volume: F,
        options: &Options,
        report: impl Fn(Event<'_>) + Send + Sync + 'static,
    ) -> (F, Result<(), Error>) {
        let report = Arc::new(report);
        let problems = report.clone();
        let shared = Shared::new(Tree::new(volume, options, Box::new(move |text| problems(Event::Problem(text)))));
        let served = self.run(&shared, options, || report(Event::Mounted));
        // Programs that still have files open get errors from here on, so nothing changes after the flush.
        let mut tree = shared.lock().take().expect("only this takes it");
        let outcome = match (tree.finish(), tree.link.gone()) {
            (false, _) => Err(Error::Unflushed),
            (true, Some(_)) => Err(Error::Gone),
            (true, None) => served,
        };
        (tree.link.into_volume(), outcome)
    }

    fn run<F: FileSystem + Send + 'static>(
        &self,
        shared: &Arc<Shared<F>>,
        options: &Options,
        mounted: impl FnOnce(),
    ) -> Result<(), Error> {
        let watch = Watch::default();
        let session =
            Session::new(Fuse::new(shared.clone(), options.write, watch.clone()), &self.folder, &config(options));
        let mut session = session.map_err(|error| self.failure(explain(&error)))?;
        #[cfg(target_os = "linux")]
        watch.start(&session);
        let (mut unmounter, stop) = (session.unmount_callable(), self.stopper());
        // It is not joined: a busy mount is detached at once, but its session lasts as long as its users.
        let spawned = thread::Builder::new().name("fuse".into()).spawn(move || {
            _ = session.run();
            stop();
        });
        spawned.map_err(|error| self.failure(error.to_string()))?;
        mounted();
        let (mut wait, mut is_over) = (TICK, false);
        while !is_over && self.stopped.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
            let is_busy = shared.step(|tree| {
                is_over = tree.link.gone().is_some_and(|since| since.elapsed() >= LINGER) && !tree.is_in_use();
                tree.tend(Instant::now())
            });
            wait = if is_busy { Duration::ZERO } else { TICK };
        }
        unmounter.unmount().map_err(|cause| Error::Unmount { folder: self.folder.clone(), cause })
    }

    fn failure(&self, cause: String) -> Error {
        Error::Mount { folder: self.folder.clone(), cause }
    }
}

fn config(options: &Options) -> Config {
    use MountOption::*;
    let access = if options.write { RW } else { RO };
    let mut config = Config::default();
    config.mount_options = vec![FSName("usbstack".into()), access, NoSuid, NoDev, NoExec, NoAtime, DefaultPermissions];
    config
}

fn explain(error: &io::Error) -> String {
    let advice = match error.kind() {
        io::ErrorKind::PermissionDenied => "; you need read and write access to /dev/fuse",
        io::ErrorKind::NotFound => "; install fuse3",
        _ => "",
    };
    // fusermount's own words end in a line break.
    format!("{}{advice}", error.to_string().trim_end())
}
