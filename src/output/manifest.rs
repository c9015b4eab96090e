//! `_flatwater.json`: what the splits into one folder have written, run after run.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

pub(crate) const MANIFEST: &str = "_flatwater.json";
const VERSION: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Manifest {
    /// The version of this format.
    flatwater: u32,
    pub outputs: Vec<Group>,
}

/// The files of one template that have the same columns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Group {
    /// Below the manifest's folder, as the files' names are.
    pub template: String,
    pub columns: Vec<String>,
    /// Whether a file starts with a line of names, for the formats that may.
    pub header: Option<bool>,
    pub files: Vec<Listed>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Listed {
    pub name: String,
    pub rows: u64,
    pub bytes: u64,
    /// If the output rolls over, the name without its part's number.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub part_of: Option<String>,
}

impl Listed {
    /// What is the same for all files of one value, whether they roll over or not.
    pub fn whole(&self) -> &str {
        self.part_of.as_deref().unwrap_or(&self.name)
    }
}

impl Default for Manifest {
    fn default() -> Self {
        Self { flatwater: VERSION, outputs: Vec::new() }
    }
}

impl Manifest {
    pub fn read(bytes: &[u8], name: &str) -> Result<Self> {
        let refusal =
            |why: String| Error::usage(format!("{name} {why}")).with_help("move it away, or write to another folder");
        let manifest: Self =
            serde_json::from_slice(bytes).map_err(|cause| refusal(format!("is not a manifest: {cause}")))?;
        manifest.checked().map_err(refusal)
    }

    /// Its names decide what is read and deleted, so none may lead out of its folder.
    pub fn checked(self) -> Result<Self, String> {
        let is_below = |name: &str| {
            !name.contains("://")
                && name.split(['/', '\\']).all(|part| !["", ".", ".."].contains(&part) && !part.ends_with(':'))
        };
        let stray = self.files().find(|file| !is_below(&file.name)).cloned();
        match stray {
            _ if self.flatwater != VERSION => {
                Err(format!("has format {}, and this Flatwater knows {VERSION}", self.flatwater))
            }
            Some(file) => Err(format!("lists {}, which is not below its folder", file.name)),
            None => Ok(self),
        }
    }

    pub fn files(&self) -> impl Iterator<Item = &Listed> {
        self.outputs.iter().flat_map(|group| &group.files)
    }

    /// Adds the groups of a run, in place of any earlier entries of their files and of the files that are `gone`.
    pub fn merge(&mut self, new: &[Group], gone: &[String]) {
        let replaced: std::collections::HashSet<_> =
            new.iter().flat_map(|group| &group.files).map(|file| &file.name).chain(gone).collect();
        self.outputs.iter_mut().for_each(|group| group.files.retain(|file| !replaced.contains(&file.name)));
        for group in new {
            let is_same = |known: &&mut Group| {
                (&known.template, &known.columns, known.header) == (&group.template, &group.columns, group.header)
            };
            match self.outputs.iter_mut().find(is_same) {
                Some(known) => known.files.extend_from_slice(&group.files),
                None => self.outputs.push(group.clone()),
            }
        }
        self.outputs.retain(|group| !group.files.is_empty());
        self.outputs.iter_mut().for_each(|group| group.files.sort_by(|one, other| one.name.cmp(&other.name)));
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        (serde_json::to_string_pretty(self).expect("a manifest is plain data") + "\n").into()
    }
}
