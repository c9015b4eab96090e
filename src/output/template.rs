//! An output's name, with a `{column}` wherever a value goes.

use super::naming::{Place, write_name};
use super::packing::Packing;
use crate::error::{Error, Result};
use crate::storage::Location;

/// The most bytes in one segment of a path, on nearly every file system.
const MAX_SEGMENT: usize = 255;
/// Room for a few characters and the hash that stands for the rest.
const LEAST_ROOM: usize = 40;

/// Where the number of a part goes. No value is spelled with a control character.
const PART: &str = "\u{1}part";

/// The same for the number of a shard, until the fixed folder has been found.
const SHARD: &str = "\u{1}shard";

/// The numbers that an output's names have, beside any values.
#[derive(Clone, Copy, Default)]
pub(crate) struct Numbering {
    /// Whether they have a part's: at `{part}`, or else before their extension.
    pub rolls: bool,
    pub shard: Option<usize>,
}

/// The name of one part.
pub(crate) fn numbered(name: &str, part: u32) -> String {
    name.replace(PART, &format!("{part:05}"))
}

/// The name that all parts would have as one file.
pub(crate) fn unnumbered(name: &str) -> String {
    name.replace(&format!("-{PART}"), "").replace(PART, "")
}

#[derive(Clone, Debug)]
pub(crate) struct Template {
    /// As it was given, without `folder`.
    given: String,
    /// Whether its names have the number of a part or of a shard.
    pub is_numbered: bool,
    /// The fixed start, up to its last `/`.
    folder: String,
    /// The text before each placeholder, and after the last. The first does not repeat `folder`.
    literals: Vec<String>,
    /// Each placeholder's index in `columns`, and its surroundings.
    places: Vec<(usize, Place)>,
    columns: Vec<String>,
}

impl Template {
    /// One name, whose braces are only that.
    pub fn literal(name: &str) -> Result<Self> {
        Self::parse(&name.replace('{', "{{").replace('}', "}}"), Numbering::default())
    }

    pub fn parse(text: &str, Numbering { rolls, shard }: Numbering) -> Result<Self> {
        let (mut literals, mut names) = (vec![String::new()], Vec::new());
        let mut rest = text;
        while let Some(c) = rest.chars().next() {
            let last = literals.len() - 1;
            if rest.starts_with("{{") || rest.starts_with("}}") {
                literals[last].push(c);
                rest = &rest[2..];
            } else if c == '{' || c == '}' {
                let placeholder = rest.strip_prefix('{').and_then(|rest| rest.split_once('}'));
                let (name, after) = placeholder.filter(|(name, _)| !name.is_empty()).ok_or_else(|| {
                    Error::usage("the output has a brace that does not enclose a column's name")
                        .with_help("write {column} for a value, and {{ or }} for a brace")
                })?;
                match name.split_once(':').filter(|(_, mask)| mask.contains('/')) {
                    _ if rolls && name == "part" => literals[last] += PART,
                    _ if shard.is_some() && name == "shard" => literals[last] += SHARD,
                    // Each folder of a date is a value of its own.
                    Some((column, mask)) => {
                        names.extend(mask.split('/').map(|mask| format!("{column}:{mask}")));
                        literals.extend(mask.matches('/').map(str::to_owned).chain([String::new()]));
                    }
                    None => {
                        names.push(name.to_owned());
                        literals.push(String::new());
                    }
                }
                rest = after;
            } else {
                literals[last].push(c);
                rest = &rest[c.len_utf8()..];
            }
        }
        if let Some(last) =
            (rolls && !literals.iter().any(|literal| literal.contains(PART))).then_some(literals.len() - 1)
        {
            let inner = Packing::of_name(&literals[last]).0;
            let at = inner.rfind(['.', '/']).filter(|&at| inner[at..].starts_with('.')).unwrap_or(inner.len());
            literals[last].insert_str(at, &format!("-{PART}"));
        }
        let fixed_end = literals[0]
            .split('\u{1}')
            .next()
            .unwrap_or_default()
            .rfind(std::path::is_separator)
            .map_or(0, |slash| slash + 1);
        let folder: String = literals[0].drain(..fixed_end).collect();
        let given = text[folder.len() + folder.matches(['{', '}']).count()..].to_owned();
        literals
            .iter_mut()
            .for_each(|literal| *literal = literal.replace(SHARD, &format!("{:05}", shard.unwrap_or(0))));
        let mut template = Self {
            is_numbered: rolls || shard.is_some(),
            given,
            folder,
            literals,
            places: Vec::new(),
            columns: Vec::new(),
        };
        if !names.is_empty() {
            template.place(&names)?;
        }
        Ok(template)
    }

