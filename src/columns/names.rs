//! Column names: from a header, by position, and as a user types them.

use std::collections::{HashMap, HashSet};

use crate::error::Error;

/// The code of the error for an option that names a column which a file lacks.
pub(crate) const UNKNOWN_COLUMN: &str = "unknown_column";

/// The name of a column that has none. `index` counts from 0, the name from 1.
fn positional(index: usize) -> String {
    format!("column_{}", index + 1)
}

pub(super) fn trim_name(cell: &str) -> &str {
    cell.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}')
}

/// Trims the cells of a header, names the blank ones, and numbers repeats without taking a name that is in use.
pub(super) fn distinct(cells: &[String]) -> Vec<String> {
    let trimmed = || cells.iter().map(|cell| trim_name(cell));
    let mut taken: HashSet<String> = trimmed().map(str::to_owned).collect();
    let mut last_number: HashMap<String, usize> = HashMap::new();
    let name = |(index, cell): (usize, &str)| {
        let stem = if cell.is_empty() { positional(index) } else { cell.to_owned() };
        let is_free = if cell.is_empty() { taken.insert(stem.clone()) } else { !last_number.contains_key(&stem) };
        if is_free {
            last_number.insert(stem.clone(), 1);
            return stem;
        }
        let mut number = last_number.get(&stem).copied().unwrap_or(1) + 1;
        while !taken.insert(format!("{stem}_{number}")) {
            number += 1;
        }
        if !cell.is_empty() {
            last_number.insert(stem.clone(), number);
        }
        format!("{stem}_{number}")
    };
    trimmed().enumerate().map(name).collect()
}

/// Finds columns by name.
pub(super) struct Directory<'a> {
    names: &'a [String],
    places: HashMap<&'a str, usize>,
    hides_names: bool,
}

impl<'a> Directory<'a> {
    pub fn new(names: &'a [String]) -> Self {
        Self { names, places: names.iter().map(String::as_str).zip(0..).collect(), hides_names: false }
    }

    /// With `hides_names`, a suggestion shows only a near match: the names may be values that the job leaves out.
    pub fn with_hidden_names(self, hides_names: bool) -> Self {
        Self { hides_names, ..self }
    }

    pub fn exact(&self, name: &str) -> Option<usize> {
        self.places.get(name).copied()
    }

    /// The column that the user means: the one of that name, or else the only one that differs from it just in case.
    pub fn meant(&self, name: &str, file: &str) -> Result<usize, Error> {
        let name = name.trim();
        if let Some(index) = self.exact(name) {
            return Ok(index);
        }
        let folded = name.to_lowercase();
        let mut alike = (0..self.names.len()).filter(|&index| self.names[index].to_lowercase() == folded);
        match (alike.next(), alike.next()) {
            (Some(index), None) => Ok(index),
            (Some(one), Some(other)) => {
                let (one, other) = (&self.names[one], &self.names[other]);
                Err(Error::usage(format!("\"{name}\" could be \"{one}\" or \"{other}\" in {file}"))
                    .with_help("give the name in its exact letter case"))
            }
            _ => Err(Error::usage(format!("{file} has no column \"{name}\""))
                .coded(UNKNOWN_COLUMN)
                .with_help(self.suggestion(name))),
        }
    }

    pub fn suggestion(&self, name: &str) -> String {
        let short = |text: &str| text.chars().take(64).collect::<String>().to_lowercase();
        let likeness = |other: &String| strsim::normalized_damerau_levenshtein(&short(name), &short(other));
        let nearest = self.names.iter().map(|other| (likeness(other), other)).max_by(|a, b| a.0.total_cmp(&b.0));
        let min_likeness = if self.hides_names { 0.75 } else { 0.5 };
        match nearest {
            Some((likeness, nearest)) if likeness >= min_likeness => format!("did you mean \"{nearest}\"?"),
            _ if self.hides_names => {
                "its first line may be a row, and is not shown; to see it, pass --raw-records".into()
            }
            _ => {
                let shown: Vec<_> = self.names.iter().take(20).map(|name| format!("\"{name:.64}\"")).collect();
                format!("its columns are {}{}", shown.join(", "), if self.names.len() > 20 { ", ..." } else { "" })
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named(header: &str) -> String {
        distinct(&header.split(',').map(str::to_owned).collect::<Vec<_>>()).join(",")
    }

    #[test]
    fn every_column_gets_a_name_of_its_own() {
        assert_eq!(named(" a ,,b"), "a,column_2,b");
        assert_eq!(named("a,a,a_2,a"), "a,a_3,a_2,a_4");
        assert_eq!(named(",column_1"), "column_1_2,column_1");
    }
}
