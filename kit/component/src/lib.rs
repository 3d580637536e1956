//! Gives a driver that plain cargo builds its description, its log and its panic messages.

#![deny(missing_docs)]

#[doc(hidden)]
pub extern "C" fn start() {
    usbstack_log::to_host();
}

/// Embeds the `driver.toml` beside the manifest, and sends `log` records and panics to the host from the first call on.
#[macro_export]
macro_rules! driver {
    () => {
        const _: () = {
            const TEXT: &[u8] = include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/driver.toml"));

            #[used]
            #[unsafe(link_section = "usbstack-driver")]
            static DESCRIPTION: [u8; TEXT.len()] = *TEXT.first_chunk().unwrap();

            // The bindings run the constructors before the first call of any export.
            #[used]
            #[unsafe(link_section = ".init_array")]
            static START: extern "C" fn() = $crate::start;
        };
    };
}
