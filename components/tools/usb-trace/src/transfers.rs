use std::fmt;
use std::sync::atomic::{AtomicU32, Ordering};

use usbstack_usb::bindings::wasi::usb::{device::DeviceHandle, transfers as below};
use usbstack_usb::{Result, WasiTransfer};

use crate::bindings::exports::wasi::usb::transfers::{
    Guest, GuestTransfer, Transfer, TransferOptions, TransferSetup, TransferType,
};
use crate::{Tracer, print, traced};

/// Enough for a bulk-only command wrapper or a UAS command.
const SHOWN_BYTES: usize = 32;

/// Transfers overlap, so a number ties each one's lines together.
static NEXT_NUMBER: AtomicU32 = AtomicU32::new(1);

pub struct TracedTransfer {
    /// `None` once it is awaited.
    below: Option<WasiTransfer>,
    number: u32,
    description: String,
}

/// The first bytes of some data, in hex.
struct Preview<'a>(&'a [u8]);

impl fmt::Display for Preview<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().take(SHOWN_BYTES).try_for_each(|byte| write!(f, " {byte:02x}"))?;
        f.write_str(if self.0.len() > SHOWN_BYTES { " ..." } else { "" })
    }
}

impl TracedTransfer {
    pub fn create(
        handle: &DeviceHandle,
        kind: TransferType,
        setup: TransferSetup,
        size: u32,
        options: TransferOptions,
    ) -> Result<Transfer> {
        let TransferSetup { bm_request_type, b_request, w_value, w_index } = setup;
        let TransferOptions { endpoint, timeout_ms, stream_id, iso_packets } = options;
        let (kind, target) = match kind {
            TransferType::Control => (
                below::TransferType::Control,
                format!("control {bm_request_type:02x} {b_request:02x} {w_value:04x} {w_index:04x}"),
            ),
            TransferType::Bulk if stream_id > 0 => {
                (below::TransferType::Bulk, format!("bulk {endpoint:#04x} stream {stream_id}"))
            }
            TransferType::Bulk => (below::TransferType::Bulk, format!("bulk {endpoint:#04x}")),
            TransferType::Interrupt => (below::TransferType::Interrupt, format!("interrupt {endpoint:#04x}")),
            TransferType::Isochronous => (below::TransferType::Isochronous, format!("isochronous {endpoint:#04x}")),
        };
        let description = format!("{target}, {size} bytes");
        let setup = below::TransferSetup { bm_request_type, b_request, w_value, w_index };
        let options = below::TransferOptions { endpoint, timeout_ms, stream_id, iso_packets };
        match handle.new_transfer(kind, setup, size, options) {
            Ok(below) => {
                let number = NEXT_NUMBER.fetch_add(1, Ordering::Relaxed);
                Ok(Transfer::new(Self { below: Some(below), number, description }))
            }
            Err(error) => traced(format_args!("new-transfer {description}"), Err(error)),
        }
    }

    fn below(&self) -> &WasiTransfer {
        self.below.as_ref().expect("awaiting consumes the transfer")
    }
}

impl GuestTransfer for TracedTransfer {
    fn submit_transfer(&self, data: Vec<u8>) -> Result<()> {
        let result = self.below().submit_transfer(&data);
        traced(format_args!("#{} submit {}{}", self.number, self.description, Preview(&data)), result)
    }

    fn cancel_transfer(&self) -> Result<()> {
        traced(format_args!("#{} cancel", self.number), self.below().cancel_transfer())
    }
}

impl Drop for TracedTransfer {
    fn drop(&mut self) {
        if self.below.is_some() {
            print(format_args!("#{} drop", self.number));
        }
    }
}

impl Guest for Tracer {
    type Transfer = TracedTransfer;

    fn await_transfer(transfer: Transfer) -> Result<Vec<u8>> {
        let mut transfer: TracedTransfer = transfer.into_inner();
        let number = transfer.number;
        match below::await_transfer(transfer.below.take().expect("awaiting consumes the transfer")) {
            Ok(data) => {
                print(format_args!("#{number} done, {} bytes in{}", data.len(), Preview(&data)));
                Ok(data)
            }
            failed => traced(format_args!("#{number} failed"), failed),
        }
    }
}
