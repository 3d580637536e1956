//! Devices that are known to break the specification, by vendor and product id.

/// QEMU's `usb-storage`.
const LOSES_QUEUED_STATUS: (u16, u16) = (0x46f4, 0x0001);

/// Those that Linux marks `US_FL_IGNORE_RESIDUE`, in any revision: each vendor, with its products.
const WRONG_RESIDUE: &[(u16, &[u16])] = &[
    (0x03eb, &[0x2002]),
    (0x03ee, &[0x6906]),
    (0x040d, &[0x6205]),
    (0x0419, &[0x0100, 0xaace, 0xaaf5, 0xaaf6]),
    (0x0420, &[0x0001]),
    (0x0421, &[0x042e, 0x0433, 0x0434, 0x0444, 0x0446, 0x044e]),
    (0x04a5, &[0x3010]),
    (0x052b, &[0x1801, 0x1804, 0x1807, 0x1905, 0x1911]),
    (0x05e3, &[0x0701, 0x0702]),
    (0x0727, &[0x0306]),
    (0x07c4, &[0xa4a5]),
    (0x08ca, &[0x3103]),
    (0x0dd8, &[0xd202]),
    (0x0dda, &[0x0001, 0x0301]),
    (0x0ea0, &[0x2168, 0x6828]),
    (0x0ed1, &[0x7636]),
    (0x0f19, &[0x0103, 0x0105]),
    (0x0fce, &[0xe030, 0xe031, 0xe092]),
    (0x1210, &[0x0003]),
    (0x1370, &[0x6828]),
    (0x13fd, &[0x3609]),
    (0x14cd, &[0x6600]),
    (0x152d, &[0x2329]),
    (0x1652, &[0x6600]),
    (0x1e68, &[0x001b]),
    (0x1fc9, &[0x0117]),
    (0x22b8, &[0x3010]),
    (0x4102, &[0x1020]),
];

/// Whether it never answers a status read that was queued behind the data.
pub fn loses_queued_status(id: (u16, u16)) -> bool {
    id == LOSES_QUEUED_STATUS
}

/// Whether it reports a residue for data that it did move.
pub fn has_wrong_residue((vendor, product): (u16, u16)) -> bool {
    WRONG_RESIDUE.iter().any(|(known, products)| *known == vendor && products.contains(&product))
}
