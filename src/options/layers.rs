//! Merges flags, job files, schemas and presets, each over the next.

use serde::Serialize;

use super::{Columns, Options, dictionary};
use crate::error::{Error, Result};

impl Options {
    /// These options over those of their schema, which is given as its bytes, and those of their preset.
    pub(crate) fn completed(&self, schema: Option<&[u8]>) -> Result<Self> {
        let read = |bytes| match dictionary::is_one(bytes) {
            true => dictionary::read(bytes),
            false => Self::from_file(bytes),
        };
        let schema = schema.map(read).transpose()?.unwrap_or_default();
        let options = Self { columns: Columns::merged(&self.columns, &schema.columns), ..self.over(&schema)? };
        options.preset.map_or_else(|| Ok(options.clone()), |preset| preset.complete(&options))
    }

    /// These options, with `below` filling in each field that they leave unset.
    ///
    /// # Errors
    /// If a value cannot stand in a job file, such as a path that is not Unicode.
    pub fn over(&self, below: &Self) -> Result<Self> {
        let mut options = layered(self, below)?;
        // Columns that have positions are a file's layout, which giving one a type must not undo.
        if below.columns.iter().flat_map(|columns| &columns.0).any(|column| column.start.or(column.width).is_some())
            && self.widths.is_none()
        {
            options.columns = Columns::merged(&self.columns, &below.columns);
        }
        Ok(options)
    }
}

/// The keys of a job file that `options` set.
pub(crate) fn table(options: &impl Serialize) -> Result<toml::Table> {
    toml::Table::try_from(options).map_err(|cause| Error::usage(cause.to_string()))
}

/// `above`, with `below` filling in each field that it leaves unset.
pub(super) fn layered<T: Serialize + serde::de::DeserializeOwned>(above: &T, below: &T) -> Result<T> {
    let mut merged = table(below)?;
    merged.extend(table(above)?);
    merged.try_into().map_err(|cause| Error::usage(cause.to_string()))
}
