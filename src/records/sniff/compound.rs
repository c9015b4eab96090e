//! Finds a delimiter of several characters, such as `::` or `~|~`.

use std::collections::BTreeMap;

use super::table::Table;

const SEARCHED_BYTES: usize = 2048;

/// Whether such delimiters may have `byte`.
fn is_sign(byte: u8) -> bool {
    const SIGN_BITS: u128 = {
        let (signs, mut bits, mut index) = (b"~|^#*@$!:;,<>", 0, 0);
        while index < signs.len() {
            (bits, index) = (bits | 1 << signs[index], index + 1);
        }
        bits
    };
    SIGN_BITS.unbounded_shr(byte.into()) & 1 == 1
}

/// The most frequent run of signs at the start of `text` that has the form of a delimiter.
pub(super) fn find_candidate(text: &[u8]) -> Option<&[u8]> {
    let (mut counts, text) = (BTreeMap::new(), &text[..text.len().min(SEARCHED_BYTES)]);
    // Most files have no two signs in a row, and this test has no branch that depends on the text.
    let start = text.array_windows().position(|&[first, second]| is_sign(first) & is_sign(second))?;
    for run in text[start..].split(|&byte| !is_sign(byte)).filter(|run| run.len() > 1) {
        // Repeated commas, semicolons and pipes are empty fields.
        let is_plausible = match run {
            [first, rest @ ..] if rest.iter().all(|byte| byte == first) => {
                (1..=2).contains(&rest.len()) && !b",;|<>".contains(first)
            }
            [first, second] => b"~|^".contains(first) && b"~|^".contains(second),
            [b'<', _, b'>'] => true,
            [first, _, last] => first == last && !b",;:<>".contains(first),
            _ => false,
        };
        if is_plausible {
            *counts.entry(run).or_insert(0) += 1;
        }
    }
    counts.into_iter().max_by_key(|&(_, count)| count).map(|(run, _)| run)
}

/// Whether `delimiter` leaves none of its characters in the first record of `table`, as it would if it were a shorter
/// delimiter around empty fields, or one between unusual quotes.
pub(super) fn leaves_no_signs(table: &Table<'_>, delimiter: &[u8]) -> bool {
    let is_clean = |raw: &[u8]| {
        let is_at_edge = |byte: &u8| raw.first() == Some(byte) || raw.last() == Some(byte);
        // Times and prose hold colons and commas.
        !delimiter.iter().any(|byte| is_at_edge(byte) || (raw.contains(byte) && !b":,".contains(byte)))
    };
    table.records[table.first].cells.iter().all(|cell| cell.is_quoted || is_clean(cell.raw))
}
