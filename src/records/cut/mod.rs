//! Cuts whole records into fields by position or by type, once their chunk has been stitched.
//!
//! The values go to a side buffer, trimmed, decoded and parted by the dialect's delimiter. From there on they are read
//! exactly as the fields of a delimited file are. A row keeps its raw span, for line numbers, errors and rejects.

mod family;
mod field;
mod skipped;
mod start;

use std::ops::Range;

use self::family::MAX_CARRIED;
pub(super) use self::family::{Parents, Sighting};
pub(crate) use self::field::TRUNCATION_MARK;
pub(super) use self::field::{Form, Padding, Slot, Truncation, write_hex};
pub(crate) use self::start::{inspect_positional, position_rules};
use super::dbf;
use super::fault::{Fault, Miscut, Problem};
use super::index::{DropReason, Dropped, Index, Row};
use super::machine::{Input, Scan, after_delimiter};
use super::marks::{Marks, Specials};
use super::rules::Rules;
use crate::decode::{Encoding, Measure};
use crate::options::{REST, RecordTypes, UnknownRecords};

/// No character starts at this position.
const WITHIN: u32 = u32::MAX;

/// How the records of one file are cut.
pub(crate) struct Cutter {
    /// One for each record type, or else one.
    pub shapes: Vec<Shape>,
    pub(super) types: Option<RecordTypes>,
    /// What positions count, in text that has been decoded.
    pub(super) ruler: Measure,
    pub(super) dbf: Option<dbf::Marks>,
}

/// The fields of one kind of record.
#[derive(Default)]
pub(crate) struct Shape {
    /// Those of its own fields.
    pub names: Vec<String>,
    /// Empty if it is delimited.
    pub(super) slots: Vec<Slot>,
    /// The length that reaches all its fields, and the position after which it may have only padding.
    least: usize,
    most: usize,
    /// Whether its positions were only sniffed, so that a value across two fields shows them to be wrong.
    is_sniffed: bool,
    may_be_short: bool,
    /// Whether records that are read carry its fields, or belong to it.
    is_parent: bool,
    /// The first records of a fixed-width parent type, if its fields and length alone would accept any record.
    examples: Vec<Vec<u8>>,
    /// The places of its fields, if each is text of a given width that loses the blanks on both sides.
    plain: Option<Vec<Range<usize>>>,
}

impl Shape {
    pub(super) fn new(names: Vec<String>, slots: Vec<Slot>) -> Self {
        let least = |slot: &Slot| if slot.place.end == REST { slot.place.start } else { slot.place.end };
        let (least, most) = (slots.iter().map(least).max(), slots.iter().map(|slot| slot.place.end).max());
        let is_plain = |slot: &Slot| {
            matches!(slot.form, Form::Text(Padding { own: None, blanks: (true, true) })) && slot.place.end != REST
        };
        let plain = slots.iter().map(|slot| is_plain(slot).then(|| slot.place.clone())).collect();
        Self { names, slots, plain, least: least.unwrap_or(0), most: most.unwrap_or(0), ..Self::default() }
    }
}

/// The fields that were cut from the records of one text.
#[derive(Default)]
pub(super) struct Cut {
    pub fields: Fields,
    /// The rows of each of the job's tables. It is empty until the text has been cut.
    pub tables: Vec<Vec<Row>>,
    /// Where the first DBF number is that was too wide for its field.
    pub overflow: Option<usize>,
}

/// Values, each followed by a separator. There is one before the first too.
#[derive(Default)]
pub(super) struct Fields {
    pub text: Vec<u8>,
    pub ends: Vec<u32>,
}

impl Fields {
    fn start(&mut self, separator: &[u8]) {
        self.text.clear();
        self.text.shrink_to(4 << 20);
        self.ends.clear();
        self.end_field(separator);
    }

    #[inline(always)]
    fn end_field(&mut self, separator: &[u8]) {
        self.ends.push(self.text.len() as u32);
        if let &[byte] = separator { self.text.push(byte) } else { self.text.extend_from_slice(separator) }
    }
}

/// What is wrong with a record, and where in the text.
type Failure = (Miscut, usize);

/// One text being cut.
struct Cutting<'a> {
    cutter: &'a Cutter,
    rules: &'a Rules,
    /// The encoding of the text, if it has not been decoded.
    stored: Option<&'a Encoding>,
    separator: Vec<u8>,
    /// Where the text has spaces and NULs.
    blanks: Marks,
    /// Where each position of the current record is among its bytes, unless they are the same.
    offsets: Vec<u32>,
    scratch: Vec<u8>,
    overflow: Option<usize>,
}

