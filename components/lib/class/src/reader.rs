use std::collections::VecDeque;
use std::time::Duration;

use crate::Link;
use crate::usb::{EndpointDescriptor, Error, Handle, Host, Request, Result, Transfer};

/// Transfers kept queued while data flows: 16 ms of reports at 8 kHz, or 64 KiB of high-speed packets.
const MAX_DEPTH: usize = 128;
const MIN_DEPTH: usize = 2;
/// Stalls that one read clears before it gives up.
const MAX_STALLS: usize = 3;
/// Empty packets in a row that count as silence.
const MAX_EMPTY: usize = 64;
/// An unplug shows as bus errors until the hub reports it, so they are borne for a second.
const MAX_BUS_ERRORS: usize = 50;
const BUS_ERROR_PAUSE: Duration = Duration::from_millis(20);

/// Keeps transfers queued on an IN endpoint, and gives their data in order.
pub struct Reader<H: Host> {
    queue: VecDeque<H::Transfer>,
    request: Request<'static>,
    /// One more for each transfer that brings data and one fewer for each that times out, since cancelling is dear.
    depth: usize,
}

impl<H: Host> Reader<H> {
    /// `length` is that of each transfer, rounded up to whole packets. A `timeout_ms` of 0 waits for ever.
    pub fn new(endpoint: &EndpointDescriptor, length: u32, timeout_ms: u32) -> Self {
        // A transfer that ends inside a packet would overflow.
        let length = length.max(1).next_multiple_of(crate::packet_size(endpoint));
        let request = Request::read(endpoint.transfer_type(), endpoint.endpoint_address, length).timeout_ms(timeout_ms);
        Self { queue: VecDeque::with_capacity(MAX_DEPTH + 1), request, depth: MAX_DEPTH }
    }

    /// Lets the device send while the caller does something else.
    pub fn fill(&mut self, link: &Link<H>) -> Result<()> {
        self.fill_to(link, self.depth)
    }

    fn fill_to(&mut self, link: &Link<H>, depth: usize) -> Result<()> {
        while self.queue.len() < depth {
            match link.handle.submit(self.request) {
                Ok(transfer) => self.queue.push_back(transfer),
                Err(error) if self.queue.is_empty() => return Err(error),
                // What came before an unplug is still to be read.
                Err(_) => break,
            }
        }
        Ok(())
    }

    /// The next transfer's data. It is empty if a whole timeout passed without any.
    pub fn read(&mut self, link: &Link<H>) -> Result<Vec<u8>> {
        let (mut stalls, mut empty) = (0, 0);
        // Timeouts count from the submit, so one transfer must start now.
        self.fill_to(link, self.depth.max(self.queue.len() + 1))?;
        while let Some(transfer) = self.queue.pop_front() {
            match transfer.wait() {
                Ok(data) if !data.is_empty() || empty == MAX_EMPTY => {
                    self.depth = MAX_DEPTH.min(self.depth + 1);
                    return Ok(data);
                }
                Ok(_) => empty += 1,
                Err(Error::Timeout) => {
                    self.depth = MIN_DEPTH.max(self.depth - 1);
                    continue;
                }
                Err(Error::Pipe) if stalls < MAX_STALLS => {
                    stalls += 1;
                    self.queue.clear();
                    link.handle.clear_halt(self.request.options.endpoint)?;
                }
                Err(error) => return Err(error),
            }
            self.fill(link)?;
        }
        Ok(Vec::new())
    }

    /// As [`read`](Self::read), for data that stands alone: a report that the bus spoilt is skipped.
    pub fn read_report(&mut self, link: &Link<H>) -> Result<Vec<u8>> {
        for _ in 0..MAX_BUS_ERRORS {
            match self.read(link) {
                Err(Error::Io | Error::Overflow) => link.host.pause(BUS_ERROR_PAUSE),
                result => return result,
            }
        }
        self.read(link)
    }
}
