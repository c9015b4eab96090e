//! How bytes become rows, after checking. What is `None` or not given here is sniffed for each file.

use regex::bytes::{Regex, RegexSet};

use super::settings::{bad_regex, positive};
use super::spelling::spelled_bytes;
use super::{Escapes, Filter, FilterAction, OnError, Options, Positional, RecordTypes};
use crate::error::{Error, Result};

/// The longest delimiter or record end. It keeps the look-ahead of a scan within one block.
const MAX_MARK: usize = 32;

#[derive(Clone, Debug)]
pub(crate) struct Reading {
    pub encoding: Option<String>,
    pub dialect: Dialect,
    pub given: Given,
    pub trailing_delimiter: Option<bool>,
    pub allow_short_rows: bool,
    pub ignore_extra_columns: bool,
    pub keep_extra_columns: bool,
    pub max_columns: usize,

    pub skip_lines: Option<usize>,
    pub header: Option<bool>,
    pub header_lines: usize,
    pub header_prefix: Option<String>,
    pub names: Option<Vec<String>>,
    pub footer_lines: usize,
    pub footer_match: Option<Regex>,
    pub footer_offset: i64,
    pub keep_blank_lines: bool,
    pub filters: Option<Filters>,
    pub wrapped_lines: usize,
    pub page_lines: Option<usize>,
    pub limit: Option<u64>,
    /// The names of the first columns of a file that turns out to have no header.
    pub positional_names: Vec<String>,
    pub on_error: OnError,
    pub skips_files: bool,
    /// Whether the job leaves columns out, whose values must then appear in no error and no rejected record.
    pub redacts_records: bool,
    /// `None` for delimited rows of one kind.
    pub positional: Option<Positional>,
}

/// Which parts of the dialect the user chose.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Given {
    pub delimiter: bool,
    pub quote: bool,
    pub escape: bool,
    pub skip_space: bool,
    pub header_lines: bool,
}

/// The marks of a delimited text. Each is UTF-8, and one that is empty is not in use.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Dialect {
    pub delimiter: Vec<u8>,
    pub quote: Vec<u8>,
    pub escape: Vec<u8>,
    /// If empty, LF, CRLF and CR each end a record.
    pub record_end: Vec<u8>,
    pub escapes: Escapes,
    pub skip_space: bool,
    pub loose_quotes: bool,
    pub breaks_in_quotes: bool,
    pub delimiter_in_quotes: bool,
}

impl Default for Dialect {
    fn default() -> Self {
        Self {
            delimiter: b",".into(),
            quote: b"\"".into(),
            escape: Vec::new(),
            record_end: Vec::new(),
            escapes: Escapes::Marks,
            skip_space: false,
            loose_quotes: false,
            breaks_in_quotes: true,
            delimiter_in_quotes: true,
        }
    }
}

impl Dialect {
    /// That of values which were cut by position. UTF-8 has neither of its marks, so no value needs quotes.
    pub fn of_cut_fields() -> Self {
        Self { delimiter: vec![0xFC], quote: Vec::new(), record_end: vec![0xFD], ..Self::default() }
    }

    pub fn is_positional(&self) -> bool {
        self.delimiter == Self::of_cut_fields().delimiter
    }

    /// What parts two fields that are put side by side.
    pub fn separator(&self) -> Vec<u8> {
        [&self.delimiter[..], if self.skip_space { b" " } else { b"" }].concat()
    }

