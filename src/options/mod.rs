//! The settings: declared once in [`Options`], and checked once into [`Settings`]. No I/O.

mod choices;
mod dictionary;
mod error_limit;
#[cfg(feature = "cli")]
mod json_schema;
mod keys;
mod layers;
mod positional;
mod preset;
mod reading;
mod record_types;
mod settings;
mod shaping;
mod size;
mod spelling;
mod types;
mod typing;
mod writing;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use choices::{
    Align, Bom, Compression, Empty, Escapes, Filter, FilterAction, Format, Kernel, LengthPrefix, OnError,
    OutCompression, Quoting, Stored, Trim, UnknownRecords, WidthUnit,
};
pub use error_limit::ErrorLimit;
#[cfg(feature = "cli")]
pub(crate) use json_schema::json_schema;
pub use positional::Widths;
pub(crate) use positional::{Fields, Framing, Positional, REST};
pub use preset::Preset;
pub(crate) use reading::{Dialect, Reading, Verdict};
pub use record_types::RecordType;
pub(crate) use record_types::{RECORD_TYPE, RecordTypes};
pub(crate) use settings::{Identity, Selecting, Settings};
pub(crate) use shaping::{Added, Shaping};
pub use size::Size;
pub(crate) use spelling::spelling;
pub use types::Type;
pub use typing::{ColumnOptions, Columns};
pub(crate) use writing::{Roll, Spelling, Writing};

use layers::layered;
pub(crate) use layers::table;

/// Everything that a job can be told.
///
/// Each field is also a flag (`chunk_size` is `--chunk-size`) and a key in a job file. A field that is `None` takes
/// its default.
///
/// ```
/// let options = flatwater::Options {
///     sources: Some(vec!["exports/*.csv".into()]),
///     delimiter: Some(";".into()),
///     ..Default::default()
/// };
/// let from_file = flatwater::Options::from_toml("sources = ['exports/*.csv']\ndelimiter = ';'")?;
/// assert_eq!(options, from_file);
/// # Ok::<(), flatwater::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "cli", derive(clap::Args, schemars::JsonSchema), command(about = None, long_about = None))]
pub struct Options {
    /// Files, folders, globs or URLs, read in this order; `-` is standard input
    #[cfg_attr(feature = "cli", arg(value_name = "SOURCE"))]
    pub sources: Option<Vec<String>>,

    /// Take options from this TOML file, in any store; the others override it
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE"))]
    pub job: Option<String>,

    /// Read more sources from this file: one a line, or a table with a `filename` column
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE", help_heading = FINDING))]
    pub files_from: Option<String>,
    /// A source that may match nothing; unless it is also given in its place, it is read last
    #[cfg_attr(feature = "cli", arg(long, value_name = "SOURCE", help_heading = FINDING))]
    pub optional: Option<Vec<String>>,
    /// Read only files whose whole base name matches
    #[cfg_attr(feature = "cli", arg(long, value_name = "REGEX", help_heading = FINDING))]
    pub r#match: Option<String>,
    /// Leave out files whose whole base name matches
    #[cfg_attr(feature = "cli", arg(long, value_name = "REGEX", help_heading = FINDING))]
    pub exclude: Option<String>,
    /// Ignore letter case in globs, --match and --exclude
    #[cfg_attr(feature = "cli", arg(long, help_heading = FINDING))]
    pub ignore_case: Option<bool>,
    /// Read a folder with its subfolders (on; --no-recursive turns it off)
    #[cfg_attr(feature = "cli", arg(long, help_heading = FINDING))]
    pub recursive: Option<bool>,
    /// Read only files changed after this ISO date or time, which is UTC unless it has an offset
    #[cfg_attr(feature = "cli", arg(long, value_name = "TIME", help_heading = FINDING))]
    pub modified_after: Option<String>,
    /// Send no credentials to any bucket, as for a public one
    #[cfg_attr(feature = "cli", arg(long, help_heading = FINDING))]
    pub anonymous: Option<bool>,
    /// The AWS profile to use, in place of any credentials in the environment
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME", help_heading = FINDING))]
    pub profile: Option<String>,

