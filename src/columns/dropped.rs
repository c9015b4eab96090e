//! Makes `--drop`, and a `--rename` that deletes, remove the same columns from a union as from each file alone.
//!
//! A name matches in any letter case where a file has no exact match, so one name can match several in a union.

use std::collections::HashSet;

use super::names::{Directory, trim_name};
use crate::error::{Error, Result};
use crate::options::Shaping;

#[derive(Default)]
pub(crate) struct DroppedNames {
    /// For each name that the job drops, the input columns that it has matched in some file.
    matches: Vec<Vec<String>>,
    duplicates: HashSet<String>,
}

/// For each name that the job drops, the index of the column among one file's `names` that it matches, if any.
pub(super) fn find_dropped_columns(names: &[String], shaping: &Shaping) -> Vec<Option<usize>> {
    let input = Directory::new(names);
    let prefix = shaping.prefix.as_deref().unwrap_or_default();
    let mut output_names: Vec<String> = names.iter().map(|name| format!("{prefix}{name}")).collect();
    let mut dropped = Vec::new();
    for (old, new) in &shaping.rename {
        let index = input.meant(old, "").ok();
        if let Some(index) = index {
            output_names[index].clone_from(new);
        }
        if new.is_empty() {
            dropped.push(index);
        }
    }
    let output = Directory::new(&output_names);
    dropped.extend(shaping.drop.iter().map(|name| output.meant(name, "").ok()));
    dropped
}

/// The indexes of the columns that have the header cell of a dropped one, and that no option names by their number.
pub(super) fn find_dropped_duplicates(
    cells: &[String],
    names: &[String],
    dropped: &[Option<usize>],
    shaping: &Shaping,
) -> Vec<usize> {
    if shaping.select.is_some() {
        return Vec::new();
    }
    let is_named = |name: &String| {
        shaping.rename.iter().any(|(old, _)| old == name) || shaping.columns.iter().any(|column| column.name == *name)
    };
    let is_duplicate = |&index: &usize| {
        let cell = trim_name(&cells[index]);
        cell != names[index]
            && dropped.iter().flatten().any(|&other| names[other] == cell)
            && !dropped.contains(&Some(index))
            && !is_named(&names[index])
    };
    (0..cells.len()).filter(is_duplicate).collect()
}

impl DroppedNames {
    /// `names` are those of the header's `cells`, and then any from the path. `has_doubtful_names` says that the file
    /// may have no header. If such a file has none of the dropped names, it may still have their values.
    pub fn add_file(
        &mut self,
        (cells, names): (&[String], &[String]),
        has_doubtful_names: bool,
        shaping: &Shaping,
    ) -> Result<()> {
        let dropped = find_dropped_columns(names, shaping);
        let keeps_unknown_columns = shaping.union && shaping.select.is_none();
        if has_doubtful_names && keeps_unknown_columns && !dropped.is_empty() && dropped.iter().all(Option::is_none) {
            return Err(Error::bad_data(
                "this file may have no header, and so the columns to leave out cannot be found",
            )
            .coded("ambiguous_header")
            .with_help("if the first line of every file is a header, pass --header")
            .with_help("if this file has none, read it in another job, with --no-header and --names"));
        }
        self.duplicates
            .extend(find_dropped_duplicates(cells, names, &dropped, shaping).iter().map(|&index| names[index].clone()));
        self.matches.resize(dropped.len(), Vec::new());
        for (matches, index) in self.matches.iter_mut().zip(dropped) {
            matches.extend(index.map(|index| &names[index]).filter(|name| !matches.contains(name)).cloned());
        }
        Ok(())
    }

    /// Leaves one match of each dropped name in `union`, which the job then drops as usual.
    pub fn remove_other_matches(&self, union: &mut Vec<String>) {
        let is_first_match = |name: &String| self.matches.iter().any(|matches| matches.first() == Some(name));
        union.retain(|name| is_first_match(name) || self.matches.iter().all(|matches| !matches.contains(name)));
        union.retain(|name| !self.duplicates.contains(name));
    }
}