    /// Each mark, with its flag.
    pub fn marks_mut(&mut self) -> [(&'static str, &mut Vec<u8>); 4] {
        let Self { delimiter, quote, escape, record_end, .. } = self;
        [("--delimiter", delimiter), ("--quote", quote), ("--escape", escape), ("--record-end", record_end)]
    }

    /// Refuses marks that could not be told apart.
    pub fn check(&self) -> Result<()> {
        let holds = |outer: &[u8], inner: &[u8]| !inner.is_empty() && memchr::memmem::find(outer, inner).is_some();
        let holds_end = |mark: &[u8]| match &self.record_end[..] {
            [] => holds(mark, b"\n") || holds(mark, b"\r"),
            end => holds(mark, end),
        };
        let clashes = [
            (holds(&self.delimiter, &self.quote), "--delimiter", "--quote"),
            (holds(&self.delimiter, &self.escape), "--delimiter", "--escape"),
            (holds_end(&self.delimiter), "--delimiter", "--record-end"),
            (holds_end(&self.quote) || holds(&self.record_end, &self.quote), "--quote", "--record-end"),
            (holds_end(&self.escape) || holds(&self.record_end, &self.escape), "--escape", "--record-end"),
            (
                self.skip_space && [&self.delimiter, &self.record_end].iter().any(|mark| mark.starts_with(b" ")),
                "--skip-space",
                "a mark that starts with a space",
            ),
            (self.quote == b" " || self.escape == b" ", "a space", "--quote or --escape"),
        ];
        match clashes.into_iter().find(|clash| clash.0) {
            Some((_, one, other)) => Err(Error::usage(format!("{one} cannot be told apart from {other}"))),
            None => Ok(()),
        }
    }
}

impl Reading {
    pub(super) fn check(options: &Options) -> Result<Self> {
        let is_on = |switch: Option<bool>| switch == Some(true);
        let (wrapped_lines, page_lines) =
            (options.wrapped_lines.unwrap_or(0), positive("--page-lines", options.page_lines)?);
        let is_relaid = wrapped_lines > 0 || page_lines.is_some();
        let has_header = options.header_lines.is_some() || options.header_prefix.is_some();
        let conflicts = [
            (
                is_on(options.ignore_extra_columns) && is_on(options.keep_extra_columns),
                "--ignore-extra-columns",
                "--keep-extra-columns",
            ),
            (
                options.header == Some(false) && has_header && options.preset.is_none(),
                "--no-header",
                "--header-lines or --header-prefix",
            ),
            (options.header_lines.is_some() && options.header_prefix.is_some(), "--header-lines", "--header-prefix"),
            (is_relaid && options.header_prefix.is_some(), "--header-prefix", "--wrapped-lines or --page-lines"),
            (is_relaid && is_on(options.breaks_in_quotes), "--breaks-in-quotes", "--wrapped-lines or --page-lines"),
            (
                is_relaid && is_on(options.keep_blank_lines) && options.preset.is_none(),
                "--keep-blank-lines",
                "--wrapped-lines or --page-lines",
            ),
            (options.footer_lines == Some(0) && options.footer_match.is_some(), "--footer-lines 0", "--footer-match"),
        ];
        if let Some((_, one, other)) = conflicts.into_iter().find(|conflict| conflict.0) {
            return Err(Error::usage(format!("{one} has no meaning together with {other}")));
        }
        if options.footer_offset.is_some() && options.footer_match.is_none() {
            return Err(Error::usage("--footer-offset needs --footer-match, with a group named rows"));
        }

        let (dialect, positional) = (dialect(options, is_relaid)?, Positional::check(options)?);
        let footer_match = options.footer_match.as_deref();
        Ok(Self {
            encoding: named_encoding(&options.encoding),
            given: Given {
                delimiter: options.delimiter.is_some(),
                quote: options.quote.is_some(),
                escape: options.escape.is_some() || options.escapes.is_some(),
                skip_space: options.skip_space.is_some(),
                header_lines: options.header_lines.is_some(),
            },
            trailing_delimiter: options.trailing_delimiter,
            allow_short_rows: is_on(options.allow_short_rows),
            ignore_extra_columns: is_on(options.ignore_extra_columns),
            keep_extra_columns: is_on(options.keep_extra_columns),
            max_columns: positive("--max-columns", options.max_columns.map(|n| n as usize))?.unwrap_or(100_000),
            skip_lines: options.skip_lines,
            // Lines are regrouped before anything can be sniffed.
            header: if has_header { Some(true) } else { options.header.or(is_relaid.then_some(positional.is_none())) },
            header_lines: positive("--header-lines", options.header_lines)?.unwrap_or(1),
            header_prefix: options.header_prefix.clone().filter(|prefix| !prefix.is_empty()),
            names: options.names.clone().filter(|names| !names.is_empty()),
            footer_lines: options.footer_lines.unwrap_or(usize::from(footer_match.is_some())),
            footer_match: footer_match.map(compile_footer).transpose()?,
            footer_offset: options.footer_offset.unwrap_or(0),
            keep_blank_lines: is_on(options.keep_blank_lines) && !is_relaid,
            filters: Filters::check(options, &dialect)?,
            wrapped_lines,
            page_lines,
            limit: options.limit,
            positional_names: options
                .columns
                .iter()
                .flat_map(|columns| &columns.0)
                .map(|column| column.name.clone())
                .collect(),
            on_error: options.on_error.unwrap_or_default(),
            skips_files: options.on_error == Some(OnError::SkipFile) || is_on(options.skip_bad_files),
            redacts_records: leaves_columns_out(options) && !is_on(options.raw_records),
            dialect,
            positional,
        })
    }

