//! Devices on another machine, and finding such machines with DNS-SD.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use mdns_sd::{IfKind, ResolvedService, ServiceDaemon, ServiceEvent, ServiceInfo};
use usbstack_backend::Backend;
use usbstack_text::{printable, printable_json};
use usbstack_usbip::{Options, Remote};

use crate::{SUCCESS, Status, complain};

const SERVICE: &str = "_usbip._tcp.local.";
/// Long enough for a second query, in case the first is lost.
const BROWSE_TIME: Duration = Duration::from_secs(2);
const MAX_SERVERS: usize = 1024;

#[derive(Clone, Default, clap::Args)]
pub struct RemoteArgs {
    /// Use the devices of a USB/IP server, such as `usbstack serve` or Linux's usbipd
    #[arg(long, value_name = "HOST[:PORT]")]
    remote: Option<String>,
}

impl RemoteArgs {
    pub fn is_given(&self) -> bool {
        self.remote.is_some()
    }

    /// `None` without `--remote`.
    pub fn backend(&self) -> Result<Option<Arc<dyn Backend>>> {
        let Some(address) = &self.remote else { return Ok(None) };
        Ok(Some(Arc::new(Remote::connect_with(address, options())?)))
    }
}

/// What goes wrong with a peer is told on stderr: a component learns only that its device is gone.
pub fn options() -> Options {
    let mut options = Options::default();
    options.report = Arc::new(|line| complain(line));
    options
}

/// Prints a line for each server that announces itself on the local network. It connects to none.
pub fn discover(json: bool) -> Result<Status> {
    let events = ServiceDaemon::new().and_then(|daemon| daemon.browse(SERVICE)).context("cannot look for servers")?;
    let (deadline, mut servers) = (Instant::now() + BROWSE_TIME, BTreeMap::new());
    while servers.len() < MAX_SERVERS
        && Instant::now() < deadline
        && let Ok(event) = events.recv_deadline(deadline)
    {
        if let ServiceEvent::ServiceResolved(service) = event
            && let Some(address) = best_address(&service)
        {
            servers.insert(mdns_sd::instance_name_unescaped(service.get_fullname()), address);
        }
    }
    if servers.is_empty() {
        complain("found no server; only those started with `usbstack serve --advertise` are listed");
    }
    for (name, address) in servers {
        if json {
            let line = serde_json::json!({ "address": address, "name": name }).to_string();
            writeln!(io::stdout(), "{}", printable_json(&line))?;
        } else {
            writeln!(io::stdout(), "{address}  {}", printable(&name))?;
        }
    }
    Ok(SUCCESS)
}

/// As `--remote` takes it.
fn best_address(service: &ResolvedService) -> Option<String> {
    let ip = service.get_addresses().iter().min_by_key(|ip| (ip.is_loopback(), ip.to_ip_addr()))?;
    let port = service.get_port();
    Some(if ip.is_ipv4() { format!("{ip}:{port}") } else { format!("[{ip}]:{port}") })
}

/// Announces a server until it is dropped.
pub struct Advertisement(ServiceDaemon);

impl Advertisement {
    /// Only where the server listens.
    pub fn start(address: SocketAddr) -> mdns_sd::Result<Self> {
        // If another machine has this name, the daemon picks a new one.
        let name = format!("usbstack-{}", std::process::id());
        let host = format!("{name}.local.");
        let mut service = ServiceInfo::new(SERVICE, &name, &host, (), address.port(), None)?.enable_addr_auto();
        service.set_interfaces(vec![match address.ip() {
            ip if !ip.is_unspecified() => IfKind::Addr(ip),
            IpAddr::V4(_) => IfKind::IPv4,
            IpAddr::V6(_) => IfKind::IPv6,
        }]);
        let daemon = ServiceDaemon::new()?;
        daemon.register(service)?;
        Ok(Self(daemon))
    }
}

impl Drop for Advertisement {
    /// The daemon withdraws its records as it stops.
    fn drop(&mut self) {
        if let Ok(stopped) = self.0.shutdown() {
            _ = stopped.recv();
        }
    }
}
