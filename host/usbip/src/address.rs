use std::net::{SocketAddr, ToSocketAddrs};

use crate::error::{Cause, ConnectError};

/// The port that IANA assigned to USB/IP.
pub const PORT: u16 = 3240;

/// Looks up `HOST[:PORT]`. An IPv6 address needs brackets only when a port follows.
pub fn resolve(address: &str) -> Result<Vec<SocketAddr>, ConnectError> {
    let error = |cause| ConnectError::new(address, cause);
    let found = split(address).ok_or_else(|| error(Cause::Malformed))?.to_socket_addrs();
    Ok(found.map_err(|source| error(Cause::Unresolved(source)))?.collect())
}

fn split(address: &str) -> Option<(&str, u16)> {
    let (host, port) = match address.strip_prefix('[') {
        Some(bracketed) => match bracketed.split_once(']')? {
            (host, "") => (host, None),
            (host, rest) => (host, Some(rest.strip_prefix(':')?)),
        },
        None => match address.split_once(':') {
            Some((host, port)) if !port.contains(':') => (host, Some(port)),
            _ => (address, None),
        },
    };
    // The resolver would take a lone port number for an IPv4 address.
    let is_host = !host.contains('/') && !host.bytes().all(|byte| byte.is_ascii_digit());
    is_host.then_some((host, port.map_or(Some(PORT), |port| port.parse().ok())?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_port_is_optional_in_every_form() {
        assert_eq!(split("pi.local"), Some(("pi.local", 3240)));
        assert_eq!(split("127.0.0.1:99"), Some(("127.0.0.1", 99)));
        assert_eq!(split("::1"), Some(("::1", 3240)));
        assert_eq!(split("[::1]"), Some(("::1", 3240)));
        assert_eq!(split("[fe80::1%eth0]:99"), Some(("fe80::1%eth0", 99)));
    }

    #[test]
    fn other_forms_are_refused() {
        for address in ["", "3240", ":3240", "pi:", "pi:usb", "pi:70000", "[::1", "[::1]99", "tcp://pi", "tcp://pi:1"] {
            assert_eq!(split(address), None, "{address}");
        }
    }
}