    /// Read only the members of a zip whose paths match; a glob with no `/` takes base names
    #[cfg_attr(feature = "cli", arg(long, value_name = "GLOB", help_heading = FINDING))]
    pub member: Option<String>,
    /// Look for a manifest's entries in this folder or bucket, in place of the bucket that they name
    #[cfg_attr(feature = "cli", arg(long, value_name = "FOLDER", help_heading = FINDING))]
    pub rebase: Option<String>,
    /// The compression (default: by the first bytes, or for zlib and Hadoop blocks by the extension)
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME", ignore_case = true, help_heading = FINDING))]
    pub compression: Option<Compression>,

    /// The options that suit the exports of one system; any other option overrides them
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME", ignore_case = true, help_heading = READING))]
    pub preset: Option<Preset>,
    /// The character encoding of files that have no byte-order mark (default: UTF-8)
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME", help_heading = READING))]
    pub encoding: Option<String>,
    /// The text between fields; `\t`, `\x01` and `$[01,1F]` spell bytes (default: sniffed)
    #[cfg_attr(feature = "cli", arg(long, value_name = "TEXT", short, allow_hyphen_values = true, help_heading = READING))]
    pub delimiter: Option<String>,
    /// The character around fields, or `none` (default: sniffed, and nearly always a double quote)
    #[cfg_attr(feature = "cli", arg(long, value_name = "CHAR", help_heading = READING))]
    pub quote: Option<String>,
    /// The character that makes the next one text, or `none` (default: sniffed, and nearly always none)
    #[cfg_attr(feature = "cli", arg(long, value_name = "CHAR", help_heading = READING))]
    pub escape: Option<String>,
    /// What the escape character does (default: marks)
    #[cfg_attr(feature = "cli", arg(long, value_name = "KIND", ignore_case = true, help_heading = READING))]
    pub escapes: Option<Escapes>,
    /// The text that ends a record: `lf`, `crlf`, `cr`, `none` or any other (default: `any` of those three)
    #[cfg_attr(feature = "cli", arg(long, value_name = "TEXT", allow_hyphen_values = true, help_heading = READING))]
    pub record_end: Option<String>,
    /// Skip one space after each delimiter (default: sniffed)
    #[cfg_attr(feature = "cli", arg(long, help_heading = READING))]
    pub skip_space: Option<bool>,
    /// Every row ends with a delimiter, which starts no field (default: sniffed)
    #[cfg_attr(feature = "cli", arg(long, help_heading = READING))]
    pub trailing_delimiter: Option<bool>,
    /// Take text after a closing quote as part of the field
    #[cfg_attr(feature = "cli", arg(long, help_heading = READING))]
    pub loose_quotes: Option<bool>,
    /// Allow line breaks inside quotes (on; --no-breaks-in-quotes turns it off)
    #[cfg_attr(feature = "cli", arg(long, help_heading = READING))]
    pub breaks_in_quotes: Option<bool>,
    /// Allow delimiters inside quotes (on; with --no-delimiter-in-quotes, a delimiter always ends a field)
    #[cfg_attr(feature = "cli", arg(long, help_heading = READING))]
    pub delimiter_in_quotes: Option<bool>,
    /// What an empty field means (default: distinct)
    #[cfg_attr(feature = "cli", arg(long, value_name = "MEANING", ignore_case = true, help_heading = READING))]
    pub empty: Option<Empty>,
    /// Unquoted text that means null, matched before escapes are undone; may be repeated
    #[cfg_attr(feature = "cli", arg(long, value_name = "TEXT", allow_hyphen_values = true, help_heading = READING))]
    pub null: Option<Vec<String>>,
    /// A --null marker means null inside quotes too
    #[cfg_attr(feature = "cli", arg(long, help_heading = READING))]
    pub null_in_quotes: Option<bool>,
    /// Unquoted text that means the empty text
    #[cfg_attr(feature = "cli", arg(long, value_name = "TEXT", allow_hyphen_values = true, help_heading = READING))]
    pub empty_marker: Option<String>,
    /// Fill the missing fields of a short row with null
    #[cfg_attr(feature = "cli", arg(long, help_heading = READING))]
    pub allow_short_rows: Option<bool>,
    /// Drop the fields beyond the last column
    #[cfg_attr(feature = "cli", arg(long, help_heading = READING))]
    pub ignore_extra_columns: Option<bool>,
    /// Give the fields beyond a short header positional names
    #[cfg_attr(feature = "cli", arg(long, help_heading = READING))]
    pub keep_extra_columns: Option<bool>,
    /// Refuse a longer record (default: 16MiB, or a sixteenth of --memory if that is less)
    #[cfg_attr(feature = "cli", arg(long, value_name = "SIZE", help_heading = READING))]
    pub max_record_size: Option<Size>,
    /// Refuse a file with more columns (default: 100000)
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", help_heading = READING))]
    pub max_columns: Option<u32>,

