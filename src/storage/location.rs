//! What a path or URL points at.

use std::fmt;
use std::path::PathBuf;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use reqwest::Url;

use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Cloud {
    S3,
    Azure,
    Gcs,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct BucketName {
    pub cloud: Cloud,
    /// The scheme and what follows it up to the key: `s3://exports`.
    pub url: String,
}

impl BucketName {
    /// The same for every spelling of one bucket.
    pub fn identity(&self) -> String {
        let authority = self.url.split_once("://").map_or("", |(_, authority)| authority);
        let authority = match authority.split_once('@') {
            Some((container, host)) => {
                let account = host.split('.').next().unwrap_or(host);
                let is_default = std::env::var("AZURE_STORAGE_ACCOUNT_NAME").is_ok_and(|default| default == account);
                if is_default { container.to_owned() } else { format!("{container}@{account}") }
            }
            None => authority.to_owned(),
        };
        format!("{:?}:{authority}", self.cloud)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Location {
    Stdio,
    Disk(PathBuf),
    /// The key is literal: nothing in it is decoded.
    Object(BucketName, String),
    Http(Url),
}

impl Location {
    /// Whether a read consumes its content: standard input, a named pipe, a socket or a device.
    pub fn is_consumable(&self) -> bool {
        match self {
            Self::Stdio => true,
            Self::Disk(path) => std::fs::metadata(path).is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir()),
            Self::Object(..) | Self::Http(_) => false,
        }
    }

    /// The location as an absolute URL without secrets, and how much of that is its root.
    pub fn uri(&self) -> (String, usize) {
        const KEPT: &AsciiSet = &NON_ALPHANUMERIC
            .remove(b'/')
            .remove(b'-')
            .remove(b'_')
            .remove(b'.')
            .remove(b'~')
            .remove(b'=')
            .remove(b':');
        let uri = match self {
            Self::Disk(path) => {
                let path = std::path::absolute(path).unwrap_or_else(|_| path.clone());
                let path = path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
                format!("file:///{}", utf8_percent_encode(path.trim_start_matches('/'), KEPT))
            }
            _ => self.to_string(),
        };
        let root = uri.match_indices('/').nth(2).map_or(uri.len(), |(slash, _)| slash + 1);
        (uri, root)
    }

    pub fn parse(text: &str) -> Result<Self> {
        let is_scheme = |scheme: &str| scheme.len() > 1 && scheme.bytes().all(|b| b.is_ascii_alphanumeric());
        let Some((scheme, rest)) = text.split_once("://").filter(|(scheme, _)| is_scheme(scheme)) else {
            return match text {
                "" => Err(Error::usage("a path is empty")),
                "-" => Ok(Self::Stdio),
                _ => Ok(Self::Disk(text.into())),
            };
        };
        let scheme = scheme.to_ascii_lowercase();
        let cloud = match scheme.as_str() {
            "s3" | "s3a" => Cloud::S3,
            "az" | "azure" | "abfs" | "abfss" => Cloud::Azure,
            "gs" | "gcs" => Cloud::Gcs,
            "file" => return file_url(rest),
            "http" | "https" => {
                return Url::parse(text)
                    .map(Self::Http)
                    .map_err(|cause| Error::usage(format!("bad {scheme} URL: {cause}")));
            }
            _ => {
                return Err(Error::usage(format!("{scheme}:// is not a store that Flatwater knows"))
                    .with_help("use a path, or s3://, az://, abfss://, gs://, file://, http:// or https://"));
            }
        };
        let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
        if bucket.is_empty() || !bucket.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.@$".contains(&b)) {
            return Err(Error::usage(format!("{scheme}:// must be followed by the name of a bucket"))
                .with_help("credentials go in the environment, and wildcards after the bucket's name"));
        }
        Ok(Self::Object(BucketName { cloud, url: format!("{scheme}://{bucket}") }, key.to_owned()))
    }
}

fn file_url(rest: &str) -> Result<Location> {
    let path = rest.strip_prefix("localhost").unwrap_or(rest);
    match percent_decode_str(path).decode_utf8() {
        Ok(path) if path.starts_with('/') => {
            Ok(Location::Disk(path[usize::from(cfg!(windows) && path.get(2..3) == Some(":"))..].into()))
        }
        _ => Err(Error::usage(format!("file://{rest} is not a path on this machine"))
            .with_help("an absolute path takes three slashes: file:///data/orders.csv")),
    }
}

/// Leaves out the password and the query of a URL, where secrets live.
impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stdio => f.write_str("-"),
            Self::Disk(path) => path.display().fmt(f),
            Self::Object(bucket, key) => write!(f, "{}/{key}", bucket.url),
            Self::Http(url) => write!(f, "{}{}", url.origin().ascii_serialization(), url.path()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_literal() {
        let Ok(Location::Object(bucket, key)) = Location::parse("S3://b/a#1 %20?.csv") else { panic!() };
        assert_eq!((bucket.url.as_str(), key.as_str()), ("s3://b", "a#1 %20?.csv"));
    }

    #[test]
    fn a_file_url_is_decoded() {
        assert_eq!(Location::parse("file:///a%20b.csv"), Ok(Location::Disk("/a b.csv".into())));
        assert!(Location::parse("file://host/a.csv").is_err());
    }

    #[test]
    fn a_url_is_shown_without_its_secrets() {
        let location = Location::parse("https://me:secret@example.com/a.csv?signature=secret").unwrap();
        assert_eq!(location.to_string(), "https://example.com/a.csv");
        assert!(!Location::parse("s3://id:secret@bucket/a").unwrap_err().to_string().contains("secret"));
    }
}
