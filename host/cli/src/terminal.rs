//! Questions for the user, and the terminal's modes.

use std::io::{IsTerminal, stderr, stdin};

use anyhow::Result;
use zeroize::Zeroizing;

/// Whether someone can see a question and answer it.
pub fn is_attended() -> bool {
    stdin().is_terminal() && stderr().is_terminal()
}

pub fn confirm(question: &str) -> Result<bool> {
    Ok(dialoguer::Confirm::new().with_prompt(question).default(false).wait_for_newline(true).interact()?)
}

/// Reads a line without showing it.
pub fn ask_secret(prompt: &str) -> Result<Zeroizing<Vec<u8>>> {
    #[cfg(unix)]
    let _ = MODES.set(rustix::termios::tcgetattr(stdin())?);
    Ok(dialoguer::Password::new().with_prompt(prompt).report(false).interact()?.into_bytes().into())
}

/// As they were before the first secret was asked for.
#[cfg(unix)]
static MODES: std::sync::OnceLock<rustix::termios::Termios> = std::sync::OnceLock::new();

/// Undoes raw mode and hidden typing, for an exit that runs no destructors.
pub fn restore() {
    _ = crossterm::terminal::disable_raw_mode();
    #[cfg(unix)]
    if let Some(modes) = MODES.get() {
        _ = rustix::termios::tcsetattr(stdin(), rustix::termios::OptionalActions::Now, modes);
    }
}
