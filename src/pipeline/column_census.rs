//! Decides which columns are the job's when it skips the files that have others.
//!
//! The first file normally decides. If it is the bad one, every good file would be skipped instead.

use std::collections::{BTreeMap, BTreeSet};

use crate::columns::OTHER_COLUMNS;
use crate::error::{Error, Result, counted};
use crate::options::Shaping;
use crate::storage::Failures;

/// The files of a job, grouped by their sets of column names.
#[derive(Default)]
pub(super) struct ColumnCensus(BTreeMap<BTreeSet<String>, Vec<String>>);

impl ColumnCensus {
    pub fn add_file(&mut self, file: &str, names: &[String]) {
        if !names.is_empty() {
            // A column with no name is known by its position.
            let get_name = |(index, name): (usize, &String)| {
                if name.trim().is_empty() { index.to_string() } else { name.trim().to_owned() }
            };
            self.0.entry(names.iter().enumerate().map(get_name).collect()).or_default().push(file.to_owned());
        }
    }

    /// Checks that the file `model` was right to decide the columns. If `--columns` lets other files outvote it, they
    /// replace it in `failures`, and it returns `true`: the files must then be verified again.
    pub fn overrule_model(&self, model: &str, shaping: &Shaping, failures: &Failures) -> Result<bool> {
        let Some((model_names, model_files)) = self.0.iter().find(|(_, files)| files.iter().any(|file| file == model))
        else {
            return Ok(false);
        };
        if shaping.select.is_some() || !failures.has_code(OTHER_COLUMNS) {
            return Ok(false);
        }
        if shaping.columns.is_empty() {
            let file_count: usize = self.0.values().map(Vec::len).sum();
            if 2 * model_files.len() >= file_count {
                return Ok(false);
            }
            let message = format!(
                "only {} of {} share the columns of the first, {model}",
                model_files.len(),
                counted(file_count, "file")
            );
            return Err(Error::bad_data(message).coded(OTHER_COLUMNS).with_help(
                "name the expected columns with --select or --columns, so that files are judged against those",
            ));
        }
        let has_declared = |names: &BTreeSet<String>| {
            shaping
                .columns
                .iter()
                .all(|column| names.iter().any(|name| name.to_lowercase() == column.name.to_lowercase()))
        };
        let candidates = self.0.iter().filter(|(names, _)| *names == model_names || has_declared(names));
        let rank = |(names, files): &(&BTreeSet<String>, &Vec<String>)| {
            (files.len(), names.len() == shaping.columns.len(), *names == model_names)
        };
        let Some((best_names, best_files)) = candidates.max_by_key(rank).filter(|(names, _)| *names != model_names)
        else {
            return Ok(false);
        };
        failures.forget_files(best_files);
        for file in self.0.iter().filter(|(names, _)| *names != best_names).flat_map(|(_, files)| files) {
            let error =
                Error::bad_data(format!("this file has other columns than {}", best_files[0])).coded(OTHER_COLUMNS);
            failures.add(file, error)?;
        }
        Ok(true)
    }
}
