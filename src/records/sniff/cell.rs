//! What a cell looks like, for telling data from names and one delimiter from another. It converts nothing.

const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const TIME_WORDS: [&str; 6] = ["t", "z", "am", "pm", "utc", "gmt"];
const NO_VALUE: [&str; 9] = ["na", "n/a", "nan", "null", "none", "-", "?", "\\n", "#n/a"];
const TOTALS: [&str; 10] =
    ["total", "totals", "grand total", "sum", "summe", "gesamt", "totale", "totaal", "trailer", "合计"];
/// In a table that is all text, nothing else tells a header from a title or a row.
const USUAL_NAMES: [&str; 31] = [
    "id",
    "name",
    "code",
    "key",
    "value",
    "type",
    "status",
    "category",
    "description",
    "comment",
    "note",
    "email",
    "phone",
    "address",
    "street",
    "city",
    "state",
    "country",
    "region",
    "zip",
    "url",
    "path",
    "date",
    "time",
    "amount",
    "price",
    "qty",
    "quantity",
    "count",
    "number",
    "sku",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// Nothing, or a usual way to say so.
    Empty,
    Number,
    /// A date, a time, or both.
    Moment,
    Text,
}

impl Kind {
    pub fn of(cell: &[u8]) -> Self {
        let cell = cell.trim_ascii();
        if !cell.iter().take(16).any(u8::is_ascii_digit) || cell.len() > 48 {
            let says_nothing =
                cell.is_empty() || NO_VALUE.iter().any(|word| cell.eq_ignore_ascii_case(word.as_bytes()));
            return if says_nothing { Self::Empty } else { Self::Text };
        }
        match String::from_utf8_lossy(cell) {
            text if is_moment(&text) => Self::Moment,
            text if is_number(&text) => Self::Number,
            _ => Self::Text,
        }
    }

    pub fn is_typed(self) -> bool {
        matches!(self, Self::Number | Self::Moment)
    }
}

fn is_number(text: &str) -> bool {
    // A currency sign in an encoding that was not named must not change how the file is cut.
    let digits = text.trim_matches(|c| "+-−()%$€£¥ \u{a0}\u{fffd}".contains(c));
    let (mantissa, exponent) = digits.split_once(['e', 'E']).unwrap_or((digits, "0"));
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let (whole, fraction) = mantissa.rsplit_once(['.', ',']).unwrap_or(("", mantissa));
    let mut groups = whole.split(['.', ',', '\'', ' ', '\u{a0}']);
    let is_whole = whole.is_empty()
        || (groups.next().is_some_and(is_digits) && groups.all(|group| group.len() == 3 && is_digits(group)));
    is_whole && is_digits(fraction) && is_digits(exponent.trim_start_matches(['+', '-']))
}

fn is_moment(text: &str) -> bool {
    let mut has_month = false;
    let mut words = text.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
    let has_only_known_words = words.all(|word| {
        let is_month = word.len() <= 9
            && word.get(..3).is_some_and(|start| MONTHS.iter().any(|month| start.eq_ignore_ascii_case(month)));
        has_month |= is_month;
        is_month || TIME_WORDS.iter().any(|known| word.eq_ignore_ascii_case(known))
    });
    if !has_only_known_words || !text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-/.:+, ".contains(&byte)) {
        return false;
    }
    let first = text.split([' ', 'T']).next().unwrap_or_default();
    let is_made_of = |mark: char, count: std::ops::RangeInclusive<usize>, sizes: &[usize]| {
        count.contains(&first.split(mark).count()) && first.split(mark).all(|part| sizes.contains(&part.len()))
    };
    match has_month {
        true => text.bytes().any(|byte| b"-/., ".contains(&byte)),
        false if text.contains(',') => false,
        false => {
            ['-', '/', '.'].into_iter().any(|mark| is_made_of(mark, 3..=3, &[1, 2, 4]))
                || (first.len() == 7 && first.as_bytes()[4] == b'-')
                || (first.split(':').count() <= 3
                    && first.split_once(':').is_some_and(|(hour, rest)| hour.len() <= 2 && rest.len() >= 2))
        }
    }
}

/// Whether it is one or two words, of which the last is usual in a header.
pub(super) fn is_usual_name(cell: &[u8]) -> bool {
    let mut words = cell.trim_ascii().rsplit(|byte| b" _".contains(byte));
    let is_usual = |word: &[u8]| USUAL_NAMES.iter().any(|name| word.eq_ignore_ascii_case(name.as_bytes()));
    words.next().is_some_and(is_usual) && words.count() < 2
}

/// Whether `cell` is a word, a bound or a spreadsheet error that people write in place of a number or a date.
pub(super) fn is_placeholder(cell: &[u8]) -> bool {
    const WORDS: [&str; 9] = ["tbd", "tba", "tbc", "n.a.", "n.d.", "nd", "unknown", "pending", "missing"];
    match cell.trim_ascii() {
        [b'<' | b'>', bound @ ..] => Kind::of(bound) == Kind::Number,
        [b'#', _, .., b'!' | b'?'] => true,
        word => WORDS.iter().any(|known| word.eq_ignore_ascii_case(known.as_bytes())),
    }
}

pub(super) fn year(cell: &[u8]) -> Option<i32> {
    str::from_utf8(cell).ok()?.trim().parse().ok().filter(|year| (1800..=2200).contains(year))
}

/// Whether a raw record starts as a total row or a trailer does.
pub(crate) fn looks_like_total(raw: &[u8]) -> bool {
    let text = String::from_utf8_lossy(&raw[..raw.len().min(64)]).to_lowercase();
    let text = text.trim_start_matches(|c: char| !c.is_alphanumeric());
    TOTALS
        .iter()
        .filter_map(|word| text.strip_prefix(word))
        .any(|rest| !rest.trim_start().starts_with(char::is_alphabetic))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_and_moments_are_known_in_their_usual_spellings() {
        let kinds = [
            (Kind::Number, "1|-1.5|1,5|1.234,50-|$1,234.00|(12)|.5|4.2E-9|12 %|007"),
            (Kind::Moment, "2026-12-31|31.12.2026|1/2/26|2026-12-31T08:00:00Z|8:30|Jan 5, 2026|01-Mar-26|2026-12"),
            (Kind::Text, "id|Q1|1;2|1,2,3|a1|1 2|12 Main St|May|10.0.0.1"),
            (Kind::Empty, "| |NA|null"),
        ];
        for (kind, cells) in kinds {
            cells.split('|').for_each(|cell| assert_eq!(Kind::of(cell.as_bytes()), kind, "{cell}"));
        }
    }
}
