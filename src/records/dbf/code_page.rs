//! The encoding that a table's header, or the `.cpg` file beside it, names.

use crate::decode::Encoding;

/// Code pages, each with the numbers of the language drivers that use it.
const DRIVERS: [(&str, &[u8]); 27] = [
    ("cp437", &[0x01, 0x09, 0x0B, 0x0D, 0x0F, 0x11, 0x15, 0x18, 0x19, 0x1B]),
    ("cp850", &[0x02, 0x0A, 0x0E, 0x10, 0x12, 0x14, 0x16, 0x1A, 0x1D, 0x25, 0x37]),
    ("windows-1252", &[0x03, 0x57, 0x58, 0x59]),
    ("macintosh", &[0x04]),
    ("cp865", &[0x08, 0x17, 0x66]),
    ("cp932", &[0x13, 0x7B]),
    ("cp863", &[0x1C, 0x6C]),
    ("cp852", &[0x1F, 0x22, 0x23, 0x40, 0x64, 0x87]),
    ("cp860", &[0x24]),
    ("cp866", &[0x26, 0x65]),
    ("cp936", &[0x4D, 0x7A]),
    ("cp949", &[0x4E, 0x79]),
    ("cp950", &[0x4F, 0x78]),
    ("cp874", &[0x50, 0x7C]),
    ("cp861", &[0x67]),
    ("cp895", &[0x68]),
    ("cp620", &[0x69]),
    ("cp737", &[0x6A, 0x86]),
    ("cp857", &[0x6B, 0x88]),
    ("windows-1255", &[0x7D]),
    ("windows-1256", &[0x7E]),
    ("x-mac-cyrillic", &[0x96]),
    ("windows-1250", &[0xC8]),
    ("windows-1251", &[0xC9]),
    ("windows-1254", &[0xCA]),
    ("windows-1253", &[0xCB]),
    ("windows-1257", &[0xCC]),
];

/// dBASE 7 names its driver too, as in `DB437US0` and `DBWINUS0`.
pub(super) fn of_driver(number: u8, name: &str) -> Option<Encoding> {
    let by_number = DRIVERS.iter().find(|(_, numbers)| numbers.contains(&number)).map(|driver| driver.0);
    let by_name = || name.get(2..5).map(|page| if page.eq_ignore_ascii_case("win") { "windows-1252" } else { page });
    Encoding::named(by_number.or_else(by_name)?).ok()
}

/// It holds a name or a number: `UTF-8`, `1252`, `ANSI 1251`, `88591`.
pub(crate) fn encoding_in_cpg(text: &str) -> Option<Encoding> {
    let text = text.trim_matches(|c: char| c.is_whitespace() || c.is_control() || c == '\u{feff}');
    let name = text.strip_prefix("ANSI ").unwrap_or(text);
    let name = name
        .strip_prefix("8859")
        .map_or(name.to_owned(), |part| format!("iso-8859-{}", part.trim_start_matches(['-', '_'])));
    Encoding::named(&name).ok()
}

/// The number of a language driver that uses `encoding`.
pub(crate) fn driver_of(encoding: &Encoding) -> Option<u8> {
    DRIVERS
        .iter()
        .find(|(name, _)| Encoding::named(name).is_ok_and(|own| own.label == encoding.label))
        .map(|(_, numbers)| numbers[0])
}