    /// Cut fields by position: widths such as `10,8,*`, ranges such as `2-11,13-26`, or `auto` to go by aligned blanks
    #[cfg_attr(feature = "cli", arg(long, value_name = "LIST", help_heading = POSITIONS))]
    pub widths: Option<Widths>,

    /// What widths count (default: chars, and bytes for records with no line ends)
    #[cfg_attr(feature = "cli", arg(long, value_name = "UNIT", ignore_case = true, help_heading = POSITIONS))]
    pub width_unit: Option<WidthUnit>,

    /// The character that fills a field (default: a space or a NUL)
    #[cfg_attr(feature = "cli", arg(long, value_name = "CHAR", allow_hyphen_values = true, help_heading = POSITIONS))]
    pub pad: Option<String>,

    /// Where values lie in their fields (default: padding is trimmed from both sides, and zeros from the left)
    #[cfg_attr(feature = "cli", arg(long, value_name = "SIDE", ignore_case = true, help_heading = POSITIONS))]
    pub align: Option<Align>,

    /// Records are this long, and need no line ends
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", help_heading = POSITIONS))]
    pub record_length: Option<usize>,

    /// Each record starts with its length
    #[cfg_attr(feature = "cli", arg(long, value_name = "KIND", ignore_case = true, help_heading = POSITIONS))]
    pub length_prefix: Option<LengthPrefix>,

    /// The kinds of record in a file that has several, as `[[record_types]]` tables
    #[cfg_attr(feature = "cli", arg(skip))]
    pub record_types: Option<Vec<RecordType>>,

    /// The position at which a record's id starts, or in a delimited file its field, from 1 (default: 1)
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", help_heading = POSITIONS))]
    pub record_id: Option<usize>,

    /// Read only the records of this type
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME", help_heading = POSITIONS))]
    pub record_type: Option<String>,

    /// What becomes of a record whose id no type has (default: fail)
    #[cfg_attr(feature = "cli", arg(long, value_name = "POLICY", ignore_case = true, help_heading = POSITIONS))]
    pub unknown_records: Option<UnknownRecords>,

