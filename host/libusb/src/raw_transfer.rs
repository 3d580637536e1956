//! A `libusb_transfer` and its buffer: from a request, and to a completion.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::ptr::NonNull;

use rusb::constants::*;
use rusb::ffi::*;
use usbstack_backend::{Completion, Error, Packet, Request, Result, SetupPacket, TransferKind};
use zerocopy::IntoBytes;

use crate::error::{from_code, from_status};

const SETUP_LENGTH: usize = size_of::<SetupPacket>();

pub struct RawTransfer {
    raw: NonNull<libusb_transfer>,
    /// Bulk and interrupt IN receive into its spare capacity.
    buffer: Vec<u8>,
    /// As requested, without a setup packet.
    length: usize,
    kind: TransferKind,
    is_in: bool,
}

// SAFETY: libusb's transfers are tied to no thread.
unsafe impl Send for RawTransfer {}

impl RawTransfer {
    pub fn new(request: Request) -> Result<Self> {
        let (kind, is_in, length) = (request.kind, request.is_in(), request.length as usize);
        // The lengths below are handed to libusb, so this is not left to the caller.
        if !request.is_well_formed() {
            return Err(Error::InvalidParam);
        }
        let transfer_type = match (kind, request.stream) {
            (TransferKind::Control, 0) => LIBUSB_TRANSFER_TYPE_CONTROL,
            (TransferKind::Isochronous, 0) => LIBUSB_TRANSFER_TYPE_ISOCHRONOUS,
            (TransferKind::Interrupt, 0) => LIBUSB_TRANSFER_TYPE_INTERRUPT,
            (TransferKind::Bulk, 0) => LIBUSB_TRANSFER_TYPE_BULK,
            (TransferKind::Bulk, _) => LIBUSB_TRANSFER_TYPE_BULK_STREAM,
            _ => return Err(Error::InvalidParam),
        };

        let mut buffer = request.data;
        if kind == TransferKind::Control {
            buffer.splice(..0, SetupPacket::new(request.setup, length as u16).as_bytes().iter().copied());
        }
        let total = if is_in { buffer.len() + length } else { buffer.len() };
        let count = |count: usize| c_int::try_from(count).map_err(|_| Error::NoMem);
        let (total_bytes, packet_count) = (count(total)?, count(request.packets.len())?);
        buffer.try_reserve_exact(total - buffer.len()).map_err(|_| Error::NoMem)?;
        if matches!(kind, TransferKind::Control | TransferKind::Isochronous) {
            buffer.resize(total, 0);
        }
        // To libusb 0 means no timeout, so a short one must not round down to it.
        let timeout = request.timeout.map_or(0, |time| time.as_nanos().div_ceil(1_000_000).clamp(1, u32::MAX.into()));

        // SAFETY: it takes any count that is not negative.
        let raw = NonNull::new(unsafe { libusb_alloc_transfer(packet_count) }).ok_or(Error::NoMem)?;
        let mut this = Self { raw, buffer, length, kind, is_in };
        // SAFETY: the transfer is new, zeroed and ours alone, with room for `packet_count` packets.
        unsafe {
            let raw = raw.as_ptr();
            (*raw).endpoint = request.endpoint;
            (*raw).transfer_type = transfer_type;
            (*raw).timeout = timeout as u32;
            (*raw).buffer = this.buffer.as_mut_ptr();
            (*raw).length = total_bytes;
            (*raw).num_iso_packets = packet_count;
            libusb_transfer_set_stream_id(raw, request.stream);
            for (packet, length) in this.packets().iter_mut().zip(request.packets) {
                packet.length = length;
            }
        }
        Ok(this)
    }

    /// # Safety
    /// It is called once. If it succeeds, then until `callback` runs `handle` stays open, and `self` is not
    /// dropped and is used only to `cancel`.
    pub unsafe fn submit(
        &mut self,
        handle: *mut libusb_device_handle,
        callback: libusb_transfer_cb_fn,
        user_data: *mut c_void,
    ) -> Result<()> {
        let raw = self.raw.as_ptr();
        // SAFETY: the transfer is not yet libusb's, and the caller keeps it and its buffer alive while it is.
        unsafe {
            (*raw).dev_handle = handle;
            (&raw mut (*raw).callback).write(callback);
            (*raw).user_data = user_data;
            from_code(libusb_submit_transfer(raw)).map(drop)
        }
    }

