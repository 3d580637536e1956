use std::io::{self, Read};

use wasip2::io::streams::{InputStream, StreamError};

/// Stdin, unbuffered. A read waits for at least one byte.
pub struct Input(InputStream);

impl Input {
    /// The component's stdin.
    pub fn stdin() -> Self {
        Self(wasip2::cli::stdin::get_stdin())
    }
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !buffer.is_empty() {
            match self.0.blocking_read(buffer.len() as u64) {
                Ok(bytes) if bytes.is_empty() => {}
                Ok(bytes) => return bytes.as_slice().read(buffer),
                Err(StreamError::Closed) => break,
                Err(StreamError::LastOperationFailed(cause)) => return Err(io::Error::other(cause.to_debug_string())),
            }
        }
        Ok(0)
    }
}
