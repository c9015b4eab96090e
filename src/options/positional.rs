//! Where the fields of a fixed-width record lie, how such records end, and the record types of a mixed file.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::record_types::RecordTypes;
use super::settings::positive;
use super::spelling::spelled_bytes;
use super::{ColumnOptions, LengthPrefix, Options, WidthUnit, layered};
use crate::error::{Error, Result};

/// The end of a field that takes the rest of its record.
pub(crate) const REST: usize = usize::MAX;

/// No record is longer than this, so no position is greater.
const LAST_POSITION: usize = 1 << 30;

/// Where the fields of a fixed-width record lie.
///
/// As text it is `auto`, or a list such as `10,8,*` or `2-11,13-26,28-`. A number is the width of a field that follows
/// the one before, `*` takes the rest of the record, and a range gives a first and a last position, counted from 1.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "toml::Value", into = "String")]
pub struct Widths(pub(crate) Option<Vec<Range<usize>>>);

impl FromStr for Widths {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.trim().eq_ignore_ascii_case("auto") {
            return Ok(Self(None));
        }
        let number = |text: &str| text.trim().parse::<usize>().ok();
        let place = |item: &str| match item.trim().split_once('-') {
            None if item.trim() == "*" => Some((None, None)),
            None => Some((None, Some(number(item)?))),
            Some((first, "")) => Some((Some(number(first)?), None)),
            Some((first, last)) => {
                Some((Some(number(first)?), Some(number(last)?.checked_sub(number(first)?)?.checked_add(1)?)))
            }
        };
        let wrong = |item| format!("'{item}' is not a width such as 10, a range such as 13-26, or * for the rest");
        let items = text.split(',').map(|item| place(item).ok_or_else(|| wrong(item)));
        places(items.collect::<Result<Vec<_>, _>>()?).map(|places| Self(Some(places)))
    }
}

impl fmt::Display for Widths {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(places) = &self.0 else { return f.write_str("auto") };
        let mut next = 0;
        let item = |place: &Range<usize>| match (std::mem::replace(&mut next, place.end) == place.start, place.end) {
            (true, REST) => "*".to_owned(),
            (true, _) => place.len().to_string(),
            (false, REST) => format!("{}-", place.start + 1),
            (false, end) => format!("{}-{end}", place.start + 1),
        };
        f.write_str(&places.iter().map(item).collect::<Vec<_>>().join(","))
    }
}

impl TryFrom<toml::Value> for Widths {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        let text = |value: &toml::Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        value.as_array().map_or_else(|| text(&value), |all| all.iter().map(text).collect::<Vec<_>>().join(",")).parse()
    }
}

impl From<Widths> for String {
    fn from(widths: Widths) -> Self {
        widths.to_string()
    }
}

/// Starts from 1 and widths, either of which may be left out, as ranges from 0.
fn places(items: impl IntoIterator<Item = (Option<usize>, Option<usize>)>) -> Result<Vec<Range<usize>>, String> {
    let mut next = 0;
    let place = |(start, width): (Option<usize>, Option<usize>)| {
        let start = match start {
            Some(0) => return Err("positions count from 1".to_owned()),
            None if next == REST => return Err("a field that follows one with no width needs a start".to_owned()),
            start => start.map_or(next, |start| start - 1),
        };
        if width == Some(0) || start.saturating_add(width.unwrap_or(0)) > LAST_POSITION {
            return Err(format!("a field must be at least 1 wide, and end by position {LAST_POSITION}"));
        }
        next = width.map_or(REST, |width| start + width);
        Ok(start..next)
    };
    items.into_iter().map(place).collect()
}

