//! Decides whether a skipped record of no known type may be a parent whose id is damaged.
//!
//! The children after such a record must not join the parent before it.

use std::ops::Range;

use super::{Cutter, Cutting, Fields};
use crate::options::{RecordTypes, Type};
use crate::records::rules::Rules;
use crate::records::sniff::has_digits_where_all_do;
use crate::records::unescape::decode;

const MAX_EXAMPLE_COUNT: usize = 16;

impl Cutter {
    /// Keeps the first records of each fixed-width parent type that has only text columns. Where extra columns are
    /// ignored, nearly any record parses as such a type, so only the positions of its digits tell it from others.
    pub(super) fn sample_parents<'a>(&mut self, records: impl Iterator<Item = &'a [u8]>, rules: &Rules) {
        let Some(types) = self.types.clone().filter(|types| types.is_fixed) else { return };
        let is_all_text = |kind: usize| {
            types.all[kind]
                .own
                .iter()
                .all(|column| column.r#type.is_none_or(|own| own == Type::Text) && !column.is_bare_digits())
        };
        for record in records {
            if let Some(kind) = self.kind_in((record, 0..record.len(), &[]), rules, &mut Vec::new())
                && self.shapes[kind].is_parent
                && self.shapes[kind].examples.len() < MAX_EXAMPLE_COUNT
                && is_all_text(kind)
            {
                self.shapes[kind].examples.push(blank_id(record, &types, kind, rules));
            }
        }
    }
}

/// The decoded `record`, with spaces where the id of a record of type `kind` is.
fn blank_id(record: &[u8], types: &RecordTypes, kind: usize, rules: &Rules) -> Vec<u8> {
    let mut decoded = rules.decoded(record).into_owned();
    decoded.iter_mut().skip(types.id_at).take(types.all[kind].id.len()).for_each(|byte| *byte = b' ');
    decoded
}

impl Cutting<'_> {
    /// The parent types that the record at `span` parses as, its id aside.
    pub(super) fn find_resembled_parents(
        &mut self,
        record: (&[u8], Range<usize>, &[u32]),
        types: &RecordTypes,
    ) -> Vec<usize> {
        let shapes = &self.cutter.shapes;
        (0..shapes.len())
            .filter(|&kind| shapes[kind].is_parent && self.parses_as(record.clone(), kind, types))
            .collect()
    }

    fn parses_as(
        &mut self,
        (text, span, ends): (&[u8], Range<usize>, &[u32]),
        kind: usize,
        types: &RecordTypes,
    ) -> bool {
        let (shape, record_type, mut fields) = (&self.cutter.shapes[kind], &types.all[kind], Fields::default());
        fields.start(&self.separator);
        let extracted = match types.is_fixed {
            true => self.by_position(text, span.clone(), kind, false, &mut fields),
            false => self.by_delimiter((text, span.clone(), ends), kind, &mut fields),
        };
        let (Ok(()), Some(is_valid)) = (extracted, &self.rules.field_validator) else { return false };
        let id_range = types.id_at..types.id_at + record_type.id.chars().count();
        let holds_id = |index: usize| match record_type.places.get(index) {
            Some(range) => range.start < id_range.end && id_range.start < range.end,
            None => index == types.id_at,
        };
        let mut value = Vec::new();
        let are_fields_valid = fields.ends.array_windows().enumerate().all(|(index, &[previous_end, end])| {
            value.clear();
            decode(
                &fields.text[previous_end as usize + self.separator.len()..end as usize],
                &self.rules.dialect,
                &mut value,
            );
            holds_id(index) || is_valid(kind, index, &value)
        });
        are_fields_valid
            && (shape.examples.is_empty()
                || has_digits_where_all_do(
                    &blank_id(&text[span], types, kind, self.rules),
                    shape.examples.iter().map(Vec::as_slice),
                ))
    }
}
