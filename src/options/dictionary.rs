//! Integrator's old-style `.dic` dictionaries, as options.
//!
//! The first line is `Type:variable(,)` or `Type:fixed`, perhaps with the encoding of the names after another colon.
//! Each further line is a name and a colon, then a category that means nothing here and, if fixed, `(first-last)`.

use super::{ColumnOptions, Columns, Options, spelling};
use crate::error::{Error, Result};

pub(super) fn is_one(bytes: &[u8]) -> bool {
    let bytes = bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes).trim_ascii_start();
    bytes.get(..5).is_some_and(|start| start.eq_ignore_ascii_case(b"type:"))
}

pub(super) fn read(bytes: &[u8]) -> Result<Options> {
    let first_line = bytes.trim_ascii_start().split(|byte| b"\r\n".contains(byte)).next().unwrap_or_default();
    let says = |encoding: &[u8]| first_line.trim_ascii_end().to_ascii_lowercase().ends_with(encoding);
    let text = match says(b":latin1") || says(b":ascii") {
        true => encoding_rs::mem::decode_latin1(bytes),
        false => str::from_utf8(bytes).map(Into::into).map_err(|_| {
            Error::usage("the dictionary is not UTF-8").with_help("if it is Latin-1, end its first line with :latin1")
        })?,
    };
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let mut lines = text.split(['\n', '\r']).zip(1..).filter(|(line, _)| !line.trim().is_empty());
    let wrong = |number: usize, what: &str| Error::usage(format!("line {number} of the dictionary is not {what}"));
    let (first, number) = lines.next().unwrap_or_default();
    let kind = first.split_once(':').map_or("", |(_, kind)| kind.trim_start());
    let starts = |word: &str| kind.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
    let options = Options { header: Some(false), ..Options::default() };
    if starts("fixed") {
        let column = |(line, number)| placed(line).ok_or_else(|| wrong(number, "name:(first-last)"));
        return Ok(Options { columns: Some(Columns(lines.map(column).collect::<Result<_>>()?)), ..options });
    }
    let mark = kind.get("variable(".len()..).filter(|_| starts("variable(")).and_then(|rest| rest.rsplit_once(')'));
    let (mark, _) = mark.ok_or_else(|| wrong(number, "Type:variable(,) or Type:fixed"))?;
    let name = |(line, number): (&str, usize)| {
        line.rsplit_once(':').map(|(name, _)| name.trim().to_owned()).ok_or_else(|| wrong(number, "a name and a colon"))
    };
    let delimiter = if mark.chars().count() == 1 { spelling(mark.as_bytes()) } else { mark.to_owned() };
    Ok(Options { delimiter: Some(delimiter), names: Some(lines.map(name).collect::<Result<_>>()?), ..options })
}

/// A name may hold colons and brackets too, so each colon is tried.
fn placed(line: &str) -> Option<ColumnOptions> {
    line.match_indices(':').find_map(|(colon, _)| {
        let (category, rest) = line[colon + 1..].split_once('(')?;
        let range = rest.split_once(')').filter(|_| category.trim().chars().all(|c| c.is_ascii_alphabetic()))?.0;
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let (first, last) = (first.trim().parse::<usize>().ok()?, last.trim().parse::<usize>().ok()?);
        let (name, width) = (line[..colon].trim().to_owned(), last.checked_sub(first)?.checked_add(1));
        Some(ColumnOptions { name, start: Some(first), width, ..ColumnOptions::default() })
    })
}