/// The places that `columns` give themselves, if they do.
pub(super) fn own_places(columns: &[ColumnOptions]) -> Result<Option<Vec<Range<usize>>>> {
    let is_placed = |column: &&ColumnOptions| column.start.is_some() || column.width.is_some();
    match columns.iter().find(|column| !is_placed(column)) {
        _ if !columns.iter().any(|column| is_placed(&column)) => Ok(None),
        Some(column) => {
            Err(Error::usage(format!("the column \"{}\" has no start or width, and other columns have", column.name)))
        }
        None => places(columns.iter().map(|column| (column.start, column.width))).map(Some).map_err(Error::usage),
    }
}

/// What ends a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Framing {
    Lines,
    /// If the flag is set, a file whose records turn out to have line ends is read as lines.
    Length(usize, bool),
    Prefix(LengthPrefix),
}

/// How records are cut into fields, where that is more than splitting one kind of row at its delimiters.
#[derive(Clone, Debug)]
pub(crate) struct Positional {
    pub fields: Fields,
    pub framing: Framing,
    pub unit: WidthUnit,
    /// Whether some field is packed or binary.
    pub is_binary: bool,
    /// The columns that have options of their own, with those for all filled in, and then those for all.
    pub columns: Vec<ColumnOptions>,
    pub for_all: ColumnOptions,
}

#[derive(Clone, Debug)]
pub(crate) enum Fields {
    /// If the flag is set, the columns gave these themselves, and so name them whatever a header says.
    Placed(Vec<Range<usize>>, bool),
    Sniffed,
    ByType(RecordTypes),
}

impl Positional {
    pub(super) fn check(options: &Options) -> Result<Option<Self>> {
        let for_all = ColumnOptions::for_all(options);
        let columns = options.columns.iter().flat_map(|columns| &columns.0).map(|column| layered(column, &for_all));
        let columns = columns.collect::<Result<Vec<_>>>()?;
        let fields = match (&options.widths, own_places(&columns)?, RecordTypes::check(options)?) {
            (None, None, None) => None,
            (Some(Widths(None)), None, None) => Some(Fields::Sniffed),
            (Some(Widths(Some(places))), None, None) => Some(Fields::Placed(places.clone(), false)),
            (None, Some(places), None) => Some(Fields::Placed(places, true)),
            (None, None, Some(types)) => Some(Fields::ByType(types)),
            _ => {
                return Err(Error::usage(
                    "only one of --widths, columns with positions, and record types can be given",
                ));
            }
        };
        let types = if let Some(Fields::ByType(types)) = &fields { &types.all[..] } else { &[] };
        let all_columns = || columns.iter().chain([&for_all]).chain(types.iter().flat_map(|kind| &kind.own));
        let has_no_ends = options.record_end.as_deref().is_some_and(|end| end.eq_ignore_ascii_case("none"));
        let is_fixed = fields.as_ref().is_some_and(Fields::is_fixed);
        let is_binary = all_columns().any(ColumnOptions::is_binary);
        let only_fixed = [
            ("--width-unit", options.width_unit.is_some()),
            ("--record-length", options.record_length.is_some()),
            ("--length-prefix", options.length_prefix.is_some()),
            ("--record-end none", has_no_ends),
            ("--pad", all_columns().any(|column| column.pad.is_some())),
            ("--align", all_columns().any(|column| column.align.is_some())),
            ("a packed or binary column", is_binary),
        ];
        let only_delimited = [
            ("--delimiter", options.delimiter.is_some()),
            ("--quote", options.quote.as_deref().is_some_and(|quote| !quote.eq_ignore_ascii_case("none"))),
            ("--escape", options.escape.as_deref().is_some_and(|escape| !escape.eq_ignore_ascii_case("none"))),
            ("--skip-space", options.skip_space == Some(true)),
            ("--loose-quotes", options.loose_quotes == Some(true)),
            ("--trailing-delimiter", options.trailing_delimiter == Some(true)),
            ("--header-prefix", options.header_prefix.is_some()),
        ];
        match if is_fixed { only_delimited } else { only_fixed }.into_iter().find(|&(_, is_given)| is_given) {
            Some((flag, _)) if is_fixed => {
                return Err(Error::usage(format!("{flag} has no meaning for fixed-width fields")));
            }
            Some((flag, _)) => {
                return Err(Error::usage(format!("{flag} is for fixed-width files, and no widths were given"))
                    .with_help("pass --widths, as in --widths 10,8,*, or give each column a start and a width"));
            }
            None => all_columns().try_for_each(|column| column.pad_character().map(drop))?,
        }
        let Some(fields) = fields else { return Ok(None) };
        let framing = framing(options, &fields, has_no_ends, is_binary)?;
        let usual_unit = if framing == Framing::Lines { WidthUnit::Chars } else { WidthUnit::Bytes };
        let unit = options.width_unit.unwrap_or(usual_unit);
        if unit != WidthUnit::Bytes && (is_binary || matches!(framing, Framing::Prefix(_))) {
            return Err(Error::usage(
                "with --length-prefix, or packed or binary columns, --width-unit can only be bytes",
            ));
        }
        Ok(Some(Self { fields, framing, unit, is_binary, columns, for_all }))
    }

