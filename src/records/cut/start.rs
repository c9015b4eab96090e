//! Settles how one positional file is read: its frame, its header, and where its fields lie.

use std::ops::Range;
use std::sync::Arc;

use super::{Cutter, Cutting, Fields, Shape, Slot};
use crate::decode::{Encoding, Measure};
use crate::error::{Error, Result};
use crate::options::{self, ColumnOptions, Dialect, Framing, LengthPrefix, Positional, REST, RecordTypes, WidthUnit};
use crate::records::frame::Frame;
use crate::records::machine::raw_line_end;
use crate::records::rules::Rules;
use crate::records::sniff::{Profile, SAMPLE_BYTES, SampledRows, aligned};

/// The rules for a file in `encoding` that starts with `head`, before its header has been seen.
pub(crate) fn position_rules(base: &Rules, positional: &Positional, encoding: &Encoding, head: &[u8]) -> Result<Rules> {
    let mut rules = base.clone();
    if !positional.fields.is_fixed() {
        rules.keep_ends = true;
        return Ok(rules);
    }
    let is_by_bytes = positional.unit == WidthUnit::Bytes || encoding.measure() == Measure::Characters(1, 0);
    rules.frame = match positional.framing {
        Framing::Lines => None,
        Framing::Length(length, _) if length > rules.max_record_size => {
            return Err(Error::usage(format!(
                "--record-length is more than the {} bytes that a record may have",
                rules.max_record_size
            ))
            .with_help("raise --max-record-size, and --memory with it"));
        }
        Framing::Length(length, true) if encoding.is_ebcdic() => {
            let is_terminated = has_ebcdic_terminators(head, length, rules.reading.skip_lines.unwrap_or(0));
            if is_terminated { None } else { Some(Frame::Length(length)) }
        }
        Framing::Length(length, true)
            if has_line_ends(
                &encoding.decode_all(head.to_vec().into()),
                (length, rules.reading.skip_lines.unwrap_or(0)),
                ruler(positional, encoding),
            ) =>
        {
            None
        }
        Framing::Length(length, _) if is_by_bytes => Some(Frame::Length(length)),
        Framing::Length(length, _) => Some(Frame::Units(length, ruler(positional, encoding))),
        Framing::Prefix(prefix) => Some(Frame::Descriptor(if prefix == LengthPrefix::RdwExclusive { 4 } else { 0 })),
    };
    // Decoded text tells how many bytes it was, except in the East Asian encodings.
    if is_by_bytes && (rules.frame.is_some() || encoding.measure() == Measure::Unknown) {
        if encoding.is_stateful() || rules.reading.is_relaid() {
            return Err(Error::usage(format!("bytes of {} cannot be counted here", encoding.name))
                .with_help("pass --width-unit chars"));
        }
        (rules.stored, rules.measure) = (Some(encoding.clone()), Measure::Bytes);
    }
    rules.dialect = if rules.frame.is_some() {
        Dialect::of_cut_fields()
    } else {
        Dialect { record_end: rules.dialect.record_end, ..Dialect::of_cut_fields() }
    };
    (rules.keep_ends, rules.width) = (false, 1);
    Ok(rules)
}

fn ruler(positional: &Positional, encoding: &Encoding) -> Measure {
    match positional.unit {
        WidthUnit::Chars => Measure::Characters(1, 0),
        WidthUnit::Utf16 => Measure::Characters(1, 1),
        WidthUnit::Bytes => encoding.measure(),
    }
}

