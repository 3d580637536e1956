use usbstack_hid_gamepad::descriptor::Descriptor;

pub fn hex(text: &str) -> Vec<u8> {
    text.split_whitespace().map(|byte| u8::from_str_radix(byte, 16).unwrap()).collect()
}

/// The unscaled values of the variable elements that have this usage.
pub fn raw(descriptor: &[u8], usage: u32, report: &[u8]) -> Vec<i64> {
    let fields = Descriptor::parse(descriptor).unwrap().fields;
    let values = fields
        .iter()
        .flat_map(|field| field.usages_in(usage..=usage).map(|(element, _)| field.value(report, element as u32)));
    values.collect()
}
