//! How a file's fields become the job's columns, after checking.

use super::spelling::spelled_bytes;
use super::{ColumnOptions, Empty, Options, RECORD_TYPE, RecordTypes, Type};
use crate::error::{Error, Result};

#[derive(Clone, Debug)]
pub(crate) struct Shaping {
    pub union: bool,
    /// Old names and new. An empty new name deletes the column.
    pub rename: Vec<(String, String)>,
    pub prefix: Option<String>,
    pub add: Vec<(String, Added)>,
    /// Whether each `key=value` folder in a file's path is a column.
    pub partitions: bool,
    pub select: Option<Vec<String>>,
    pub drop: Vec<String>,
    pub empty: Empty,
    pub empty_marker: Option<Vec<u8>>,
    pub has_null_in_quotes: bool,
    /// The columns that have options of their own, with those for all filled in, and then those for all.
    pub columns: Vec<ColumnOptions>,
    pub for_all: ColumnOptions,
    /// The masks of number, date, time and timestamp columns that have none.
    pub masks: [Option<String>; 4],
    pub out_masks: [Option<String>; 4],
    pub infer: Option<bool>,
    /// Whether `time` may be inferred. Spark refuses a Parquet file that has it.
    pub infers_time: bool,
    /// Whether even the types that a file declares are left out.
    pub is_all_text: bool,
    /// The name of the record type that these are the columns of.
    pub record_type: Option<String>,
}

/// A column that is not in the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Added {
    File,
    BaseName,
    Extension,
    Folder,
    Size,
    Hidden,
    Modified,
    Uri,
    RootUri,
    Row,
    FileRow,
    Line,
    ErrorCount,
    ErrorFields,
    ErrorMessages,
    RecordType,
}

impl Added {
    /// Whether it differs from row to row.
    pub fn is_counted(self) -> bool {
        matches!(
            self,
            Self::Row | Self::FileRow | Self::Line | Self::ErrorCount | Self::ErrorFields | Self::ErrorMessages
        )
    }
}

const KINDS: [(&str, Added); 16] = [
    ("file", Added::File),
    ("base_name", Added::BaseName),
    ("extension", Added::Extension),
    ("folder", Added::Folder),
    ("size", Added::Size),
    ("hidden", Added::Hidden),
    ("modified", Added::Modified),
    ("uri", Added::Uri),
    ("root_uri", Added::RootUri),
    ("row", Added::Row),
    ("file_row", Added::FileRow),
    ("line", Added::Line),
    ("error_count", Added::ErrorCount),
    ("error_fields", Added::ErrorFields),
    ("error_messages", Added::ErrorMessages),
    (RECORD_TYPE, Added::RecordType),
];
const PARTITIONS: &str = "partitions";

impl Shaping {
    /// Whether even a job that writes nothing may have values to check.
    pub fn has_value_rules(&self) -> bool {
        !self.columns.is_empty() || ColumnOptions { null: None, ..self.for_all.clone() } != ColumnOptions::default()
    }

