//! One chunk on its way through a job, with the buffers that it reuses.

use std::ops::Range;

use super::intake::{Payload, Piece};
use super::supply::{Layouts, Supplied};
use crate::columns::{Converted, RepeatState, Table};
use crate::error::Result;
use crate::output::{Output, Portion, Scratch};
use crate::records::{Chunk, Edges, Rules, Stitcher};

#[derive(Default)]
pub(super) struct Work {
    /// The worker whose cache is likeliest to hold these buffers.
    pub home: usize,
    /// The bytes, or why there are none. A failure keeps its place in line, because an earlier one comes first.
    pub piece: Option<Result<Piece>>,
    pub text: Text,
    pub chunk: Chunk,
    /// Whether the chunk ends where a record does.
    pub is_between_records: bool,
    pub layouts: Layouts,
    /// For the seam and the body, one for each table.
    pub runs: [Vec<Run>; 2],
    pub portions: Vec<Portion>,
}

/// The rows that one table has in the seam or the body.
#[derive(Default)]
pub(super) struct Run {
    pub converted: Converted,
    /// Those that are still to be formatted.
    pub rows: Range<usize>,
    /// How many of the table's rows come first, in the job and in the file.
    pub before: (u64, u64),
}

/// The text of a piece that did not come as text.
#[derive(Default)]
pub(super) struct Text {
    buffer: Vec<u8>,
    length: usize,
}

impl Text {
    pub fn of<'a>(&'a self, piece: &'a Piece) -> &'a [u8] {
        if let Payload::Text(text) = &piece.payload { text } else { &self.buffer[..self.length] }
    }

    pub fn load(&mut self, piece: &mut Piece) {
        self.length = 0;
        match (&mut piece.payload, &piece.file.disk) {
            (Payload::Disk(range), Some(disk)) => {
                let length = (range.end - range.start) as usize;
                self.buffer.resize(self.buffer.len().max(length), 0);
                match disk.read(range.start, &mut self.buffer[..length]) {
                    Ok(()) => self.length = length,
                    Err(error) => piece.payload = Payload::Failed(error),
                }
            }
            (Payload::Stored(bytes), _) => {
                self.length = piece.file.encoding.decode(&std::mem::take(bytes), &mut self.buffer)
            }
            _ => {}
        }
    }
}

impl Work {
    /// The first parallel step: reads or decodes the piece, and indexes it from a guessed start.
    pub fn index(&mut self, supplied: Result<Supplied>) {
        self.layouts = Layouts::default();
        self.piece = Some(supplied.map(|(mut piece, layouts)| {
            self.layouts = layouts;
            self.text.load(&mut piece);
            let edges = Edges {
                first: piece.is_first.then_some(piece.file.origin),
                last: piece.is_last && !piece.file.ends_early,
                offset: piece.offset,
            };
            self.chunk.speculate(self.text.of(&piece), edges, &piece.file.profile.rules);
            piece
        }));
        for runs in &mut self.runs {
            runs.resize_with(self.layouts.len(), Run::default);
            for run in runs {
                run.rows = 0..0;
                run.converted.clear();
            }
        }
    }

    /// The first ordered step. Returns whether there is anything to convert.
    pub fn stitch(&mut self, stitcher: &mut Stitcher) -> bool {
        let Some(Ok(piece)) =
            self.piece.as_ref().filter(|piece| !matches!(piece, Ok(Piece { payload: Payload::Failed(_), .. })))
        else {
            stitcher.give_up();
            return false;
        };
        let rules = &piece.file.profile.rules;
        stitcher.stitch(&mut self.chunk, self.text.of(piece), rules);
        self.is_between_records = stitcher.is_between_records();
        rules.cutter.is_some() || self.layouts.iter().any(|layout| !layout.converted.is_empty())
    }

    /// The second parallel step: cuts the records that need it, and converts their values.
    pub fn convert(&mut self) {
        let Some(Ok(piece)) = &self.piece else { return };
        let (text, rules) = (self.text.of(piece), &piece.file.profile.rules);
        self.chunk.cut(text, rules);
        if rules.reading.record_types().is_some() {
            let found = self.chunk.records(text, rules).iter().map(|records| records.values.len()).sum::<usize>()
                / text.len().max(256)
                + 1;
            piece.file.expansion.record_ratio(piece.index, found);
        }
        for (part, runs) in self.runs.iter_mut().enumerate() {
            for (layout, Run { converted, .. }) in self.layouts.iter().zip(runs) {
                converted.fill(self.chunk.records(text, rules)[part].of_table(layout.table), layout);
                if !layout.has_repeating_column() {
                    remove_rejected(&mut self.chunk, (part, layout.table), converted, text, rules);
                }
            }
        }
    }

    /// Completes the tables that repeat values, in input order. `states` has one for each table.
    pub fn repeat_values(&mut self, piece: &Piece, states: &mut [RepeatState]) {
        let (text, rules) = (self.text.of(piece), &piece.file.profile.rules);
        for (part, runs) in self.runs.iter_mut().enumerate() {
            for ((layout, Run { converted, .. }), state) in self.layouts.iter().zip(runs).zip(&mut *states) {
                if layout.has_repeating_column() {
                    state.fill_nulls(converted, self.chunk.records(text, rules)[part].of_table(layout.table), layout);
                    remove_rejected(&mut self.chunk, (part, layout.table), converted, text, rules);
                }
            }
        }
    }

    /// The last parallel step. It may leave rows for after the portions have been written.
    pub fn format(&mut self, output: &Output, scratch: &mut Scratch) -> Result<()> {
        if let Some(Ok(piece)) = &self.piece {
            let (records, mut parts) = (self.chunk.records(self.text.of(piece), &piece.file.profile.rules), Vec::new());
            for (records, runs) in records.into_iter().zip(&mut self.runs) {
                for (layout, Run { converted, rows, before }) in self.layouts.iter().zip(runs) {
                    parts.push((Table::new(records.of_table(layout.table), layout, converted, *before), rows));
                }
            }
            if let Err(error) = output.format(&mut parts, scratch, &mut self.portions) {
                parts.into_iter().for_each(|(_, rows)| *rows = 0..0);
                return Err(error.in_file(&piece.file.source.name));
            }
        }
        if !self.has_rows() {
            self.release();
        }
        Ok(())
    }

    pub fn has_rows(&self) -> bool {
        self.runs.iter().flatten().any(|run| !run.rows.is_empty())
    }

    /// Lets go of the input, which frees its place in the read-ahead.
    pub fn release(&mut self) {
        self.piece = None;
        self.chunk.release();
    }
}

/// Takes the rows that have a rejected value out of one table of the seam or the body.
fn remove_rejected(
    chunk: &mut Chunk,
    (part, table): (usize, usize),
    converted: &mut Converted,
    text: &[u8],
    rules: &Rules,
) {
    let indexes = converted.remove_rejected(chunk.records(text, rules)[part].of_table(table).rows());
    if !indexes.is_empty() {
        chunk.remove_rows((part, table), &indexes, rules);
    }
}