impl Cutter {
    /// About how many times its records' bytes a chunk's values take, beyond what delimited text allows for.
    /// Where fields are carried down that depends on the records, and this is the worst until some have been cut.
    pub fn expansion(&self) -> usize {
        let of_shape = |shape: &Shape| {
            let length = shape.least.max(1);
            shape.slots.iter().map(|slot| slot.place.len().min(length)).sum::<usize>() / length
        };
        let carries = self.types.iter().flat_map(RecordTypes::read).any(|kind| !kind.carried.is_empty());
        if carries { MAX_CARRIED / 4 } else { self.shapes.iter().map(of_shape).max().unwrap_or(1).div_ceil(2).max(1) }
    }

    /// The field of a fixed-width record of the only type that goes on after `start`.
    pub fn field_at(&self, start: &[u8]) -> Option<usize> {
        let ([shape], position) = (&self.shapes[..], self.ruler.of(start)? as usize) else { return None };
        shape.slots.iter().position(|slot| slot.place.contains(&position))
    }

    /// Cuts the rows of `index`. Those that turn out to be bad or unwanted become its faults and dropped lines.
    pub(super) fn cut(&self, text: &[u8], index: &mut Index, parents: &mut Parents, rules: &Rules) {
        let mut cutting = Cutting::new(self, rules, text);
        let mut losses = self.losses(text, index, rules).into_iter().peekable();
        let Index { rows, faults, dropped, cut, scan, is_stopped, .. } = index;
        cut.fields.start(&cutting.separator);
        cut.tables.resize_with(self.types.as_ref().map_or(1, |types| types.read().count()), Vec::new);
        let (is_plain, prefix) = (cutting.is_plain(text), rules.frame.map_or(0, |frame| frame.prefix()));
        let had_dropped = !dropped.is_empty();
        for &row in &*rows {
            let (span, before) =
                (row.start as usize + prefix..row.end as usize, (cut.fields.text.len(), cut.fields.ends.len()));
            let outcome = match (&self.types, &self.dbf) {
                (_, Some(_)) if text[span.start] == dbf::END => {
                    *is_stopped = true;
                    break;
                }
                (_, Some(_)) if text[span.start] == dbf::DELETED => Ok(None),
                (None, _) => cutting.by_position(text, span, 0, is_plain, &mut cut.fields).map(|()| Some(0)),
                (Some(types), _) => {
                    while let Some((_, kind)) = losses.next_if(|&(at, _)| at < span.start) {
                        parents.lose(kind, types);
                    }
                    let ends = if types.is_fixed { &[] } else { &scan.ends[row.first as usize..][..row.width()] };
                    cutting.by_type((text, span, ends), (types, is_plain), parents, &mut cut.fields)
                }
            };
            match outcome {
                Ok(Some(table)) => {
                    let (first, fields) = (before.1 as u32, (cut.fields.ends.len() - before.1) as u32);
                    cut.tables[table].push(Row { first, fields, ..row });
                    continue;
                }
                Ok(None) => dropped.push(Dropped { start: row.start, end: row.end, reason: DropReason::Filtered }),
                Err((miscut, at)) => {
                    faults.push(Fault {
                        problem: Problem::Miscut(miscut),
                        record: row.span().start,
                        // A place just after a record would count as the next.
                        at: at.min(row.span().end.saturating_sub(1)).max(row.span().start),
                        end: row.span().end,
                    });
                }
            }
            cut.fields.text.truncate(before.0);
            cut.fields.ends.truncate(before.1);
        }
        self.types.iter().for_each(|types| losses.by_ref().for_each(|(_, kind)| parents.lose(kind, types)));
        cut.overflow = cutting.overflow;
        faults.sort_by_key(|fault| fault.record);
        if had_dropped {
            dropped.sort_by_key(|line| line.start);
        }
    }
}

impl<'a> Cutting<'a> {
    fn new(cutter: &'a Cutter, rules: &'a Rules, text: &[u8]) -> Self {
        let (offsets, scratch, separator) = (Vec::new(), Vec::new(), rules.dialect.separator());
        let (mut blanks, space) = (Marks::default(), rules.stored.as_ref().and_then(Encoding::space).unwrap_or(b' '));
        let specials = Specials::new(vec![space, 0], false, [Some(b'\n'), Some(b'\r'), None]);
        blanks.find(text, specials, rules.scanner);
        Self { cutter, rules, stored: rules.stored.as_ref(), separator, blanks, offsets, scratch, overflow: None }
    }

