//! Plays a script to a driver.

use std::collections::VecDeque;
use std::fmt::Display;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use usbstack_backend::Setup;
use usbstack_backend::descriptor::STRING;
use usbstack_emulator::{Descriptors, Model, Reply, Token};

use super::script::{GET_DESCRIPTOR, Script, Step, key};
use crate::usbmon::IN;

/// How long a read waits for the driver to send what came before its answer.
const PATIENCE: Duration = Duration::from_secs(3);
/// How long a device that has no more data stays, if the capture has control requests that may still come.
const LINGER: Duration = Duration::from_millis(250);
const SHOWN_BYTES: usize = 16;

/// A device of a [`Replay`](super::Replay).
pub struct Replayed(pub(super) Arc<Mutex<Script>>);

fn shown<'a>(bytes: impl IntoIterator<Item = &'a u8>) -> String {
    let words = Vec::from_iter(bytes.into_iter().take(SHOWN_BYTES + 1).map(|byte| format!("{byte:02x}")));
    match words.len() {
        0 => "nothing".into(),
        1..=SHOWN_BYTES => words.join(" "),
        _ => words[..SHOWN_BYTES].join(" ") + " ...",
    }
}

impl Step {
    /// How `sent` differs from the start of this step's bytes, as far as the capture kept them.
    fn difference(&self, sent: &[u8]) -> Option<String> {
        let at = self.data.iter().zip(sent).position(|(recorded, sent)| recorded != sent)?;
        let (sent, recorded) = (shown(&sent[at..]), shown(self.data.range(at..)));
        Some(format!("from byte {at} it sends {sent}, where frame {} has {recorded}", self.frame))
    }

    fn length(&self) -> usize {
        self.data.len() + self.missing
    }

    fn cut_short(&self) -> String {
        format!(
            "frame {} lacks the last {} bytes of its data; capture with no snapshot length",
            self.frame, self.missing
        )
    }
}

impl Script {
    fn depart(&mut self, place: impl Display, how: impl Display) -> Reply {
        let text = format!("the driver of {} departs from the capture {place}: {how}", self.id());
        self.departure.get_or_insert(text);
        Reply::Unplug
    }

    fn control(&mut self, length: usize, setup: Setup, sent: &[u8]) -> Result<Reply, String> {
        let next = self.requests.get_mut(&key(setup)).and_then(VecDeque::pop_front);
        let Some(step) = next.as_ref().or(self.described.get(&key(setup))) else {
            // A device need have no strings, so a driver can go on without.
            if (setup.request_type, setup.request, setup.value.to_be_bytes()[0]) == (IN, GET_DESCRIPTOR, STRING) {
                self.lacked_string = true;
                return Ok(Reply::Stall);
            }
            return Err(format!("the capture has no such request left after frame {}", self.reached));
        };
        self.reached = step.frame;
        if setup.request_type & IN != 0 {
            if step.missing > 0 && step.data.len() < length {
                return Err(step.cut_short());
            }
            return Ok(step.failure.clone().unwrap_or_else(|| Reply::Data(step.data.clone().into())));
        }
        match step.difference(sent) {
            Some(difference) => Err(difference),
            None if sent.len() == step.length() => Ok(step.failure.clone().unwrap_or(Reply::Ack)),
            None => Err(format!("it sends {} bytes, where frame {} has {}", sent.len(), step.frame, step.length())),
        }
    }

    /// The endpoint and frame of the first thing that the driver has yet to send.
    fn next_to_be_sent(&self) -> Option<(usize, u8)> {
        self.endpoints.range(..IN).filter_map(|(endpoint, queue)| Some((queue.front()?.frame, *endpoint))).min()
    }

