//! Numbers that are only digits and a sign, as COBOL keeps them. Where their decimal mark lies is implied.

/// The digits as a whole number. The sign may stand before or after them, or if `is_zoned`, be punched over either end.
#[inline]
pub(crate) fn read_digits(text: &[u8], is_zoned: bool) -> Option<i128> {
    let (is_negative, first, digits, last) = match text {
        [sign @ (b'+' | b'-'), digits @ ..] | [digits @ .., sign @ (b'+' | b'-')] if !digits.is_empty() => {
            (*sign == b'-', 0, digits, None)
        }
        [digits @ .., last] if is_zoned && !last.is_ascii_digit() => {
            punched(*last).map(|(sign, last)| (sign, 0, digits, Some(last)))?
        }
        [first, digits @ ..] if is_zoned && !first.is_ascii_digit() => {
            punched(*first).map(|(sign, first)| (sign, first, digits, None))?
        }
        [] => return None,
        digits => (false, 0, digits, None),
    };
    let mut values = digits.iter().map(|digit| digit.wrapping_sub(b'0')).chain(last);
    let size = match digits.len() {
        ..18 => {
            values.try_fold(u64::from(first), |sum, digit| (digit < 10).then(|| sum * 10 + u64::from(digit)))?.into()
        }
        _ => values.try_fold(i128::from(first), |sum, digit| {
            sum.checked_mul(10)?.checked_add(digit.into()).filter(|_| digit < 10)
        })?,
    };
    Some(if is_negative { -size } else { size })
}

/// Whether the sign is negative, and the digit. The letters are EBCDIC's, and `p` to `y` those of ASCII compilers.
fn punched(byte: u8) -> Option<(bool, u8)> {
    Some(match byte {
        b'{' => (false, 0),
        b'}' => (true, 0),
        b'A'..=b'I' => (false, byte - b'A' + 1),
        b'J'..=b'R' => (true, byte - b'J' + 1),
        b'p'..=b'y' => (true, byte - b'p'),
        _ => return None,
    })
}
