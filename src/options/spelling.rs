//! The ways to spell a character that is hard to type.

/// The bytes that `text` stands for: `\t`, `\x01`, `$[6F,FF]` and words such as `tab` are decoded, and the rest is itself.
pub(super) fn spelled_bytes(text: &str) -> Vec<u8> {
    let words =
        [("tab", b'\t'), ("space", b' '), ("comma", b','), ("semicolon", b';'), ("colon", b':'), ("pipe", b'|')];
    if let Some((_, byte)) = words.into_iter().find(|(word, _)| text.eq_ignore_ascii_case(word)) {
        return vec![byte];
    }
    let mut bytes = Vec::new();
    let mut rest = text.as_bytes();
    while let [first, after_first @ ..] = rest {
        let (decoded, after) = escape(rest).unwrap_or_else(|| (vec![*first], after_first));
        bytes.extend(decoded);
        rest = after;
    }
    bytes
}

/// The reverse of [`spelled_bytes`], for UTF-8.
pub(crate) fn spelling(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes);
    let spell = |c: char| match c {
        '\t' => r"\t".to_owned(),
        '\n' => r"\n".to_owned(),
        '\r' => r"\r".to_owned(),
        _ if c.is_ascii_control() || (text.len() > 1 && "\\$".contains(c)) => format!(r"\x{:02X}", c as u8),
        _ => c.to_string(),
    };
    text.chars().map(spell).collect()
}

fn escape(text: &[u8]) -> Option<(Vec<u8>, &[u8])> {
    match text {
        [b'\\', b't', rest @ ..] => Some((vec![b'\t'], rest)),
        [b'\\', b'n', rest @ ..] => Some((vec![b'\n'], rest)),
        [b'\\', b'r', rest @ ..] => Some((vec![b'\r'], rest)),
        [b'\\', b'\\', rest @ ..] => Some((vec![b'\\'], rest)),
        [b'\\', b'x', high, low, rest @ ..] => Some((vec![hex(&[*high, *low])?], rest)),
        [b'$', b'[', rest @ ..] => {
            let close = memchr::memchr(b']', rest)?;
            let bytes = rest[..close].split(|&b| b == b',').map(hex).collect::<Option<_>>()?;
            Some((bytes, &rest[close + 1..]))
        }
        _ => None,
    }
}

fn hex(digits: &[u8]) -> Option<u8> {
    u8::from_str_radix(str::from_utf8(digits).ok()?.trim(), 16).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_are_decoded_and_the_rest_is_literal() {
        let cases: [(&str, &[u8]); 7] = [
            (r"\t", b"\t"),
            ("TAB", b"\t"),
            (r"\x01", b"\x01"),
            ("$[6F,FF]", b"\x6f\xff"),
            (r"\", b"\\"),
            ("$", b"$"),
            (r"\xZZ", br"\xZZ"),
        ];
        for (text, bytes) in cases {
            assert_eq!(spelled_bytes(text), bytes, "{text}");
        }
    }
}
