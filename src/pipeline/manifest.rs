//! The JSON files in which an export lists its parts.

use std::io::{BufRead, BufReader, Read};
use std::sync::Arc;

use serde::Deserialize;

use crate::error::{Error, Result};
use crate::output;
use crate::records::Hints;
use crate::storage::{Location, Source};

/// What a manifest says about one of its files.
#[derive(Clone, Debug, Default, serde::Serialize, Deserialize)]
pub(super) struct Promise {
    pub manifest: String,
    pub hints: Hints,
    /// Its records. Redshift counts a header among them.
    pub records: Option<u64>,
    pub counts_header: bool,
    pub size: Option<u64>,
    pub url_encoded: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
enum Manifest {
    Own(output::Manifest),
    /// Redshift's UNLOAD and COPY, and Aurora's SELECT INTO OUTFILE S3.
    Unload {
        entries: Vec<UnloadEntry>,
        schema: Option<UnloadSchema>,
    },
    Inventory {
        destination_bucket: String,
        file_format: String,
        file_schema: String,
        files: Vec<InventoryFile>,
    },
    CostReport {
        bucket: String,
        report_keys: Vec<String>,
    },
    DataExport {
        data_files: Vec<String>,
    },
}

#[derive(Deserialize)]
struct UnloadEntry {
    url: String,
    mandatory: Option<bool>,
    meta: Option<UnloadMeta>,
}

#[derive(Deserialize)]
struct UnloadMeta {
    content_length: Option<u64>,
    record_count: Option<u64>,
}

#[derive(Deserialize)]
struct UnloadSchema {
    elements: Vec<Named>,
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

#[derive(Deserialize)]
struct InventoryFile {
    key: String,
    size: Option<u64>,
}

type Part = (Source, Arc<Promise>);

pub(super) fn may_be_one(head: &[u8]) -> bool {
    head.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(head).trim_ascii_start().starts_with(b"{")
}

/// Whether `head` starts a manifest that a split wrote.
pub(super) fn is_own(head: &[u8]) -> bool {
    head.iter().filter(|byte| !byte.is_ascii_whitespace()).take(12).eq(b"{\"flatwater\"")
}

/// The files that `content` lists, or `None` if it is no manifest.
pub(super) fn read(content: impl Read, name: &str, rebase: Option<&str>) -> Result<Option<Vec<Part>>> {
    let mut content = BufReader::new(content);
    if content.fill_buf().is_ok_and(|head| head.starts_with(b"\xEF")) {
        content.consume(3);
    }
    // Trying each variant in turn would hold the whole document in memory, several times over.
    let is_own = content.fill_buf().is_ok_and(is_own);
    let parsed =
        if is_own { serde_json::from_reader(content).map(Manifest::Own) } else { serde_json::from_reader(content) };
    let manifest = match parsed {
        Ok(manifest) => manifest,
        Err(cause) if cause.is_io() => return Err(Error::io(format_args!("read {name}"), &cause.into())),
        Err(cause) if cause.is_eof() => {
            return Err(Error::bad_data(format!("{name} starts as a JSON manifest does, and ends early")));
        }
        Err(cause) if is_own => return Err(Error::bad_data(format!("{name} is not a valid manifest: {cause}"))),
        Err(_) => return Ok(None),
    };
    let promise = || Promise { manifest: name.to_owned(), ..Promise::default() };
    let listed: Vec<(String, bool, Promise)> = match manifest {
        Manifest::Own(own) => {
            let own = own.checked().map_err(|why| Error::bad_data(format!("{name} {why}")))?;
            let beside = &name[..name.rfind(std::path::is_separator).map_or(0, |slash| slash + 1)];
            let folder = rebase.map_or(beside.to_owned(), |folder| format!("{}/", folder.trim_end_matches('/')));
            let part = |group: &output::Group, file: &output::Listed| {
                let hints = Hints {
                    names: (group.header == Some(false)).then(|| group.columns.clone()),
                    header: group.header,
                    has_no_blank_lines: true,
                    first_file: None,
                };
                let source = Source { text: format!("{folder}{}", file.name), optional: false, is_literal: true };
                (source, Arc::new(Promise { hints, records: Some(file.rows), size: Some(file.bytes), ..promise() }))
            };
            return Ok(Some(
                own.outputs.iter().flat_map(|group| group.files.iter().map(|file| part(group, file))).collect(),
            ));
        }
        Manifest::Unload { entries, schema } => {
            let names = schema.map(|schema| schema.elements.into_iter().map(|element| element.name).collect());
            let part = |entry: UnloadEntry| {
                let (size, records) = entry.meta.map_or((None, None), |meta| (meta.content_length, meta.record_count));
                let hints = Hints { names: names.clone(), ..Hints::default() };
                (
                    entry.url,
                    entry.mandatory == Some(false),
                    Promise { hints, records, counts_header: true, size, ..promise() },
                )
            };
            entries.into_iter().map(part).collect()
        }
        Manifest::Inventory { file_format, .. } if !file_format.eq_ignore_ascii_case("csv") => {
            return Err(Error::usage(format!(
                "{name} lists {file_format} files, and Flatwater reads only an inventory in CSV"
            )));
        }
        Manifest::Inventory { destination_bucket, file_schema, files, .. } => {
            let bucket = destination_bucket.rsplit(':').next().unwrap_or_default();
            let hints = Hints {
                names: Some(file_schema.split(',').map(|name| name.trim().to_owned()).collect()),
                header: Some(false),
                ..Hints::default()
            };
            let part = |InventoryFile { key, size }| {
                (
                    format!("s3://{bucket}/{key}"),
                    false,
                    Promise { hints: hints.clone(), size, url_encoded: Some("Key".into()), ..promise() },
                )
            };
            files.into_iter().map(part).collect()
        }
        Manifest::CostReport { bucket, report_keys } => {
            report_keys.into_iter().map(|key| (format!("s3://{bucket}/{key}"), false, promise())).collect()
        }
        Manifest::DataExport { data_files } => data_files.into_iter().map(|url| (url, false, promise())).collect(),
    };
    let source = |(url, optional, promise): (String, bool, Promise)| {
        Ok((Source { text: locate(&url, name, rebase)?, optional, is_literal: true }, Arc::new(promise)))
    };
    listed.into_iter().map(source).collect::<Result<_>>().map(Some)
}

/// A manifest may come from anyone, so it can point only into a bucket, or below the folder that stands for one.
fn locate(url: &str, manifest: &str, rebase: Option<&str>) -> Result<String> {
    // Aurora puts the region in the scheme.
    let url = url
        .split_once("://")
        .filter(|(scheme, _)| scheme.starts_with("s3-"))
        .map_or(url.to_owned(), |(_, rest)| format!("s3://{rest}"));
    match (Location::parse(&url), rebase) {
        (Ok(Location::Object(..)), None) => Ok(url),
        (Ok(Location::Object(_, key)), Some(folder)) if !key.split(['/', '\\']).any(|segment| segment == "..") => {
            Ok(format!("{}/{}", folder.trim_end_matches('/'), key.trim_start_matches('/')))
        }
        _ => Err(Error::bad_data(format!("{manifest} has an entry that is not an object in a bucket"))),
    }
}