    /// Skip this many raw lines at the top of each file (default: the titles and comments that are sniffed)
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", help_heading = LINES))]
    pub skip_lines: Option<usize>,
    /// Each file starts with the column names; --no-header says that it does not (default: sniffed)
    #[cfg_attr(feature = "cli", arg(long, help_heading = LINES))]
    pub header: Option<bool>,
    /// The header has this many lines, whose cells are joined with spaces
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", help_heading = LINES))]
    pub header_lines: Option<usize>,
    /// Take the names from the line that starts with this text, such as `#Fields:`
    #[cfg_attr(feature = "cli", arg(long, value_name = "TEXT", allow_hyphen_values = true, help_heading = LINES))]
    pub header_prefix: Option<String>,
    /// Each file, or with --page-lines each page, ends with this many non-empty records that are not rows
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", help_heading = LINES))]
    pub footer_lines: Option<usize>,
    /// The footer must match; a group named `rows` must equal the file's number of records
    #[cfg_attr(feature = "cli", arg(long, value_name = "REGEX", allow_hyphen_values = true, help_heading = LINES))]
    pub footer_match: Option<String>,
    /// Added to the number of records before it is compared with `rows`
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", allow_negative_numbers = true, help_heading = LINES))]
    pub footer_offset: Option<i64>,
    /// Keep lines that are empty, or only spaces, or only delimiters, as rows
    #[cfg_attr(feature = "cli", arg(long, help_heading = LINES))]
    pub keep_blank_lines: Option<bool>,
    /// Read only the lines in which one of these is found; may be repeated
    #[cfg_attr(feature = "cli", arg(long, value_name = "REGEX", allow_hyphen_values = true, help_heading = LINES))]
    pub keep_lines: Option<Vec<String>>,
    /// Leave out the lines in which this is found; may be repeated
    #[cfg_attr(feature = "cli", arg(long, value_name = "REGEX", allow_hyphen_values = true, help_heading = LINES))]
    pub drop_lines: Option<Vec<String>>,
    /// End each file at the first line in which this is found; may be repeated
    #[cfg_attr(feature = "cli", arg(long, value_name = "REGEX", allow_hyphen_values = true, help_heading = LINES))]
    pub stop_at: Option<Vec<String>>,
    /// Line filters on plain text, as `[[filters]]` tables
    #[cfg_attr(feature = "cli", arg(skip))]
    pub filters: Option<Vec<Filter>>,
    /// Each record after the header goes on for this many more lines, which are joined with nothing between them
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", help_heading = LINES))]
    pub wrapped_lines: Option<usize>,
    /// The file is a printout whose pages each have a header, this many records or blank lines, and a footer
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", help_heading = LINES))]
    pub page_lines: Option<usize>,
    /// Stop after this many rows
    #[cfg_attr(feature = "cli", arg(long, value_name = "ROWS", help_heading = LINES))]
    pub limit: Option<u64>,
    /// Copy these rows, as `7`, `2-9` or `100-`, to standard error while the job runs
    #[cfg_attr(feature = "cli", arg(long, value_name = "ROWS", help_heading = LINES))]
    pub trace: Option<String>,
    /// Copy them to this file instead
    #[cfg_attr(feature = "cli", arg(long, value_name = "DEST", help_heading = LINES))]
    pub trace_to: Option<String>,

    /// Name the columns, in place of any header's names
    #[cfg_attr(feature = "cli", arg(long, value_name = "A,B", value_delimiter = ',', help_heading = COLUMNS))]
    pub names: Option<Vec<String>>,
    /// Take every column of every file, with null where a file lacks it
    #[cfg_attr(feature = "cli", arg(long, help_heading = COLUMNS))]
    pub union: Option<bool>,
    /// Rename columns; `old=` deletes one
    #[cfg_attr(feature = "cli", arg(long, value_name = "OLD=NEW", value_delimiter = ',', help_heading = COLUMNS))]
    pub rename: Option<Vec<String>>,
    /// Put this before each name that is not renamed; `{file}` is the first file's name without extensions
    #[cfg_attr(feature = "cli", arg(long, value_name = "TEXT", help_heading = COLUMNS))]
    pub prefix: Option<String>,
    /// Add columns: file, base_name, extension, folder, size, hidden, modified, uri, root_uri, row, file_row, line,
    /// error_count, error_fields, error_messages, record_type or partitions; `name=kind` chooses the name
    #[cfg_attr(feature = "cli", arg(long, value_name = "KIND", value_delimiter = ',', help_heading = COLUMNS))]
    pub add: Option<Vec<String>>,
    /// Keep only these columns, in this order
    #[cfg_attr(feature = "cli", arg(long, value_name = "A,B", value_delimiter = ',', help_heading = COLUMNS))]
    pub select: Option<Vec<String>>,
    /// Leave out these columns
    #[cfg_attr(feature = "cli", arg(long, value_name = "A,B", value_delimiter = ',', help_heading = COLUMNS))]
    pub drop: Option<Vec<String>>,

