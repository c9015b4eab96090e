//! Signs that a line is a title, a note or a rule, even though it has as many fields as the table.

use super::cell::{Kind, year};
use super::sample::Record;

const TITLE_WORDS: [&str; 9] =
    ["report", "export", "exported", "generated", "list", "statement", "summary", "bericht", "rapport"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum TitleEvidence {
    None,
    /// A header may look the same.
    Weak,
    Strong,
}

/// Judges a `line` above `header`. `is_set_apart` says that a blank line or more such lines go with it.
pub(super) fn weigh_title(
    line: &Record<'_>,
    header: &Record<'_>,
    is_set_apart: bool,
    allows_short_rows: bool,
) -> TitleEvidence {
    let is_sentence = line.filled().count() > 1 && line.is_prose() && !header.is_prose();
    let is_wider = line.filled().count() > header.width() && !allows_short_rows;
    let is_padded = line.ends_empty() || line.width() < header.width();
    let is_sparse = 3 * line.filled().count() < header.width();
    let is_title_word = |word: &[u8]| {
        year(word).is_some() || TITLE_WORDS.iter().any(|known| word.eq_ignore_ascii_case(known.as_bytes()))
    };
    let is_remark = line.comment_mark().is_some() || line.is_labelled() || is_sentence;
    if is_remark || is_wider || is_sparse || (is_padded && is_set_apart) {
        TitleEvidence::Strong
    } else if is_padded
        || line
            .cells
            .iter()
            .any(|cell| cell.kind() == Kind::Moment || cell.value.split(|&byte| byte == b' ').any(is_title_word))
    {
        TitleEvidence::Weak
    } else {
        TitleEvidence::None
    }
}

/// Whether `line` underlines `header` with dashes, as sqlcmd and psql do.
pub(super) fn is_rule_line(line: &Record<'_>, header: &Record<'_>) -> bool {
    let is_dash = |byte: &u8| matches!(byte, b'-' | b'=');
    let is_drawn = |raw: &[u8]| raw.iter().all(|byte| is_dash(byte) || b"+|: ".contains(byte));
    if !line.cells.iter().all(|cell| is_drawn(cell.raw)) {
        return false;
    }
    // One or two dashes may stand for null, unless they are as long as the names.
    let matches_names = || {
        let lengths =
            |record: &Record<'_>| record.cells.iter().map(|cell| cell.raw.trim_ascii().len()).collect::<Vec<_>>();
        lengths(line) == lengths(header) && line.cells.iter().any(|cell| cell.raw.starts_with(b"--"))
    };
    line.raw.array_windows::<3>().any(|run| run.iter().all(is_dash)) || matches_names()
}
