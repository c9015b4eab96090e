//! What the first file of a job shows about the later ones, which are likely to be parts of the same export.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::sample::Record;

/// A later file follows it unless its own evidence is strong. A plan stores it, so that every shard decides alike.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct FirstFileLayout {
    pub(super) header: Option<Vec<String>>,
    pub(super) delimiter: String,
    /// The number of fields in a row, with the empty one after a trailing delimiter.
    pub(super) field_count: usize,
    pub has_trailing_delimiter: bool,
}

impl FirstFileLayout {
    /// Whether `record` has the header's names in any order, perhaps with more or fewer.
    pub(super) fn is_header(&self, record: &Record<'_>) -> bool {
        let Some(header) = &self.header else { return false };
        let names = || header.iter().map(|name| name.trim().as_bytes()).filter(|name| !name.is_empty());
        let cells = || record.filled().map(|cell| cell.value.trim_ascii());
        if names().eq(cells()) {
            return cells().next().is_some();
        }
        let (names, cells): (HashSet<_>, HashSet<_>) = (names().collect(), cells().collect());
        (names.is_subset(&cells) || cells.is_subset(&names))
            && 2 * names.len().min(cells.len()) > names.len().max(cells.len())
    }
}