    /// Types, as `id:int,price:decimal(12,2),day:date(dd/MM/yyyy)`; by name, or with no header by position
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME:TYPE", help_heading = VALUES))]
    pub columns: Option<Columns>,
    /// A job file of columns and other options, or a `.dic` dictionary, which every other option overrides
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE", help_heading = VALUES))]
    pub schema: Option<String>,
    /// Infer the types that are not given (default: only for Parquet and Arrow)
    #[cfg_attr(feature = "cli", arg(long, help_heading = VALUES))]
    pub infer: Option<bool>,
    /// Infer no types, even for Parquet and Arrow
    #[cfg_attr(feature = "cli", arg(long, help_heading = VALUES))]
    pub all_text: Option<bool>,
    /// Trim spaces from text; numbers and dates are always trimmed (default: none)
    #[cfg_attr(feature = "cli", arg(long, value_name = "SIDE", ignore_case = true, help_heading = VALUES))]
    pub trim: Option<Trim>,
    /// The text that stands in for null
    #[cfg_attr(feature = "cli", arg(long, value_name = "TEXT", allow_hyphen_values = true, help_heading = VALUES))]
    pub default: Option<String>,
    /// Fill a null with the last value above it in its file
    #[cfg_attr(feature = "cli", arg(long, help_heading = VALUES))]
    pub repeat: Option<bool>,
    /// A null is an error
    #[cfg_attr(feature = "cli", arg(long, help_heading = VALUES))]
    pub required: Option<bool>,
    /// Text with more characters is an error
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", help_heading = VALUES))]
    pub max_length: Option<usize>,
    /// Cut text to --max-length instead
    #[cfg_attr(feature = "cli", arg(long, help_heading = VALUES))]
    pub truncate: Option<bool>,
    /// Allow quotes around values that are not text (on; --no-quoted-values turns it off)
    #[cfg_attr(feature = "cli", arg(long, help_heading = VALUES))]
    pub quoted_values: Option<bool>,
    /// The character before a fraction (default: a dot)
    #[cfg_attr(feature = "cli", arg(long, value_name = "CHAR", help_heading = VALUES))]
    pub decimal_mark: Option<String>,
    /// The character between groups of digits, or `none`
    #[cfg_attr(feature = "cli", arg(long, value_name = "CHAR", help_heading = VALUES))]
    pub group_mark: Option<String>,
    /// A currency sign that numbers may have
    #[cfg_attr(feature = "cli", arg(long, value_name = "TEXT", help_heading = VALUES))]
    pub currency: Option<String>,
    /// The mask of number columns that have none, such as `#,##0.00;(#,##0.00)`
    #[cfg_attr(feature = "cli", arg(long, value_name = "MASK", allow_hyphen_values = true, help_heading = VALUES))]
    pub number_mask: Option<String>,
    /// The mask of date columns that have none, such as `dd/MM/yyyy` or `%d/%m/%Y` (default: ISO)
    #[cfg_attr(feature = "cli", arg(long, value_name = "MASK", help_heading = VALUES))]
    pub date_mask: Option<String>,
    /// The mask of time columns that have none (default: ISO)
    #[cfg_attr(feature = "cli", arg(long, value_name = "MASK", help_heading = VALUES))]
    pub time_mask: Option<String>,
    /// The mask of timestamp columns that have none (default: ISO)
    #[cfg_attr(feature = "cli", arg(long, value_name = "MASK", help_heading = VALUES))]
    pub timestamp_mask: Option<String>,
    /// The language of month and day names, such as `fr_FR` (default: English)
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME", help_heading = VALUES))]
    pub locale: Option<String>,
    /// Let dates roll over, so that January 32 is February 1
    #[cfg_attr(feature = "cli", arg(long, help_heading = VALUES))]
    pub lenient_dates: Option<bool>,
    /// The first of the hundred years that two digits can mean (default: 1969)
    #[cfg_attr(feature = "cli", arg(long, value_name = "YEAR", help_heading = VALUES))]
    pub first_year: Option<i16>,
    /// The zone of a timestamptz that has no offset, and of the dates in a path template, such as `Europe/Paris`
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME", help_heading = VALUES))]
    pub time_zone: Option<String>,

