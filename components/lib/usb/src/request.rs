use crate::{TransferOptions, TransferSetup, TransferType};

/// USB 2.0, 9.2.6.4: a device has five seconds to finish a request.
const CONTROL_TIMEOUT_MS: u32 = 5000;

/// A transfer to submit.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    pub kind: TransferType,
    pub setup: TransferSetup,
    pub options: TransferOptions,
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

    pub fn control_in(setup: TransferSetup, length: u16) -> Self {
        Self { setup, ..Self::read(TransferType::Control, 0, length.into()) }.timeout_ms(CONTROL_TIMEOUT_MS)
    }

    pub fn control_out(setup: TransferSetup, data: &'a [u8]) -> Self {
        Self { setup, ..Self::write(TransferType::Control, 0, data) }.timeout_ms(CONTROL_TIMEOUT_MS)
    }

    pub fn timeout_ms(mut self, timeout_ms: u32) -> Self {
        self.options.timeout_ms = timeout_ms;
        self
    }

    pub fn stream(mut self, stream_id: u32) -> Self {
        self.options.stream_id = stream_id;
        self
    }

    pub fn iso_packets(mut self, count: u32) -> Self {
        self.options.iso_packets = count;
        self
    }
}

impl TransferSetup {
    pub const fn new(request_type: u8, request: u8, value: u16, index: u16) -> Self {
        Self { bm_request_type: request_type, b_request: request, w_value: value, w_index: index }
    }
}