    pub fn record_types(&self) -> Option<&RecordTypes> {
        if let Fields::ByType(types) = &self.fields { Some(types) } else { None }
    }
}

impl Fields {
    pub fn is_fixed(&self) -> bool {
        !matches!(self, Self::ByType(types) if !types.is_fixed)
    }

    fn places(&self) -> Vec<&Range<usize>> {
        match self {
            Self::Placed(places, _) => places.iter().collect(),
            Self::Sniffed => Vec::new(),
            Self::ByType(types) => types.all.iter().flat_map(|kind| &kind.places).collect(),
        }
    }
}

fn framing(options: &Options, fields: &Fields, has_no_ends: bool, is_binary: bool) -> Result<Framing> {
    let places = fields.places();
    let framing = match (positive("--record-length", options.record_length)?, options.length_prefix) {
        (Some(_), Some(_)) => return Err(Error::usage("--record-length has no meaning together with --length-prefix")),
        (Some(length), None) => Framing::Length(length, !has_no_ends && !is_binary),
        (None, Some(prefix)) => Framing::Prefix(prefix),
        (None, None) if has_no_ends => match places.iter().map(|place| place.end).max() {
            None | Some(REST) => {
                return Err(Error::usage("--record-end none needs --record-length, or a width for every field"));
            }
            Some(length) => Framing::Length(length, false),
        },
        (None, None) if is_binary => {
            return Err(Error::usage("the bytes of a packed or binary column may look like line ends")
                .with_help("say what ends a record, with --record-length or --length-prefix"));
        }
        (None, None) => return Ok(Framing::Lines),
    };
    let only_lines = [
        ("--wrapped-lines", options.wrapped_lines.is_some_and(|lines| lines > 0)),
        ("--page-lines", options.page_lines.is_some()),
        ("--record-end", options.record_end.is_some() && !has_no_ends),
        ("--widths auto", matches!(fields, Fields::Sniffed)),
    ];
    let reach = places.iter().map(|place| if place.end == REST { place.start } else { place.end }).max().unwrap_or(0);
    match (only_lines.into_iter().find(|&(_, is_given)| is_given), framing) {
        (Some((flag, _)), _) => Err(Error::usage(format!("{flag} has no meaning for records with no line ends"))),
        (_, Framing::Length(length, _)) if reach > length => {
            Err(Error::usage(format!("a field ends at position {reach}, and --record-length is {length}")))
        }
        _ => Ok(framing),
    }
}

impl ColumnOptions {
    /// `None` for the usual padding, which is spaces or NULs.
    pub(crate) fn pad_character(&self) -> Result<Option<char>> {
        let Some(pad) = &self.pad else { return Ok(None) };
        let character = String::from_utf8(spelled_bytes(pad)).ok().and_then(|text| text.parse().ok());
        character.map(|c| Some(c).filter(|&c| c != ' ')).ok_or_else(|| Error::usage("--pad must be one character"))
    }
}
