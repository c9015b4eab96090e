//! Tells record types apart, and keeps the parents whose fields are carried down.
//!
//! Indexing notes a text's last record of each parent type, and stitching hands those on from chunk to chunk. A chunk
//! is then cut on any worker, after those few records have been cut again.

use std::ops::Range;

use super::{Cutter, Cutting, Fields, field_ends};
use crate::options::{RecordTypes, UnknownRecords};
use crate::records::fault::Miscut;
use crate::records::index::{DropReason, Index};
use crate::records::machine::after_delimiter;
use crate::records::rules::Rules;
use crate::records::unescape::{Field, classify, decode};

/// The most that a parent's carried values may take, because every one of its children has a copy.
pub(super) const MAX_CARRIED: usize = 4 << 10;

/// The last record of a parent type.
#[derive(Clone)]
pub(in crate::records) struct Sighting {
    kind: usize,
    /// `None` if it is damaged.
    record: Option<Vec<u8>>,
}

impl Sighting {
    /// Adds `later` ones to `sightings`, which then still has one of each type at most, in the file's order.
    pub fn follow(sightings: &mut Vec<Self>, later: &[Self]) {
        sightings.retain(|own| later.iter().all(|other| other.kind != own.kind));
        sightings.extend_from_slice(later);
    }
}

/// The fields of the current record of each parent type.
#[derive(Default)]
pub(in crate::records) struct Parents(Vec<Option<Vec<Vec<u8>>>>);

impl Parents {
    /// As they are after `sightings`.
    pub fn after(sightings: &[Sighting], cutter: &Cutter, rules: &Rules) -> Self {
        let Some(types) = &cutter.types else { return Self::default() };
        let mut parents = Self(vec![None; types.all.len()]);
        for Sighting { kind, record } in sightings {
            parents.lose(Some(*kind), types);
            if let Some(record) = record {
                let mut cutting = Cutting::new(cutter, rules, record);
                let (ends, mut fields) =
                    (if types.is_fixed { Vec::new() } else { field_ends(record, rules) }, Fields::default());
                fields.start(&cutting.separator);
                // If it is bad, it has been reported in its own chunk.
                _ = cutting.by_type((record, 0..record.len(), &ends), (types, false), &mut parents, &mut fields);
            }
        }
        parents
    }

    /// Forgets the record of this type and all that belong to it, so that no child is given another's parent.
    /// A bad record of no known type may have been of any.
    pub(super) fn lose(&mut self, kind: Option<usize>, types: &RecordTypes) {
        for (other, fields) in self.0.iter_mut().enumerate().skip(kind.unwrap_or(0)) {
            fields.take_if(|_| {
                kind.is_none_or(|kind| kind == other) || types.ancestors(other).any(|ancestor| Some(ancestor) == kind)
            });
        }
    }

    /// Keeps the carried ones among the fields of `cut` from `first` on.
    pub(super) fn keep(
        &mut self,
        kind: usize,
        types: &RecordTypes,
        (cut, first): (&Fields, usize),
        gap: usize,
    ) -> Result<(), Miscut> {
        let mut fields = vec![Vec::new(); types.all[kind].own.len()];
        for &(_, field) in types.read().flat_map(|child| &child.carried).filter(|carried| carried.0 == kind) {
            if let Some(&[before, end]) = cut.ends.get(first + field - 1..=first + field) {
                fields[field] = cut.text[before as usize + gap..end as usize].to_vec();
            }
        }
        if fields.iter().map(Vec::len).sum::<usize>() > MAX_CARRIED {
            return Err(Miscut::CarriesTooMuch { most: MAX_CARRIED });
        }
        self.0[kind] = Some(fields);
        Ok(())
    }

    /// Adds the fields that a record of this type takes from its parents.
    #[inline]
    pub(super) fn carry(
        &self,
        kind: usize,
        types: &RecordTypes,
        separator: &[u8],
        out: &mut Fields,
    ) -> Result<(), Miscut> {
        if types.all[kind].parent.is_some_and(|parent| self.0[parent].is_none()) {
            return Err(Miscut::Orphan { kind });
        }
        for &(parent, field) in types.all[kind].carried.iter().filter(|_| types.all[kind].table.is_some()) {
            out.text.extend_from_slice(self.0[parent].as_ref().map_or(&[], |fields| &fields[field]));
            out.end_field(separator);
        }
        Ok(())
    }
}

