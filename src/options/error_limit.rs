//! How many bad records a job may have.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// How many errors a job may have: a count such as `100`, or a share of its records such as `0.5%`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "toml::Value", into = "String")]
pub enum ErrorLimit {
    /// The job fails at the first record with an error beyond this many.
    Count(u64),
    /// The job fails at its end if more than this percentage of its records had one.
    Percent(f64),
}

impl FromStr for ErrorLimit {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let limit = match text.strip_suffix('%') {
            Some(share) => share.trim().parse().ok().filter(|share| (0.0..=100.0).contains(share)).map(Self::Percent),
            None => text.parse().ok().map(Self::Count),
        };
        limit.ok_or_else(|| format!("'{text}' is not a count such as 100, or a share such as 0.5%"))
    }
}

impl TryFrom<toml::Value> for ErrorLimit {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        value.as_str().map_or_else(|| value.to_string().parse(), str::parse)
    }
}

impl From<ErrorLimit> for String {
    fn from(limit: ErrorLimit) -> Self {
        match limit {
            ErrorLimit::Count(count) => count.to_string(),
            ErrorLimit::Percent(share) => format!("{share}%"),
        }
    }
}
