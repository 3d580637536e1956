use std::io::{self, Write};

use wasip2::io::streams::{OutputStream, StreamError};

/// Stdout or stderr, unbuffered. A closed pipe is `BrokenPipe`.
pub struct Output(OutputStream);

impl Output {
    /// The component's stdout, for data.
    pub fn stdout() -> Self {
        Self(wasip2::cli::stdout::get_stdout())
    }

    /// The component's stderr, for messages.
    pub fn stderr() -> Self {
        Self(wasip2::cli::stderr::get_stderr())
    }
}

fn io_error(error: StreamError) -> io::Error {
    match error {
        StreamError::Closed => io::ErrorKind::BrokenPipe.into(),
        StreamError::LastOperationFailed(cause) => io::Error::other(cause.to_debug_string()),
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        loop {
            let room = self.0.check_write().map_err(io_error)?;
            if room > 0 {
                let length = room.min(bytes.len() as u64) as usize;
                return self.0.write(&bytes[..length]).map(|()| length).map_err(io_error);
            }
            self.0.subscribe().block();
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.blocking_flush().map_err(io_error)
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        // Dropping a stream may discard what it has not written yet.
        _ = self.flush();
    }
}