    pub fn record_types(&self) -> Option<&RecordTypes> {
        self.positional.as_ref()?.record_types()
    }

    /// Whether reading goes on after a damaged record.
    pub fn recovers(&self) -> bool {
        matches!(self.on_error, OnError::SkipRow | OnError::NullField)
    }

    /// Whether lines are regrouped before they are read as records.
    pub fn is_relaid(&self) -> bool {
        self.wrapped_lines > 0 || self.page_lines.is_some()
    }
}

fn leaves_columns_out(options: &Options) -> bool {
    options.select.is_some()
        || options.drop.as_ref().is_some_and(|names| !names.is_empty())
        || options.rename.iter().flatten().any(|pair| pair.trim_end().ends_with('='))
}

/// Only the group `rows` is checked, so another name would promise a check that is never made.
fn compile_footer(pattern: &str) -> Result<Regex> {
    let regex = compile("--footer-match", pattern)?;
    if let Some(name) = regex.capture_names().flatten().find(|&name| name != "rows") {
        return Err(Error::usage(format!("--footer-match has a group named {name}, which nothing checks"))
            .with_help("name it rows to check the number of records, or remove the name"));
    }
    Ok(regex)
}

fn dialect(options: &Options, is_relaid: bool) -> Result<Dialect> {
    let usual = Dialect::default();
    let quote = options.quote.as_deref().map_or(Ok(usual.quote), |quote| character("--quote", quote))?;
    let escape = options.escape.as_deref().or(options.escapes.map(|_| "\\"));
    let escape = escape.map_or(Ok(usual.escape), |escape| character("--escape", escape))?;
    Ok(Dialect {
        delimiter: options.delimiter.as_deref().map_or(Ok(usual.delimiter), |mark| text("--delimiter", mark))?,
        // A quote that escapes itself is a doubled quote, which is always understood.
        escape: if escape == quote { Vec::new() } else { escape },
        quote,
        record_end: options.record_end.as_deref().map_or(Ok(Vec::new()), |end| record_end("--record-end", end))?,
        escapes: options.escapes.unwrap_or_default(),
        skip_space: options.skip_space.unwrap_or(false),
        loose_quotes: options.loose_quotes.unwrap_or(false),
        breaks_in_quotes: options.breaks_in_quotes.unwrap_or(!is_relaid),
        delimiter_in_quotes: options.delimiter_in_quotes.unwrap_or(true),
    })
}

/// `auto` is Integrator's word for the default.
pub(super) fn named_encoding(name: &Option<String>) -> Option<String> {
    name.clone().filter(|name| !name.eq_ignore_ascii_case("auto"))
}

pub(super) fn text(flag: &str, text: &str) -> Result<Vec<u8>> {
    match spelled_bytes(text) {
        bytes if (1..=MAX_MARK).contains(&bytes.len()) => Ok(bytes),
        _ => Err(Error::usage(format!("{flag} must be 1 to {MAX_MARK} bytes long"))),
    }
}

/// Empty for `none`.
pub(super) fn character(flag: &str, text: &str) -> Result<Vec<u8>> {
    match spelled_bytes(text) {
        _ if text.eq_ignore_ascii_case("none") => Ok(Vec::new()),
        bytes if bytes.len() == 1 || str::from_utf8(&bytes).is_ok_and(|text| text.chars().count() == 1) => Ok(bytes),
        _ => Err(Error::usage(format!("{flag} must be one character, or none"))),
    }
}

/// Empty for `any` and `none`.
pub(super) fn record_end(flag: &str, end: &str) -> Result<Vec<u8>> {
    match end.to_ascii_lowercase().as_str() {
        "any" | "none" => Ok(Vec::new()),
        "lf" => Ok(b"\n".into()),
        "crlf" => Ok(b"\r\n".into()),
        "cr" => Ok(b"\r".into()),
        _ => text(flag, end),
    }
}

fn compile(flag: &str, regex: &str) -> Result<Regex> {
    Regex::new(regex).map_err(|cause| bad_regex(flag, regex, &cause))
}

/// The line filters. Each set is `None` if it has no pattern.
#[derive(Clone, Debug)]
pub(crate) struct Filters {
    keep: Option<RegexSet>,
    drop: Option<RegexSet>,
    stop: Option<RegexSet>,
}

/// What the filters make of a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    Keep,
    /// There are patterns for what to keep, and it matches none.
    Unwanted,
    Drop,
    Stop,
}

