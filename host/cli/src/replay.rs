//! `--replay`: devices out of a capture.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bytesize::ByteSize;
use usbstack_capture::Replay;

use crate::complain_once;
use crate::parts::read_at_most;

pub struct Playing {
    path: PathBuf,
    pub replay: Replay,
}

impl Playing {
    pub fn open(path: &Path) -> Result<Self> {
        let parse = || anyhow::Ok(Replay::parse(&read_at_most(File::open(path)?, ByteSize(Replay::MAX_BYTES))?)?);
        let replay = parse().with_context(|| format!("cannot replay {}", path.display()))?;
        replay.omissions().iter().for_each(|line| complain_once(format!("{}: {line}", path.display())));
        Ok(Self { path: path.into(), replay })
    }

    /// Fails if a driver departed from the capture, and tells of what it left out. A failed command may have met its end.
    pub fn finish(&self, has_failed: bool) -> Result<()> {
        self.replay.departure().map_or(Ok(()), Err).with_context(|| self.path.display().to_string())?;
        let endings = self.replay.endings().into_iter().filter(|_| has_failed);
        endings.chain(self.replay.remarks()).for_each(|line| complain_once(format!("{}: {line}", self.path.display())));
        Ok(())
    }
}
