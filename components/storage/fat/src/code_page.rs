//! The OEM code pages of short names and labels. A volume does not say which it has.

use encoding_rs::Encoding;
use oem_cp::code_table::DECODING_TABLE_CP_MAP;
use oem_cp::code_table_type::TableType;
use usbstack_storage::{ErrorKind, Result};

/// Linux's default.
const DEFAULT: u16 = 437;

static DOUBLE_BYTE: [(u16, &Encoding); 4] = [
    (932, &encoding_rs::SHIFT_JIS_INIT),
    (936, &encoding_rs::GBK_INIT),
    (949, &encoding_rs::EUC_KR_INIT),
    (950, &encoding_rs::BIG5_INIT),
];

#[derive(Clone, Copy)]
pub enum CodePage {
    SingleByte(&'static TableType),
    DoubleByte(&'static Encoding),
}

impl Default for CodePage {
    fn default() -> Self {
        Self::numbered(DEFAULT).expect("oem_cp has the default")
    }
}

impl CodePage {
    fn numbered(number: u16) -> Option<Self> {
        let double = DOUBLE_BYTE.iter().find(|(known, _)| *known == number);
        double
            .map(|(_, encoding)| Self::DoubleByte(encoding))
            .or(DECODING_TABLE_CP_MAP.get(&number).map(Self::SingleByte))
    }

    pub fn parse(setting: &str) -> Result<Self> {
        setting.parse().ok().and_then(Self::numbered).ok_or_else(|| {
            let mut known: Vec<_> =
                DECODING_TABLE_CP_MAP.keys().copied().chain(DOUBLE_BYTE.map(|each| each.0)).collect();
            known.sort_unstable();
            let known = known.iter().map(u16::to_string).collect::<Vec<_>>().join(", ");
            ErrorKind::InvalidArgument.because(format!("there is no code page {setting:?}; FAT knows {known}"))
        })
    }

    /// A byte that is no character, or one that could not be typed in a path, is written as in a URL: `%5C`.
    /// In the wrong code page, half of a Japanese character often reads as a backslash.
    pub fn decode(self, mut bytes: &[u8], lower_case: bool) -> String {
        let mut text = String::with_capacity(bytes.len());
        while let Some(&first) = bytes.first() {
            let typable = |&(character, _): &(char, _)| !character.is_control() && !matches!(character, '/' | '\\');
            let decoded = self.first_character(bytes).filter(typable);
            match decoded {
                // Windows' flag for lower case leaves double-byte letters alone.
                Some((character, 1)) if lower_case => text.extend(character.to_lowercase()),
                Some((character, _)) => text.push(character),
                None => text += &format!("%{first:02X}"),
            }
            bytes = &bytes[decoded.map_or(1, |(_, length)| length)..];
        }
        text
    }

    /// With its length in bytes.
    fn first_character(self, bytes: &[u8]) -> Option<(char, usize)> {
        match self {
            _ if bytes[0].is_ascii() => Some((bytes[0].into(), 1)),
            Self::SingleByte(table) => Some((table.decode_char_checked(bytes[0])?, 1)),
            Self::DoubleByte(encoding) => (1..=2).find_map(|length| {
                let text = encoding.decode_without_bom_handling_and_without_replacement(bytes.get(..length)?)?;
                Some((text.parse().ok()?, length))
            }),
        }
    }
}
