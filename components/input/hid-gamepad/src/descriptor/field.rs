use std::ops::RangeInclusive;

use super::item::sign_extend;

/// A usage page in the high 16 bits, and a usage id in the low.
pub type Usage = u32;

/// The values that an element may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Logical {
    pub minimum: i64,
    pub maximum: i64,
}

impl Logical {
    /// How far `value` is above the minimum, if it is in range.
    pub fn index(self, value: i64) -> Option<u32> {
        (self.minimum..=self.maximum).contains(&value).then(|| (value - self.minimum) as u32)
    }
}

/// One Input item: `count` elements of `size` bits each (6.2.2.5).
#[derive(Clone, Debug)]
pub struct Field {
    /// An index into [`Descriptor::applications`](super::Descriptor::applications).
    pub application: usize,
    /// 0 if reports have no ids.
    pub report_id: u8,
    /// In bits from the start of the report, counting its id.
    pub offset: u32,
    /// 1 to 32.
    pub size: u32,
    pub count: u32,
    pub logical: Logical,
    /// Each element names a usage that is active. Otherwise each has a usage of its own, in order.
    pub array: bool,
    pub relative: bool,
    /// A value out of range means that the control has none.
    pub null_state: bool,
    pub(super) usages: Vec<RangeInclusive<Usage>>,
}

impl Field {
    /// Each usage within `wanted`, with its position among the field's usages.
    pub fn usages_in(&self, wanted: RangeInclusive<Usage>) -> impl Iterator<Item = (u64, Usage)> {
        let mut next = 0;
        self.usages.iter().flat_map(move |range| {
            let (position, start) = (next, *range.start());
            next += u64::from(range.end() - start) + 1;
            let common = start.max(*wanted.start())..=*range.end().min(wanted.end());
            common.map(move |usage| (position + u64::from(usage - start), usage))
        })
    }

    /// Whether `value` says that the control has none.
    #[inline(always)]
    pub fn is_null(&self, value: i64) -> bool {
        self.null_state && self.logical.index(value).is_none()
    }

    /// The value of an element, which need not start or end on a byte (8.4). Bits past `report` read as 0.
    #[inline(always)]
    pub fn value(&self, report: &[u8], element: u32) -> i64 {
        let offset = self.offset + element * self.size;
        let (first, shift) = (offset as usize / 8, offset % 8);
        let window = match (report.get(first..).unwrap_or_default(), report.last_chunk()) {
            (rest, _) if let Some(bytes) = rest.first_chunk() => u64::from_le_bytes(*bytes),
            (rest @ [_, ..], Some(last)) => u64::from_le_bytes(*last) >> (64 - 8 * rest.len()),
            (rest, _) => rest.iter().rev().fold(0, |window, &byte| window << 8 | u64::from(byte)),
        };
        let bits = (window >> shift & ((1 << self.size) - 1)) as u32;
        // 6.2.2.7: values are signed only if the range is.
        if self.logical.minimum < 0 { sign_extend(bits, self.size) } else { bits.into() }
    }
}
