//! The one way in which a flawed driver is broken, which its setting `flaw` names.

pub fn has(flaw: &str) -> bool {
    thread_local!(static FLAW: Option<String> = usbstack_settings::get("flaw"));
    FLAW.with(|own| own.as_deref() == Some(flaw))
}
