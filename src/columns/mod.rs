//! What the fields of a file mean: their names, how they line up with the job's columns, their rules and their types.

mod convert;
mod converted;
mod declared;
mod facts;
mod flaw_text;
mod infer;
mod layout;
mod names;
mod parse;
mod plan;
mod spec;
mod survey;
mod table;
mod values;

pub(crate) use converted::{Converted, Flaw, Outcome};
pub(crate) use declared::{Declared, OTHER_TYPES};
pub(crate) use facts::{HIVE_NULL, stem};
pub(crate) use layout::{Column, Layout, Matcher, OTHER_COLUMNS, Origin, own_names};
pub(crate) use parse::{Misfit, write_typed};
pub(crate) use plan::{Schema, Typing, check_rules};
pub(crate) use survey::Survey;
pub(crate) use table::{Table, Value};
pub(crate) use values::{Item, Storage, Values};