impl Cutter {
    /// The text at which a record's id starts. For a delimited record it is the id alone.
    #[inline]
    fn id<'t>(
        &self,
        (text, span, ends): (&'t [u8], Range<usize>, &[u32]),
        rules: &Rules,
        scratch: &'t mut Vec<u8>,
    ) -> &'t [u8] {
        let Some(types) = &self.types else { return &[] };
        let (record, at) = (&text[span.clone()], types.id_at);
        match &rules.stored {
            _ if !types.is_fixed => {
                let Some(&end) = ends.get(at) else { return &[] };
                let start = at
                    .checked_sub(1)
                    .map_or(span.start, |before| after_delimiter(text, ends[before] as usize, &rules.dialect));
                if let Field::Bare = classify(text, start..end as usize, &rules.dialect) {
                    return text[start..end as usize].trim_ascii();
                }
                scratch.clear();
                decode(&text[start..end as usize], &rules.dialect, scratch);
                scratch.trim_ascii()
            }
            Some(encoding) if !encoding.is_utf8() => {
                let longest =
                    types.all.iter().map(|kind| kind.id.len()).max().unwrap_or(0) * encoding.least_character_size();
                let length =
                    encoding.decode(&record[at.min(record.len())..record.len().min(at + longest + 1)], scratch);
                &scratch[..length]
            }
            _ => {
                let (ruler, mut seen) = (self.ruler, 0);
                let is_there = |&byte: &u8| {
                    let before = seen;
                    seen += ruler.of_lead(byte);
                    before >= at && seen > before
                };
                &record[record.iter().position(is_there).unwrap_or(record.len())..]
            }
        }
    }

    /// The type of the record at `span`, whose fields end at `ends` if it is delimited.
    #[inline]
    pub(super) fn kind_in(
        &self,
        record: (&[u8], Range<usize>, &[u32]),
        rules: &Rules,
        scratch: &mut Vec<u8>,
    ) -> Option<usize> {
        let (types, id) = (self.types.as_ref()?, self.id(record, rules, scratch));
        let fits =
            |own: &[u8]| id.first() == own.first() && if types.is_fixed { id.starts_with(own) } else { id == own };
        (0..types.all.len())
            .filter(|&kind| fits(types.all[kind].id.as_bytes()))
            .max_by_key(|&kind| types.all[kind].id.len())
    }

    /// The same for a record that stands alone, and may be damaged.
    fn kind_of(&self, record: &[u8], rules: &Rules, scratch: &mut Vec<u8>) -> Option<usize> {
        let record = record.get(rules.frame.map_or(0, |frame| frame.prefix())..)?;
        let found = self.kind_in((record, 0..record.len(), &field_ends(record, rules)), rules, scratch);
        found.or(self.types.as_ref().filter(|types| types.unknown == UnknownRecords::First).map(|_| 0))
    }

    /// The id of a record that has an unknown one.
    pub fn id_of(&self, record: &[u8], rules: &Rules) -> String {
        let (record, mut scratch) = (&record[rules.frame.map_or(0, |frame| frame.prefix())..], Vec::new());
        let id = String::from_utf8_lossy(self.id(
            (record, 0..record.len(), &field_ends(record, rules)),
            rules,
            &mut scratch,
        ));
        let lengths = self
            .types
            .iter()
            .filter(|types| types.is_fixed)
            .flat_map(|types| &types.all)
            .map(|kind| kind.id.chars().count());
        id.chars().take(lengths.min().unwrap_or(40)).collect()
    }

    /// Where the records start that indexing has found bad or has filtered, in order, with their types.
    pub(super) fn losses(&self, text: &[u8], index: &Index, rules: &Rules) -> Vec<(usize, Option<usize>)> {
        if !self.shapes.iter().any(|shape| shape.is_parent) {
            return Vec::new();
        }
        let mut scratch = Vec::new();
        let mut kind =
            |start: usize, end: usize| (start, self.kind_of(&text[start..end.min(text.len())], rules, &mut scratch));
        let mut losses: Vec<_> = index.faults.iter().map(|fault| kind(fault.record, fault.end)).collect();
        let filtered = index
            .dropped
            .iter()
            .filter(|line| line.reason == DropReason::Filtered)
            .map(|line| kind(line.start as usize, line.end as usize));
        losses.extend(filtered.filter(|(_, kind)| kind.is_some()));
        losses.sort_unstable();
        losses
    }

    /// The last record of each parent type in an indexed text, in order.
    pub(in crate::records) fn sightings(&self, text: &[u8], index: &Index, rules: &Rules) -> Vec<Sighting> {
        let Some(types) = self.types.as_ref().filter(|_| self.shapes.iter().any(|shape| shape.is_parent)) else {
            return Vec::new();
        };
        let (prefix, mut scratch) = (rules.frame.map_or(0, |frame| frame.prefix()), Vec::new());
        let mut last: Vec<Option<(Range<usize>, bool)>> = vec![None; types.all.len()];
        let (mut losses, mut cutting) = (self.losses(text, index, rules), None);
        for row in &index.rows {
            let ends = if types.is_fixed { &[] } else { &index.scan.ends[row.first as usize..][..row.width()] };
            let span = row.span().start + prefix..row.span().end;
            let kind = self.kind_in((text, span.clone(), ends), rules, &mut scratch);
            match (kind, types.unknown) {
                (Some(kind), _) => last[kind] = Some((span, true)),
                (None, UnknownRecords::First) => last[0] = Some((span, true)),
                (None, UnknownRecords::Skip) => {
                    let cutting = cutting.get_or_insert_with(|| Cutting::new(self, rules, text));
                    let parents = cutting.find_resembled_parents((text, span.clone(), ends), types);
                    losses.extend(parents.into_iter().map(|parent| (span.start, Some(parent))));
                }
                (None, UnknownRecords::Fail) => losses.push((span.start, None)),
            }
        }
        for (at, lost) in losses {
            for (_, last) in last.iter_mut().enumerate().filter(|&(kind, _)| lost.is_none_or(|lost| lost == kind)) {
                if last.as_ref().is_none_or(|(span, _)| span.start < at) {
                    *last = Some((at..at, false));
                }
            }
        }
        let parents = last.into_iter().enumerate().filter(|&(kind, _)| self.shapes[kind].is_parent);
        let mut found: Vec<_> = parents.filter_map(|(kind, last)| Some((kind, last?))).collect();
        found.sort_by_key(|(_, (span, _))| span.start);
        let sighting = |(kind, (span, is_sound)): (usize, (Range<usize>, bool))| Sighting {
            kind,
            record: is_sound.then(|| text[span].to_vec()),
        };
        found.into_iter().map(sighting).collect()
    }
}
