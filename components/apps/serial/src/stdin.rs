use std::io;

use usbstack_app::wasip2::cli::{stdin::get_stdin, terminal_stdin::get_terminal_stdin};
use usbstack_app::wasip2::io::streams::{InputStream, StreamError};
use usbstack_serial::MAX_CHUNK;

use crate::{Input, Source};

/// Ctrl-], as in telnet. Ctrl-C belongs to the device.
const QUIT_KEY: u8 = 0x1d;

pub struct Stdin {
    stream: InputStream,
    is_terminal: bool,
}

impl Stdin {
    pub fn new() -> Self {
        Self { stream: get_stdin(), is_terminal: get_terminal_stdin().is_some() }
    }
}

impl Source for Stdin {
    fn poll(&mut self) -> io::Result<Input> {
        match self.stream.read(MAX_CHUNK as u64) {
            Ok(bytes) if self.is_terminal && bytes.contains(&QUIT_KEY) => Ok(Input::Quit),
            Ok(bytes) => Ok(Input::Bytes(bytes)),
            Err(StreamError::Closed) => Ok(Input::End),
            Err(StreamError::LastOperationFailed(cause)) => Err(io::Error::other(cause.to_debug_string())),
        }
    }
}
