use crate::usb;

/// A USB error, with one line that says what it stopped.
#[derive(Debug)]
pub struct Failure {
    /// The cause.
    pub error: usb::Error,
    /// What failed and why, for the user.
    pub message: String,
}

/// Turns a USB error into a [`Failure`]: `host.devices().doing("cannot list devices")?`.
pub trait Doing<T> {
    /// Puts what was being done in front of the cause.
    fn doing(self, what: &str) -> Result<T, Failure>;
}

impl<T> Doing<T> for usb::Result<T> {
    fn doing(self, what: &str) -> Result<T, Failure> {
        self.map_err(|error| Failure { error, message: format!("{what}: {}", error.cause()) })
    }
}

/// Declares a WIT package's `error` over the `ErrorKind` in scope, so that it displays as its message.
/// `$split` takes a `$source` apart into a USB error and a message.
#[doc(hidden)]
#[macro_export]
macro_rules! declare_error {
    () => {
        $crate::declare_error!($crate::Failure, |failure: $crate::Failure| (failure.error, failure.message));
    };
    ($source:ty, $split:expr) => {
        /// The WIT's `error`.
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub struct Error {
            /// What went wrong, for a program to act on.
            pub kind: ErrorKind,
            /// One line for the user.
            pub message: String,
        }

        impl ErrorKind {
            /// An error of this kind, with a message for the user.
            pub fn because(self, message: impl Into<String>) -> Error {
                Error { kind: self, message: message.into() }
            }
        }

        impl ::std::fmt::Display for Error {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                f.write_str(&self.message)
            }
        }

        impl ::std::error::Error for Error {}

        impl From<$source> for Error {
            fn from(source: $source) -> Self {
                let (error, message) = $split(source);
                let kind = match error {
                    $crate::usb::Error::Access => ErrorKind::Access,
                    $crate::usb::Error::Busy => ErrorKind::Busy,
                    $crate::usb::Error::NoDevice => ErrorKind::Disconnected,
                    $crate::usb::Error::Timeout => ErrorKind::Timeout,
                    $crate::usb::Error::Pipe => ErrorKind::Stall,
                    $crate::usb::Error::Io | $crate::usb::Error::Overflow => ErrorKind::Protocol,
                    $crate::usb::Error::Interrupted => ErrorKind::Interrupted,
                    $crate::usb::Error::NoMem => ErrorKind::Limit,
                    $crate::usb::Error::NotSupported => ErrorKind::Unsupported,
                    _ => ErrorKind::Other,
                };
                Self { kind, message }
            }
        }
    };
}