    fn read(&mut self, token: &Token) -> Result<Reply, String> {
        if self.isochronous.contains(&token.endpoint) {
            return Err("isochronous transfers cannot be replayed".into());
        }
        let to_be_sent = self.next_to_be_sent();
        let Some(queue) = self.endpoints.get_mut(&token.endpoint).filter(|queue| !queue.is_empty()) else {
            return self.read_past_the_end(token);
        };
        let step = &mut queue[0];
        if let Some((frame, endpoint)) = to_be_sent.filter(|(frame, _)| *frame < step.frame) {
            let waiting = format!("it waits for data, but first frame {frame} has it send on endpoint {endpoint:#04x}");
            return until(token, PATIENCE).ok_or(waiting);
        }
        self.reached = step.frame;
        if step.missing > 0 && step.data.len() < token.length {
            return Err(step.cut_short());
        }
        // A driver may take in smaller pieces what another took at once.
        let data = Vec::from_iter(step.data.drain(..token.length.min(step.data.len())));
        let failure = queue.pop_front_if(|step| step.length() == 0).and_then(|step| step.failure);
        Ok(failure.unwrap_or(Reply::Data(data)))
    }

    /// The device leaves when nothing is left to play, which ends a driver that would read for ever.
    fn read_past_the_end(&mut self, token: &Token) -> Result<Reply, String> {
        if let Some((frame, endpoint)) = self.next_to_be_sent() {
            let waiting = format!("it waits for more data, but frame {frame} has it send on endpoint {endpoint:#04x}");
            return until(token, PATIENCE).ok_or(waiting);
        }
        let has_more = |queue: &VecDeque<Step>| !queue.is_empty();
        let stay = match (self.endpoints.values().any(has_more), self.requests.values().any(has_more)) {
            (true, _) => PATIENCE,
            (false, true) => LINGER,
            (false, false) => Duration::ZERO,
        };
        let wait = until(token, stay);
        self.ran_out = wait.is_none();
        Ok(wait.unwrap_or(Reply::Unplug))
    }

    fn write(&mut self, endpoint: u8, sent: &[u8]) -> Result<Reply, String> {
        let Some(queue) = self.endpoints.get_mut(&endpoint).filter(|queue| !queue.is_empty()) else {
            return Err(format!(
                "it sends {}, but the capture has no more there after frame {}",
                shown(sent),
                self.reached
            ));
        };
        let step = &mut queue[0];
        self.reached = step.frame;
        step.difference(sent).map_or(Ok(()), Err)?;
        let taken = sent.len().min(step.length());
        step.missing -= taken - step.data.drain(..taken.min(step.data.len())).count();
        let failure = queue.pop_front_if(|step| step.length() == 0).and_then(|step| step.failure);
        Ok(failure.unwrap_or(if taken == sent.len() { Reply::Ack } else { Reply::Took(taken) }))
    }
}

/// `None` once the transfer has waited this long.
fn until(token: &Token, wait: Duration) -> Option<Reply> {
    Some(token.submitted + wait).filter(|end| token.now < *end).map(Reply::NakUntil)
}

impl Replayed {
    fn play(&self, place: impl Display, turn: impl FnOnce(&mut Script) -> Result<Reply, String>) -> Reply {
        let mut script = self.0.lock().unwrap();
        turn(&mut script).unwrap_or_else(|how| script.depart(place, how))
    }
}

impl Model for Replayed {
    fn descriptors(&self) -> Descriptors {
        self.0.lock().unwrap().descriptors.clone()
    }

    fn control(&mut self, token: &mut Token, setup: Setup, data: &[u8]) -> Reply {
        let Setup { request_type, request, value, index } = setup;
        let place = format_args!("in the control request {request_type:02x} {request:02x} {value:04x} {index:04x}");
        self.play(place, |script| script.control(token.length, setup, data))
    }

    fn read(&mut self, token: &mut Token) -> Reply {
        self.play(format_args!("on endpoint {:#04x}", token.endpoint), |script| script.read(token))
    }

    fn write(&mut self, token: &mut Token, data: &[u8]) -> Reply {
        self.play(format_args!("on endpoint {:#04x}", token.endpoint), |script| script.write(token.endpoint, data))
    }
}
