//! The encodings by the names that people and programs give them.

use std::sync::Arc;

use super::ebcdic;
use super::encoding::{Kind, mark_invalid};
use super::pairs::Pairs;

impl Kind {
    /// With its registered name.
    pub(super) fn named(name: &str) -> Option<(Self, String)> {
        let plain: String = name.chars().filter(char::is_ascii_alphanumeric).collect::<String>().to_ascii_lowercase();
        let number = ["cp", "ibm", "dos", "oem", "ms", "windows", "win", "ebcdic", "ebcdiccp", ""]
            .iter()
            .find_map(|prefix| plain.strip_prefix(prefix)?.parse::<u16>().ok());
        let label = match (plain.as_str(), number) {
            ("utf8" | "utf8sig" | "utf8bom", _) | (_, Some(65001)) => return Some((Self::Utf8, "UTF-8".into())),
            ("utf16" | "utf16le" | "ucs2" | "ucs2le" | "unicode" | "unicodele", _) | (_, Some(1200)) => {
                return Some((Self::Utf16 { big_endian: false }, "UTF-16".into()));
            }
            ("utf16be" | "ucs2be" | "unicodebe", _) | (_, Some(1201)) => {
                return Some((Self::Utf16 { big_endian: true }, "UTF-16".into()));
            }
            ("utf32" | "utf32le" | "utf32be", _) => {
                return Some((Self::Utf32 { big_endian: plain.ends_with("be") }, "UTF-32".into()));
            }
            // `encoding_rs` follows the browsers, to which these mean windows-1252.
            ("latin1" | "l1" | "iso88591" | "ascii", _) | (_, Some(819 | 28591)) => {
                return Some((Self::table(|byte| Some(byte.into())), "ISO-8859-1".into()));
            }
            ("usascii", _) => {
                return Some((Self::table(|byte| byte.is_ascii().then(|| byte.into())), "US-ASCII".into()));
            }
            ("ebcdic", _) => return Self::named("cp037"),
            ("ansi", _) => "windows-1252".to_owned(),
            ("macroman", _) => "macintosh".to_owned(),
            ("latin9", _) => "iso-8859-15".to_owned(),
            ("shiftjis", _) | (_, Some(932)) => "shift_jis".to_owned(),
            ("eucjp", _) => "euc-jp".to_owned(),
            ("euckr", _) | (_, Some(949)) => "euc-kr".to_owned(),
            (_, Some(936)) => "gbk".to_owned(),
            (_, Some(950)) => "big5".to_owned(),
            (_, Some(page @ 1250..=1258)) => format!("windows-{page}"),
            (_, Some(page)) => return Some((Self::code_page(page)?, format!("IBM{page:03}"))),
            _ => match encoding_rs::Encoding::for_label_no_replacement(plain.as_bytes()) {
                Some(_) => plain,
                None => name.replace('_', "-"),
            },
        };
        let encoding = encoding_rs::Encoding::for_label_no_replacement(label.as_bytes())?;
        let character = |byte| encoding.decode_without_bom_handling_and_without_replacement(&[byte])?.chars().next();
        Some(match encoding.name() {
            "UTF-8" | "UTF-16LE" | "UTF-16BE" => Self::named(encoding.name())?,
            _ if encoding.is_single_byte() => (Self::table(character), encoding.name().into()),
            _ => (Self::EastAsian(Pairs::of(encoding)), encoding.name().into()),
        })
    }

    fn code_page(page: u16) -> Option<Self> {
        if let Some(table) = ebcdic::table(page) {
            return Some(Self::table(|byte| table[usize::from(byte)]));
        }
        // The Polish Mazovia and the Czech Kamenický pages replace the start of the upper half of 437.
        let replaced = match page {
            620 => "ÇüéâäàąçêëèïîćÄĄĘęłôöĆûùŚÖÜ¢Ł¥śƒŹŻóÓńŃźż",
            895 => "ČüéďäĎŤčěĚĹÍľĺÄÁÉžŽôöÓůÚýÖÜŠĽÝŘťáíóúňŇŮÔšřŕŔ¼§",
            _ => "",
        };
        let page = if replaced.is_empty() { page } else { 437 };
        let dos = oem_cp::code_table::DECODING_TABLE_CP_MAP.get(&page)?;
        Some(Self::table(|byte| {
            replaced.chars().nth(usize::from(byte).wrapping_sub(0x80)).or(dos.decode_char_checked(byte))
        }))
    }

    fn table(character: impl Fn(u8) -> Option<char>) -> Self {
        let entry = |byte: usize| {
            let mut entry = [0; 4];
            entry[3] = match character(byte as u8) {
                Some(c) => c.encode_utf8(&mut entry).len(),
                None => mark_invalid(&[byte as u8], &mut entry),
            } as u8;
            entry
        };
        Self::Table(Arc::new(std::array::from_fn(entry)), (0..128).all(|byte| character(byte) == Some(byte.into())))
    }
}
