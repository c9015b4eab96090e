//! Lines each file's columns up with the job's, by name.

use std::sync::Arc;

use super::declared::Declared;
use super::dropped::{find_dropped_columns, find_dropped_duplicates};
use super::facts::{fact, partitions};
use super::names::{Directory, distinct};
use super::parse::ValueWriter;
use super::partition_keys::PartitionKeys;
use super::plan::{Brief, Plan, Planned, Schema, Typing, Wanted};
use super::spec::{Quick, Spec, read_bool};
use crate::error::{Error, Result};
use crate::options::{Added, Dialect, Empty, Shaping, Type};
use crate::storage::SourceFile;

/// The code of the error for a file whose columns are not the job's.
pub(crate) const OTHER_COLUMNS: &str = "other_columns";

/// Where one file keeps what the job wants.
#[derive(Debug)]
pub(crate) struct Layout {
    /// Which of the job's tables it is for. There is one for each record type that is read.
    pub table: usize,
    /// The names of the file's own fields.
    pub fields: Vec<String>,
    types: Vec<Type>,
    /// The job's output, and for each of its columns, where the values are.
    pub schema: Schema,
    pub columns: Vec<Column>,
    /// The columns that a split is by.
    pub keys: Vec<Column>,
    /// Those of both that have a type or rules.
    pub converted: Vec<Column>,
    pub empty: Empty,
    pub empty_marker: Option<Vec<u8>>,
    pub has_null_in_quotes: bool,
    /// Whether fields are padded with spaces, even outside their quotes.
    pub has_padded_fields: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Column {
    pub name: Arc<str>,
    pub origin: Origin,
    pub spec: Arc<Spec>,
    /// Its place among the converted columns, if it is one.
    pub slot: Option<usize>,
    /// Whether its values are URL-encoded, with `+` for a space.
    pub is_url_encoded: bool,
    /// How its typed values are written as text, if not in the usual way.
    pub writer: Option<Arc<ValueWriter>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    Field(usize),
    Constant(Option<Arc<str>>),
    Counted(Added),
}

impl Layout {
    /// The columns whose types are left to be inferred, with their places.
    pub fn untyped(&self) -> impl Iterator<Item = (usize, &Column)> {
        self.columns.iter().enumerate().filter(|(_, column)| column.spec.options.r#type.is_none())
    }

    /// The output's columns come first, and then the keys.
    pub fn get_column_or_key(&self, index: usize) -> &Column {
        self.columns.get(index).unwrap_or_else(|| &self.keys[index - self.columns.len()])
    }

    /// Whether the job wants the values of a field.
    pub fn uses(&self, field: usize) -> bool {
        self.columns.iter().chain(&self.keys).any(|column| column.origin == Origin::Field(field))
    }

    /// Whether a column repeats the value above, so that its rows can only be completed in input order.
    pub fn has_repeating_column(&self) -> bool {
        self.converted.iter().any(|column| column.spec.repeats())
    }

    /// Whether no rule, type or marker changes what a quoted field says.
    pub fn is_literal(&self) -> bool {
        self.converted.is_empty() && self.columns.iter().all(|column| self.markers(column).next().is_none())
    }

    /// The texts that stand for null or for the empty text in `column`.
    pub(super) fn markers<'l>(&'l self, column: &'l Column) -> impl Iterator<Item = &'l Vec<u8>> {
        column.spec.nulls.iter().chain(&self.empty_marker)
    }

    /// A test of whether a raw field of `column` is its own text, and not empty.
    #[inline(always)]
    pub(super) fn bare_test<'l>(&'l self, column: &'l Column, dialect: &Dialect) -> impl Fn(&[u8]) -> bool + use<'l> {
        let (quote, escape) = (dialect.quote.first().copied(), dialect.escape.first().copied());
        let is_simple = escape.is_none() && self.markers(column).next().is_none();
        move |raw| {
            let is_ordinary = || {
                !escape.is_some_and(|escape| raw.contains(&escape)) && self.markers(column).all(|marker| marker != raw)
            };
            raw.first().is_some_and(|&first| Some(first) != quote) && (is_simple || is_ordinary())
        }
    }

    /// The field of a converted column and its spelling, if a quick parser may be tried on it first.
    pub(super) fn quick<'c>(&self, column: &'c Column) -> Option<(usize, Quick<'c>)> {
        let is_doubtful = |marker: &Vec<u8>| match column.spec.kind {
            Type::Text => false,
            Type::Bool => [&marker[..], marker.get(1..marker.len().saturating_sub(1)).unwrap_or_default()]
                .iter()
                .any(|word| read_bool(word, true).is_some()),
            _ => marker.iter().any(u8::is_ascii_digit),
        };
        // A marker that could pass for a value must be seen first.
        match column.origin {
            Origin::Field(field) if !column.is_url_encoded && !self.markers(column).any(is_doubtful) => {
                Some((field, column.spec.quick()?))
            }
            _ => None,
        }
    }
}

/// The names that a file brings: those of its fields, and then any of its `key=value` folders that no field has.
pub(crate) fn own_names(cells: &[String], file: &SourceFile, shaping: &Shaping) -> Vec<String> {
    let mut names = distinct(cells);
    if shaping.partitions {
        let keys: Vec<_> =
            partitions(file).into_iter().map(|(key, _)| key).filter(|key| !names.contains(key)).collect();
        names.extend(keys);
    }
    names
}

/// What a file's start says about its columns.
#[derive(Clone, Copy, Default)]
pub(crate) struct FileColumns<'a> {
    /// The cells of its header.
    pub cells: &'a [String],
    pub declared_types: &'a [Type],
    /// The name of a column whose values are URL-encoded.
    pub url_encoded: Option<&'a str>,
    pub has_padded_fields: bool,
    /// Whether `cells` may be a row.
    pub has_assumed_header: bool,
    /// Whether the job must not show all of a row's values.
    pub redacts_records: bool,
}

