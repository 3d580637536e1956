//! What a grant covers of one device.

use std::collections::BTreeSet;

use usbstack_backend::{Configuration, Device, Error, Interface, Request, Result, Setup, TransferKind};

use super::{Grants, Rule};

/// The parts of `bmRequestType` (USB 2.0, 9.3.1).
const TO_HOST: u8 = 0x80;
const TYPE: u8 = 0x60;
const STANDARD: u8 = 0x00;
const CLASS: u8 = 0x20;
const RECIPIENT: u8 = 0x1f;
const INTERFACE: u8 = 1;
const ENDPOINT: u8 = 2;

const GET_STATUS: u8 = 0;
const GET_DESCRIPTOR: u8 = 6;
const GET_CONFIGURATION: u8 = 8;
const VENDOR_SPECIFIC_CLASS: u8 = 0xff;

#[derive(Clone)]
pub(super) enum Scope {
    Whole,
    Classes {
        classes: BTreeSet<u8>,
        /// Every interface of every configuration is of these classes.
        alone: bool,
    },
}

impl Scope {
    /// `None` if the device is hidden.
    pub(super) fn of(device: &dyn Device, grants: &Grants) -> Option<Self> {
        let named = |rules: &[Rule]| rules.iter().any(|rule| rule.names(device.info()));
        let classes = |rules: &[Rule]| rules.iter().flat_map(Rule::classes).copied().collect::<BTreeSet<u8>>();
        let (whole, allowed, denied) = (named(&grants.allow), classes(&grants.allow), classes(&grants.deny));
        if named(&grants.deny) || (!whole && allowed.is_empty()) {
            return None;
        }
        if whole && denied.is_empty() {
            return Some(Self::Whole);
        }
        let mut present = BTreeSet::new();
        for index in 0..device.info().descriptor.num_configurations {
            // What cannot be read could be anything, so it hides the device.
            present.extend(device.configuration(index).ok()?.interfaces.iter().map(|found| found.descriptor.class));
        }
        if whole && present.is_disjoint(&denied) {
            return Some(Self::Whole);
        }
        let classes = &(&present & if whole { &present } else { &allowed }) - &denied;
        (!classes.is_empty()).then(|| Self::Classes { alone: classes == present, classes })
    }

    /// Works out the interfaces and endpoints, for as long as the device is open.
    pub(super) fn reach(&self, device: &dyn Device) -> Result<Reach> {
        match self {
            Self::Whole => Ok(Reach::Device { vendor_requests: true }),
            Self::Classes { classes, alone: true } => {
                Ok(Reach::Device { vendor_requests: classes.contains(&VENDOR_SPECIFIC_CLASS) })
            }
            Self::Classes { classes, alone: false } => match device.active_configuration() {
                Ok(configuration) => Ok(Reach::part(&configuration, classes)),
                Err(Error::NotFound) => Ok(Reach::Part { interfaces: BTreeSet::new(), endpoints: BTreeSet::new() }),
                Err(error) => Err(error),
            },
        }
    }
}

pub(super) enum Reach {
    /// Every interface. Vendor requests to the device itself, which is how firmware is replaced, are no
    /// part of a standard class.
    Device { vendor_requests: bool },
    /// The configuration cannot be changed from here, so these stay true.
    Part { interfaces: BTreeSet<u8>, endpoints: BTreeSet<u8> },
}

fn permit(allowed: bool) -> Result<()> {
    if allowed { Ok(()) } else { Err(Error::Access) }
}

impl Reach {
    /// An interface counts only if all its settings are granted, and an endpoint only if all its interfaces are.
    fn part(configuration: &Configuration, classes: &BTreeSet<u8>) -> Self {
        let settings = || configuration.interfaces.iter();
        let foreign = settings().filter(|setting| !classes.contains(&setting.descriptor.class));
        let foreign: BTreeSet<u8> = foreign.map(|setting| setting.descriptor.number).collect();
        let (others, ours): (Vec<_>, Vec<_>) = settings().partition(|s| foreign.contains(&s.descriptor.number));
        let endpoints = |settings: &[&Interface]| -> BTreeSet<u8> {
            // Systems ignore the reserved bits, so a device could use them to disguise an address.
            settings.iter().flat_map(|setting| &setting.endpoints).map(|endpoint| endpoint.address & 0x8f).collect()
        };
        let interfaces = ours.iter().map(|setting| setting.descriptor.number).collect();
        Self::Part { interfaces, endpoints: &endpoints(&ours) - &endpoints(&others) }
    }

    pub(super) fn device(&self) -> Result<()> {
        permit(matches!(self, Self::Device { .. }))
    }

    pub(super) fn interface(&self, number: u8) -> Result<()> {
        permit(!matches!(self, Self::Part { interfaces, .. } if !interfaces.contains(&number)))
    }

    pub(super) fn endpoint(&self, address: u8) -> Result<()> {
        permit(!matches!(self, Self::Part { endpoints, .. } if !endpoints.contains(&address)))
    }

    pub(super) fn request(&self, request: &Request) -> Result<()> {
        if request.kind == TransferKind::Control && request.endpoint == 0 {
            self.control(request.setup)
        } else {
            self.endpoint(request.endpoint)
        }
    }

    fn control(&self, setup: Setup) -> Result<()> {
        let [target, _] = setup.index.to_le_bytes();
        let only_looks =
            setup.request_type == TO_HOST && matches!(setup.request, GET_STATUS | GET_DESCRIPTOR | GET_CONFIGURATION);
        match (setup.request_type & RECIPIENT, setup.request_type & TYPE) {
            _ if only_looks => Ok(()),
            (INTERFACE, _) => self.interface(target),
            (ENDPOINT, _) => self.endpoint(target),
            (_, STANDARD | CLASS) => self.device(),
            _ => permit(matches!(self, Self::Device { vendor_requests: true })),
        }
    }
}