    /// What becomes of a bad record (default: fail)
    #[cfg_attr(feature = "cli", arg(long, value_name = "POLICY", ignore_case = true, help_heading = BAD_DATA))]
    pub on_error: Option<OnError>,
    /// Leave out the files that are missing or that the policy cannot mend, as `skip-file` leaves out all bad ones
    #[cfg_attr(feature = "cli", arg(long, help_heading = BAD_DATA))]
    pub skip_bad_files: Option<bool>,
    /// Put a column's default, or else null, in place of a bad value, whatever the policy
    #[cfg_attr(feature = "cli", arg(long, help_heading = BAD_DATA))]
    pub fall_back: Option<bool>,
    /// Fail with more bad records than this count, or than this share such as `0.5%`
    #[cfg_attr(feature = "cli", arg(long, value_name = "LIMIT", help_heading = BAD_DATA))]
    pub max_errors: Option<ErrorLimit>,
    /// Write a table of every error and warning here; `{file}` in the name gives one for each input
    #[cfg_attr(feature = "cli", arg(long, value_name = "DEST", help_heading = BAD_DATA))]
    pub rejects: Option<String>,
    /// Show whole records in errors and rejects, even the columns that --select, --drop or --rename leave out
    #[cfg_attr(feature = "cli", arg(long, help_heading = BAD_DATA))]
    pub raw_records: Option<bool>,
    /// Write an account of the job here as JSON, even if it fails
    #[cfg_attr(feature = "cli", arg(long, value_name = "DEST", help_heading = BAD_DATA))]
    pub summary: Option<String>,

    /// A path, a URL or `-`; for a split, a template such as `out/{region}.csv`
    #[cfg_attr(feature = "cli", arg(long, short, value_name = "DEST", help_heading = WRITING))]
    pub output: Option<String>,
    /// The output format (default: by the output's extension, or else CSV)
    #[cfg_attr(feature = "cli", arg(long, value_name = "FORMAT", ignore_case = true, help_heading = WRITING))]
    pub to: Option<Format>,
    /// The compression (default: by the output's extension, and snappy for Parquet)
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME", ignore_case = true, help_heading = WRITING))]
    pub out_compression: Option<OutCompression>,

    /// Start another file after this many rows; its number goes at `{part}`, or before the extension
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", help_heading = WRITING))]
    pub roll_rows: Option<usize>,

    /// Start another file before this size, counted before any compression
    #[cfg_attr(feature = "cli", arg(long, value_name = "SIZE", help_heading = WRITING))]
    pub roll_bytes: Option<Size>,

    /// Make the output's missing folders (on; --no-create-folders turns it off)
    #[cfg_attr(feature = "cli", arg(long, help_heading = WRITING))]
    pub create_folders: Option<bool>,

    /// The AWS profile for outputs (default: --profile)
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME", help_heading = WRITING))]
    pub out_profile: Option<String>,

    /// Write a table of `filename` and `record_count` here, in any output format
    #[cfg_attr(feature = "cli", arg(long, value_name = "DEST", help_heading = WRITING))]
    pub report: Option<String>,

    /// Start a delimited report with those names (on; --no-report-header turns it off)
    #[cfg_attr(feature = "cli", arg(long, help_heading = WRITING))]
    pub report_header: Option<bool>,

    /// List the files and their rows on standard error
    #[cfg_attr(feature = "cli", arg(long, help_heading = WRITING))]
    pub list_files: Option<bool>,

    /// Write the output's columns and dialect here, as a schema file or a `.dic` dictionary
    #[cfg_attr(feature = "cli", arg(long, value_name = "DEST", help_heading = WRITING))]
    pub out_schema: Option<String>,

