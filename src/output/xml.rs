//! XML as `dataroot`, `row` and an element for each value that is not null.
//!
//! What XML cannot hold, in a name or a value, is spelled `_xHHHH_`, as SQL Server and Access do.

use std::fmt::Write;

use super::buffer::Buffer;
use crate::decode::Encoding;

pub(super) const CLOSING: &[u8] = b"</dataroot>\n";

pub(super) fn opening(encoding: &Encoding) -> String {
    format!("<?xml version=\"1.0\" encoding=\"{}\"?>\n<dataroot>\n", encoding.label)
}

/// Beside control characters, the bytes that may start what XML cannot hold as it is.
pub(super) const SPECIALS: &[u8] = b"<>&_\xEF";

/// The opening and the closing tag of a column.
pub(super) fn tags(name: &str) -> [String; 2] {
    let mut tag = String::new();
    for (at, c) in name.char_indices() {
        // Letters that every edition of XML allows. A colon would make a namespace.
        let is_letter = matches!(c, 'A'..='Z' | 'a'..='z' | 'À'..='Ö' | 'Ø'..='ö' | 'ø'..='ı' | 'Ĵ'..='ľ' | 'Ł'..='ň' | 'Ŋ'..='ž')
            || matches!(c, 'Α'..='Ρ' | 'Σ'..='ώ' | 'Ё' | 'А'..='я' | 'ё' | 'ぁ'..='ゔ' | 'ァ'..='ヺ' | '一'..='龥' | '가'..='힣');
        let is_allowed = is_letter
            || (at > 0 && matches!(c, '0'..='9' | '-' | '.'))
            || (c == '_' && !is_escape(&name.as_bytes()[at..]));
        if is_allowed { tag.push(c) } else { tag += &escaped(c) }
    }
    [format!("<{tag}>"), format!("</{tag}>")]
}

pub(super) fn write_text(value: &[u8], out: &mut Buffer) {
    let mut start = 0;
    for (at, &byte) in value.iter().enumerate().filter(|(_, byte)| **byte < 0x20 || SPECIALS.contains(byte)) {
        let (spelled, length) = match (byte, &value[at + 1..]) {
            (b'<', _) => ("&lt;".into(), 1),
            (b'>', _) => ("&gt;".into(), 1),
            (b'&', _) => ("&amp;".into(), 1),
            // A parser would turn a bare one into a line feed.
            (b'\r', _) => ("&#13;".into(), 1),
            (0xEF, [0xBF, 0xBE, ..]) => (escaped('\u{FFFE}'), 3),
            (0xEF, [0xBF, 0xBF, ..]) => (escaped('\u{FFFF}'), 3),
            (b'\t' | b'\n' | 0xEF, _) => continue,
            (b'_', _) if !is_escape(&value[at..]) => continue,
            _ => (escaped(byte.into()), 1),
        };
        out.push(&value[start..at]);
        out.push(spelled.as_bytes());
        start = at + length;
    }
    out.push(&value[start..]);
}

/// Whether `text` starts as an escape does, so that its underscore needs one itself.
fn is_escape(text: &[u8]) -> bool {
    text.strip_prefix(b"_x")
        .and_then(|rest| rest.get(..4))
        .is_some_and(|digits| digits.iter().all(u8::is_ascii_hexdigit))
}

fn escaped(c: char) -> String {
    let mut text = String::new();
    c.encode_utf16(&mut [0; 2]).iter().for_each(|unit| _ = write!(text, "_x{unit:04X}_"));
    text
}
