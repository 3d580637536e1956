//! Checks of the paths on a command line, so that a mistake is bad usage and no stick is opened.

use std::ffi::{OsStr, OsString};

use clap::builder::TypedValueParser;
use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Arg, Command, Error};

use crate::args::on_stick;

/// A path that is to be changed needs its `::`, or `rm *` would go by the names in the local folder.
pub fn stick_path(path: &str) -> Result<String, String> {
    if on_stick(path) {
        return Ok(path.into());
    }
    let name = path.trim_start_matches("./").trim_start_matches('/');
    Err(format!("a path on the stick starts with ::/, as in ::/{}", usbstack_app::printable(name)))
}

pub fn moved_path(path: &str) -> Result<String, String> {
    let advice = "mv works only within the stick; to move a file on or off it, use cp, then rm";
    stick_path(path).map_err(|refusal| format!("{refusal}. {advice}"))
}

/// Puts `./` before each word that follows `--` and starts with a hyphen, as in `cp -- ::/f -o`.
/// To find the last source clap looks one word ahead, and takes such a word for a flag even there.
pub fn escape_operands(words: &mut [OsString]) {
    for operand in words.iter_mut().skip_while(|word| *word != "--").skip(1) {
        if operand.as_encoded_bytes().starts_with(b"-") && operand != "-" {
            *operand = [OsStr::new("./"), operand].into_iter().collect();
        }
    }
}

/// The default that [`Source`] refuses.
pub const NO_SOURCE: &str = "";

/// clap takes a lone path for the target, and would call the source missing. A default brings that case here.
#[derive(Clone)]
pub struct Source<P>(pub P);

impl<P: TypedValueParser> TypedValueParser for Source<P> {
    type Value = P::Value;

    fn parse_ref(&self, command: &Command, arg: Option<&Arg>, value: &OsStr) -> Result<P::Value, Error> {
        if value.to_str().is_none() {
            let message = format!("the name {value:?} is not UTF-8, so it cannot be on a stick");
            return Err(command.clone().error(ErrorKind::InvalidUtf8, message));
        }
        self.0.parse_ref(command, arg, value)
    }

    fn parse_ref_(
        &self,
        command: &Command,
        arg: Option<&Arg>,
        value: &OsStr,
        from: ValueSource,
    ) -> Result<P::Value, Error> {
        if from == ValueSource::DefaultValue {
            let message = "<TARGET> is missing: name where it is to go after the source";
            return Err(command.clone().error(ErrorKind::MissingRequiredArgument, message));
        }
        self.parse_ref(command, arg, value)
    }
}