    /// Replace the files that this run writes, if they exist
    #[cfg_attr(feature = "cli", arg(long, help_heading = WRITING))]
    pub overwrite: Option<bool>,

    /// Read and check everything, and list what would be written and deleted, but change nothing
    #[cfg_attr(feature = "cli", arg(long, help_heading = WRITING))]
    pub dry_run: Option<bool>,

    /// The text between output fields (default: by the format)
    #[cfg_attr(feature = "cli", arg(long, value_name = "TEXT", allow_hyphen_values = true, help_heading = SPELLING))]
    pub out_delimiter: Option<String>,

    /// The character around output fields, or `none` (default: a double quote)
    #[cfg_attr(feature = "cli", arg(long, value_name = "CHAR", help_heading = SPELLING))]
    pub out_quote: Option<String>,

    /// When values are quoted (default: needed)
    #[cfg_attr(feature = "cli", arg(long, value_name = "WHEN", ignore_case = true, help_heading = SPELLING))]
    pub out_quoting: Option<Quoting>,

    /// What ends an output record: `lf`, `crlf`, `cr`, `none` or any other text (default: lf)
    #[cfg_attr(feature = "cli", arg(long, value_name = "TEXT", allow_hyphen_values = true, help_heading = SPELLING))]
    pub out_record_end: Option<String>,

    /// End the last record too (on; --no-out-final-end turns it off)
    #[cfg_attr(feature = "cli", arg(long, help_heading = SPELLING))]
    pub out_final_end: Option<bool>,

    /// Start each file with the column names (on, except for fixed-width; --no-out-header turns it off)
    #[cfg_attr(feature = "cli", arg(long, help_heading = SPELLING))]
    pub out_header: Option<bool>,

    /// The text for null; a value that equals it is quoted (default: nothing)
    #[cfg_attr(feature = "cli", arg(long, value_name = "TEXT", allow_hyphen_values = true, help_heading = SPELLING))]
    pub out_null: Option<String>,

    /// Put an apostrophe before text that a spreadsheet would evaluate, in every delimited output
    #[cfg_attr(feature = "cli", arg(long, help_heading = SPELLING))]
    pub guard_formulas: Option<bool>,

    /// The encoding of the output (default: UTF-8)
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME", help_heading = SPELLING))]
    pub out_encoding: Option<String>,

    /// When the output starts with a byte-order mark (default: auto)
    #[cfg_attr(feature = "cli", arg(long, value_name = "WHEN", ignore_case = true, help_heading = SPELLING))]
    pub bom: Option<Bom>,

    /// Write number columns by this mask, such as `#,##0.00`
    #[cfg_attr(feature = "cli", arg(long, value_name = "MASK", allow_hyphen_values = true, help_heading = SPELLING))]
    pub out_number_mask: Option<String>,

    /// The character before a fraction (default: a dot)
    #[cfg_attr(feature = "cli", arg(long, value_name = "CHAR", help_heading = SPELLING))]
    pub out_decimal_mark: Option<String>,

    /// The character that the commas of a number mask stand for
    #[cfg_attr(feature = "cli", arg(long, value_name = "CHAR", help_heading = SPELLING))]
    pub out_group_mark: Option<String>,

    /// Write date columns by this mask, such as `dd.MM.yyyy`
    #[cfg_attr(feature = "cli", arg(long, value_name = "MASK", help_heading = SPELLING))]
    pub out_date_mask: Option<String>,

    /// Write time columns by this mask
    #[cfg_attr(feature = "cli", arg(long, value_name = "MASK", help_heading = SPELLING))]
    pub out_time_mask: Option<String>,

    /// Write timestamp columns by this mask, in UTC
    #[cfg_attr(feature = "cli", arg(long, value_name = "MASK", help_heading = SPELLING))]
    pub out_timestamp_mask: Option<String>,

    /// Write fixed-width text with these widths, such as `10,8,*`
    #[cfg_attr(feature = "cli", arg(long, value_name = "LIST", help_heading = SPELLING))]
    pub out_widths: Option<Widths>,