impl Filters {
    fn check(options: &Options, dialect: &Dialect) -> Result<Option<Self>> {
        let set = |flag: &str, regexes: &Option<Vec<String>>, action, more: Option<String>| {
            let plain = options.filters.iter().flatten().filter(|filter| filter.action == action).map(as_regex);
            let all = regexes.iter().flatten().cloned().chain(more).map(Ok).chain(plain).collect::<Result<Vec<_>>>()?;
            all.iter().try_for_each(|regex| compile(flag, regex).map(drop))?;
            let set = RegexSet::new(&all).map_err(|cause| bad_regex(flag, &all.join("|"), &cause))?;
            Ok(Some(set).filter(|set| !set.is_empty()))
        };
        let closing = (dialect.escapes == Escapes::Postgres && !dialect.escape.is_empty())
            .then(|| format!(r"^{}\.$", regex::escape(&String::from_utf8_lossy(&dialect.escape))));
        let filters = Self {
            keep: set("--keep-lines", &options.keep_lines, FilterAction::Keep, None)?,
            drop: set("--drop-lines", &options.drop_lines, FilterAction::Drop, None)?,
            stop: set("--stop-at", &options.stop_at, FilterAction::Stop, closing)?,
        };
        Ok(Some(filters).filter(|filters| filters.keep.is_some() || filters.drop.is_some() || filters.stop.is_some()))
    }

    pub fn can_stop(&self) -> bool {
        self.stop.is_some()
    }

    #[inline]
    pub fn judge(&self, line: &[u8]) -> Verdict {
        let finds = |set: &Option<RegexSet>| set.as_ref().map(|set| set.is_match(line));
        if finds(&self.stop) == Some(true) {
            Verdict::Stop
        } else if finds(&self.drop) == Some(true) {
            Verdict::Drop
        } else if finds(&self.keep) == Some(false) {
            Verdict::Unwanted
        } else {
            Verdict::Keep
        }
    }
}

fn as_regex(filter: &Filter) -> Result<String> {
    if filter.text.is_empty() || filter.position == Some(0) {
        return Err(Error::usage("a filter needs a text, and its position counts from 1"));
    }
    let case = if filter.ignore_case == Some(true) { "(?i)" } else { "" };
    let place = filter.position.map(|position| format!("^(?s:.){{{}}}", position - 1)).unwrap_or_default();
    Ok(format!("{case}{place}{}", regex::escape(&filter.text)))
}