    /// # Safety
    /// It was submitted, and its handle is still open.
    pub unsafe fn cancel(&self) {
        // SAFETY: the caller's promise. A failure means that the transfer is already ending.
        unsafe { libusb_cancel_transfer(self.raw.as_ptr()) };
    }

    /// # Safety
    /// Its callback has been called.
    pub unsafe fn finish(mut self) -> Completion {
        let raw = self.raw.as_ptr();
        // SAFETY: libusb is done with the transfer.
        let (status, moved) = unsafe { (from_status((*raw).status), (*raw).actual_length) };
        let mut moved = self.length.min(moved as usize);
        let mut data = std::mem::take(&mut self.buffer);
        let mut packets = Vec::new();
        match self.kind {
            // SAFETY: as above.
            TransferKind::Isochronous => (packets, moved) = join_packets(unsafe { self.packets() }, &mut data),
            TransferKind::Control => drop(data.drain(..SETUP_LENGTH)),
            // SAFETY: the capacity is at least `length`, and the system has written the first `moved` bytes.
            _ if self.is_in => unsafe { data.set_len(moved) },
            _ => {}
        }
        data.truncate(moved);
        // A timeout or a cancel that came after the last byte stopped nothing, and the caller must not send it again.
        let is_whole = moved > 0 && moved == self.length;
        let status =
            if is_whole && matches!(status, Err(Error::Timeout | Error::Interrupted)) { Ok(()) } else { status };
        Completion { status, moved: data.len() as u32, data: if self.is_in { data } else { Vec::new() }, packets }
    }

    /// # Safety
    /// The transfer is not in flight.
    unsafe fn packets(&mut self) -> &mut [libusb_iso_packet_descriptor] {
        let raw = self.raw.as_ptr();
        // SAFETY: the array follows the struct in one allocation, which was made for this count.
        unsafe {
            std::slice::from_raw_parts_mut((&raw mut (*raw).iso_packet_desc).cast(), (*raw).num_iso_packets as usize)
        }
    }
}

impl Drop for RawTransfer {
    fn drop(&mut self) {
        // SAFETY: `submit` forbids a drop in flight. libusb allows this inside the callback.
        unsafe { libusb_free_transfer(self.raw.as_ptr()) }
    }
}

/// Each packet has a slot of its full length. Closes the gaps, and gives the bytes that remain.
fn join_packets(descriptors: &[libusb_iso_packet_descriptor], data: &mut [u8]) -> (Vec<Packet>, usize) {
    let (mut slot, mut joined) = (0, 0);
    let packets = descriptors.iter().map(|descriptor| {
        let status = from_status(descriptor.status);
        let moved = status.map_or(0, |()| descriptor.actual_length.min(descriptor.length));
        data.copy_within(slot..slot + moved as usize, joined);
        slot += descriptor.length as usize;
        joined += moved as usize;
        Packet { status, moved }
    });
    (packets.collect(), joined)
}

#[cfg(test)]
mod tests {
    use usbstack_backend::Setup;

    use super::*;

    #[test]
    fn short_and_failed_packets_leave_no_gaps() {
        let ended = [(2, LIBUSB_TRANSFER_COMPLETED), (3, LIBUSB_TRANSFER_ERROR), (4, LIBUSB_TRANSFER_COMPLETED)];
        let ended =
            ended.map(|(actual_length, status)| libusb_iso_packet_descriptor { length: 4, actual_length, status });
        let mut data = *b"ab..xxx.cdef";
        let (packets, joined) = join_packets(&ended, &mut data);
        assert_eq!(&data[..joined], b"abcdef");
        let packets: Vec<_> = packets.iter().map(|packet| (packet.status, packet.moved)).collect();
        assert_eq!(packets, [(Ok(()), 2), (Err(Error::Io), 0), (Ok(()), 4)]);
    }

    #[test]
    fn request_whose_lengths_disagree_never_reaches_libusb() {
        let isochronous = Request::read(TransferKind::Isochronous, 0x81, 8);
        for request in [
            Request { length: 9, ..Request::write(TransferKind::Bulk, 1, vec![0; 8]) },
            Request { data: vec![0], ..Request::read(TransferKind::Bulk, 0x81, 1) },
            Request { packets: vec![4, 5], ..isochronous.clone() },
            Request { packets: vec![u32::MAX, 9], ..isochronous.clone() },
            isochronous,
            Request::control_out(Setup::default(), vec![0; 65536]),
        ] {
            assert_eq!(RawTransfer::new(request).err(), Some(Error::InvalidParam));
        }
    }
}
