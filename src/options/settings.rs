//! Options after checking, with their defaults filled in.

use std::ops::Range;
use std::time::SystemTime;

use jiff::Timestamp;
use jiff::tz::Offset;
use regex::{Regex, RegexBuilder};

use super::{Compression, ErrorLimit, Kernel, Options, Reading, Shaping, Writing};
use crate::budget::Wishes;
use crate::error::{Error, Result};

#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub selecting: Selecting,
    pub reading: Reading,
    /// One for each record type that is read, or else one. They differ only in what names a column.
    pub tables: Vec<Shaping>,
    /// The rows to trace, counted from 0, and where they go.
    pub trace: Option<(Range<u64>, Option<String>)>,
    pub writing: Writing,
    pub max_errors: Option<ErrorLimit>,
    pub rejects: Option<String>,
    pub summary: Option<String>,
    pub wishes: Wishes,
    pub identity: Identity,
    /// The files that the options were read from, which no output may replace.
    pub read_first: Vec<String>,
    pub kernel: Option<Kernel>,
}

/// Who a job is to the clouds, beyond what its environment says.
#[derive(Clone, Debug, Default)]
pub(crate) struct Identity {
    pub anonymous: bool,
    pub profile: Option<String>,
    pub out_profile: Option<String>,
}

impl Identity {
    pub fn of(options: &Options) -> Self {
        let (anonymous, profile) = (options.anonymous == Some(true), options.profile.clone());
        Self { anonymous, out_profile: options.out_profile.clone(), profile }
    }
}

/// Which files are read.
#[derive(Clone, Debug, Default)]
pub(crate) struct Selecting {
    pub sources: Vec<String>,
    pub optional: Vec<String>,
    pub files_from: Option<String>,
    pub member: Option<String>,
    pub rebase: Option<String>,
    pub compression: Option<Compression>,
    pub ignore_case: bool,
    pub recursive: bool,
    pub modified_after: Option<SystemTime>,
    pub wanted: Option<Regex>,
    pub unwanted: Option<Regex>,
}

impl Selecting {
    pub fn has_filter(&self) -> bool {
        self.wanted.is_some() || self.unwanted.is_some()
    }

    /// Whether `--match` and `--exclude` let a file with this base name through.
    pub fn admits(&self, base_name: &str) -> bool {
        self.wanted.as_ref().is_none_or(|regex| regex.is_match(base_name))
            && !self.unwanted.as_ref().is_some_and(|regex| regex.is_match(base_name))
    }
}

impl Settings {
    /// The first table's, for what is the same in all.
    pub fn shaping(&self) -> &Shaping {
        &self.tables[0]
    }

    pub fn check(options: Options) -> Result<Self> {
        let (reading, shaping) = (Reading::check(&options)?, Shaping::check(&options)?);
        let (writing, identity) = (Writing::check(&options)?, Identity::of(&options));
        let trace = match (&options.trace, options.trace_to) {
            (None, Some(_)) => return Err(Error::usage("--trace-to needs --trace, which says the rows")),
            (rows, to) => rows.as_deref().map(row_range).transpose()?.map(|rows| (rows, to)),
        };
        let tables =
            reading.record_types().map_or_else(|| Ok(vec![shaping.clone()]), |types| shaping.by_type(types))?;
        if tables.len() > 1 && (trace.is_some() || writing.schema.is_some()) {
            return Err(Error::usage("--trace and --out-schema are for one record type")
                .with_help("choose it with --record-type"));
        }
        let columns = || tables.iter().flat_map(|table| &table.columns).chain([&shaping.for_all]);
        let falls_back = columns().any(|column| column.fall_back == Some(true));
        if options.max_errors.is_some() && !reading.recovers() && !falls_back {
            return Err(Error::usage(
                "--max-errors counts the bad records that a job goes on past, and this job allows none",
            )
            .with_help("pass --on-error skip-row or --on-error null-field as well"));
        }
        let ignore_case = options.ignore_case.unwrap_or(false);
        let whole_name = |flag, regex: Option<String>| regex.map(|regex| whole_name(flag, &regex, ignore_case));
        let selecting = Selecting {
            sources: options.sources.unwrap_or_default(),
            optional: options.optional.unwrap_or_default(),
            files_from: options.files_from,
            member: options.member,
            rebase: options.rebase,
            compression: options.compression,
            ignore_case,
            recursive: options.recursive.unwrap_or(true),
            modified_after: options.modified_after.as_deref().map(instant).transpose()?,
            wanted: whole_name("--match", options.r#match).transpose()?,
            unwanted: whole_name("--exclude", options.exclude).transpose()?,
        };
        if selecting.sources.is_empty() && selecting.optional.is_empty() && selecting.files_from.is_none() {
            return Err(
                Error::usage("no source was given").with_help("name a file, folder or URL, or - for standard input")
            );
        }

        let wishes = Wishes {
            memory: options.memory.map(|size| size.0),
            threads: positive("--threads", options.threads)?,
            chunk_size: positive("--chunk-size", options.chunk_size.map(|size| size.0))?,
            max_record_size: positive("--max-record-size", options.max_record_size.map(|size| size.0))?,
            block_size: positive("--block-size", options.block_size.map(|size| size.0))?,
            read_ahead: options.read_ahead,
        };
        Ok(Self {
            selecting,
            reading,
            tables,
            trace,
            writing,
            max_errors: options.max_errors,
            rejects: options.rejects,
            summary: options.summary,
            wishes,
            identity,
            read_first: [options.schema, options.job, options.plan]
                .into_iter()
                .flatten()
                .filter(|name| !name.starts_with("{\n"))
                .collect(),
            kernel: options.kernel,
        })
    }
}

pub(super) fn positive(flag: &str, value: Option<usize>) -> Result<Option<usize>> {
    if value == Some(0) { Err(Error::usage(format!("{flag} must be at least 1"))) } else { Ok(value) }
}

fn whole_name(flag: &str, regex: &str, ignore_case: bool) -> Result<Regex> {
    // Alone first, so that a stray bracket cannot pair up with the anchoring group.
    Regex::new(regex)
        .and_then(|_| RegexBuilder::new(&format!("(?s)^(?:{regex})$")).case_insensitive(ignore_case).build())
        .map_err(|cause| bad_regex(flag, regex, &cause).with_help(r"it is not a glob: write '.*\.csv' for '*.csv'"))
}

pub(super) fn bad_regex(flag: &str, regex: &str, cause: &regex::Error) -> Error {
    let cause = cause.to_string();
    let reason = cause.lines().last().unwrap_or_default().trim_start_matches("error: ");
    Error::usage(format!("{flag} '{regex}' is not a regular expression: {reason}"))
}

/// `2-9`, counted from 1 with both ends, as a range from 0.
fn row_range(text: &str) -> Result<Range<u64>> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match (first.trim().parse::<u64>(), if last.trim().is_empty() { Ok(u64::MAX) } else { last.trim().parse() }) {
        (Ok(first @ 1..), Ok(last)) if last >= first => Ok(first - 1..last),
        _ => Err(Error::usage(format!("--trace '{text}' is not a range of rows")).with_help("write 7, 2-9 or 100-")),
    }
}

fn instant(text: &str) -> Result<SystemTime> {
    let instant = text.parse::<Timestamp>().or_else(|_| Offset::UTC.to_timestamp(text.parse()?));
    instant.and_then(SystemTime::try_from).map_err(|_| {
        Error::usage(format!("--modified-after '{text}' is not an ISO date or time"))
            .with_help("write it as 2026-12-31, 2026-12-31T23:00:00 or 2026-12-31T23:00:00+01:00")
    })
}
