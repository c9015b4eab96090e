//! What an output is made of, as its name and the options decide.

use std::sync::Arc;

use super::columnar::Container;
use super::delimited::Delimited;
use super::fixed::Fixed;
use super::grammar::Grammar;
use super::packing::Packing;
use super::style::Style;
use crate::decode::{Encoder, Encoding};
use crate::error::{Error, Result};
use crate::options::{Bom, Format, OutCompression, Spelling};

/// Names that promise something that Flatwater does not write. CSV under such a name would mislead.
const FOREIGN: &[&str] = &["avro", "orc", "xls", "xlsx", "json", "sqlite", "pdf"];
const FOREIGN_PACKINGS: &[&str] = &["bz2", "xz", "lz4", "snappy", "deflate", "zip"];

const DELIMITED: &[Format] = &[Format::Csv, Format::Tsv];
const LINES: &[Format] = &[Format::Csv, Format::Tsv, Format::Fixed];
const ENCODED: &[Format] = &[Format::Csv, Format::Tsv, Format::Fixed, Format::Xml];
const TEXT: &[Format] = &[Format::Csv, Format::Tsv, Format::Fixed, Format::Xml, Format::Jsonl];

/// The options that only some formats have a use for.
const MEANINGS: [(&[&str], &[Format]); 6] = [
    (&["out_delimiter", "out_quote", "out_quoting", "guard_formulas"], DELIMITED),
    (&["out_header", "out_null", "out_record_end", "out_final_end"], LINES),
    (&["out_widths", "out_width_unit", "out_pad", "out_align"], &[Format::Fixed]),
    (&["bom"], ENCODED),
    (&["out_encoding"], &[Format::Csv, Format::Tsv, Format::Fixed, Format::Xml, Format::Dbf]),
    (
        &[
            "out_mask",
            "out_number_mask",
            "out_date_mask",
            "out_time_mask",
            "out_timestamp_mask",
            "out_decimal_mark",
            "out_group_mark",
        ],
        TEXT,
    ),
];

#[derive(Clone)]
pub(crate) enum Form {
    Text(Arc<Style>),
    Columnar(Container),
    Dbf(Arc<Encoder>),
}

impl Form {
    /// `ending` is the fixed end of the output's name.
    pub fn choose(spelling: &Spelling, ending: &str) -> Result<Self> {
        let (inner, named_packing) = Packing::of_name(ending);
        let extension = inner.rsplit_once('.').map_or("", |(_, extension)| extension).to_ascii_lowercase();
        let (format, name) = format(spelling, &extension)?;
        let meaningless = MEANINGS.iter().filter(|(_, formats)| !formats.contains(&format)).flat_map(|(keys, _)| *keys);
        if let Some(key) = meaningless.into_iter().find(|key| spelling.given.iter().any(|given| given == *key)) {
            return Err(Error::usage(format!("--{} has no meaning for {name}", key.replace('_', "-"))));
        }
        let packing = match (spelling.compression, named_packing) {
            (None, named) => named,
            (Some(OutCompression::Gzip), None | Some(Packing::Gzip)) => Some(Packing::Gzip),
            (Some(OutCompression::Zstd), None) if format == Format::Parquet => None,
            (Some(OutCompression::Zstd), None | Some(Packing::Zstd)) => Some(Packing::Zstd),
            (Some(OutCompression::Snappy), None) if format != Format::Parquet => {
                return Err(Error::usage(format!("--out-compression snappy has no meaning for {name}")));
            }
            (Some(_), None) => None,
            (Some(_), Some(_)) => {
                return Err(Error::usage("--out-compression is not what the output's extension says"));
            }
        };
        if packing.is_some() && !TEXT.contains(&format) {
            return Err(Error::usage(format!(
                "{name} is not compressed as a whole file, by its extension or --out-compression"
            ))
            .with_help("Parquet compresses its own pages, with --out-compression snappy or zstd"));
        }
        let named = |name| Encoding::named(name).map_err(|error| error.replacing("--encoding", "--out-encoding"));
        let encoding = match spelling.encoding.as_deref() {
            // A header cannot say UTF-8, and other programs would misread it.
            None if format == Format::Dbf => named("windows-1252")?,
            None => Encoding::utf8(),
            // For reading, the name takes in Latin-1.
            Some(name) => named(if name.eq_ignore_ascii_case("ascii") { "us-ascii" } else { name })?,
        };
        let end = spelling.record_end.clone().unwrap_or_else(|| "\n".into());
        let grammar = match format {
            #[cfg(feature = "parquet")]
            Format::Parquet => return Ok(Self::Columnar(Container::Parquet(spelling.compression.unwrap_or_default()))),
            #[cfg(not(feature = "parquet"))]
            Format::Parquet => {
                return Err(Error::usage("this build of Flatwater does not write Parquet")
                    .with_help("build it with the parquet feature"));
            }
            Format::Arrow => return Ok(Self::Columnar(Container::Arrow)),
            Format::Dbf => return super::dbf::encoder(encoding).map(|encoder| Self::Dbf(Arc::new(encoder))),
            Format::Jsonl => Grammar::Json,
            Format::Xml => Grammar::Xml,
            Format::Fixed => Grammar::Fixed(Fixed::new(spelling, &end, &encoding)?),
            Format::Csv | Format::Tsv => {
                let usual = if format == Format::Tsv {
                    "\t"
                } else if extension == "psv" && spelling.format.is_none() {
                    "|"
                } else {
                    ","
                };
                Grammar::Delimited(Delimited::new(spelling, usual, &end)?)
            }
        };
        // Python's name for UTF-8 with a mark.
        let is_signed = encoding.least_character_size() > 1
            || spelling.encoding.as_ref().is_some_and(|name| name.to_lowercase().ends_with("sig"));
        let style = Style {
            has_header: spelling.header.unwrap_or(format != Format::Fixed) && LINES.contains(&format),
            has_final_end: spelling.final_end != Some(false),
            has_bom: spelling.bom == Bom::Always || (spelling.bom == Bom::Auto && is_signed),
            encoder: Encoder::new(encoding),
            grammar,
            end,
            packing,
        };
        Ok(Self::Text(Arc::new(style)))
    }

