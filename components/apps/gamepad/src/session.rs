//! Finds a pad, follows it until it goes, and finds the next.

use std::convert::Infallible;
use std::io;

use usbstack_input::{Candidate, Error, ErrorKind, Gamepad, Motors, Pad, State};

use crate::{Arguments, Event};

/// Why [`run`] ended.
#[derive(Debug)]
#[non_exhaustive]
pub enum Stop {
    NoPad,
    Driver(Error),
    Output(io::Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        if error.kind == ErrorKind::Disconnected { Self::NoPad } else { Self::Driver(error) }
    }
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Self::Output(error)
    }
}

/// Gives each event to `show`, and remarks for a person to `note`, until something stops it.
pub fn run(
    driver: &impl Gamepad,
    arguments: &Arguments,
    mut show: impl FnMut(Event<'_>) -> io::Result<()>,
    mut note: impl FnMut(&str),
) -> Result<Infallible, Stop> {
    let (mut seen, mut wait_ms) = (Vec::new(), 0);
    loop {
        let listed = driver.list_pads(&seen, wait_ms)?;
        let (usable, unknown): (Vec<Candidate>, _) = listed.iter().partition(|it| it.known || arguments.probe);
        let Err(stop) = open(driver, &usable).and_then(|(pad, Candidate { device, known })| {
            if !known {
                note(&format!("no mapping line covers {}, so its layout is a guess", device.vid_pid()));
            }
            follow(pad, arguments, &mut show, &mut note)
        });
        if arguments.options.no_wait || !matches!(stop, Stop::NoPad) {
            return Err(stop);
        }
        for Candidate { device, .. } in unknown.iter().filter(|it| !seen.contains(&it.device.id)) {
            note(&format!("{} is not a known pad; --probe tries it", device.vid_pid()));
        }
        if usable.is_empty() && wait_ms == 0 {
            note("waiting for a gamepad");
        }
        // Of several pads, another takes over at once.
        wait_ms = if usable.len() > 1 { HANDOVER_MS } else { u32::MAX };
        seen = listed.iter().map(|candidate| candidate.device.id).collect();
    }
}

/// Long enough for an unplugged pad to leave the list.
const HANDOVER_MS: u32 = 250;

/// The first candidate that is a pad. If none is, the error that says the most.
fn open<G: Gamepad>(driver: &G, candidates: &[Candidate]) -> Result<(G::Pad, Candidate), Stop> {
    let mut errors = Vec::new();
    for candidate in candidates {
        match driver.open(candidate.device.id, 0) {
            Ok(pad) => return Ok((pad, *candidate)),
            Err(error) if error.kind == ErrorKind::Interrupted => return Err(error.into()),
            Err(error) => errors.push(error),
        }
    }
    Err(errors.into_iter().min_by_key(|error| error.kind == ErrorKind::Unrecognized).map_or(Stop::NoPad, Stop::from))
}

fn follow(
    mut pad: impl Pad,
    arguments: &Arguments,
    show: &mut impl FnMut(Event<'_>) -> io::Result<()>,
    note: &mut impl FnMut(&str),
) -> Result<Infallible, Stop> {
    let info = pad.info();
    if arguments.options.rumble && !info.rumble {
        note(&format!("{} has no motors that the driver knows how to run", info.device.vid_pid()));
    }
    show(Event::Connected(&info))?;
    let mut started = false;
    let mut running = Motors::OFF;
    let Err(stop) = (|| -> Result<Infallible, Stop> {
        loop {
            let Some(state) = pad.read()? else { continue };
            show(Event::Changed(state))?;
            if arguments.options.rumble && info.rumble && running != motors(state) {
                (started, running) = (true, motors(state));
                pad.rumble(running)?;
            }
        }
    })();
    if matches!(stop, Stop::NoPad) {
        show(Event::Disconnected)?;
    } else if started {
        // Ctrl-C can land on this very request, but it comes only once.
        if let Err(error) = pad.rumble(Motors::OFF).or_else(|_| pad.rumble(Motors::OFF)) {
            note(&error.message);
        }
    }
    Err(stop)
}

/// In 16 steps: a pad takes output more slowly than it sends input, so a report for each change would cause lag.
fn motors(state: State) -> Motors {
    let [strong, weak] = [state.left_trigger, state.right_trigger].map(|travel| (travel >> 12) * 0x1111);
    Motors { strong, weak }
}