    /// Whether each byte of `text` is one position, and is its own UTF-8.
    #[inline(always)]
    fn is_plain(&self, text: &[u8]) -> bool {
        let keeps_ascii = self.stored.map_or(self.cutter.ruler.of_lead(b' ') == 1, Encoding::keeps_ascii);
        keeps_ascii && text.is_ascii()
    }

    /// Returns the table that has the row, if any has.
    #[inline]
    fn by_type(
        &mut self,
        (text, span, ends): (&[u8], Range<usize>, &[u32]),
        (types, is_plain): (&RecordTypes, bool),
        parents: &mut Parents,
        out: &mut Fields,
    ) -> Result<Option<usize>, Failure> {
        let found = self.cutter.kind_in((text, span.clone(), ends), self.rules, &mut self.scratch);
        let kind = match (found, types.unknown) {
            (Some(kind), _) => kind,
            (None, UnknownRecords::First) => 0,
            (None, UnknownRecords::Skip) => {
                for parent in self.find_resembled_parents((text, span, ends), types) {
                    parents.lose(Some(parent), types);
                }
                return Ok(None);
            }
            (None, UnknownRecords::Fail) => {
                parents.lose(None, types);
                return Err((Miscut::UnknownId, span.start));
            }
        };
        let (table, is_parent) = (types.all[kind].table, self.cutter.shapes[kind].is_parent);
        if is_parent {
            parents.lose(Some(kind), types);
        } else if table.is_none() {
            return Ok(None);
        }
        parents.carry(kind, types, &self.separator, out).map_err(|miscut| (miscut, span.start))?;
        let first = out.ends.len();
        match types.is_fixed {
            true => self.by_position(text, span.clone(), kind, is_plain, out)?,
            false => self.by_delimiter((text, span.clone(), ends), kind, out)?,
        }
        if is_parent {
            parents.keep(kind, types, (out, first), self.separator.len()).map_err(|miscut| (miscut, span.start))?;
        }
        Ok(table)
    }

    /// The fields are copied as they are spelled, quotes and all.
    fn by_delimiter(
        &self,
        (text, span, ends): (&[u8], Range<usize>, &[u32]),
        kind: usize,
        out: &mut Fields,
    ) -> Result<(), Failure> {
        let (reading, expected, found) = (&self.rules.reading, self.cutter.shapes[kind].names.len(), ends.len());
        let is_trailing = found == expected + 1
            && after_delimiter(text, ends[expected - 1] as usize, &self.rules.dialect) == span.end;
        if (found < expected && !reading.allow_short_rows)
            || (found > expected && !reading.ignore_extra_columns && !is_trailing)
        {
            return Err((Miscut::Ragged { kind, found }, span.start));
        }
        let mut start = span.start;
        for &end in &ends[..found.min(expected)] {
            out.text.extend_from_slice(&text[start..end as usize]);
            out.end_field(&self.separator);
            start = after_delimiter(text, end as usize, &self.rules.dialect);
        }
        Ok(())
    }

