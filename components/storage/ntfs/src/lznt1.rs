//! LZNT1 (MS-XCA, 2.5).

use usbstack_read_only_fs::damaged;
use usbstack_storage::Result;

/// What one chunk stands for. A shorter one is padded with zeros.
pub const CHUNK: u64 = 4096;
const IS_PACKED: u16 = 0x8000;
const LENGTH: u16 = 0x0FFF;

/// The first `size` bytes that `packed` stands for.
pub fn unpack(mut packed: &[u8], size: usize) -> Result<Vec<u8>> {
    let mut plain = vec![0; size.next_multiple_of(CHUNK as usize)];
    for out in plain.chunks_mut(CHUNK as usize) {
        let Some((header, rest)) = packed.split_first_chunk().filter(|(header, _)| **header != [0; 2]) else { break };
        let header = u16::from_le_bytes(*header);
        let unpacked = rest.split_at_checked(usize::from(header & LENGTH) + 1).and_then(|(chunk, rest)| {
            packed = rest;
            if header & IS_PACKED != 0 {
                return unpack_chunk(chunk, out);
            }
            out[..chunk.len()].copy_from_slice(chunk);
            Some(())
        });
        unpacked.ok_or_else(|| damaged("a file's compressed data is invalid"))?;
    }
    plain.truncate(size);
    Ok(plain)
}

/// A byte of flags comes before each eight items, which are plain bytes or copies of earlier ones.
fn unpack_chunk(mut chunk: &[u8], out: &mut [u8]) -> Option<()> {
    let mut end = 0;
    while let Some(&flags) = chunk.split_off_first() {
        for item in 0..8 {
            let Some(&first) = chunk.split_off_first() else { break };
            if flags >> item & 1 == 0 {
                *out.get_mut(end)? = first;
                end += 1;
                continue;
            }
            // The distance gets as many bits as it can need here, and the length the rest.
            let word = usize::from(u16::from_le_bytes([first, *chunk.split_off_first()?]));
            let length_bits = (end.checked_sub(1)? as u16).leading_zeros().min(12);
            let (from, length) = (end.checked_sub((word >> length_bits) + 1)?, (word & ((1 << length_bits) - 1)) + 3);
            let until = Some(end + length).filter(|until| *until <= out.len())?;
            // A copy that overlaps itself repeats, and so can double each time.
            while end < until {
                let count = (end - from).min(until - end);
                out.copy_within(from..from + count, end);
                end += count;
            }
        }
    }
    Some(())
}
