//! Several kinds of record in one file: as they are given, and after checking.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::positional::own_places;
use super::settings::positive;
use super::{ColumnOptions, Columns, Options, UnknownRecords, layered};
use crate::error::{Error, Result};

/// The column that has the name of a record's type.
pub(crate) const RECORD_TYPE: &str = "record_type";

/// One kind of record in a file that has several.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub struct RecordType {
    /// What `record_type` selects it by, and what `{record_type}` stands for.
    pub name: String,
    /// The text that such a record has at `record_id`. If several ids fit a fixed-width record, the longest counts.
    pub id: String,
    /// The type of the record that it belongs to, which is the last of that type above it. It is listed earlier.
    pub parent: Option<String>,
    /// The columns of its parent, or of that one's parents, that come before its own (default: all that the parent has).
    pub carry: Option<Vec<String>>,
    /// Such records are left out, as padding is.
    pub skip: Option<bool>,
    /// Its fields, with their positions if the file is fixed-width. In a delimited file, the id is one of them.
    pub columns: Option<Columns>,
}

#[derive(Clone, Debug)]
pub(crate) struct RecordTypes {
    pub all: Vec<Kind>,
    pub is_fixed: bool,
    /// The id's position or field, from 0.
    pub id_at: usize,
    pub unknown: UnknownRecords,
}

/// A [`RecordType`] after checking.
#[derive(Clone, Debug)]
pub(crate) struct Kind {
    pub name: String,
    pub id: String,
    pub parent: Option<usize>,
    /// Its own columns, with the options for all filled in, and their places if it is fixed-width.
    pub own: Vec<ColumnOptions>,
    pub places: Vec<Range<usize>>,
    /// The type and the field that each carried column comes from.
    pub carried: Vec<(usize, usize)>,
    /// The carried columns and then its own.
    pub columns: Vec<ColumnOptions>,
    /// Its place among the job's tables, if its rows are read.
    pub table: Option<usize>,
}

impl RecordTypes {
    pub(super) fn check(options: &Options) -> Result<Option<Self>> {
        let given = options.record_types.as_deref().unwrap_or_default();
        let flags = match given {
            [] => [
                ("--record-type", options.record_type.is_some()),
                ("--record-id", options.record_id.is_some()),
                ("--unknown-records", options.unknown_records.is_some()),
                ("--add record_type", options.add.iter().flatten().any(|item| item.ends_with(RECORD_TYPE))),
            ],
            _ => [
                ("--names", options.names.is_some()),
                ("--union", options.union == Some(true)),
                ("--keep-extra-columns", options.keep_extra_columns == Some(true)),
                ("--header-prefix", options.header_prefix.is_some()),
            ],
        };
        match (flags.into_iter().find(|&(_, is_given)| is_given), given) {
            (Some((flag, _)), []) => {
                return Err(Error::usage(format!("{flag} needs [[record_types]] in a job or schema file")));
            }
            (Some((flag, _)), _) => {
                return Err(Error::usage(format!("{flag} has no meaning together with record types")));
            }
            (None, []) => return Ok(None),
            (None, _) => {}
        }
        let mut all: Vec<Kind> = Vec::new();
        for kind in given {
            let is_chosen = options.record_type.as_ref().is_none_or(|name| name.eq_ignore_ascii_case(&kind.name));
            let table =
                (is_chosen && kind.skip != Some(true)).then(|| all.iter().filter_map(|kind| kind.table).count());
            let checked = Kind::check(kind, &all, table, options);
            all.push(checked.map_err(|error| error.preceded_by(&format!("in the record type \"{}\", ", kind.name)))?);
        }
        let is_fixed = all.iter().any(|kind| !kind.places.is_empty());
        if let Some(kind) = all.iter().find(|kind| is_fixed && kind.places.len() != kind.own.len()) {
            return Err(Error::usage(format!(
                "the record type \"{}\" has no positions, and other types have",
                kind.name
            )));
        } else if all.iter().all(|kind| kind.table.is_none()) {
            let names: Vec<_> = given.iter().filter(|kind| kind.skip != Some(true)).map(|kind| &*kind.name).collect();
            let name = options.record_type.as_deref().unwrap_or_default();
            return Err(Error::usage(format!("there is no record type \"{name}\" to read"))
                .with_help(format!("the types are {}", names.join(", "))));
        }
        let id_at = positive("--record-id", options.record_id)?.unwrap_or(1) - 1;
        Ok(Some(Self { all, is_fixed, id_at, unknown: options.unknown_records.unwrap_or_default() }))
    }