    fn place(&mut self, names: &[String]) -> Result<()> {
        // A NUL stands for each value. No path has one.
        let outline = self.literals.join("\0");
        if self.literals.iter().any(|literal| literal.contains('\0'))
            || outline.split('/').any(|segment| ["", ".", ".."].contains(&segment))
        {
            return Err(Error::usage("after its first {column}, the output has an empty, . or .. segment")
                .with_help("end it with the name of a file, as in out/{region}.csv or out/{region}/data.csv"));
        }
        let mut names = names.iter();
        for segment in outline.split('/') {
            let literals: Vec<&str> = segment.split('\0').collect();
            let count = literals.len() - 1;
            for (n, name) in names.by_ref().take(count).enumerate() {
                let room = MAX_SEGMENT.saturating_sub(segment.len() - count) / count;
                if room < LEAST_ROOM {
                    return Err(Error::usage(
                        "a file or folder name in the output leaves too little room for its values",
                    )
                    .with_help("shorten it, or give some of its columns folders of their own"));
                }
                let before = literals[n].chars().next_back();
                let separator = before.filter(|c| n > 0 && c.is_ascii() && !c.is_ascii_alphanumeric());
                let column = self.columns.iter().position(|known| known == name).unwrap_or_else(|| {
                    self.columns.push(name.clone());
                    self.columns.len() - 1
                });
                self.places.push((column, Place { room, separator, is_hive: before == Some('=') }));
            }
        }
        Ok(())
    }

    /// The columns whose values name the files, each once.
    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    pub fn is_split(&self) -> bool {
        !self.columns.is_empty()
    }

    pub(super) fn rolls(&self) -> bool {
        self.literals.iter().any(|literal| literal.contains(PART))
    }

    pub fn below_folder(&self) -> &str {
        &self.given
    }

    /// Whether a name below the folder starts and ends as this template's do.
    pub fn could_name(&self, name: &str) -> bool {
        name.starts_with(self.prefix())
            && name.ends_with(self.ending())
            && name.matches('/').count() == self.literals.concat().matches('/').count()
    }

    pub fn is_remote(&self) -> bool {
        matches!(self.folder(), Ok(Location::Object(..)))
    }

    /// Whether two values share a segment. Only then can the names of different values be equal, as in `{a}{b}`.
    pub(super) fn is_ambiguous(&self) -> bool {
        self.literals[1..self.literals.len() - 1].iter().any(|between| !between.contains('/'))
    }

    /// The destination of a template that has no columns.
    pub(super) fn fixed(&self) -> Result<Location> {
        Location::parse(&format!("{}{}", self.folder, self.literals[0]))
    }

    /// The folder that every file lies below.
    pub fn folder(&self) -> Result<Location> {
        if self.folder.is_empty() { Ok(Location::Disk("".into())) } else { Location::parse(&self.folder) }
    }

    /// What every name below the folder starts with.
    pub(super) fn prefix(&self) -> &str {
        self.literals[0].split(PART).next().unwrap_or_default()
    }

    /// What every name ends with.
    pub fn ending(&self) -> &str {
        self.literals[self.literals.len() - 1].rsplit(PART).next().unwrap_or_default()
    }

    /// The name, below the folder, for one value of each of [`Self::columns`].
    pub(super) fn render(&self, values: &[Option<&str>]) -> String {
        let mut name = self.literals[0].clone();
        for ((column, place), literal) in self.places.iter().zip(&self.literals[1..]) {
            write_name(values[*column], place, &mut name);
            name += literal;
        }
        name
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn render(template: &str, values: &[&str]) -> String {
        Template::parse(template, Numbering::default())
            .unwrap()
            .render(&values.iter().copied().map(Some).collect::<Vec<_>>())
    }

    #[test]
    fn values_go_below_the_fixed_folder() {
        assert_eq!(render("out/x-{a}/{b}/{{{a}}}.csv", &["1", "2"]), "x-1/2/{1}.csv");
        assert_eq!(
            Template::parse("s3://b/d/x-{a}.csv", Numbering::default()).unwrap().folder().unwrap().to_string(),
            "s3://b/d/"
        );
    }

    #[test]
    fn a_separator_in_a_later_value_cannot_shift_the_boundary() {
        assert_eq!(render("{a}-{b}", &["x-y", "z"]), "x-y-z");
        assert_eq!(render("{a}-{b}", &["x", "y-z"]), "x-y%2Dz");
    }

    #[test]
    fn malformed_templates_are_refused() {
        for template in ["{a", "a}", "{}.csv", "out/{a}/", "out/{a}/../b", "{a}//b"] {
            assert!(Template::parse(template, Numbering::default()).is_err(), "{template}");
        }
    }
}