/// Whether, below the lines to skip, no line is longer than a record or most are just as long.
fn has_line_ends(text: &[u8], (length, skipped): (usize, usize), ruler: Measure) -> bool {
    let lines =
        text.strip_suffix(b"\x1A").unwrap_or(text).split(|byte| b"\r\n".contains(byte)).filter(|line| !line.is_empty());
    let units = |line: &[u8]| ruler.of(line).or(Measure::Characters(1, 0).of(line)).unwrap_or(0) as usize;
    let lines: Vec<_> = lines.skip(skipped).collect();
    let is_fitting = lines.iter().all(|line| units(line.trim_ascii_end()) <= length);
    let is_mostly_exact = 2 * lines.iter().filter(|line| units(line) == length).count() >= lines.len();
    memchr::memchr2(b'\r', b'\n', text).is_some() && !lines.is_empty() && (is_fitting || is_mostly_exact)
}

/// Whether a terminator follows each record of `head` at exactly `length` bytes, below the lines to skip. Anywhere else,
/// the bytes of EBCDIC's terminators are more likely to be data.
fn has_ebcdic_terminators(head: &[u8], length: usize, skipped_count: usize) -> bool {
    fn strip_terminator(bytes: &[u8]) -> Option<&[u8]> {
        match bytes {
            [0x0D, 0x25 | 0x15, rest @ ..] | [0x25 | 0x15 | 0x0D, rest @ ..] => Some(rest),
            _ => None,
        }
    }
    let mut rest = head;
    for _ in 0..skipped_count {
        let Some(next) = (0..rest.len()).find_map(|offset| strip_terminator(&rest[offset..])) else { return false };
        rest = next;
    }
    let mut has_terminator = skipped_count > 0;
    while rest.len() > length {
        let Some(next) = strip_terminator(&rest[length..]) else { return false };
        (rest, has_terminator) = (next, true);
    }
    has_terminator
}

