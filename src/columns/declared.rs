//! The types that files declare for their own columns, as DBF tables do.

use std::collections::BTreeMap;

use crate::error::{Error, Result};
use crate::options::Type;

/// The code of the error for a file that declares a wider type than the job's.
pub(crate) const OTHER_TYPES: &str = "other_types";

/// By the columns' names.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct Declared {
    types: BTreeMap<String, Type>,
    /// Whether any file declares types. The columns of one that does not are then text.
    is_in_use: bool,
}

fn typed<'a>(names: &'a [String], types: &'a [Type]) -> impl Iterator<Item = (&'a String, Type)> {
    names.iter().zip(types.iter().copied().chain(std::iter::repeat(Type::Text)))
}

impl Declared {
    /// Widens the types so that they hold those of one more file.
    pub fn add(&mut self, names: &[String], types: &[Type]) {
        self.is_in_use |= !types.is_empty();
        for (name, kind) in typed(names, types) {
            self.types.entry(name.clone()).and_modify(|known| *known = known.widened(kind)).or_insert(kind);
        }
    }

    pub(super) fn get(&self, name: &str) -> Option<Type> {
        self.types.get(name).copied().filter(|_| self.is_in_use)
    }

    /// Refuses a file whose values these types might damage, among the columns that `matter`.
    pub(super) fn check(&self, names: &[String], types: &[Type], matters: impl Fn(&str) -> bool) -> Result<()> {
        let is_wider = |(name, kind): &(&String, Type)| {
            self.get(name).is_some_and(|known| known.widened(*kind) != known) && matters(name)
        };
        typed(names, types).find(is_wider).map_or(Ok(()), |(name, kind)| {
            Err(Error::bad_data(format!(
                "the column \"{name}\" is {kind} in this file, and {} in those before it",
                self.types[name]
            ))
            .coded(OTHER_TYPES)
            .with_help("give it a type with --columns, or pass --union, which reads every header first"))
        })
    }
}
