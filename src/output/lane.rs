//! The ordered end of writing: formatted rows to their files.

use bytes::Bytes;

use super::buffer::Buffer;
use super::columnar::{Emit, Slab, Unpacker, Writer};
use super::form::Form;
use super::packing::Packed;
use super::pages::Pages;
use super::sink::{Press, Sink, Tally, Written};
use super::{Encoding, Output, dbf};
use crate::error::Result;
use crate::storage::Spill;

/// The formatted rows of one chunk that go through one lane.
#[derive(Default)]
pub(crate) struct Portion {
    pub(super) bytes: Buffer,
    pub(super) rows: u64,
    /// If the lane must tell them apart, the rows in `bytes`: the place of a value in the lane, and a length.
    runs: Vec<(u32, usize)>,
    /// The same bytes, if they are for one compressed file.
    pub(super) packed: Packed,
    /// In place of `bytes`, for one columnar file.
    pub(super) slab: Option<Slab>,
}

impl Portion {
    #[inline(always)]
    pub(super) fn add_run(&mut self, place: u32, length: usize) {
        self.runs.push((place, length));
    }
}

/// The writer of one file, or of a share of a split's.
pub(crate) struct Lane {
    kind: Kind,
    press: Press,
    /// The parts that have been ended.
    written: Vec<Written>,
}

enum Kind {
    Whole(Whole),
    Split(Split),
}

struct Whole {
    sink: Sink,
    /// `None` until the file has been begun.
    tally: Option<Tally>,
    columnar: Option<Writer>,
}

struct Split {
    number: usize,
    /// By the places of their values. There are tallies for those that have been begun.
    sinks: Vec<Sink>,
    tallies: Vec<Tally>,
    pages: Pages,
    /// A file that cannot be written a few rows at a time has them wait here, and so do its ended parts.
    spill: Option<Spill>,
    ended: Vec<(Sink, u64)>,
}

impl Lane {
    pub(super) fn whole(sink: Sink) -> Self {
        Self::new(Kind::Whole(Whole { sink, tally: None, columnar: None }))
    }

    /// `only` is the file of an output that has one, and whose rows must wait.
    pub(super) fn by_value(number: usize, spill: Option<Spill>, only: Option<Sink>) -> Self {
        let (tallies, pages, ended) = Default::default();
        Self::new(Kind::Split(Split { number, sinks: only.into_iter().collect(), tallies, pages, spill, ended }))
    }

    fn new(kind: Kind) -> Self {
        Self { kind, press: Press::default(), written: Vec::new() }
    }

    /// Writes and empties the lane's next portion.
    pub fn write(&mut self, output: &Output, portion: &mut Portion) -> Result<()> {
        let Self { kind, press, written } = self;
        match kind {
            _ if portion.bytes.len() == 0 && portion.slab.is_none() => {}
            Kind::Whole(whole) => whole.write(output, portion, (press, written))?,
            Kind::Split(split) => split.write(output, portion, (press, written))?,
        }
        portion.bytes.clear();
        portion.runs.clear();
        portion.rows = 0;
        Ok(())
    }

    /// Hands over all that the lane still holds, and returns its files.
    pub fn finish(self, output: &Output) -> Result<Vec<Written>> {
        let Self { kind, mut press, mut written } = self;
        match kind {
            Kind::Whole(mut whole) => {
                let rows = whole.end(output, &mut press)?;
                written.push(whole.sink.finish(output, (Bytes::new(), rows), &mut press)?);
            }
            Kind::Split(split) => split.finish(output, (&mut press, &mut written))?,
        }
        Ok(written)
    }
}

type Shared<'a> = (&'a mut Press, &'a mut Vec<Written>);

impl Whole {
    fn begin(&mut self, output: &Output, press: &mut Press) -> Result<Tally> {
        if let Some(tally) = self.tally {
            return Ok(tally);
        }
        self.columnar = output.columnar().map(|(container, encoder)| Writer::new(container, encoder)).transpose()?;
        self.sink.append(output, output.header(0), press)?;
        Ok(*self.tally.insert(output.empty_tally(0)))
    }

    /// Ends the file's content, and returns how many rows it has.
    fn end(&mut self, output: &Output, press: &mut Press) -> Result<u64> {
        let rows = self.begin(output, press)?.rows;
        if let Some((writer, columnar)) = self.columnar.take().zip(output.columnar()) {
            writer.finish(columnar, &mut |bytes| output.stage.append(&mut self.sink.file, bytes))?;
        }
        self.tally = None;
        Ok(rows)
    }

    fn roll(&mut self, output: &Output, (press, written): Shared<'_>) -> Result<Tally> {
        let rows = self.end(output, press)?;
        written.push(self.sink.roll(output)?.finish(output, (Bytes::new(), rows), press)?);
        self.begin(output, press)
    }