/// Does for a file that is cut what [`inspect`](crate::records::inspect) does for others.
pub(crate) fn inspect_positional(
    text: &[u8],
    (is_whole, is_enough): (bool, bool),
    rules: &Rules,
    (positional, encoding): (&Positional, &Encoding),
) -> Result<Option<Profile>, (Error, usize)> {
    let (reading, mut profile) = (&rules.reading, Profile::empty(rules.clone()));
    let text = if rules.frame.is_some() {
        text
    } else {
        text.strip_suffix(if is_whole { b"\x1A" } else { b"\r" }).unwrap_or(text)
    };
    let mut records = records(text, is_whole, rules);
    let is_blank = |(span, _): &(Range<usize>, usize)| {
        rules.frame.is_none() && text[span.clone()].iter().all(|&byte| byte == b' ')
    };
    for (_, next) in records.by_ref().take(reading.skip_lines.unwrap_or(0)) {
        (profile.rows_start, profile.skipped_lines) = (next, profile.skipped_lines + 1);
    }
    profile.first_record = profile.rows_start;
    let records = records
        .filter(|record| !is_blank(record))
        .take_while(|(span, _)| span.start < profile.rows_start + SAMPLE_BYTES);
    let sample: Vec<_> = records.take(reading.header_lines.max(1000)).collect();
    let is_sniffed = matches!(positional.fields, options::Fields::Sniffed);
    let needed = if reading.header == Some(true) {
        reading.header_lines
    } else {
        usize::from(is_sniffed || reading.skip_lines > Some(0))
    };
    if sample.len() < needed && !is_whole {
        let error = Error::bad_data(format!(
            "the lines above the first row are together longer than {} bytes",
            rules.max_record_size
        ));
        return if is_enough {
            Err((error.with_help("check --skip-lines and --record-end, or raise --max-record-size"), 0))
        } else {
            Ok(None)
        };
    }
    profile.has_records = !sample.is_empty() || !is_whole;
    profile.has_header = reading.header == Some(true);
    let mut cutter = Cutter { shapes: Vec::new(), types: None, ruler: ruler(positional, encoding), dbf: None };
    let places = match &positional.fields {
        options::Fields::Placed(places, _) => places.clone(),
        options::Fields::Sniffed if sample.is_empty() => return Ok(Some(profile)),
        options::Fields::Sniffed => {
            let lines = &sample[..sample.len().saturating_sub(reading.footer_lines).max(1)];
            let found = aligned(lines.iter().map(|(span, _)| &text[span.clone()]), rules)
                .filter(|_| cutter.ruler == Measure::Characters(1, 0));
            let error = || {
                Error::bad_data("no blanks line up in this file").with_help("give the widths, as in --widths 10,8,*")
            };
            let found = found.ok_or_else(|| (error(), profile.first_record))?;
            (profile.has_header, profile.aligned) = (reading.header.unwrap_or(found.has_header), Some(found.clone()));
            let header = if profile.has_header { ", under a header" } else { "" };
            profile.notes.push(format!(
                "the widths are taken to be {}{header}; to choose for yourself, pass --widths",
                found.widths
            ));
            // Later lines may be longer than any of these.
            let mut places = found.widths.0.unwrap_or_default();
            places.last_mut().into_iter().for_each(|last| last.end = REST);
            places
        }
        options::Fields::ByType(types) => {
            (cutter.shapes, cutter.types) = (shapes_of(types), Some(types.clone()));
            Vec::new()
        }
    };
    let header = &sample[..if profile.has_header { reading.header_lines.min(sample.len()) } else { 0 }];
    if let (Some((first, _)), Some(&(_, next))) = (header.first(), header.last()) {
        (profile.first_record, profile.rows_start, profile.rules.header) =
            (first.start, next, text[first.clone()].to_vec());
    }
    if rules.field_validator.is_some() && reading.ignore_extra_columns {
        cutter.sample_parents(sample[header.len()..].iter().map(|(span, _)| &text[span.clone()]), rules);
    }
    if reading.footer_lines > 0 && rules.frame.is_none() {
        let rows = &sample[header.len()..sample.len().saturating_sub(reading.footer_lines).max(header.len())];
        profile.rules.sampled_rows = Arc::new(SampledRows::new(rows.iter().map(|(span, _)| &text[span.clone()])));
    }
    match &cutter.types {
        Some(types) => {
            profile.names = types.read().next().map(|kind| kind.names()).unwrap_or_default();
            if !types.is_fixed && !reading.given.delimiter {
                let rows = sample[header.len()..].iter().map(|(span, _)| &text[span.clone()]);
                profile.rules.dialect.delimiter = delimiter_of(rows, &cutter, rules);
            }
        }
        None => {
            let header = header.iter().map(|(span, _)| &text[span.clone()]);
            let shape = only_shape(places, header, &mut cutter, positional, rules)
                .map_err(|error| (error, profile.first_record))?;
            (profile.names, cutter.shapes) =
                (shape.names.clone(), vec![Shape { is_sniffed, may_be_short: is_sniffed, ..shape }]);
        }
    }
    profile.rules.cutter = Some(Arc::new(cutter));
    Ok(Some(profile))
}

/// The content of each whole record, and where the next starts.
fn records<'a>(text: &'a [u8], is_whole: bool, rules: &'a Rules) -> impl Iterator<Item = (Range<usize>, usize)> + 'a {
    let mut start = 0;
    std::iter::from_fn(move || {
        let (prefix, (end, next)) = match rules.frame {
            Some(frame) => {
                (frame.prefix(), frame.ends(&text[start..], is_whole).next().map(|end| (start + end, start + end))?)
            }
            None => (
                0,
                raw_line_end(text, start, &rules.dialect)
                    .or((is_whole && start < text.len()).then_some((text.len(), text.len())))?,
            ),
        };
        Some((std::mem::replace(&mut start, next) + prefix..end, next))
    })
}

fn shapes_of(types: &RecordTypes) -> Vec<Shape> {
    let read = || (0..types.all.len()).filter(|&kind| types.all[kind].table.is_some());
    let shape = |kind: usize| {
        let own = &types.all[kind];
        let slots = own.places.iter().zip(&own.own).map(|(place, column)| Slot::new(place, column));
        let mut shape = Shape::new(own.own.iter().map(|column| column.name.clone()).collect(), slots.collect());
        shape.is_parent = read().any(|child| types.ancestors(child).any(|ancestor| ancestor == kind));
        // The id need not be in any field.
        shape.most = shape.most.max(types.id_at + own.id.chars().count());
        shape
    };
    (0..types.all.len()).map(shape).collect()
}

