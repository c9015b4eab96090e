//! The columns that come from a file's name and listing.

use percent_encoding::percent_decode_str;

use crate::options::Added;
use crate::storage::{Location, SourceFile};

/// How Hive, Spark and DuckDB spell null in a `key=value` folder.
pub(crate) const HIVE_NULL: &str = "__HIVE_DEFAULT_PARTITION__";

/// The folder of `file` and its base name. For a member of a zip, the folder starts with the zip.
fn split(file: &SourceFile) -> (&str, &str) {
    let in_member = file.member.as_ref().map(|member| file.name.len() - member.len() - 1);
    let cut = file.name.rfind(std::path::is_separator).max(in_member);
    cut.map_or(("", &file.name), |at| (&file.name[..at.max(1)], &file.name[at + 1..]))
}

/// The base name up to its first extension.
pub(crate) fn stem(file: &SourceFile) -> &str {
    let base_name = split(file).1;
    base_name.split('.').next().filter(|stem| !stem.is_empty()).unwrap_or(base_name)
}

/// The value of a column that is the same for every row of `file`.
pub(super) fn fact(file: &SourceFile, added: Added) -> Option<String> {
    let (folder, base_name) = split(file);
    let uri = || match file.size.is_some() || file.name.contains("://") {
        true => Location::parse(&file.name).ok().map(|location| location.uri()),
        false => None,
    };
    match added {
        Added::File => Some(file.name.clone()),
        Added::BaseName => Some(base_name.to_owned()),
        Added::Extension => {
            base_name.trim_start_matches('.').rsplit_once('.').map(|(_, extension)| extension.to_owned())
        }
        Added::Folder => Some(if folder.is_empty() { "." } else { folder }.to_owned()),
        Added::Size => file.size.map(|size| size.to_string()),
        Added::Hidden => Some(base_name.starts_with('.').to_string()),
        Added::Modified => jiff::Timestamp::try_from(file.modified?).ok().map(|time| format!("{:.0}", time)),
        Added::Uri => uri().map(|(uri, _)| uri),
        Added::RootUri => uri().map(|(uri, root)| uri[..root].to_owned()),
        _ => None,
    }
}

/// Each `key=value` folder above `file`, decoded. Of two with one key, the inner counts.
pub(super) fn partitions(file: &SourceFile) -> Vec<(String, Option<String>)> {
    let decoded = |text: &str| percent_decode_str(text).decode_utf8().map_or_else(|_| String::from(text), String::from);
    let mut pairs: Vec<(String, Option<String>)> = Vec::new();
    let mut directory = split(file).0.to_owned();
    // Only the `!` before an archive's member separates names.
    let member_boundary = file.member.as_ref().map(|member| file.name.len() - member.len() - 1);
    if let Some(boundary) = member_boundary.filter(|&boundary| boundary < directory.len()) {
        directory.replace_range(boundary..=boundary, "/");
    }
    for (key, value) in directory.split(std::path::is_separator).filter_map(|name| name.split_once('=')) {
        let (key, value) = (decoded(key), (value != HIVE_NULL).then(|| decoded(value)));
        pairs.retain(|(known, _)| *known != key);
        pairs.extend((!key.is_empty()).then_some((key, value)));
    }
    pairs
}
