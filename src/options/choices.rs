//! The values of the options that are not plain numbers or text.

use serde::{Deserialize, Serialize};

/// A format that Flatwater writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum, schemars::JsonSchema))]
#[non_exhaustive]
pub enum Format {
    /// Comma-separated text
    Csv,
    /// Tab-separated text, quoted as CSV is
    Tsv,
    /// JSON Lines: one object a row
    Jsonl,
    /// Apache Parquet
    Parquet,
    /// An Arrow IPC file, also known as Feather
    Arrow,
    /// XML: a `row` element for each row
    Xml,
    /// Fixed-width text, by --out-widths
    Fixed,
    /// A dBASE III table
    Dbf,
}

/// The instructions that scan the text. All give the same rows and errors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum, schemars::JsonSchema))]
#[non_exhaustive]
pub enum Kernel {
    /// The reference machine alone, a byte at a time
    Scalar,
    /// Any x86-64 processor
    Sse2,
    /// x86-64 with AVX2
    Avx2,
    /// x86-64 with AVX-512 and VBMI2
    Avx512,
    /// Any 64-bit Arm processor
    Neon,
}

/// How a file is compressed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum, schemars::JsonSchema))]
#[non_exhaustive]
pub enum Compression {
    /// Not at all, whatever its first bytes are
    None,
    /// gzip, with any number of members
    Gzip,
    /// Zstandard
    Zstd,
    /// bzip2
    Bzip2,
    /// xz
    Xz,
    /// LZ4 frames, or Hadoop's blocks
    Lz4,
    /// Snappy: framed, Hadoop's blocks, or snappy-java's stream
    Snappy,
    /// zlib, as in Hadoop's .deflate files
    Zlib,
    /// A zip archive, whose members are read as files
    Zip,
}

/// What the escape character does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum, schemars::JsonSchema))]
#[non_exhaustive]
pub enum Escapes {
    /// Before a delimiter, a quote, a line end or itself, it makes that text; elsewhere it is text
    #[default]
    Marks,
    /// The same, but only inside quotes
    Quoted,
    /// Also Postgres's letter, octal and hex sequences; a line of the escape and a dot ends the file
    Postgres,
    /// Also MySQL's letter sequences
    Mysql,
}

/// What an empty field means.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum, schemars::JsonSchema))]
#[non_exhaustive]
pub enum Empty {
    /// Unquoted it is null, and quoted it is the empty text
    #[default]
    Distinct,
    /// Null, quoted or not
    Null,
    /// The empty text, quoted or not
    Text,
}

/// Which ends of a text lose their spaces and tabs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum, schemars::JsonSchema))]
#[non_exhaustive]
pub enum Trim {
    /// Neither
    #[default]
    None,
    /// The start
    Left,
    /// The end
    Right,
    /// Both
    Both,
}

/// What becomes of a bad record.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum, schemars::JsonSchema))]
#[non_exhaustive]
pub enum OnError {
    /// The job fails
    #[default]
    Fail,
    /// The record is rejected
    SkipRow,
    /// A bad value becomes null; a record that cannot be cut into its fields is rejected
    NullField,
    /// No row of its file is written, and a missing or unreadable file is passed over too
    SkipFile,
}

/// How a text output, or the pages of a Parquet file, are compressed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum, schemars::JsonSchema))]
#[non_exhaustive]
pub enum OutCompression {
    /// Not at all
    None,
    /// gzip, for text
    Gzip,
    /// Snappy, which is quick, for Parquet
    #[default]
    Snappy,
    /// Zstandard, which is smaller
    Zstd,
}

/// A line filter on plain text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub struct Filter {
    /// What happens to a line that has the text.
    pub action: FilterAction,
    /// The text to look for.
    pub text: String,
    /// The character at which it must start, from 1. Without this it may be anywhere.
    pub position: Option<usize>,
    /// Whether letter case is ignored.
    pub ignore_case: Option<bool>,
}

/// What a [`Filter`] does to a line that it matches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub enum FilterAction {
    /// Lines that no such filter matches are left out.
    Keep,
    /// The line is left out.
    Drop,
    /// The line and the rest of its file are left out.
    Stop,
}

/// What widths and positions count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum, schemars::JsonSchema))]
#[non_exhaustive]
pub enum WidthUnit {
    /// Unicode characters
    Chars,
    /// Bytes in the file's encoding
    Bytes,
    /// UTF-16 units, as Java counts
    Utf16,
}

/// Where a value lies in its field, and so where its padding is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum, schemars::JsonSchema))]
#[non_exhaustive]
pub enum Align {
    /// The padding follows it
    Left,
    /// The padding precedes it
    Right,
    /// The padding is on both sides
    #[serde(alias = "centre")]
    Center,
}

/// What stands before each record and gives its length.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum, schemars::JsonSchema))]
#[non_exhaustive]
pub enum LengthPrefix {
    /// A mainframe's record descriptor word: a big-endian length that counts its own four bytes, and two zero bytes
    Rdw,
    /// The same, in blocks that each start with a block descriptor word
    Bdw,
    /// A record descriptor word whose length does not count itself, as GnuCOBOL writes
    RdwExclusive,
}

/// What becomes of a record whose id no type has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum, schemars::JsonSchema))]
#[non_exhaustive]
pub enum UnknownRecords {
    /// It is a bad record
    #[default]
    Fail,
    /// It is left out, and counted
    Skip,
    /// It is read as the first type
    First,
}

/// How a number is stored, if not as ordinary text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum, schemars::JsonSchema))]
#[non_exhaustive]
pub enum Stored {
    /// Two digits to a byte, and a sign in the last half-byte (COMP-3)
    #[serde(alias = "comp-3")]
    Packed,
    /// A digit to a character, with the sign punched over the last or the first
    #[serde(alias = "overpunch")]
    Zoned,
    /// Big-endian two's complement (COMP)
    #[serde(alias = "comp")]
    Binary,
    /// Big-endian, with no sign
    Unsigned,
    /// Little-endian two's complement
    BinaryLe,
    /// Little-endian, with no sign
    UnsignedLe,
}

/// When a delimited output quotes a value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum, schemars::JsonSchema))]
#[non_exhaustive]
pub enum Quoting {
    /// If it could be misread otherwise
    #[default]
    Needed,
    /// Always, except for null
    Always,
    /// Never; a value that would break its row is an error
    Never,
    /// Never, even if that breaks the row
    Forced,
}

/// When a text output starts with a byte-order mark.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum, schemars::JsonSchema))]
#[non_exhaustive]
pub enum Bom {
    /// In UTF-16 and UTF-32
    #[default]
    Auto,
    /// In every encoding that has one
    Always,
    /// Never
    Never,
}
