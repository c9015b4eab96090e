//! The job's columns, as the first file or the union of all decides them.

use std::collections::HashMap;
use std::sync::Arc;

use super::declared::Declared;
use super::facts::stem;
use super::infer::DateFormat;
use super::names::Directory;
use super::parse::ValueWriter;
use super::partition_keys::PartitionKeys;
use super::spec::{Spec, SpecRole};
use super::survey::ColumnMap;
use crate::error::{Error, Result};
use crate::options::{Added, ColumnOptions, Shaping, Trim, Type};
use crate::storage::SourceFile;

/// The names and types of a job's output.
pub(crate) type Schema = Arc<[(Arc<str>, Type)]>;

/// What becomes of columns that have no type of the user's.
#[derive(Clone, Debug, Default)]
pub(crate) enum Typing {
    #[default]
    Text,
    /// They are text for now, to be looked at. If the flag is set, so are those that `sniff` gave a type.
    Survey(bool),
    /// They have what was found for them, by their tables and their names in the output.
    Inferred(Arc<ColumnMap<ColumnOptions>>),
}

/// Where a column of the job comes from, in any file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wanted {
    /// The place of its name among the known ones.
    Own(usize),
    Added(Added),
}

#[derive(Clone)]
pub(super) struct Planned {
    pub name: Arc<str>,
    pub wanted: Wanted,
    pub spec: Arc<Spec>,
    /// Its place among the converted columns.
    pub slot: Option<usize>,
    pub writer: Option<Arc<ValueWriter>>,
}

pub(super) struct Plan {
    pub known: Vec<String>,
    pub first_file: String,
    /// The names of the columns whose types are those that files declare.
    pub takes_declared: Vec<String>,
    pub schema: Schema,
    pub columns: Vec<Planned>,
    pub keys: Vec<Planned>,
    pub converted: Vec<Planned>,
}

/// What a plan is made from, beside the first file.
#[derive(Clone, Copy)]
pub(super) struct Brief<'a> {
    pub shaping: &'a Shaping,
    pub table: usize,
    pub keys: &'a PartitionKeys,
    pub typing: &'a Typing,
    /// Whether the file pads its fields with spaces, which are then trimmed unless a column says otherwise.
    pub trims_padding: bool,
    /// Whether errors must not list the file's names.
    pub hides_names: bool,
}

