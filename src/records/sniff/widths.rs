//! Proposes widths from the positions at which every line is blank.

use std::ops::Range;

use crate::options::{REST, Verdict, Widths};
use crate::records::rules::Rules;

/// Longer lines are not laid out for people, and are not looked at.
const LONGEST_LINE: usize = 4096;

/// The fields that the blanks of some lines suggest.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Aligned {
    pub widths: Widths,
    /// Whether the first line has only words, above a field that has only numbers.
    pub has_header: bool,
    pub has_short_lines: bool,
    /// Whether some line has two blanks in a row between its values, as prose and space-delimited text have not.
    pub is_padded: bool,
}

/// `None` if there would be only one field.
pub(in crate::records) fn aligned<'a>(lines: impl Iterator<Item = &'a [u8]>, rules: &Rules) -> Option<Aligned> {
    let wanted = |line: &&[u8]| !line.trim_ascii().is_empty() && rules.judge(line) == Verdict::Keep;
    let characters =
        |line: &[u8]| (line.len() <= LONGEST_LINE).then(|| String::from_utf8_lossy(line).chars().collect::<Vec<_>>());
    let lines = lines.filter(wanted).map(characters).collect::<Option<Vec<_>>>()?;
    let (shortest, longest) = (lines.iter().map(Vec::len).min()?, lines.iter().map(Vec::len).max()?);
    let at = |position: usize| lines.iter().map(move |line| line.get(position).copied().unwrap_or(' '));
    let filled = |position: usize| at(position).filter(|&c| c != ' ').count();
    let mut runs: Vec<Range<usize>> = Vec::new();
    for position in (0..longest).filter(|&position| filled(position) > 0) {
        // One blank between letters, in every line that goes on after it, is more likely to part two words than two fields.
        let is_in_words = |last: &Range<usize>| {
            last.end + 1 == position
                && at(last.end - 1).zip(at(position)).all(|(a, b)| b == ' ' || (a.is_alphabetic() && b.is_alphabetic()))
        };
        match runs.last_mut() {
            Some(last) if last.end == position || is_in_words(last) => last.end = position + 1,
            _ => runs.push(position..position + 1),
        }
    }
    // The blanks between two runs go to the one that may grow into them.
    let is_right_aligned = |run: &Range<usize>| filled(run.end - 1) > filled(run.start);
    let boundary = |pair: &[Range<usize>]| {
        if is_right_aligned(&pair[1]) { pair[0].end + usize::from(!is_right_aligned(&pair[0])) } else { pair[1].start }
    };
    let last = if shortest == longest { longest } else { REST };
    let bounds: Vec<_> = [0].into_iter().chain(runs.windows(2).map(boundary)).chain([last]).collect();
    let places: Vec<_> = bounds.windows(2).map(|pair| pair[0]..pair[1]).collect();
    let is_numeric = |place: &Range<usize>| {
        let cells = || lines[1..].iter().flat_map(|line| line.iter().take(place.end).skip(place.start));
        cells().any(char::is_ascii_digit) && !cells().any(|c| c.is_alphabetic())
    };
    let is_named = |place: &Range<usize>| {
        lines[0].iter().take(place.end).skip(place.start).find(|&&c| c != ' ').is_some_and(|c| c.is_alphabetic())
    };
    let is_padded = |line: &Vec<char>| {
        line.windows(3).any(|three| three[0] != ' ' && three[1..] == [' ', ' ']) || line.starts_with(&[' ', ' '])
    };
    (places.len() > 1).then(|| Aligned {
        has_header: places.iter().all(is_named) && places.iter().any(is_numeric),
        has_short_lines: places.last().is_some_and(|last| shortest < last.start),
        is_padded: lines.iter().any(is_padded),
        widths: Widths(Some(places)),
    })
}
