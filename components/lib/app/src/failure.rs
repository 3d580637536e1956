//! Errors for programs to read.

use std::fmt::{Debug, Display};
use std::io::Write;

use heck::ToKebabCase;
use serde_json::json;

use crate::{Output, complain, printable_json, variable, with_advice};

/// If this environment variable is set, each error is followed on stderr by its [`error_line`].
pub const JSON_ERRORS: &str = "USBSTACK_JSON_ERRORS";

/// The WIT's name for a case of an `error-kind`, such as `not-found`.
pub fn kind_name(kind: impl Debug) -> String {
    format!("{kind:?}").rsplit("::").next().unwrap_or_default().to_kebab_case()
}

/// An error as JSON, without a line end. `path` is the file that it is about.
pub fn error_line(kind: &str, path: Option<&str>, message: impl Display) -> String {
    let error = json!({ "type": "error", "kind": kind, "path": path, "message": with_advice(message) });
    printable_json(&error.to_string()).into_owned()
}

/// As [`complain`], for an error. `kind` is a stable name, such as [`kind_name`] gives.
pub fn fail(kind: &str, path: Option<&str>, message: impl Display) {
    complain(&message);
    if variable(JSON_ERRORS).is_some() {
        _ = Output::stderr().write_all((error_line(kind, path, message) + "\n").as_bytes());
    }
}