impl Plan {
    /// Renames, prefixes, adds, and then selects and drops. `from_path` are the names of the first file's folders.
    pub fn new(
        known: Vec<String>,
        (from_path, types): (&[String], &Declared),
        file: &SourceFile,
        brief: &Brief<'_>,
    ) -> Result<Self> {
        let shaping = brief.shaping;
        let of_type = shaping.record_type.as_ref().map(|name| format!("the record type \"{name}\""));
        let place = if shaping.union { "the union of the files" } else { of_type.as_ref().unwrap_or(&file.name) };
        let prefix = shaping.prefix.as_deref().unwrap_or_default().replace("{file}", stem(file));
        let mut names: Vec<String> = known.iter().map(|name| format!("{prefix}{name}")).collect();
        let own = Directory::new(&known).with_hidden_names(brief.hides_names);
        for (old, new) in &shaping.rename {
            names[own.meant(old, place)?].clone_from(new);
        }
        let mut all: Vec<Wanted> = (0..known.len()).map(Wanted::Own).collect();
        for (name, added) in &shaping.add {
            names.push(name.clone());
            all.push(Wanted::Added(*added));
        }

        // A deleted column keeps its place, with an empty name.
        let (directory, kept) = (Directory::new(&names).with_hidden_names(brief.hides_names), || {
            (0..names.len()).filter(|&place| !names[place].is_empty())
        });
        if let Some(twice) = kept().find(|&place| directory.exact(&names[place]) != Some(place)) {
            return Err(Error::usage(format!("two columns would be named \"{}\"", names[twice]))
                .with_help("choose another name with --rename old=new, or --add name=kind"));
        }
        let meant =
            |wanted: &[String]| wanted.iter().map(|name| directory.meant(name, place)).collect::<Result<Vec<_>>>();
        let mut picks = shaping.select.as_deref().map_or_else(|| Ok(kept().collect()), meant)?;
        let mut is_picked = vec![false; names.len()];
        if let Some(&twice) = picks.iter().find(|&&pick| std::mem::replace(&mut is_picked[pick], true)) {
            return Err(Error::usage(format!("--select names the column \"{}\" twice", names[twice])));
        }
        // A column that was asked for is kept, even if the selection does not give it a place.
        let is_asked_for = |wanted| !matches!(wanted, Wanted::Own(place) if !from_path.contains(&known[place]));
        picks.extend(kept().filter(|&place| !is_picked[place] && is_asked_for(all[place])));
        let dropped = meant(&shaping.drop)?;
        picks.retain(|pick| !dropped.contains(pick));
        if picks.is_empty() {
            return Err(Error::usage("--drop and --rename leave no column"));
        }

        // A column's options go by its name in the file, or else by its name in the output.
        let mut given = HashMap::new();
        for column in &shaping.columns {
            let found = own.exact(&column.name).or(directory.exact(&column.name));
            let at = found.map_or_else(
                || {
                    own.meant(&column.name, place)
                        .or_else(|miss| directory.meant(&column.name, place).map_err(|_| miss))
                },
                Ok,
            )?;
            if given.insert(at, column).is_some() {
                return Err(Error::usage(format!("--columns names the column \"{}\" twice", column.name)));
            }
        }
        let declared: HashMap<_, _> = (0..known.len())
            .filter(|_| !shaping.is_all_text)
            .filter_map(|at| Some((at, types.get(&known[at])?)))
            .collect();
        let is_untyped =
            |at: &&usize| given.get(at).is_none_or(|column| column.r#type.is_none()) && declared.contains_key(at);
        let takes_declared = picks.iter().filter(is_untyped).map(|&at| known[at].clone()).collect();
        let mut specs = Specs { shaping, brief, declared, usual: None, made: HashMap::new(), converted: Vec::new() };
        let mut plan = |at: usize, typing| specs.planned(at, &names[at], all[at], given.get(&at).copied(), typing);
        let columns = picks.into_iter().map(|at| plan(at, brief.typing)).collect::<Result<Vec<_>>>()?;
        let is_unused = |&group: &usize| {
            shaping.out_masks[group].is_some()
                && columns.iter().all(|column| mask_group(Some(column.spec.kind)) != Some(group))
        };
        if let Some(group) =
            (0..4).find(is_unused).filter(|_| shaping.infer != Some(true) && shaping.record_type.is_none())
        {
            let kind = ["number", "date", "time", "timestamp"][group];
            return Err(Error::usage(format!("--out-{kind}-mask is for {kind} columns, and the output has none"))
                .with_help("give the columns their types with --columns, or pass --infer"));
        }
        let mut keys = Vec::new();
        for key in &brief.keys.placeholders {
            // A name may hold a colon too.
            let whole = directory.meant(key, place).map(|at| (at, None));
            let part = || {
                key.match_indices(':')
                    .find_map(|(colon, _)| Some((directory.meant(&key[..colon], place).ok()?, Some(&key[colon + 1..]))))
            };
            let (at, mask) = whole.or_else(|miss| part().ok_or(miss))?;
            // A file is named for the text of its key, because an inferred type would make `1.1` and `1.10` one value.
            let key = Planned {
                writer: None,
                ..specs.planned(at, &names[at], all[at], given.get(&at).copied(), &Typing::Text)?
            };
            match mask {
                Some(_) if brief.keys.is_surveyed && key.spec.kind == Type::Text => keys.push(key),
                _ if brief.keys.is_surveyed => {}
                Some(mask) => keys.push(specs.date_part(key, mask)?),
                None => keys.push(key),
            }
        }
        let schema = columns.iter().map(|column| (column.name.clone(), column.spec.kind)).collect();
        Ok(Self {
            schema,
            columns,
            keys,
            converted: specs.converted,
            first_file: file.name.clone(),
            takes_declared,
            known,
        })
    }
}

struct Specs<'a> {
    shaping: &'a Shaping,
    brief: &'a Brief<'a>,
    /// The types that files declare, by the places of their columns.
    declared: HashMap<usize, Type>,
    /// The last one, which most columns share.
    usual: Option<Arc<Spec>>,
    /// The converted columns by their places, so that a key is not converted again.
    made: HashMap<usize, Planned>,
    converted: Vec<Planned>,
}

