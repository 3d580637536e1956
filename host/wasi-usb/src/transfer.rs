//! A transfer's life: prepared, submitted once, awaited once.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;

use usbstack_backend::{self as backend, Error, Request, Result};
use wasmtime::component::{LinkerInstance, Resource, ResourceType, WasmList};

use crate::handle::Slot;
use crate::wit::transfers::{Host, HostTransfer, TransferOptions, TransferSetup, TransferType};
use crate::{Reply, UsbControl, UsbCtxView, UsbView, convert, reply, view};

/// An eighth of a second of microframes.
const MAX_ISO_PACKETS: u32 = 1024;

pub struct Transfer {
    state: State,
    /// Counted against the bytes that a guest may hold.
    length: u32,
    timed: bool,
    /// A cancel came before its end.
    cancelled: bool,
}

enum State {
    Prepared(Arc<Slot>, Request),
    Submitted(Box<dyn backend::Transfer>),
    /// The back end refused it.
    Failed(Error),
}

/// Only what a wait needs, since each await copies its future to the heap.
struct Awaited {
    running: Box<dyn backend::Transfer>,
    timed: bool,
    cancelled: bool,
}

fn check_shape(kind: TransferType, length: u32, options: TransferOptions) -> Result<()> {
    let TransferOptions { endpoint, stream_id, iso_packets, .. } = options;
    let fits = match kind {
        TransferType::Control => length <= u16::MAX.into(),
        TransferType::Bulk | TransferType::Interrupt => true,
        TransferType::Isochronous => (1..=MAX_ISO_PACKETS).contains(&iso_packets) && length.is_multiple_of(iso_packets),
    };
    // Endpoint 0 under another type would slip past the checks on control requests.
    let addressed = endpoint & 0x70 == 0 && (kind == TransferType::Control || endpoint & 0x0f != 0);
    let streamed = stream_id == 0 || kind == TransferType::Bulk;
    if fits && addressed && streamed { Ok(()) } else { Err(Error::InvalidParam) }
}

impl Transfer {
    fn submit(&mut self, data: Vec<u8>) -> Result<()> {
        let State::Prepared(slot, request) = &self.state else {
            return Err(Error::Busy);
        };
        // libusb's callers pass the buffer that they mean to receive into.
        let data = if request.is_in() { Vec::new() } else { data };
        if !request.is_in() && data.len() != request.length as usize {
            return Err(Error::InvalidParam);
        }
        let submitted = slot.with(|handle| handle.submit(Request { data, ..request.clone() }));
        let outcome = submitted.as_ref().map(drop).map_err(|error| *error);
        self.state = submitted.map_or_else(State::Failed, State::Submitted);
        outcome
    }

    fn into_awaited(self) -> Result<Awaited> {
        match self.state {
            State::Prepared(..) => Err(Error::InvalidParam),
            State::Failed(error) => Err(error),
            State::Submitted(running) => Ok(Awaited { running, timed: self.timed, cancelled: self.cancelled }),
        }
    }
}

impl Awaited {
    async fn finish(&mut self, control: &UsbControl) -> Result<Vec<u8>> {
        // The guest would take it for the end that it asked for, so the interrupt is left for the next wait.
        let is_interrupted = || !self.cancelled && control.take_interrupt();
        let result = poll_fn(|context| {
            if is_interrupted() {
                return Poll::Ready(Err(Error::Interrupted));
            }
            if let Poll::Ready(completion) = self.running.poll(context) {
                return Poll::Ready(completion.into_result());
            }
            control.begin_wait(self.timed);
            control.wake_on_interrupt(context.waker());
            // One may have come before the waker was in place.
            if is_interrupted() { Poll::Ready(Err(Error::Interrupted)) } else { Poll::Pending }
        })
        .await;
        control.end_wait();
        result
    }
}

impl UsbCtxView<'_> {
    pub(crate) fn prepare(
        &mut self,
        slot: Arc<Slot>,
        kind: TransferType,
        setup: TransferSetup,
        length: u32,
        options: TransferOptions,
    ) -> Result<Resource<Transfer>> {
        let held = self.ctx.held_bytes + u64::from(length);
        if length > self.ctx.limits.transfer_bytes || held > self.ctx.limits.held_bytes {
            return Err(Error::NoMem);
        }
        check_shape(kind, length, options)?;
        let state = State::Prepared(slot, convert::request(kind, setup, length, options));
        let transfer = self.lend(Transfer { state, length, timed: options.timeout_ms != 0, cancelled: false })?;
        self.ctx.held_bytes = held;
        Ok(transfer)
    }

    fn release(&mut self, transfer: Resource<Transfer>) -> wasmtime::Result<Transfer> {
        let transfer = self.take_back(transfer)?;
        self.ctx.held_bytes -= u64::from(transfer.length);
        Ok(transfer)
    }
}

impl HostTransfer for UsbCtxView<'_> {
    fn submit_transfer(&mut self, transfer: Resource<Transfer>, data: Vec<u8>) -> Reply<()> {
        self.ctx.traffic.bytes_from_guest += data.len() as u64;
        reply(self.table.get_mut(&transfer)?.submit(data))
    }

    fn cancel_transfer(&mut self, transfer: Resource<Transfer>) -> Reply<()> {
        let Transfer { state: State::Submitted(running), cancelled: cancelled @ false, .. } =
            self.table.get_mut(&transfer)?
        else {
            return reply(Err(Error::NotFound));
        };
        *cancelled = running.is_pending();
        running.cancel();
        reply(Ok(()))
    }

    fn drop(&mut self, transfer: Resource<Transfer>) -> wasmtime::Result<()> {
        self.release(transfer).map(drop)
    }
}

impl Host for UsbCtxView<'_> {
    async fn await_transfer(&mut self, transfer: Resource<Transfer>) -> Reply<Vec<u8>> {
        let awaited = self.release(transfer)?.into_awaited();
        let result = match awaited {
            Ok(mut awaited) => awaited.finish(&self.ctx.control).await,
            Err(error) => Err(error),
        };
        self.ctx.traffic.transfers += 1;
        self.ctx.traffic.bytes_to_guest += result.as_ref().map_or(0, Vec::len) as u64;
        reply(result)
    }
}

/// As the generated bindings would, but for the data of a write: theirs copy it more slowly, while the bus waits.
pub(crate) fn link<T: UsbView + 'static>(transfers: &mut LinkerInstance<'_, T>) -> wasmtime::Result<()> {
    transfers.resource("transfer", ResourceType::host::<Transfer>(), |mut store, number| {
        HostTransfer::drop(&mut view(store.data_mut()), Resource::new_own(number))
    })?;
    transfers.func_wrap("[method]transfer.submit-transfer", |mut store, (transfer, data): (_, WasmList<u8>)| {
        let data = data.as_le_slice(&store).to_vec();
        Ok((view(store.data_mut()).submit_transfer(transfer, data)?,))
    })?;
    transfers.func_wrap("[method]transfer.cancel-transfer", |mut store, (transfer,)| {
        Ok((view(store.data_mut()).cancel_transfer(transfer)?,))
    })?;
    transfers.func_wrap_async("await-transfer", |mut store, (transfer,)| {
        Box::new(async move { Ok((view(store.data_mut()).await_transfer(transfer).await?,)) })
    })
}