    /// The types whose rows are read, in the order of the job's tables.
    pub fn read(&self) -> impl Iterator<Item = &Kind> {
        self.all.iter().filter(|kind| kind.table.is_some())
    }

    /// The parent of `kind`, its parent, and so on.
    pub fn ancestors(&self, kind: usize) -> impl Iterator<Item = usize> {
        ancestors(&self.all, self.all[kind].parent)
    }
}

fn ancestors(all: &[Kind], parent: Option<usize>) -> impl Iterator<Item = usize> {
    std::iter::successors(parent, |&kind| all[kind].parent)
}

impl Kind {
    fn check(given: &RecordType, earlier: &[Self], table: Option<usize>, options: &Options) -> Result<Self> {
        let for_all = ColumnOptions::for_all(options);
        // `--columns` overrides the columns of that name in every type.
        let complete = |column: &ColumnOptions| {
            let above = options.columns.iter().flat_map(|columns| &columns.0).find(|above| above.name == column.name);
            layered(&above.map_or_else(|| Ok(column.clone()), |above| layered(above, column))?, &for_all)
        };
        let own = given.columns.iter().flat_map(|columns| &columns.0).map(complete).collect::<Result<Vec<_>>>()?;
        let parent = given.parent.as_ref().map(|name| earlier.iter().position(|kind| kind.name == *name));
        let refusals = [
            (given.name.is_empty() || given.id.is_empty(), "the name or the id is empty"),
            (
                earlier.iter().any(|kind| kind.name.eq_ignore_ascii_case(&given.name)),
                "the name is that of another type",
            ),
            (earlier.iter().any(|kind| kind.id == given.id), "the id is that of another type"),
            (own.is_empty() && given.skip != Some(true), "there are no columns, and skip is not set"),
            (parent == Some(None), "the parent is not a type that is listed before it"),
            (parent.is_none() && given.carry.is_some(), "carry needs a parent"),
        ];
        if let Some((_, why)) = refusals.into_iter().find(|refusal| refusal.0) {
            return Err(Error::usage(why));
        }
        let parent = parent.flatten();
        let find = |name: &String| {
            let field = |kind: usize| Some((kind, earlier[kind].own.iter().position(|column| column.name == *name)?));
            ancestors(earlier, parent)
                .find_map(field)
                .ok_or_else(|| Error::usage(format!("no parent has a column \"{name}\"")))
        };
        let carried: Vec<_> = match (&given.carry, parent) {
            (Some(names), _) => names.iter().map(find).collect::<Result<_>>()?,
            (None, Some(parent)) => {
                let fields = (0..earlier[parent].own.len()).map(|field| (parent, field));
                earlier[parent].carried.iter().copied().chain(fields).collect()
            }
            (None, None) => Vec::new(),
        };
        let mut columns = own.clone();
        // The nearest keeps a name that several have.
        for &(kind, field) in carried.iter().rev() {
            let mut column = earlier[kind].own[field].clone();
            if columns.iter().any(|other| other.name == column.name) {
                column.name = format!("{}_{}", earlier[kind].name, column.name);
            }
            columns.insert(0, column);
        }
        let places = own_places(&own)?.unwrap_or_default();
        Ok(Self { name: given.name.clone(), id: given.id.clone(), parent, own, places, carried, columns, table })
    }

    pub fn names(&self) -> Vec<String> {
        self.columns.iter().map(|column| column.name.clone()).collect()
    }
}
