use crate::{TransferOptions, TransferSetup, TransferType};

/// USB 2.0, 9.2.6.4: a device has five seconds to finish a request.
const CONTROL_TIMEOUT_MS: u32 = 5000;

/// A transfer to submit.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    /// Control, bulk, interrupt or isochronous.
    pub kind: TransferType,
    /// The setup packet of a control transfer. Other kinds ignore it.
    pub setup: TransferSetup,
    /// The endpoint, timeout, stream and number of isochronous packets.
    pub options: TransferOptions,
    /// The most bytes to receive, or the length of `data`.
    pub length: u32,
    /// Empty for IN.
    pub data: &'a [u8],
}

impl<'a> Request<'a> {
    /// Receives up to `length` bytes, with no timeout.
    pub fn read(kind: TransferType, endpoint: u8, length: u32) -> Self {
        Self {
            kind,
            setup: TransferSetup { bm_request_type: 0, b_request: 0, w_value: 0, w_index: 0 },
            options: TransferOptions { endpoint, timeout_ms: 0, stream_id: 0, iso_packets: 0 },
            length,
            data: &[],
        }
    }

    /// Sends `data`, with no timeout.
    pub fn write(kind: TransferType, endpoint: u8, data: &'a [u8]) -> Self {
        Self { data, ..Self::read(kind, endpoint, data.len() as u32) }
    }

    /// Receives up to `length` bytes on the default control pipe, within five seconds.
    pub fn control_in(setup: TransferSetup, length: u16) -> Self {
        Self { setup, ..Self::read(TransferType::Control, 0, length.into()) }.timeout_ms(CONTROL_TIMEOUT_MS)
    }

    /// Sends `data` on the default control pipe, within five seconds.
    pub fn control_out(setup: TransferSetup, data: &'a [u8]) -> Self {
        Self { setup, ..Self::write(TransferType::Control, 0, data) }.timeout_ms(CONTROL_TIMEOUT_MS)
    }

    /// Sets the timeout, which counts from the submit. 0 waits for ever.
    pub fn timeout_ms(mut self, timeout_ms: u32) -> Self {
        self.options.timeout_ms = timeout_ms;
        self
    }

    /// Uses a bulk stream from [`Handle::alloc_streams`](crate::Handle::alloc_streams).
    pub fn stream(mut self, stream_id: u32) -> Self {
        self.options.stream_id = stream_id;
        self
    }

    /// Cuts an isochronous transfer into this many equal packets.
    pub fn iso_packets(mut self, count: u32) -> Self {
        self.options.iso_packets = count;
        self
    }
}

impl TransferSetup {
    /// A setup packet (USB 2.0, 9.3). Its `wLength` is the length of the request that carries it.
    pub const fn new(request_type: u8, request: u8, value: u16, index: u16) -> Self {
        Self { bm_request_type: request_type, b_request: request, w_value: value, w_index: index }
    }
}