    fn write(&mut self, output: &Output, portion: &mut Portion, (press, written): Shared<'_>) -> Result<()> {
        let (mut tally, mut bytes) = (self.begin(output, press)?, portion.bytes.filled());
        let mut more =
            Tally { rows: portion.rows, bytes: portion.slab.as_ref().map_or(bytes.len(), Slab::size) as u64 };
        let skip = if tally.rows == 0 { output.first_skip(0) } else { 0 };
        if let Some(slab) = portion.slab.take() {
            tally = if tally.rows > 0 && output.overflows(tally, more) {
                self.roll(output, (press, written))?
            } else {
                tally
            };
            if let Some((writer, columnar)) = self.columnar.as_mut().zip(output.columnar()) {
                let emit = &mut |bytes: &[u8]| output.stage.append(&mut self.sink.file, bytes);
                more.bytes = writer.add(columnar, slab, emit)? as u64;
            }
        } else if output.overflows(tally, more) {
            // A part ends among these rows, so whatever the worker has compressed is of no use.
            let mut gathered = 0..0;
            for &(_, length) in &portion.runs {
                if tally.rows > 0 && output.overflows(tally, Tally { rows: 1, bytes: length as u64 }) {
                    self.sink.append(output, &bytes[gathered.clone()], press)?;
                    self.tally = Some(tally);
                    (tally, gathered.start) = (self.roll(output, (press, written))?, gathered.end);
                }
                let skip = if tally.rows == 0 { output.first_skip(0) } else { 0 };
                gathered = gathered.start + skip..gathered.end + length;
                tally = Tally { rows: tally.rows + 1, bytes: tally.bytes + (length - skip) as u64 };
            }
            self.tally = Some(tally);
            return self.sink.append(output, &bytes[gathered], press);
        } else if skip == 0 && output.packing().is_some() {
            self.sink.append_packed(output, &portion.packed)?;
        } else {
            bytes = &bytes[skip..];
            self.sink.append(output, bytes, press)?;
        }
        self.tally = Some(Tally { rows: tally.rows + more.rows, bytes: tally.bytes + more.bytes - skip as u64 });
        Ok(())
    }
}

/// Where a full page goes.
fn flusher<'a>(
    output: &'a Output,
    (sinks, spill): (&'a mut [Sink], &'a Option<Spill>),
    press: &'a mut Press,
) -> impl FnMut(usize, &[u8]) -> Result<()> + 'a {
    move |place, bytes| match spill {
        Some(spill) => spill.append(&mut sinks[place].waiting, bytes),
        None => sinks[place].append(output, bytes, press),
    }
}

impl Split {
    fn write(&mut self, output: &Output, portion: &Portion, (press, written): Shared<'_>) -> Result<()> {
        let Self { number, sinks, tallies, pages, spill, ended } = self;
        sinks.extend(output.router.iter().flat_map(|router| router.take_new_files(*number)));
        pages.resize(sinks.len(), output.page_allowance(), &mut flusher(output, (sinks, spill), press))?;
        for place in tallies.len()..sinks.len() {
            tallies.push(output.empty_tally(sinks[place].table));
            pages.append(place, output.header(sinks[place].table), &mut flusher(output, (sinks, spill), press))?;
        }
        let (mut bytes, rolls) = (portion.bytes.filled(), output.roll.is_on());
        for &(place, length) in &portion.runs {
            let (place, mut run) = (place as usize, &bytes[..length]);
            let tally = &mut tallies[place];
            if rolls && tally.rows > 0 && output.overflows(*tally, Tally { rows: 1, bytes: length as u64 }) {
                pages.empty(place, &mut flusher(output, (sinks, spill), press))?;
                let part = sinks[place].roll(output)?;
                let (table, rows) = (part.table, tally.rows);
                match spill {
                    Some(_) => ended.push((part, rows)),
                    None => written.push(part.finish(output, (Bytes::new(), rows), press)?),
                }
                *tally = output.empty_tally(table);
                pages.append(place, output.header(table), &mut flusher(output, (sinks, spill), press))?;
            }
            if tally.rows == 0 {
                run = &run[output.first_skip(sinks[place].table)..];
            }
            (*tally, bytes) = (Tally { rows: tally.rows + 1, bytes: tally.bytes + run.len() as u64 }, &bytes[length..]);
            pages.append(place, run, &mut flusher(output, (sinks, spill), press))?;
        }
        Ok(())
    }

    fn finish(self, output: &Output, (press, written): Shared<'_>) -> Result<()> {
        let rows = self.tallies.iter().map(|tally| tally.rows).chain(std::iter::repeat(0));
        let tails = self.pages.into_tails().chain(std::iter::repeat_with(Bytes::new));
        let ended = self.ended.into_iter().map(|(sink, rows)| (sink, (Bytes::new(), rows)));
        let mut scratch = Default::default();
        for (mut sink, (mut tail, rows)) in ended.chain(self.sinks.into_iter().zip(tails.zip(rows))) {
            if let (Some(spill), Some(Encoding::Packed(schema, names))) = (&self.spill, output.encoding(sink.table)) {
                let (waiting, tail) = (std::mem::take(&mut sink.waiting), std::mem::take(&mut tail));
                let replay = &mut |take: Emit<'_>| spill.replay(&waiting, &mut *take).and_then(|()| take(&tail));
                let emit = &mut |bytes: &[u8]| output.stage.append(&mut sink.file, bytes);
                match &output.form {
                    Form::Columnar(container) => {
                        let mut unpacker = Unpacker::new(container, schema, output.file_memory, &mut scratch)?;
                        replay(&mut |bytes| unpacker.add(bytes, emit))?;
                        unpacker.finish(emit)?;
                    }
                    Form::Dbf(encoder) => dbf::write(replay, (schema, names), encoder, emit)?,
                    Form::Text(_) => {}
                }
            }
            written.push(sink.finish(output, (tail, rows), press)?);
        }
        Ok(())
    }
}
