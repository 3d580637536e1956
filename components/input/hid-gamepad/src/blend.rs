//! The controls that are more than one element read as it is: those with several sources, or with part of an axis.

use usbstack_input::State;

use crate::control::Control;
use crate::descriptor::Field;
use crate::wire::Wire;

/// The last level of each source, since a control's sources can be in different reports.
#[derive(Default)]
pub struct Blend {
    /// Those of one control are together.
    levels: Vec<(Control, i32)>,
}

/// A wire, and the place of its level.
pub type Source = (Wire, usize);

impl Blend {
    /// Takes all the wires of one control.
    pub fn add(&mut self, wires: &[Wire]) -> Vec<Source> {
        let mut firsts: Vec<&Wire> = Vec::new();
        let mut sources = Vec::new();
        for wire in wires {
            // A usage that comes in two reports is one source.
            let is_same = |first: &&Wire| {
                (first.element.usage, first.reading, first.half) == (wire.element.usage, wire.reading, wire.half)
                    && first.element.report_id != wire.element.report_id
            };
            let place = firsts.iter().position(is_same).unwrap_or_else(|| {
                firsts.push(wire);
                firsts.len() - 1
            });
            sources.push((*wire, self.levels.len() + place));
        }
        self.levels.extend(firsts.iter().map(|first| (first.control, 0)));
        sources
    }

    /// Reads the sources that are in this report. Each control follows the first of its sources that is not at rest.
    #[inline(never)]
    pub fn update(&mut self, sources: &[Source], fields: &[Field], report: &[u8], state: &mut State) {
        for (wire, place) in sources {
            self.levels[*place].1 = wire.level(fields, report);
        }
        for levels in self.levels.chunk_by(|one, other| one.0 == other.0) {
            let level = levels.iter().map(|(_, level)| *level).find(|level| *level != 0);
            levels[0].0.put(state, level.unwrap_or(0));
        }
    }
}
