//! Formats that Flatwater does not read, and that people hand it all the same.

use crate::error::{Error, Result};
use crate::options::Reading;

/// Long enough that no header starts with one.
const SIGNATURES: [(&[u8], &str); 7] = [
    (b"PAR1\x15", "a Parquet file"),
    (b"ARROW1\0", "an Arrow file"),
    (b"Obj\x01", "an Avro file"),
    (b"SQLite format 3\0", "an SQLite database"),
    (b"\xD0\xCF\x11\xE0", "an Excel or other Office file"),
    (b"%PDF-1.", "a PDF document"),
    (b"%PDF-2.", "a PDF document"),
];

/// In lower case. A page may start with white space or comments.
const HTML_TAGS: [&str; 9] =
    ["<!doctype html", "<html", "<head", "<body", "<meta ", "<title>", "<table", "<script", "<style"];

/// The name of the markup language that `text` is a document in.
fn detect_markup(text: &[u8]) -> Option<&'static str> {
    let start =
        String::from_utf8_lossy(&text.trim_ascii_start()[..text.trim_ascii_start().len().min(1024)]).to_lowercase();
    let mut rest = start.as_str();
    while let Some((_, after)) = rest.strip_prefix("<!--").and_then(|comment| comment.split_once("-->")) {
        rest = after.trim_start();
    }
    let is_tag = |tag: &&str| {
        rest.strip_prefix(tag)
            .is_some_and(|after| tag.ends_with([' ', '>']) || !after.starts_with(char::is_alphanumeric))
    };
    if HTML_TAGS.iter().any(is_tag) || (rest.starts_with("<?xml ") && rest.contains("<html")) {
        Some("HTML")
    } else {
        (rest.starts_with("<?xml ") || starts_with_root_element(rest)).then_some("XML")
    }
}

/// Whether the first line is one start tag, and the second starts a child element that has an end.
fn starts_with_root_element(text: &str) -> bool {
    let Some((first, rest)) = text.split_once('\n') else { return false };
    let tag = first.trim_end().strip_prefix('<').and_then(|tag| tag.strip_suffix('>'));
    tag.is_some_and(|tag| tag.starts_with(char::is_alphabetic) && !tag.contains(['<', '>']) && !tag.ends_with('/'))
        && rest.trim_start().starts_with('<')
        && (rest.contains("</") || rest.contains("/>"))
}

/// Whether `text` starts with an object, or with a line that is an array of several values.
fn starts_with_json(text: &[u8]) -> bool {
    let start = text[..text.len().min(64)].iter().filter(|byte| !b" \t\r\n[".contains(byte));
    let first_line = text.split(|&byte| byte == b'\n').next().unwrap_or_default();
    let parse_array = || serde_json::from_slice::<Vec<serde::de::IgnoredAny>>(first_line);
    start.take(2).eq(b"{\"") || (text.starts_with(b"[") && parse_array().is_ok_and(|values| values.len() > 1))
}

pub(super) fn refuse(text: &[u8], reading: &Reading) -> Result<()> {
    let refusal =
        |what: &&str| Error::bad_data(format!("this is {what}, which Flatwater does not read")).coded("not_flat");
    if text.trim_ascii_start().starts_with(b"<")
        && let Some(language) = detect_markup(text)
    {
        // A job with a pinned dialect is sent error pages too. Only a delimiter after the markup shows a field of it.
        let first_line = text.split(|&byte| byte == b'\n').next().unwrap_or_default();
        let field_end = [b">", &reading.dialect.delimiter[..]].concat();
        let is_field = reading.given.delimiter && memchr::memmem::find(first_line, &field_end).is_some();
        if !is_field && reading.skip_lines.is_none_or(|count| count == 0 || language == "HTML") {
            return Err(refusal(&language)
                .with_help(
                    "the download may have returned an error or sign-in page; export the table as delimited text",
                )
                .with_help("if the first field of each row is markup, pass --delimiter"));
        }
    }
    match SIGNATURES.iter().find(|(signature, _)| text.starts_with(signature)) {
        _ if reading.given.delimiter || reading.skip_lines.is_some() => Ok(()),
        Some((_, what)) => Err(refusal(what).with_help("it reads delimited, fixed-width and DBF files")),
        None if starts_with_json(text) => {
            Err(refusal(&"JSON").with_help("if it is delimited text that starts with JSON, pass --delimiter"))
        }
        None => Ok(()),
    }
}