    /// The columns that are known without any file, for the output of a job that has none with a header.
    pub fn promised(&self) -> impl Iterator<Item = (&str, Option<Type>)> {
        let kind = |name: &str| self.columns.iter().find(|column| column.name == name).and_then(|column| column.r#type);
        let typed = self.columns.iter().filter(|_| self.select.is_none()).map(|column| &column.name);
        self.select.iter().flatten().chain(typed).map(move |name| (&**name, kind(name)))
    }

    pub(super) fn check(options: &Options) -> Result<Self> {
        if options.select.as_ref().is_some_and(Vec::is_empty) {
            return Err(Error::usage("--select names no column"));
        }
        let rename = |pair: &String| match pair.rsplit_once('=') {
            Some((old, new)) => Ok((old.trim().to_owned(), new.trim().to_owned())),
            None => Err(Error::usage(format!("--rename '{pair}' is not old=new"))),
        };
        if options.all_text == Some(true) && options.infer == Some(true) {
            return Err(Error::usage("--all-text has no meaning together with --infer"));
        }
        let (columns, for_all) =
            (options.columns.iter().flat_map(|columns| &columns.0), ColumnOptions::for_all(options));
        let added = || options.add.iter().flatten().map(|item| item.trim());
        Ok(Self {
            union: options.union.unwrap_or(false),
            rename: options.rename.iter().flatten().map(rename).collect::<Result<_>>()?,
            prefix: options.prefix.clone(),
            add: added().filter(|&item| item != PARTITIONS).map(named_kind).collect::<Result<_>>()?,
            partitions: added().any(|item| item == PARTITIONS),
            select: options.select.clone(),
            drop: options.drop.clone().unwrap_or_default(),
            empty: options.empty.unwrap_or_default(),
            has_null_in_quotes: options.null_in_quotes == Some(true),
            empty_marker: options.empty_marker.as_deref().map(spelled_bytes),
            columns: columns
                .map(|column| super::layered(column, &for_all).map(ColumnOptions::typed_by_storage))
                .collect::<Result<_>>()?,
            for_all,
            masks: [&options.number_mask, &options.date_mask, &options.time_mask, &options.timestamp_mask]
                .map(Clone::clone),
            out_masks: [
                &options.out_number_mask,
                &options.out_date_mask,
                &options.out_time_mask,
                &options.out_timestamp_mask,
            ]
            .map(Clone::clone),
            infer: if options.all_text == Some(true) { Some(false) } else { options.infer },
            infers_time: true,
            is_all_text: options.all_text == Some(true),
            record_type: None,
        })
    }

    /// One for each type that is read. Each takes the options that name its own columns.
    pub(super) fn by_type(&self, types: &RecordTypes) -> Result<Vec<Self>> {
        let same = |one: &str, other: &str| one.trim().to_lowercase() == other.to_lowercase();
        let mut strays: Vec<&String> = self.select.iter().flatten().chain(&self.drop).collect();
        strays.extend(self.rename.iter().map(|(old, _)| old));
        let is_known = |name| types.all.iter().flat_map(|kind| &kind.own).any(|column| column.name == name);
        if let Some(column) = self.columns.iter().find(|column| !is_known(column.name.clone())) {
            return Err(Error::usage(format!("no record type has a column \"{}\"", column.name)));
        }
        let mut tables = Vec::new();
        for kind in types.read() {
            let (mut own, names) = (self.clone(), kind.names());
            own.record_type = Some(kind.name.clone());
            own.columns = kind.columns.iter().cloned().map(ColumnOptions::typed_by_storage).collect();
            own.rename.retain(|(old, _)| names.iter().any(|name| same(old, name)));
            let prefixed = names.iter().map(|name| format!("{}{name}", self.prefix.as_deref().unwrap_or_default()));
            let others = own.rename.iter().map(|(_, new)| new).chain(own.add.iter().map(|(name, _)| name));
            let names: Vec<_> = prefixed.chain(others.cloned()).collect();
            for list in own.select.iter_mut().chain([&mut own.drop]) {
                list.retain(|wanted| names.iter().any(|name| same(wanted, name)));
            }
            let taken = || own.select.iter().flatten().chain(&own.drop).chain(own.rename.iter().map(|(old, _)| old));
            strays.retain(|name| taken().all(|taken| taken != *name));
            if own.select.as_ref().is_some_and(Vec::is_empty) && strays.is_empty() {
                return Err(Error::usage(format!("--select names no column of the record type \"{}\"", kind.name)));
            }
            // A split can be by the type, whether or not that is written.
            if !names.iter().any(|name| name == RECORD_TYPE) {
                own.add.push((RECORD_TYPE.into(), Added::RecordType));
                own.drop.push(RECORD_TYPE.into());
            }
            tables.push(own);
        }
        match strays.first() {
            Some(name) => Err(Error::usage(format!("no record type that is read has a column \"{name}\""))),
            None => Ok(tables),
        }
    }
}

fn named_kind(item: &str) -> Result<(String, Added)> {
    let (name, kind) = item.rsplit_once('=').map_or((None, item), |(name, kind)| (Some(name.trim()), kind.trim()));
    match KINDS.iter().find(|(known, _)| kind.replace('-', "_").eq_ignore_ascii_case(known)) {
        Some(&(known, added)) if name != Some("") => Ok((name.unwrap_or(known).to_owned(), added)),
        _ => Err(Error::usage(format!("--add '{item}' is not a kind of column, or name=kind"))
            .with_help(format!("the kinds are {} and {PARTITIONS}", KINDS.map(|(known, _)| known).join(", ")))),
    }
}