pub(crate) struct Matcher<'a> {
    brief: Brief<'a>,
    /// Every name of every file, if the job takes their union.
    union: Option<Vec<String>>,
    /// Those of all files if their headers have been read, or else of the first.
    declared: Option<Declared>,
    /// The file that the job's columns are taken from, with its names and those among them that come from its path.
    model: Option<(SourceFile, Vec<String>, Vec<String>)>,
    /// For files with no padding, and with it. Both have the same schema.
    plans: [Option<Plan>; 2],
    /// The last header and its layout. In a folder of small files, the next is nearly always the same.
    last: Option<Arc<Layout>>,
}

impl<'a> Matcher<'a> {
    pub fn new(
        shaping: &'a Shaping,
        table: usize,
        keys: &'a PartitionKeys,
        (union, declared): (Option<Vec<String>>, Option<Declared>),
        typing: &'a Typing,
    ) -> Self {
        let brief = Brief { shaping, table, keys, typing, trims_padding: false, hides_names: false };
        Self { brief, union, declared, model: None, plans: [None, None], last: None }
    }

    pub fn layout(&mut self, columns: FileColumns<'_>, file: &SourceFile) -> Result<Arc<Layout>> {
        let FileColumns {
            cells,
            declared_types: types,
            url_encoded,
            has_padded_fields,
            has_assumed_header,
            redacts_records,
        } = columns;
        let hides_names = has_assumed_header && redacts_records;
        let shaping = self.brief.shaping;
        let is_reusable = shaping.add.iter().all(|(_, added)| *added == Added::RecordType)
            && !shaping.partitions
            && url_encoded.is_none();
        if let Some(last) = &self.last
            && is_reusable
            && (&last.fields[..], &last.types[..], last.has_padded_fields) == (cells, types, has_padded_fields)
        {
            return Ok(last.clone());
        }
        let mut names = own_names(cells, file, shaping);
        let declared = self.declared.get_or_insert_with(|| {
            let mut own = Declared::default();
            own.add(&names[..cells.len()], types);
            own
        });
        let plan = match &mut self.plans[usize::from(has_padded_fields)] {
            Some(plan) => &*plan,
            missing => {
                let own_model = || {
                    let dropped = find_dropped_columns(&names, shaping);
                    let duplicates = find_dropped_duplicates(cells, &names, &dropped, shaping);
                    let kept = (0..names.len()).filter(|index| !duplicates.contains(index));
                    let known = self.union.clone().unwrap_or_else(|| kept.map(|index| names[index].clone()).collect());
                    (file.clone(), known, names[cells.len()..].to_vec())
                };
                let model = self.model.clone().unwrap_or_else(own_model);
                let brief = Brief { trims_padding: has_padded_fields, hides_names, ..self.brief };
                let plan = Plan::new(model.1.clone(), (&model.2, declared), &model.0, &brief)?;
                self.model = Some(model);
                &*missing.insert(plan)
            }
        };

        declared.check(&names[..cells.len()], types, |name| plan.takes_declared.iter().any(|own| own == name))?;
        // A first line with none of the job's names is likely to be a row.
        let hides_names =
            hides_names || (redacts_records && !plan.known.iter().take(20).any(|name| cells.contains(name)));
        let (directory, partitions) = (
            Directory::new(&names).with_hidden_names(hides_names),
            if shaping.partitions { partitions(file) } else { Vec::new() },
        );
        let drift = |what: String| {
            Error::bad_data(what).coded(OTHER_COLUMNS).with_help(
                "to take every column of every file, pass --union; to take only some, name them with --select",
            )
        };
        let find = |Planned { name, wanted, spec, slot, writer }: &Planned| {
            let origin = match *wanted {
                Wanted::Added(Added::RecordType) => Origin::Constant(shaping.record_type.as_deref().map(Arc::from)),
                Wanted::Added(added) if added.is_counted() => Origin::Counted(added),
                Wanted::Added(added) => Origin::Constant(fact(file, added).map(Arc::from)),
                Wanted::Own(place) => match (directory.exact(&plan.known[place]), &plan.known[place]) {
                    (Some(field), _) if field < cells.len() => Origin::Field(field),
                    (None, name) if !shaping.union => {
                        let what = format!("the column \"{name}\" of {} is missing from this file", plan.first_file);
                        return Err(drift(what).with_help(directory.suggestion(name)));
                    }
                    (_, name) => Origin::Constant(
                        partitions
                            .iter()
                            .find(|(key, _)| key == name)
                            .and_then(|(_, value)| value.as_deref())
                            .map(Arc::from),
                    ),
                },
            };
            let is_url_encoded = matches!(origin, Origin::Field(field) if Some(&*names[field]) == url_encoded);
            Ok(Column {
                name: name.clone(),
                origin,
                spec: spec.clone(),
                slot: *slot,
                writer: writer.clone(),
                is_url_encoded,
            })
        };
        let columns = plan.columns.iter().map(find).collect::<Result<_>>()?;
        let keys = plan.keys.iter().map(find).collect::<Result<_>>()?;
        let converted = plan.converted.iter().map(find).collect::<Result<_>>()?;
        if shaping.select.is_none() && names != plan.known {
            let known = Directory::new(&plan.known);
            let mut dropped = find_dropped_columns(&names, shaping);
            dropped.extend(find_dropped_duplicates(cells, &names, &dropped, shaping).into_iter().map(Some));
            // Another file may have shown a name to be dropped, though this one has an exact match too.
            let is_dropped = |index: usize| {
                let name = names[index].to_lowercase();
                dropped
                    .iter()
                    .flatten()
                    .any(|&other| other == index || (shaping.union && names[other].to_lowercase() == name))
            };
            if let Some((_, name)) =
                names.iter().enumerate().find(|&(index, name)| known.exact(name).is_none() && !is_dropped(index))
            {
                return Err(match shaping.union {
                    true => Error::transient(format!("the column \"{name}\" has appeared since the headers were read")),
                    false => drift(format!("this file has a column \"{name}\" that {} lacks", plan.first_file)),
                });
            }
        }
        names.truncate(cells.len());
        let (schema, empty, empty_marker) = (plan.schema.clone(), shaping.empty, shaping.empty_marker.clone());
        let layout = Arc::new(Layout {
            table: self.brief.table,
            fields: names,
            types: types.to_vec(),
            schema,
            columns,
            keys,
            converted,
            empty,
            empty_marker,
            has_null_in_quotes: shaping.has_null_in_quotes,
            has_padded_fields,
        });
        self.last = is_reusable.then(|| layout.clone());
        Ok(layout)
    }
}
