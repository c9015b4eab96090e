//! How rows become files, after checking. What is `None` is settled by the output's format.

use std::ops::Range;
use std::path::PathBuf;

use super::FilterAction;
use super::reading::{character, named_encoding, record_end, text};
use super::settings::positive;
use super::spelling::spelled_bytes;
use super::{Align, Bom, Format, Options, OutCompression, Quoting, WidthUnit, table};
use crate::error::{Error, Result};

#[derive(Clone, Debug, Default)]
pub(crate) struct Writing {
    pub output: Option<String>,
    pub spelling: Spelling,
    pub roll: Roll,
    pub overwrite: bool,
    pub creates_folders: bool,
    pub prunes: bool,
    pub has_manifest: bool,
    pub is_dry: bool,
    pub lists_files: bool,
    pub max_outputs: usize,
    pub temp_dir: PathBuf,
    pub report: Option<String>,
    pub report_header: Option<bool>,
    pub schema: Option<String>,
}

/// What decides the bytes of a file. An output beside the job's own has the defaults.
#[derive(Clone, Debug, Default)]
pub(crate) struct Spelling {
    /// The keys of the options that were given, so that a format can refuse those that mean nothing to it.
    pub given: Vec<String>,
    pub format: Option<Format>,
    pub delimiter: Option<String>,
    /// Empty for none.
    pub quote: Option<String>,
    pub quoting: Quoting,
    pub record_end: Option<String>,
    pub final_end: Option<bool>,
    pub header: Option<bool>,
    pub null: String,
    pub guards_formulas: bool,
    pub encoding: Option<String>,
    pub bom: Bom,
    pub widths: Vec<Range<usize>>,
    pub width_unit: Option<WidthUnit>,
    pub pad: Option<char>,
    pub align: Option<Align>,
    pub compression: Option<OutCompression>,
}

/// When a file is ended and the next part begun.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Roll {
    pub rows: Option<u64>,
    pub bytes: Option<u64>,
}

impl Roll {
    pub fn is_on(self) -> bool {
        self.rows.is_some() || self.bytes.is_some()
    }
}

impl Writing {
    pub(super) fn check(options: &Options) -> Result<Self> {
        let number = |flag, value: Option<usize>| positive(flag, value).map(|value| value.map(|value| value as u64));
        let roll = Roll {
            rows: number("--roll-rows", options.roll_rows)?,
            bytes: number("--roll-bytes", options.roll_bytes.map(|size| size.0))?,
        };
        let prunes = options.prune == Some(true);
        if prunes {
            check_prune(options)?;
        }
        if options.report_header.is_some() && options.report.is_none() {
            return Err(Error::usage("--report-header needs --report"));
        }
        Ok(Self {
            output: options.output.clone(),
            spelling: Spelling::check(options)?,
            roll,
            overwrite: options.overwrite == Some(true),
            creates_folders: options.create_folders != Some(false),
            prunes,
            has_manifest: options.manifest != Some(false),
            is_dry: options.dry_run == Some(true),
            lists_files: options.list_files == Some(true),
            max_outputs: positive("--max-outputs", options.max_outputs.map(|n| n as usize))?.unwrap_or(100_000),
            temp_dir: options.temp_dir.clone().unwrap_or_else(std::env::temp_dir),
            report: options.report.clone(),
            report_header: options.report_header,
            schema: options.out_schema.clone(),
        })
    }

    /// For an output beside the job's own.
    pub fn for_side(&self) -> Self {
        Self { spelling: Spelling::default(), roll: Roll::default(), ..self.clone() }
    }
}

/// A run that reads only some of the input would delete the output of the rest.
fn check_prune(options: &Options) -> Result<()> {
    let narrowing_options = [
        ("--modified-after", options.modified_after.is_some()),
        ("--match", options.r#match.is_some()),
        ("--exclude", options.exclude.is_some()),
        ("--member", options.member.is_some()),
        ("--no-recursive", options.recursive == Some(false)),
        ("--limit", options.limit.is_some()),
        ("--stop-at", options.stop_at.is_some()),
        ("--keep-lines", options.keep_lines.is_some()),
        ("a keep or stop filter", options.filters.iter().flatten().any(|filter| filter.action != FilterAction::Drop)),
    ];
    if let Some((flag, _)) = narrowing_options.into_iter().find(|&(_, is_given)| is_given) {
        return Err(Error::usage(format!("--prune is refused with {flag}, which leaves part of the input unread"))
            .with_help(
                "it would delete the files of that part; leave out --prune, or name the whole data set with globs",
            ));
    }
    if options.manifest == Some(false) {
        return Err(Error::usage("--prune needs the manifest, which --no-manifest turns off"));
    }
    Ok(())
}

impl Spelling {
    fn check(options: &Options) -> Result<Self> {
        // Bytes that are not UTF-8 stand for the Latin-1 characters of their numbers.
        let string = |bytes: Vec<u8>| {
            String::from_utf8(bytes).unwrap_or_else(|bytes| encoding_rs::mem::decode_latin1(bytes.as_bytes()).into())
        };
        let mark = |flag, given: &Option<String>, read: fn(&str, &str) -> Result<Vec<u8>>| {
            given.as_deref().map(|given| read(flag, given).map(string)).transpose()
        };
        let widths = options.out_widths.as_ref().map(|widths| {
            let is_a_row = |places: &Vec<Range<usize>>| {
                places[0].start == 0 && places.windows(2).all(|pair| pair[0].end == pair[1].start)
            };
            widths
                .0
                .clone()
                .filter(is_a_row)
                .ok_or_else(|| Error::usage("--out-widths takes plain widths, such as 10,8,*"))
        });
        let pad = options.out_pad.as_deref().map(|pad| string(spelled_bytes(pad)).parse());
        let mut given: Vec<_> = table(options)?.into_iter().map(|(key, _)| key).collect();
        if options.rejects.is_some() || options.report.is_some() || options.trace.is_some() {
            // It has a meaning for these, whatever the format of the job's own output.
            given.retain(|key| key != "guard_formulas");
        }
        let types = options.record_types.iter().flatten().filter_map(|kind| kind.columns.as_ref());
        if options.columns.iter().chain(types).flat_map(|columns| &columns.0).any(|column| column.out_mask.is_some()) {
            given.push("out_mask".into());
        }
        Ok(Self {
            given,
            format: options.to,
            delimiter: mark("--out-delimiter", &options.out_delimiter, text)?,
            quote: mark("--out-quote", &options.out_quote, character)?,
            quoting: options.out_quoting.unwrap_or_default(),
            record_end: mark("--out-record-end", &options.out_record_end, record_end)?,
            final_end: options.out_final_end,
            header: options.out_header,
            null: options.out_null.clone().unwrap_or_default(),
            guards_formulas: options.guard_formulas == Some(true),
            encoding: named_encoding(&options.out_encoding),
            bom: options.bom.unwrap_or_default(),
            widths: widths.transpose()?.unwrap_or_default(),
            width_unit: options.out_width_unit,
            pad: pad.transpose().map_err(|_| Error::usage("--out-pad must be one character"))?,
            align: options.out_align,
            compression: options.out_compression,
        })
    }
}
