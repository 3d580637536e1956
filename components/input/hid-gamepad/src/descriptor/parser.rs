//! The item state table (5.4).

use std::ops::RangeInclusive;

use usbstack_input::MAX_REPORT;

use super::item::Item;
use super::{Descriptor, Field, Logical, Malformed, Usage};

// Main items (6.2.2.4).
const INPUT: u8 = 0x80;
const OUTPUT: u8 = 0x90;
const FEATURE: u8 = 0xb0;
const COLLECTION: u8 = 0xa0;
const END_COLLECTION: u8 = 0xc0;
// Global items (6.2.2.7).
const USAGE_PAGE: u8 = 0x04;
const LOGICAL_MINIMUM: u8 = 0x14;
const LOGICAL_MAXIMUM: u8 = 0x24;
const REPORT_SIZE: u8 = 0x74;
const REPORT_ID: u8 = 0x84;
const REPORT_COUNT: u8 = 0x94;
const PUSH: u8 = 0xa4;
const POP: u8 = 0xb4;
// Local items (6.2.2.8).
const USAGE: u8 = 0x08;
const USAGE_MINIMUM: u8 = 0x18;
const USAGE_MAXIMUM: u8 = 0x28;
const DELIMITER: u8 = 0xa8;
// The data of an Input item (6.2.2.5), and of a Collection (6.2.2.6).
const CONSTANT: u32 = 1 << 0;
const VARIABLE: u32 = 1 << 1;
const RELATIVE: u32 = 1 << 2;
const NULL_STATE: u32 = 1 << 6;
const APPLICATION: u32 = 1;

/// The most that a control transfer can carry.
const MAX_DESCRIPTOR: usize = u16::MAX as usize;
/// Linux allows four.
const MAX_PUSHES: usize = 32;

type Step = Result<(), &'static str>;

#[derive(Clone, Copy, Default)]
struct Globals {
    page: u16,
    minimum: i64,
    maximum: Item,
    size: u32,
    count: u32,
    report_id: u8,
}

#[derive(Default)]
struct Locals {
    /// The first and last of each range. They get their page at the main item.
    usages: Vec<(Declared, Declared)>,
    minimum: Option<Declared>,
    maximum: Option<Declared>,
    /// How many usages there were when a set of alternatives opened.
    set_start: Option<usize>,
}

/// A usage as it was written.
#[derive(Clone, Copy)]
struct Declared {
    usage: Usage,
    /// It has four bytes, and so its own page.
    extended: bool,
}

struct Parser {
    globals: Globals,
    pushed: Vec<Globals>,
    locals: Locals,
    depth: usize,
    application: Option<usize>,
    input_bits: [u32; 256],
    descriptor: Descriptor,
}

pub fn parse(bytes: &[u8]) -> Result<Descriptor, Malformed> {
    if bytes.len() > MAX_DESCRIPTOR {
        return Err(Malformed { offset: MAX_DESCRIPTOR, reason: "it is longer than 65535 bytes" });
    }
    let (globals, pushed, locals, applications, fields) = Default::default();
    let descriptor = Descriptor { applications, fields, numbered: false, input_lengths: [0; 256] };
    let mut parser = Parser { globals, pushed, locals, depth: 0, application: None, input_bits: [0; 256], descriptor };
    let mut rest = bytes;
    while !rest.is_empty() {
        let offset = bytes.len() - rest.len();
        let item = Item::take(&mut rest).ok_or("it ends inside an item");
        item.and_then(|item| parser.item(item)).map_err(|reason| Malformed { offset, reason })?;
    }
    parser.finish().map_err(|reason| Malformed { offset: bytes.len(), reason })
}

