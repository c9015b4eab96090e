//! Plainly spelled numbers, eight digits at a time. `None` says nothing about a text, which is then read in full.

/// Every power of ten that a float holds exactly.
const EXACT_POWERS: [f64; 23] = {
    let (mut powers, mut n) = ([1.0; 23], 1);
    while n < powers.len() {
        powers[n] = powers[n - 1] * 10.0;
        n += 1;
    }
    powers
};

const WIDE_POWERS: [u128; 39] = {
    let (mut powers, mut n) = ([1; 39], 1);
    while n < powers.len() {
        powers[n] = powers[n - 1] * 10;
        n += 1;
    }
    powers
};

/// Eight bytes with each digit as its value.
#[inline(always)]
fn digit_values(bytes: [u8; 8]) -> u64 {
    u64::from_le_bytes(bytes) ^ 0x3030_3030_3030_3030
}

/// The high bit of each such byte that is no digit. Those after the first may be wrong.
#[inline(always)]
fn non_digits(word: u64) -> u64 {
    // Adding 0x76 sets a byte's high bit if it is over nine.
    (word.wrapping_add(0x7676_7676_7676_7676) | word) & 0x8080_8080_8080_8080
}

/// The number that eight such digits spell. Neighbours are joined three times: into pairs, fours and eight.
#[inline(always)]
fn joined(word: u64) -> u64 {
    let pairs = (word.wrapping_mul(10 << 8 | 1) >> 8) & 0x00FF_00FF_00FF_00FF;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_FFFF_0000_FFFF;
    fours.wrapping_mul(10_000 << 32 | 1) >> 32
}

/// Up to eight digits at the start of `bytes`: their value, and how many there are.
#[inline(always)]
fn leading_digits(bytes: [u8; 8]) -> (u64, usize) {
    let count = non_digits(digit_values(bytes)).trailing_zeros() / 8;
    (joined(digit_values(bytes).unbounded_shl(64 - 8 * count)), count as usize)
}

/// The digits, and how many follow the dot, of a number that fills one to eight of `bytes` and starts with 1 to 9.
#[inline(always)]
fn short_parts(bytes: [u8; 8], length: usize, mark: u8) -> Option<(u64, usize)> {
    let word = digit_values(bytes) << (64 - 8 * length);
    let others = non_digits(word);
    if others == 0 {
        return Some((joined(word), 0));
    }
    // The digits before the dot move up into its place.
    let (dot, shift) = (u64::from(mark ^ b'0'), others.trailing_zeros() - 7);
    let before = word & ((1 << shift) - 1);
    let closed = (word ^ before ^ dot << shift) | before << 8;
    let is_fraction = (word >> shift) as u8 == dot as u8 && others.is_power_of_two() && shift < 56;
    is_fraction.then(|| (joined(closed), 7 - shift as usize / 8))
}

/// Up to sixteen digits at `at`, added to `size`. Returns where they end.
#[inline(always)]
fn add_digits(text: &[u8], mut at: usize, size: &mut u64) -> Option<usize> {
    const POWERS: [u64; 9] = [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];
    for _ in 0..2 {
        let (value, count) = leading_digits(*text.get(at..)?.first_chunk()?);
        (*size, at) = (size.wrapping_mul(POWERS[count]).wrapping_add(value), at + count);
        if count < 8 {
            break;
        }
    }
    Some(at)
}

/// A plain number of up to 18 digits with no leading zero, at `text[start..end]`: its sign, its digits as a whole
/// number, and how many of them follow the dot. It reads past `end`, and gives up where it cannot.
#[inline(always)]
fn quick_parts(text: &[u8], start: usize, end: usize, mark: u8) -> Option<(bool, u64, usize)> {
    let is_negative = *text.get(start)? == b'-';
    let first = start + usize::from(is_negative);
    if let (length @ 1..=8, Some(&bytes @ [b'1'..=b'9', ..])) =
        (end.wrapping_sub(first), text.get(first..)?.first_chunk::<8>())
    {
        return short_parts(bytes, length, mark).map(|(size, fraction)| (is_negative, size, fraction));
    }
    long_parts(text, first, end, mark).map(|(size, fraction)| (is_negative, size, fraction))
}

#[inline(always)]
fn long_parts(text: &[u8], first: usize, end: usize, mark: u8) -> Option<(u64, usize)> {
    let mut size = 0;
    let dot = add_digits(text, first, &mut size)?;
    if dot == first || (text[first] == b'0' && dot > first + 1) {
        return None;
    } else if dot == end {
        return Some((size, 0));
    }
    let is_fraction =
        dot + 1 < end && end - first <= 19 && text[dot] == mark && add_digits(text, dot + 1, &mut size)? == end;
    is_fraction.then_some((size, end.wrapping_sub(dot + 1)))
}

/// A plain number times ten to the `scale`, if it is easily had.
#[inline(always)]
pub(crate) fn quick_decimal(text: &[u8], start: usize, end: usize, (mark, scale): (u8, u8)) -> Option<i64> {
    let (is_negative, size, fraction) = quick_parts(text, start, end, mark)?;
    let size = match usize::from(scale).checked_sub(fraction)? {
        0 => size as i64,
        zeros => (size as i64).checked_mul(10_i64.checked_pow(zeros as u32)?)?,
    };
    Some(if is_negative { -size } else { size })
}

/// A plain number of up to 15 digits. Both it and the power of ten are exact floats, so their quotient is the nearest.
#[inline(always)]
pub(crate) fn quick_float(text: &[u8], start: usize, end: usize, mark: u8) -> Option<f64> {
    let (is_negative, size, fraction) =
        quick_parts(text, start, end, mark).filter(|parts| parts.1 < 1_000_000_000_000_000)?;
    let size = size as i64 as f64 / EXACT_POWERS.get(fraction)?;
    Some(if is_negative { -size } else { size })
}

/// The same as [`quick_decimal`] for up to 19 digits on each side of the mark.
#[inline(always)]
pub(crate) fn quick_wide(text: &[u8], (mark, scale): (u8, u8)) -> Option<i128> {
    let size_of = |digits: &[u8]| {
        let add = |size: u64, digit: &u8| digit.is_ascii_digit().then(|| size * 10 + u64::from(digit - b'0'));
        digits.iter().try_fold(0, add).map(u128::from)
    };
    let unsigned = text.strip_prefix(b"-").unwrap_or(text);
    let (whole, rest) = unsigned.split_at(unsigned.iter().position(|&byte| byte == mark).unwrap_or(unsigned.len()));
    let fraction = rest.get(1..).unwrap_or_default();
    if matches!(whole, [] | [b'0', _, ..]) || rest.len() == 1 || whole.len().max(fraction.len()) > 19 {
        return None;
    }
    let zeros = usize::from(scale).checked_sub(fraction.len())?;
    let size = size_of(whole)?.checked_mul(WIDE_POWERS[usize::from(scale)])?;
    let size = i128::try_from(size.checked_add(size_of(fraction)? * WIDE_POWERS[zeros])?).ok()?;
    Some(if unsigned.len() < text.len() { -size } else { size })
}

/// A float with a dot and any number of digits, or with an exponent.
pub(crate) fn long_float(text: &[u8]) -> Option<f64> {
    let text = str::from_utf8(text).ok().filter(|text| text.len() < 32)?;
    text.parse::<f64>().ok().filter(|float| float.is_normal())
}