/// Which of the masks for all columns is that of a type.
fn mask_group(kind: Option<Type>) -> Option<usize> {
    match kind? {
        Type::Int | Type::Float | Type::Decimal { .. } => Some(0),
        Type::Date => Some(1),
        Type::Time => Some(2),
        Type::Timestamp | Type::Timestamptz => Some(3),
        Type::Text | Type::Bool => None,
    }
}

impl Specs<'_> {
    /// A key that is a part of a date. Unless its column's values are local times already, it is parsed for this alone.
    fn date_part(&mut self, key: Planned, mask: &str) -> Result<Planned> {
        let (spec, masks) = (&key.spec, &self.shaping.masks);
        let is_counted = matches!(key.wanted, Wanted::Added(added) if added.is_counted());
        let key = match spec.kind {
            Type::Text if !is_counted => {
                let inferred = self.brief.keys.date_formats.get(&(self.brief.table, key.name.clone())).cloned();
                let format = inferred.unwrap_or_else(|| match (&masks[1], &masks[3]) {
                    (Some(_), None) => DateFormat { data_type: Type::Date, mask: masks[1].clone() },
                    _ => DateFormat { data_type: Type::Timestamp, mask: masks[3].clone() },
                });
                self.add_date_key(key, format, SpecRole::DateKey)?
            }
            Type::Timestamp | Type::Timestamptz if spec.options.time_zone.is_some() => {
                let format = DateFormat { data_type: Type::Timestamp, mask: spec.mask.clone() };
                self.add_date_key(key, format, SpecRole::TypedDateKey)?
            }
            Type::Date | Type::Time | Type::Timestamp | Type::Timestamptz => key,
            _ => {
                let message = format!("the output takes a part of a date from \"{}\", which is none", key.name);
                return Err(Error::usage(message));
            }
        };
        let writer = ValueWriter::new(key.spec.kind, Some(mask), &key.spec.options)?.map(Arc::new);
        Ok(Planned { writer, ..key })
    }

    /// Adds a converted column for `key`, unless another part of the same date has one.
    fn add_date_key(&mut self, key: Planned, format: DateFormat, role: SpecRole) -> Result<Planned> {
        if let Some(known) = self.converted.iter().find(|other| other.wanted == key.wanted && other.spec.role == role) {
            return Ok(known.clone());
        }
        let options = ColumnOptions { r#type: Some(format.data_type), mask: format.mask, ..key.spec.options.clone() };
        let mut spec = Spec::new(options, &Default::default())?;
        spec.role = role;
        let key = Planned { spec: Arc::new(spec), slot: Some(self.converted.len()), ..key };
        self.converted.push(key.clone());
        Ok(key)
    }

    fn planned(
        &mut self,
        place: usize,
        name: &str,
        wanted: Wanted,
        given: Option<&ColumnOptions>,
        typing: &Typing,
    ) -> Result<Planned> {
        if let Some(planned) = self.made.get(&place).filter(|planned| !planned.spec.is_inferred) {
            return Ok(planned.clone());
        }
        let (shaping, bare) = (self.shaping, ColumnOptions::default());
        let is_counted = matches!(wanted, Wanted::Added(added) if added.is_counted());
        let mut options = given.unwrap_or(if let Wanted::Own(_) = wanted { &shaping.for_all } else { &bare }).clone();
        if options.inferred == Some(true) && matches!(typing, Typing::Text | Typing::Survey(true)) {
            options = options.without_type(&shaping.for_all);
        }
        if self.brief.trims_padding && matches!(wanted, Wanted::Own(_)) {
            options.trim.get_or_insert(Trim::Both);
        }
        let has_explicit_marks = options.without_type(&shaping.for_all).has_explicit_marks();
        // A file that declares a type spells its values in one way, whatever is said of other files.
        let declared = self.declared.get(&place).filter(|_| options.r#type.is_none());
        if let Some(&kind) = declared {
            options = ColumnOptions { r#type: Some(kind), decimal_mark: None, group_mark: None, ..options };
        }
        let masks = if declared.is_some() { &Default::default() } else { &shaping.masks };
        match (wanted, typing) {
            (Wanted::Added(Added::RecordType), _) => options.r#type = options.r#type.or(Some(Type::Text)),
            (Wanted::Added(Added::ErrorFields | Added::ErrorMessages), _) => {
                options = ColumnOptions { r#type: Some(Type::Text), ..bare }
            }
            _ if is_counted => {
                let kind = options.r#type.or((!matches!(typing, Typing::Text)).then_some(Type::Int));
                if kind.is_some_and(|kind| kind != Type::Int && kind != Type::Text) {
                    return Err(Error::usage(format!("the column \"{name}\" counts, and can only be an int or text")));
                }
                options = ColumnOptions { r#type: kind, ..bare };
            }
            (_, Typing::Inferred(found)) if options.r#type.is_none() || options.inferred == Some(true) => {
                options = found
                    .get(&(self.brief.table, name.into()))
                    .map_or(options.clone(), |found| options.without_type(&shaping.for_all).with_type(found));
            }
            _ => {}
        }
        if options.inferred == Some(true) && options.r#type == Some(Type::Time) && !shaping.infers_time {
            options = ColumnOptions { r#type: Some(Type::Text), ..options.without_type(&shaping.for_all) };
        }
        let has_inferred_marks =
            options.inferred == Some(true) && options.r#type.is_some_and(Type::is_number) && !has_explicit_marks;
        if let Some(group) = mask_group(options.r#type).filter(|_| !is_counted) {
            options.out_mask = options.out_mask.or_else(|| shaping.out_masks[group].clone());
        }
        // A column that has no type yet may be about to be given one.
        let mask = options.out_mask.as_deref().filter(|_| options.r#type.is_some() || shaping.infer != Some(true));
        let writer = ValueWriter::new(options.r#type.unwrap_or(Type::Text), mask, &options)?.map(Arc::new);
        let spec = match &self.usual {
            Some(usual)
                if (&options, has_inferred_marks) == (&usual.options, usual.has_inferred_marks)
                    && (self.declared.is_empty() || usual.kind == Type::Text) =>
            {
                usual.clone()
            }
            _ => {
                let mut spec = Spec::new(options, masks)?;
                spec.has_inferred_marks = has_inferred_marks;
                self.usual.insert(Arc::new(spec)).clone()
            }
        };
        let slot = (spec.converts() && !is_counted).then_some(self.converted.len());
        let planned = Planned { name: name.into(), wanted, spec, slot, writer };
        if slot.is_some() {
            self.converted.push(planned.clone());
            self.made.insert(place, planned.clone());
        }
        Ok(planned)
    }
}

/// Refuses rules and masks that no file could make right.
pub(crate) fn check_rules(shaping: &Shaping) -> Result<()> {
    for (mask, kind) in shaping.out_masks.iter().zip([Type::Float, Type::Date, Type::Time, Type::Timestamp]) {
        ValueWriter::new(kind, mask.as_deref(), &shaping.for_all)?;
    }
    shaping.columns.iter().try_for_each(|column| Spec::new(column.clone(), &shaping.masks).map(drop))
}