impl Parser {
    fn item(&mut self, item: Item) -> Step {
        let (globals, locals) = (&mut self.globals, &mut self.locals);
        let extended = item.size == 4;
        let page = if extended { 0 } else { u32::from(globals.page) << 16 };
        let declared = Declared { usage: page | item.unsigned, extended };
        match item.tag {
            INPUT | OUTPUT | FEATURE | COLLECTION | END_COLLECTION => return self.main_item(item),
            USAGE_PAGE => globals.page = item.unsigned.try_into().map_err(|_| "a usage page is above 0xffff")?,
            LOGICAL_MINIMUM => globals.minimum = item.signed(),
            LOGICAL_MAXIMUM => globals.maximum = item,
            REPORT_SIZE => globals.size = item.unsigned,
            REPORT_COUNT => globals.count = item.unsigned,
            REPORT_ID if (1..=255).contains(&item.unsigned) => {
                globals.report_id = item.unsigned as u8;
                self.descriptor.numbered = true;
            }
            REPORT_ID => return Err("a report id is not from 1 to 255"),
            PUSH if self.pushed.len() == MAX_PUSHES => return Err("more than 32 Push items are open"),
            PUSH => self.pushed.push(*globals),
            POP => *globals = self.pushed.pop().ok_or("a Pop has no Push")?,
            USAGE => locals.usages.push((declared, declared)),
            USAGE_MINIMUM => locals.minimum = Some(declared),
            USAGE_MAXIMUM => locals.maximum = Some(declared),
            DELIMITER => match (item.unsigned, locals.set_start.take()) {
                (1, None) => locals.set_start = Some(locals.usages.len()),
                // The first of a set of alternatives is the preferred one.
                (0, Some(start)) => locals.usages.truncate(start + 1),
                _ => return Err("a Delimiter has no partner"),
            },
            // Units, physical ranges, strings, and the reserved items that pad some descriptors.
            _ => {}
        }
        if let Some(range @ (first, last)) = locals.minimum.zip(locals.maximum) {
            if first.usage as u16 > last.usage as u16 {
                return Err("a Usage Minimum is above its Usage Maximum");
            }
            locals.usages.push(range);
            (locals.minimum, locals.maximum) = (None, None);
        }
        Ok(())
    }

    fn main_item(&mut self, item: Item) -> Step {
        let usages = std::mem::take(&mut self.locals).finish(self.globals.page)?;
        match item.tag {
            INPUT => self.input(item.unsigned, usages)?,
            COLLECTION => {
                if self.depth == 0 && item.unsigned == APPLICATION {
                    self.application = Some(self.descriptor.applications.len());
                    self.descriptor.applications.push(usages.first().map_or(0, |range| *range.start()));
                }
                self.depth += 1;
            }
            END_COLLECTION => {
                self.depth = self.depth.checked_sub(1).ok_or("an End Collection has no Collection")?;
                self.application = self.application.filter(|_| self.depth > 0);
            }
            _ => {}
        }
        Ok(())
    }

    fn input(&mut self, flags: u32, usages: Vec<RangeInclusive<Usage>>) -> Step {
        let Globals { minimum, maximum, size, count, report_id, .. } = self.globals;
        let bits = &mut self.input_bits[usize::from(report_id)];
        let offset = (*bits).max(if report_id == 0 { 0 } else { 8 });
        let end = size.checked_mul(count).and_then(|length| length.checked_add(offset));
        *bits = end.filter(|end| *end <= MAX_REPORT * 8).ok_or("a report is longer than 16 KiB")?;
        // Wider elements are opaque data.
        let has_values = flags & CONSTANT == 0 && (1..=32).contains(&size) && count > 0;
        if let Some(application) = self.application.filter(|_| has_values) {
            // Devices write 255 as the one byte 0xff, which the specification would read as -1.
            let maximum = if minimum < 0 { maximum.signed() } else { maximum.unsigned.into() };
            self.descriptor.fields.push(Field {
                application,
                report_id,
                offset,
                size,
                count,
                logical: Logical { minimum, maximum },
                array: flags & VARIABLE == 0,
                relative: flags & RELATIVE != 0,
                null_state: flags & NULL_STATE != 0,
                usages,
            });
        }
        Ok(())
    }

    fn finish(self) -> Result<Descriptor, &'static str> {
        if self.depth > 0 {
            return Err("a Collection has no End Collection");
        }
        Ok(Descriptor { input_lengths: self.input_bits.map(|bits| bits.div_ceil(8)), ..self.descriptor })
    }
}

impl Locals {
    /// 6.2.2.8 joins usages to the page that holds at the main item, but many devices mean the one that held at
    /// the usage. As in Linux, a late page reaches back only as far as a usage that already has it.
    fn finish(mut self, page: u16) -> Result<Vec<RangeInclusive<Usage>>, &'static str> {
        if self.set_start.is_some() {
            return Err("a Delimiter has no partner");
        }
        let page = u32::from(page) << 16;
        let short = self.usages.iter_mut().rev().map(|(first, _)| first).filter(|first| !first.extended);
        for first in short.take_while(|first| first.usage & !0xffff != page) {
            first.usage = page | first.usage & 0xffff;
        }
        Ok(self.usages.iter().map(|(first, last)| first.usage..=first.usage & !0xffff | last.usage & 0xffff).collect())
    }
}
