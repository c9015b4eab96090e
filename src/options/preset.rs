//! Named bundles of ordinary options.

use serde::{Deserialize, Serialize};

use super::Options;
use crate::error::Result;

/// The default export format of one system.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum, schemars::JsonSchema))]
#[non_exhaustive]
pub enum Preset {
    /// COPY in text format
    Postgres,
    /// SELECT INTO OUTFILE, Aurora's too
    Mysql,
    /// A text table
    Hive,
    /// UNLOAD
    Redshift,
    /// COPY INTO a location
    Snowflake,
    /// The CSV writer
    Spark,
    /// SQL Server's bcp, with -c or -w
    Bcp,
    /// The W3C extended log format of CloudFront and IIS
    W3cLog,
}

impl Preset {
    /// `given`, with this preset filling in the rest.
    pub(super) fn complete(self, given: &Options) -> Result<Options> {
        let mut own = Options::from_toml(&self.job())?;
        // Snowflake escapes only the fields that it does not enclose.
        if self == Self::Snowflake && given.quote.as_ref().is_some_and(|quote| !quote.eq_ignore_ascii_case("none")) {
            own.escape = Some("none".into());
        }
        let mut options = given.over(&own)?;
        // The system writes its marker whatever others the data has.
        let of_columns = options.columns.iter_mut().flat_map(|columns| &mut columns.0).map(|column| &mut column.null);
        for markers in of_columns.chain([&mut options.null]).flatten().filter(|markers| !markers.is_empty()) {
            let missing: Vec<_> =
                own.null.iter().flatten().filter(|marker| !markers.contains(marker)).cloned().collect();
            markers.extend(missing);
        }
        Ok(options)
    }

    /// The options, as a job file.
    fn job(self) -> String {
        let own = match self {
            Self::Postgres => {
                [r"delimiter = '\t'", r"escape = '\'", "escapes = 'postgres'", r"null = ['\N']", TEXT].join("\n")
            }
            Self::Mysql => {
                [r"delimiter = '\t'", r"escape = '\'", "escapes = 'mysql'", r"null = ['\N']", TEXT, LF].join("\n")
            }
            Self::Hive => [r"delimiter = '\x01'", NO_ESCAPE, r"null = ['\N']", TEXT].join("\n"),
            Self::Redshift => ["delimiter = '|'", NO_ESCAPE, LF].join("\n"),
            Self::Snowflake => ["delimiter = ','", r"escape = '\'", r"null = ['\N', '\\N']", TEXT].join("\n"),
            Self::Bcp => [r"delimiter = '\t'", NO_ESCAPE, "record_end = 'crlf'", r"empty_marker = '\x00'"].join("\n"),
            Self::Spark => return [r#"quote = '"'"#, r"escape = '\'", "escapes = 'quoted'", EXACT].join("\n"),
            Self::W3cLog => {
                let own = ["header_prefix = '#Fields:'", "drop_lines = ['^#']", "null = ['-']"];
                return [&own[..], &[NO_QUOTE, NO_ESCAPE, EXACT]].concat().join("\n");
            }
        };
        [&own, NO_QUOTE, "header = false", "keep_blank_lines = true", EXACT].join("\n")
    }
}

const NO_QUOTE: &str = "quote = 'none'";
const NO_ESCAPE: &str = "escape = 'none'";
const TEXT: &str = "empty = 'text'";
const LF: &str = "record_end = 'lf'";
/// A program wrote the file, so nothing in it is decoration.
const EXACT: &str = "skip_lines = 0\nskip_space = false\ntrailing_delimiter = false";
