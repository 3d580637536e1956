use crate::Mapping;

/// See `build.rs`.
const LINES: &str = include_str!(concat!(env!("OUT_DIR"), "/database.txt"));

const NINTENDO: u16 = 0x057e;
const VALVE: u16 = 0x28de;
const DUALSHOCK_3: (u16, u16) = (0x054c, 0x0268);

/// The usable lines that SDL_GameControllerDB has for a pad.
pub fn built_in(vendor: u16, product: u16) -> Vec<Mapping> {
    // These report nothing useful without a handshake, which Linux has drivers for and we do not.
    if matches!(vendor, NINTENDO | VALVE) || (vendor, product) == DUALSHOCK_3 {
        return Vec::new();
    }
    let ids = format!("{:04x}0000{:04x}", vendor.swap_bytes(), product.swap_bytes());
    let lines = LINES.lines().filter(|line| line.get(8..20).is_some_and(|part| part.eq_ignore_ascii_case(&ids)));
    lines.filter_map(|line| line.parse().ok()).filter(|mapping: &Mapping| mapping.covers(vendor, product)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_built_in_line_parses() {
        let bad: Vec<_> = crate::parse_lines(LINES).filter(|(_, line)| line.is_err()).collect();
        assert_eq!(bad, []);
        assert!(LINES.lines().count() > 500);
    }

    #[test]
    fn a_pad_is_found_by_its_ids_unless_it_needs_a_handshake() {
        assert_eq!(built_in(0x1949, 0x0419)[0].name, "Amazon Luna Controller");
        assert_eq!([(0x1209, 0x0001), (VALVE, 0x1205)].map(|(vendor, product)| built_in(vendor, product)), [[], []]);
    }
}