    /// What those widths count (default: chars)
    #[cfg_attr(feature = "cli", arg(long, value_name = "UNIT", ignore_case = true, help_heading = SPELLING))]
    pub out_width_unit: Option<WidthUnit>,

    /// The character that fills an output field (default: a space)
    #[cfg_attr(feature = "cli", arg(long, value_name = "CHAR", allow_hyphen_values = true, help_heading = SPELLING))]
    pub out_pad: Option<String>,

    /// Where values lie in their fields (default: numbers right, and the rest left)
    #[cfg_attr(feature = "cli", arg(long, value_name = "SIDE", ignore_case = true, help_heading = SPELLING))]
    pub out_align: Option<Align>,

    /// Delete the files of every value that this run has no rows for; only for a run that reads the whole data set
    #[cfg_attr(feature = "cli", arg(long, help_heading = SPLITTING))]
    pub prune: Option<bool>,

    /// List the files in `_flatwater.json` (on; --no-manifest turns it off)
    #[cfg_attr(feature = "cli", arg(long, help_heading = SPLITTING))]
    pub manifest: Option<bool>,

    /// Refuse to write more files (default: 100000)
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", help_heading = SPLITTING))]
    pub max_outputs: Option<u32>,
    /// How many shards to plan
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", help_heading = PLANNING))]
    pub shards: Option<usize>,

    /// Read one shard of this plan, which gives the sources and how they are read
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE", help_heading = SHARDING))]
    pub plan: Option<String>,

    /// Which shard, from 0; outputs need `{shard}` in their names
    #[cfg_attr(feature = "cli", arg(long, value_name = "I", help_heading = SHARDING))]
    pub shard: Option<usize>,

    /// Where rows wait for a bucket or a Parquet or Arrow split, and pipes and zips are kept to be read again
    /// (default: the system's temporary folder)
    #[cfg_attr(feature = "cli", arg(long, value_name = "FOLDER", help_heading = TUNING))]
    pub temp_dir: Option<PathBuf>,

    /// The memory budget, at least 48MiB (default: 256MiB on two cores, more on more, at most half the container's limit)
    #[cfg_attr(feature = "cli", arg(long, value_name = "SIZE", help_heading = TUNING))]
    pub memory: Option<Size>,
    /// Worker threads (default: one a core)
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", help_heading = TUNING))]
    pub threads: Option<usize>,
    /// The bytes that a worker parses at a time (default: 256KiB, and 1MiB for Parquet and Arrow; less in a small budget)
    #[cfg_attr(feature = "cli", arg(long, value_name = "SIZE", help_heading = TUNING))]
    pub chunk_size: Option<Size>,
    /// Ranges to download ahead of the workers; 0 fetches nothing ahead (default: what fits, up to 256)
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", help_heading = TUNING))]
    pub read_ahead: Option<usize>,
    /// The size of a downloaded range (default: by --memory)
    #[cfg_attr(feature = "cli", arg(long, value_name = "SIZE", help_heading = TUNING))]
    pub block_size: Option<Size>,
    /// The instructions that scan the text (default: the fastest that the processor has)
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME", help_heading = TUNING))]
    pub kernel: Option<Kernel>,
}

/// The groups of flags in `--help`. Each command takes or refuses a group as a whole.
#[cfg(feature = "cli")]
pub(crate) mod heading {
    pub const FINDING: &str = "Finding files";
    pub const READING: &str = "Reading";
    pub const POSITIONS: &str = "Fixed-width and mixed records";
    pub const LINES: &str = "Headers, footers and lines";
    pub const COLUMNS: &str = "Columns";
    pub const VALUES: &str = "Types and values";
    pub const BAD_DATA: &str = "Bad data";
    pub const WRITING: &str = "Writing";
    pub const SPELLING: &str = "Text output";
    pub const SPLITTING: &str = "Splitting";
    pub const PLANNING: &str = "Planning";
    pub const SHARDING: &str = "Shards";
    pub const TUNING: &str = "Speed and memory";
}
#[cfg(feature = "cli")]
use heading::*;