    #[inline(always)]
    fn by_position(
        &mut self,
        text: &[u8],
        span: Range<usize>,
        kind: usize,
        is_plain: bool,
        out: &mut Fields,
    ) -> Result<(), Failure> {
        let (cutter, reading, record) = (self.cutter, &*self.rules.reading, &text[span.clone()]);
        let (shape, is_plain) = (&cutter.shapes[kind], is_plain || self.is_plain(record));
        if let Some(plain) =
            shape.plain.as_ref().filter(|_| is_plain && (shape.least..=shape.most).contains(&record.len()))
        {
            self.copy_plain((text, span.start), plain, out);
            return Ok(());
        }
        let is_direct = is_plain || self.stored.is_some();
        let length = if is_direct {
            record.len()
        } else {
            self.measure(record, shape.least).map_err(|at| (Miscut::Invalid { kind, field: None }, span.start + at))?
        };
        let short_line = (Miscut::ShortLine { kind, found: length, expected: shape.least }, span.start);
        if length < shape.least && !(reading.allow_short_rows || shape.may_be_short) {
            return Err(short_line);
        }
        let offsets = std::mem::take(&mut self.offsets);
        let offset = |position: usize| match position {
            _ if position >= length => Some(span.end),
            _ if is_direct => Some(span.start + position),
            _ => Some(offsets[position]).filter(|&at| at != WITHIN).map(|at| span.start + at as usize),
        };
        let mut memos = cutter.dbf.as_ref().and_then(|marks| record.get(marks.record_length..)).unwrap_or_default();
        // A short record's row has only the fields up to the last that it reaches.
        let count = if length < shape.least {
            shape.slots.iter().rposition(|slot| slot.place.start < length).map_or(0, |last| last + 1)
        } else {
            shape.slots.len()
        };
        for (field, slot) in shape.slots[..count].iter().enumerate() {
            let (Some(start), Some(end)) = (offset(slot.place.start), offset(slot.place.end)) else {
                return Err((Miscut::CutCharacter { kind, field }, span.start));
            };
            let value_start = out.text.len();
            match &slot.form {
                Form::Text(padding) if is_plain && padding.is_usual() => {
                    copy(text, padding.within(start..end, self.blanks.unmarked(start..end)), &mut out.text)
                }
                _ => self
                    .write(slot, (text, start..end), (record, &mut memos), &mut out.text)
                    .map_err(|flaw| (flaw.miscut(kind, field, self, record), start))?,
            }
            if length < slot.place.end && start < end && slot.truncation != Truncation::Harmless && !shape.may_be_short
            {
                let blank_count = self.blanks.unmarked(start..end).start - start;
                match slot.truncation.resolve(end - start, blank_count, &out.text[value_start..]) {
                    Truncation::DamagesRecord => return Err(short_line),
                    Truncation::DamagesValue => out.text.extend_from_slice(TRUNCATION_MARK),
                    _ => {}
                }
            }
            out.end_field(&self.separator);
            if shape.is_sniffed
                && start > span.start
                && text[start - 1] != b' '
                && text[start..end].first().is_some_and(|&byte| byte != b' ')
            {
                return Err((Miscut::Straddles { field }, start));
            }
        }
        if length > shape.most && !reading.ignore_extra_columns && cutter.dbf.is_none() {
            let beyond = offset(shape.most).unwrap_or(span.start);
            if !self.rules.is_filler(&text[beyond..span.end]) {
                return Err((Miscut::LongLine { kind, expected: shape.most }, beyond));
            }
        }
        self.offsets = offsets;
        Ok(())
    }

    /// The usual record: ASCII, just as long as its fields, and with blanks stripped from both sides of each.
    #[inline(always)]
    fn copy_plain(&self, (text, start): (&[u8], usize), places: &[Range<usize>], out: &mut Fields) {
        // Locals, so that their lengths stay in registers.
        let (mut values, separator) = (std::mem::take(&mut out.text), self.separator[0]);
        out.ends.extend(places.iter().map(|place| {
            copy(text, self.blanks.unmarked(start + place.start..start + place.end), &mut values);
            values.push(separator);
            values.len() as u32 - 1
        }));
        out.text = values;
    }

    /// Fills in the offsets up to `reach`, and returns the record's length, or more than `reach` if it is longer.
    fn measure(&mut self, record: &[u8], reach: usize) -> Result<usize, usize> {
        if self.rules.frame.is_some() {
            str::from_utf8(record).map_err(|invalid| invalid.valid_up_to())?;
        }
        self.offsets.clear();
        if self.cutter.ruler == Measure::Characters(1, 0) {
            // With no branch on whether a byte starts a character.
            let (record, mut count) = (&record[..record.len().min(4 * (reach + 1))], 0);
            self.offsets.resize(record.len() + 1, 0);
            for (at, &byte) in record.iter().enumerate() {
                self.offsets[count] = at as u32;
                count += usize::from(byte & 0xC0 != 0x80);
            }
            return Ok(count);
        }
        for (at, &byte) in record.iter().enumerate() {
            let is_start = byte & 0xC0 != 0x80;
            for unit in 0..self.cutter.ruler.of_lead(byte) {
                self.offsets.push(if unit == 0 && is_start { at as u32 } else { WITHIN });
            }
            if self.offsets.len() > reach {
                break;
            }
        }
        Ok(self.offsets.len())
    }
}

/// A short value is copied as a fixed number of bytes, with no call.
#[inline(always)]
fn copy(text: &[u8], span: Range<usize>, out: &mut Vec<u8>) {
    const WIDE: usize = 32;
    let before = out.len();
    match text[span.start..].first_chunk::<WIDE>() {
        Some(wide) if span.end - span.start <= WIDE => {
            out.extend_from_slice(wide);
            out.truncate(before + span.end - span.start);
        }
        _ => out.extend_from_slice(&text[span]),
    }
}

/// The ends of the fields of one delimited record.
fn field_ends(record: &[u8], rules: &Rules) -> Vec<u32> {
    let mut scan = Scan::default();
    rules.scanner.scan(Input::whole(record, &rules.dialect, true), &mut scan);
    scan.at = record.len();
    scan.end_field(true);
    scan.ends
}