/// The usual delimiter under which most of the first rows have a known id.
fn delimiter_of<'a>(rows: impl Iterator<Item = &'a [u8]> + Clone, cutter: &Cutter, rules: &Rules) -> Vec<u8> {
    let known = |mark: &&u8| {
        let rules = Rules { dialect: Dialect { delimiter: vec![**mark], ..rules.dialect.clone() }, ..rules.clone() };
        let kind = |row: &&[u8]| {
            cutter.kind_in((row, 0..row.len(), &super::field_ends(row, &rules)), &rules, &mut Vec::new()).is_some()
        };
        rows.clone().take(20).filter(kind).count()
    };
    b"|\t;,".iter().max_by_key(known).into_iter().copied().collect()
}

/// The fields of a file with one kind of record, named by the options or else by its header.
fn only_shape<'a>(
    mut places: Vec<Range<usize>>,
    header: impl Iterator<Item = &'a [u8]>,
    cutter: &mut Cutter,
    positional: &Positional,
    rules: &Rules,
) -> Result<Shape> {
    let (reading, given) = (&rules.reading, places.len());
    let end = places.iter().map(|place| place.end).max().unwrap_or(0);
    places.extend((reading.keep_extra_columns && end != REST).then_some(end..REST));
    let (mut names, mut has_header, plain) = (vec![String::new(); places.len()], false, ColumnOptions::default());
    cutter.shapes = vec![Shape {
        may_be_short: true,
        most: REST,
        ..Shape::new(Vec::new(), places.iter().map(|place| Slot::new(place, &plain)).collect())
    }];
    for line in header.filter(|_| !matches!(positional.fields, options::Fields::Placed(_, true))) {
        has_header = true;
        for (name, part) in names.iter_mut().zip(Cutting::new(cutter, rules, line).names(line)?) {
            *name = [name.as_str(), &part].join(" ").trim().to_owned();
        }
    }
    let listed = reading.names.as_ref().or((!has_header).then_some(&reading.positional_names));
    match listed {
        Some(listed) if listed.len() > names.len() || (reading.names.is_some() && listed.len() < given) => {
            return Err(Error::usage(format!("there are {given} widths, and {} names or columns", listed.len())));
        }
        Some(listed) => names[..listed.len()].clone_from_slice(listed),
        None => {}
    }
    let by_name = |is_same: &dyn Fn(&str) -> bool| positional.columns.iter().find(|column| is_same(&column.name));
    let column = |field: usize| {
        let exact = by_name(&|name| name == names[field]);
        exact
            .or_else(|| by_name(&|name| name.to_lowercase() == names[field].to_lowercase()))
            .unwrap_or(&positional.for_all)
    };
    let slots = places.iter().enumerate().map(|(field, place)| Slot::new(place, column(field))).collect();
    Ok(Shape::new(names, slots))
}

impl Cutting<'_> {
    /// The cells of a header line.
    fn names(&mut self, line: &[u8]) -> Result<Vec<String>> {
        let mut fields = Fields::default();
        fields.start(&self.separator);
        let is_sound = self.by_position(line, 0..line.len(), 0, false, &mut fields).is_ok();
        let cell = |ends: &[u32]| String::from_utf8(fields.text[ends[0] as usize + 1..ends[1] as usize].to_vec()).ok();
        fields.ends.windows(2).map(cell).collect::<Option<_>>().filter(|_| is_sound).ok_or_else(|| {
            Error::bad_data("the header is not valid text when it is cut by the widths")
                .with_help("check --encoding and --width-unit, or pass --skip-lines 1 and --names in place of --header")
        })
    }
}