    /// Whether types are inferred for it by default, and it takes its values a column at a time.
    pub fn is_columnar(&self) -> bool {
        matches!(self, Self::Columnar(_))
    }

    /// Whether some value or character may be one that the format cannot hold.
    pub fn may_refuse_values(&self, spelling: &Spelling) -> bool {
        match self {
            Self::Text(style) => match style.grammar {
                Grammar::Json => false,
                Grammar::Delimited(_) => {
                    spelling.encoding.is_some() || spelling.quote.is_some() || spelling.quoting != Default::default()
                }
                Grammar::Fixed(_) | Grammar::Xml => true,
            },
            Self::Columnar(_) => false,
            Self::Dbf(_) => true,
        }
    }

    pub fn is_parquet(&self) -> bool {
        #[cfg(feature = "parquet")]
        if let Self::Columnar(Container::Parquet(_)) = self {
            return true;
        }
        false
    }

    /// Whether the file's bytes depend on where the input's chunks end, as its pages or record batches do.
    pub fn reflects_chunk_boundaries(&self) -> bool {
        self.is_parquet() || matches!(self, Self::Columnar(Container::Arrow))
    }

    pub fn style(&self) -> Option<&Style> {
        if let Self::Text(style) = self { Some(style) } else { None }
    }
}

/// The format, and its name in a message.
fn format(spelling: &Spelling, extension: &str) -> Result<(Format, &'static str)> {
    let format = match (spelling.format, extension) {
        _ if FOREIGN_PACKINGS.contains(&extension) => {
            return Err(Error::usage(format!("Flatwater does not write compressed .{extension} files"))
                .with_help("it writes .gz and .zst"));
        }
        (Some(format), _) => format,
        (None, "parquet" | "pq") => Format::Parquet,
        (None, "arrow" | "feather" | "ipc") => Format::Arrow,
        (None, "jsonl" | "ndjson") => Format::Jsonl,
        (None, "tsv" | "tab") => Format::Tsv,
        (None, "csv" | "psv") => Format::Csv,
        (None, "xml") => Format::Xml,
        (None, "dbf") => Format::Dbf,
        (None, _) if FOREIGN.contains(&extension) => {
            return Err(Error::usage(format!("Flatwater does not write .{extension} files")).with_help(
                "name the output .csv, .tsv, .jsonl, .parquet, .arrow, .xml or .dbf, or choose a format with --to",
            ));
        }
        (None, _) if !spelling.widths.is_empty() => Format::Fixed,
        (None, _) => Format::Csv,
    };
    let name = match format {
        Format::Csv | Format::Tsv => "delimited text",
        Format::Fixed => "fixed-width text",
        Format::Jsonl => "JSON Lines",
        Format::Xml => "XML",
        Format::Dbf => "DBF",
        Format::Parquet => "Parquet",
        Format::Arrow => "Arrow",
    };
    Ok((format, name))
}
