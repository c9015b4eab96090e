//! The plan, as it is stored.

use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_128;

use crate::columns::Declared;
use crate::error::{Error, Result};
use crate::options::{ColumnOptions, Options};
use crate::pipeline::manifest::Promise;
use crate::records::FirstFileLayout;
use crate::storage::SourceFile;

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(in crate::pipeline) struct Plan {
    /// The version of this format.
    flatwater_plan: u32,
    /// A hash of the rest, which ties a shard's receipt to this plan.
    pub id: String,
    /// Those that decide the rows, with their schema and preset.
    #[serde(with = "given_keys")]
    pub options: Options,
    /// The names of the first file, or of all under `--union`.
    pub names: Option<Vec<String>>,
    /// What sniffing found in the first file, which the others follow. Without it, each is sniffed alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_file: Option<FirstFileLayout>,
    /// The types that the files declare, and those that were inferred for each table.
    pub declared: Declared,
    #[serde(default)]
    pub inferred: Vec<Inferred>,
    pub files: Vec<Pinned>,
    /// In the order of the rows. A shard may have no part.
    pub shards: Vec<Vec<Part>>,
}

#[derive(Serialize, Deserialize)]
pub(in crate::pipeline) struct Inferred {
    pub table: usize,
    #[serde(with = "given_keys")]
    pub column: ColumnOptions,
}

/// One version of a file.
#[derive(Serialize, Deserialize)]
pub(in crate::pipeline) struct Pinned {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub member: Option<String>,
    pub size: u64,
    pub version: String,
    /// What a manifest says about it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub promise: Option<Promise>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slicing: Option<Slicing>,
}

/// How a file that is cut is read. Each of its shards sniffs the same head again, and must find the same.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(in crate::pipeline) struct Slicing {
    /// How many bytes sniffing looks at, and where the rows start.
    pub head: u64,
    pub rows_start: u64,
    pub delimiter: String,
    pub quote: String,
    pub escape: String,
}

#[derive(Serialize, Deserialize)]
pub(in crate::pipeline) struct Part {
    /// Its place among the files.
    pub file: usize,
    /// Where its first record starts and its last ends, unless it is the whole file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytes: Option<[u64; 2]>,
}

impl Pinned {
    /// The name of the file, or of the zip that it is in.
    pub fn stored(&self) -> &str {
        let inner = self.member.as_ref().and_then(|member| self.name.strip_suffix(member)?.strip_suffix('!'));
        inner.unwrap_or(&self.name)
    }
}

/// Its ETag, or on disk its time.
pub(super) fn version_of(file: &SourceFile) -> String {
    let time = || Some(jiff::Timestamp::try_from(file.modified?).ok()?.to_string());
    file.version.clone().or_else(time).unwrap_or_default()
}

impl Plan {
    pub fn new(options: Options) -> Self {
        let (id, names, declared, inferred, files, shards) = Default::default();
        Self { flatwater_plan: VERSION, id, options, names, first_file: None, declared, inferred, files, shards }
    }

    pub fn read(bytes: &[u8], name: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            flatwater_plan: u32,
        }
        let wrong =
            |why: String| Error::usage(format!("{name} is not a plan: {why}")).with_help("flatwater plan makes one");
        let Versioned { flatwater_plan: version } =
            serde_json::from_slice(bytes).map_err(|cause| wrong(cause.to_string()))?;
        if version != VERSION {
            return Err(Error::usage(format!("{name} has format {version}, and this Flatwater knows {VERSION}")));
        }
        let plan: Self = serde_json::from_slice(bytes).map_err(|cause| wrong(cause.to_string()))?;
        plan.is_whole().then_some(plan).ok_or_else(|| wrong("its parts do not add up to its files".into()))
    }

    /// Whether the shards have every byte of every file once, in order.
    fn is_whole(&self) -> bool {
        let mut next = Some((0, None));
        for Part { file, bytes } in self.shards.iter().flatten() {
            next = next.filter(|(wanted, _)| wanted == file).zip(self.files.get(*file)).and_then(
                |((_, at), pinned)| match (*bytes, &pinned.slicing) {
                    (None, _) if at.is_none() => Some((file + 1, None)),
                    (Some([start, end]), Some(slicing))
                        if start == at.unwrap_or(slicing.rows_start)
                            && start < end
                            && end.max(slicing.head) <= pinned.size =>
                    {
                        Some(if end == pinned.size { (file + 1, None) } else { (*file, Some(end)) })
                    }
                    _ => None,
                },
            );
        }
        !self.shards.is_empty() && next == Some((self.files.len(), None))
    }

    pub fn into_json(mut self) -> String {
        let json = |plan: &Self| serde_json::to_string_pretty(plan).expect("a plan is plain data") + "\n";
        self.id = format!("{:032x}", XxHash3_128::oneshot(json(&self).as_bytes()));
        json(&self)
    }
}

/// Options as the keys that are set, as in a job file.
mod given_keys {
    use serde::de::{DeserializeOwned, Error as _};
    use serde::ser::Error as _;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(options: &impl Serialize, serializer: S) -> Result<S::Ok, S::Error> {
        toml::Table::try_from(options).map_err(S::Error::custom)?.serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>, T: DeserializeOwned>(deserializer: D) -> Result<T, D::Error> {
        toml::Table::deserialize(deserializer)?.try_into().map_err(D::Error::custom)
    }
}
