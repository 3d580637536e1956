//! An emulated device that fails once, or damages one of its replies, whatever its class.

use usbstack_backend::Setup;
use usbstack_check::Fault;
use usbstack_emulator::{Descriptors, Event, Model, Reply, Token};

/// Mutations take turns on this many of a device's first replies.
const MUTATED_REPLIES: u32 = 16;
/// The answers from one place of a fault to the next. It is odd, so that a stick's data and status both get some.
const FAULT_SPACING: u32 = 3;
/// A device that has nothing to say must meet its fault too, so being asked this often counts as an answer.
const SILENCES_IN_AN_ANSWER: u32 = 32;

#[derive(Clone, Copy)]
pub enum Meddling {
    /// At this place, from 0.
    Fault(Fault, u32),
    /// With this seed.
    Mutation(u32),
}

pub struct Meddled<M> {
    model: M,
    /// `None` once a fault has struck.
    meddling: Option<Meddling>,
    /// In silences.
    progress: u32,
    replies: u32,
}

impl<M> Meddled<M> {
    pub fn new(model: M, meddling: Meddling) -> Self {
        Self { model, meddling: Some(meddling), progress: 0, replies: 0 }
    }

    fn mutated(&mut self, mut reply: Reply) -> Reply {
        if let (Some(Meddling::Mutation(seed)), Reply::Data(bytes)) = (self.meddling, &mut reply)
            && !bytes.is_empty()
        {
            if self.replies == seed % MUTATED_REPLIES {
                mutate(bytes, fastrand::Rng::with_seed(seed.into()));
            }
            self.replies = self.replies.saturating_add(1);
        }
        reply
    }
}

fn mutate(bytes: &mut Vec<u8>, mut random: fastrand::Rng) {
    match random.u8(..4) {
        0 => bytes.truncate(random.usize(..bytes.len())),
        1 => bytes.extend((0..random.u8(1..)).map(|_| random.u8(..))),
        flips => (1..flips).for_each(|_| {
            let place = random.usize(..bytes.len());
            bytes[place] ^= random.u8(1..);
        }),
    }
}

impl<M: Model> Model for Meddled<M> {
    fn descriptors(&self) -> Descriptors {
        self.model.descriptors()
    }

    fn control(&mut self, token: &mut Token, setup: Setup, data: &[u8]) -> Reply {
        let reply = self.model.control(token, setup, data);
        self.mutated(reply)
    }

    fn read(&mut self, token: &mut Token) -> Reply {
        if let Some(Meddling::Fault(fault, place)) = self.meddling
            && self.progress >= place * FAULT_SPACING * SILENCES_IN_AN_ANSWER
        {
            self.meddling = None;
            return match fault {
                Fault::Refusal => Reply::Stall,
                Fault::Unplug => Reply::Unplug,
                Fault::Glitch => Reply::BusError,
            };
        }
        let reply = self.model.read(token);
        let is_silent = matches!(reply, Reply::Nak | Reply::NakUntil(_));
        self.progress = self.progress.saturating_add(if is_silent { 1 } else { SILENCES_IN_AN_ANSWER });
        self.mutated(reply)
    }

    fn write(&mut self, token: &mut Token, data: &[u8]) -> Reply {
        self.model.write(token, data)
    }

    fn accept(&mut self, event: Event) -> bool {
        self.model.accept(event)
    }

    fn bytes_per_second(&self) -> Option<u64> {
        self.model.bytes_per_second()
    }
}
