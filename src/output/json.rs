//! How JSON spells a value.

use super::buffer::Buffer;
use crate::options::Type;

/// Whether values of this type, in their usual spelling, are written with no quotes.
pub(super) fn is_literal(kind: Type) -> bool {
    kind.is_number() || kind == Type::Bool
}

pub(super) fn write_value(value: Option<&[u8]>, is_literal: bool, out: &mut Buffer) {
    match value {
        None => out.push(b"null"),
        // JSON has no literal for NaN or an infinity, so they are strings.
        Some(value) if is_literal && !matches!(value.last(), Some(b'N' | b'f')) => out.push(value),
        Some(value) => write_string(value, out),
    }
}

pub(super) fn write_string(value: &[u8], out: &mut Buffer) {
    let is_special = |byte: u8| byte < 0x20 || byte == b'"' || byte == b'\\';
    out.push(b"\"");
    for stretch in value.split_inclusive(|&byte| is_special(byte)) {
        match stretch {
            [plain @ .., last] if is_special(*last) => {
                out.push(plain);
                write_byte(*last, out);
            }
            _ => out.push(stretch),
        }
    }
    out.push(b"\"");
}

#[inline]
pub(super) fn write_byte(byte: u8, out: &mut Buffer) {
    let hex = |digit: u8| b"0123456789abcdef"[usize::from(digit)];
    match byte {
        b'"' | b'\\' => out.push(&[b'\\', byte]),
        b'\n' => out.push(b"\\n"),
        b'\r' => out.push(b"\\r"),
        b'\t' => out.push(b"\\t"),
        ..0x20 => out.push(&[b'\\', b'u', b'0', b'0', hex(byte >> 4), hex(byte & 15)]),
        _ => out.push(&[byte]),
    }
}
