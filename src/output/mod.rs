//! Rows to files.
//!
//! Any worker formats a chunk's rows into one [`Portion`] for each [`Lane`]. A lane owns some of the output files and
//! takes its portions in input order, so lanes write side by side and each file keeps its rows in order.

mod buffer;
mod columnar;
mod dbf;
mod delimited;
mod describe;
mod fixed;
mod form;
mod grammar;
mod interner;
mod json;
mod lane;
mod manifest;
mod naming;
mod packing;
mod pages;
mod router;
mod sink;
mod style;
mod template;
mod text;
mod xml;

use std::io::Write;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use self::columnar::ColumnScratch;
pub(crate) use self::columnar::Container;
pub(crate) use self::describe::describe;
pub(crate) use self::form::Form;
pub(crate) use self::lane::{Lane, Portion};
pub(crate) use self::manifest::{Group, Listed, MANIFEST, Manifest};
use self::packing::{Packer, Packing};
use self::router::Router;
pub(crate) use self::sink::Written;
use self::sink::{Sink, Tally};
use self::style::{Sheet, StyledWriter};
pub(crate) use self::template::{Numbering, Template, numbered, unnumbered};
use self::text::{RowWriter, TextScratch};
use crate::columns::{Layout, MarkConvention, Origin, RunOrigin, Schema, Table};
use crate::error::{Error, Place, Result};
use crate::options::{Roll, Writing};
use crate::storage::{Spill, Stage, StageRules, Stores};

/// The most lanes that an output has.
pub(crate) const MAX_LANES: usize = 64;
/// Formatting pauses once it has made this much, because a row of JSON can be a hundred times its input.
const PAUSE_BYTES: usize = 1 << 20;
/// How many rows are routed under one lock.
const ROUTED_AT_ONCE: usize = 256;

/// The most that the values of one run of a columnar output take, beside the text that they are copied from.
const RUN_BYTES: usize = 4 << 20;
/// Under `--roll-bytes`, a run is about this small a share of a part.
const RUNS_IN_A_PART: usize = 8;

/// The destination of a job's rows.
pub(crate) struct Output {
    pub stage: Stage,
    form: Form,
    roll: Roll,
    /// How many more files may be begun, for new values and for rolled parts together.
    parts_left: AtomicUsize,
    max_outputs: usize,
    /// What a columnar file may hold in memory until it ends, and what one file's waiting rows may.
    file_memory: usize,
    /// One for each table, set once the columns are known.
    encodings: OnceLock<Vec<Encoding>>,
    /// `None` if all rows go to one file, or to the parts of one.
    router: Option<Router>,
}

enum Encoding {
    Text(Sheet),
    Columnar(columnar::Encoder),
    /// Rows are packed, and encoded at the end: those of a columnar split, and those of DBF tables, with their names.
    Packed(Schema, Vec<Vec<u8>>),
}

/// A worker's reusable memory.
#[derive(Default)]
pub(crate) struct Scratch {
    text: TextScratch,
    columns: ColumnScratch,
    routes: Vec<u32>,
    packer: Packer,
}

/// Some rows of a table, which are still to be formatted.
pub(crate) type Part<'a> = (Table<'a>, &'a mut Range<usize>);

/// A value that the output's format cannot hold.
struct Unwritable {
    row: usize,
    column: Option<usize>,
    error: Error,
}

impl Unwritable {
    /// The error, with all of its place but the file's name.
    fn in_table(self, table: &Table<'_>) -> Error {
        let column = self.column.map(|column| table.layout.columns[column].name.to_string());
        self.error.at(Place { column, ..table.locate_row("", table.records.rows()[self.row]) })
    }
}

impl Output {
    pub async fn open(
        (template, form): (Template, Form),
        writing: &Writing,
        stdout: Option<Box<dyn Write + Send>>,
        stores: &Stores,
        rules: StageRules,
    ) -> Result<(Self, Vec<Lane>)> {
        let (budget, is_dbf, spill) =
            (rules.budget, matches!(form, Form::Dbf(_)), || Spill::new(writing.temp_dir.clone()));
        let roll = if template.rolls() { writing.roll } else { Roll::default() };
        let only = |sink| vec![if is_dbf { Lane::by_value(0, Some(spill()), Some(sink)) } else { Lane::whole(sink) }];
        let (stage, router, lanes) = if template.is_split() {
            let stage = Stage::for_many(template.folder()?, template.prefix(), stores, rules).await?;
            let count = budget.threads.next_power_of_two().min(MAX_LANES);
            let router = Router::new(template, budget.pages, count);
            (
                stage,
                Some(router),
                (0..count).map(|number| Lane::by_value(number, form.style().is_none().then(spill), None)).collect(),
            )
        } else if template.is_numbered {
            let (stage, name) =
                (Stage::for_many(template.folder()?, template.prefix(), stores, rules).await?, template.render(&[]));
            match stage.claim(&numbered(&name, 1)) {
                Ok(file) => (stage, None, only(Sink::new(file, 0, template.rolls().then(|| name.into())))),
                Err(error) => return stage.conclude(Err(error.clone())).await.and(Err(error)),
            }
        } else {
            let (stage, file) = Stage::for_one(template.fixed()?, stdout, stores, rules).await?;
            (stage, None, only(Sink::new(file, 0, None)))
        };
        // A split encodes its files when the reading is over, and so has that memory.
        let file_memory = if router.is_some() { budget.fetch / 2 / lanes.len() } else { budget.pages };
        let parts_left = (writing.max_outputs - usize::from(router.is_none())).into();
        Ok((
            Self {
                stage,
                form,
                roll,
                parts_left,
                max_outputs: writing.max_outputs,
                file_memory,
                encodings: OnceLock::new(),
                router,
            },
            lanes,
        ))
    }

    /// Fixes the output's columns as those of a file, unless they have been fixed.
    pub fn begin(&self, layouts: &[Arc<Layout>]) -> Result<()> {
        if let (None, Form::Columnar(Container::Survey(survey))) = (self.encodings.get(), &self.form) {
            layouts.iter().try_for_each(|layout| survey.lock().begin(layout))?;
        }
        self.begin_with(layouts.iter().map(|layout| &layout.schema))
    }

    pub fn begin_with<'s>(&self, schemas: impl IntoIterator<Item = &'s Schema>) -> Result<()> {
        let encoding = |schema: &Schema| {
            Ok(match &self.form {
                Form::Text(style) => Encoding::Text(style.sheet(schema)?),
                Form::Dbf(encoder) => Encoding::Packed(schema.clone(), dbf::names(schema, encoder)?),
                Form::Columnar(_) if self.router.is_some() => Encoding::Packed(schema.clone(), Vec::new()),
                Form::Columnar(container) => {
                    Encoding::Columnar(columnar::Encoder::new(container, schema, self.file_memory)?)
                }
            })
        };
        if self.encodings.get().is_none() {
            _ = self.encodings.set(schemas.into_iter().map(encoding).collect::<Result<_>>()?);
        }
        Ok(())
    }

    /// Whether it writes a file even for no rows, in a format that readers reject if it has no columns.
    pub fn requires_columns(&self) -> bool {
        self.form.is_parquet() && self.router.is_none()
    }

    fn encoding(&self, table: usize) -> Option<&Encoding> {
        self.encodings.get()?.get(table)
    }

    fn sheet(&self, table: usize) -> Option<&Sheet> {
        if let Some(Encoding::Text(sheet)) = self.encoding(table) { Some(sheet) } else { None }
    }

    fn header(&self, table: usize) -> &[u8] {
        self.sheet(table).map_or(&[], |sheet| &sheet.header)
    }

    fn first_skip(&self, table: usize) -> usize {
        self.sheet(table).map_or(0, |sheet| sheet.first_skip)
    }

    fn packing(&self) -> Option<Packing> {
        self.form.style()?.packing
    }

    fn columnar(&self) -> Option<(&Container, &columnar::Encoder)> {
        match (&self.form, self.encoding(0)?) {
            (Form::Columnar(container), Encoding::Columnar(encoder)) => Some((container, encoder)),
            _ => None,
        }
    }

    fn page_allowance(&self) -> usize {
        self.router.as_ref().map_or(self.file_memory, Router::page_allowance)
    }

    fn empty_tally(&self, table: usize) -> Tally {
        Tally { rows: 0, bytes: self.sheet(table).map_or(0, |sheet| sheet.header.len() + sheet.trailer.len()) as u64 }
    }

    /// Whether a part that has `tally` has no room for `more`.
    #[inline]
    fn overflows(&self, tally: Tally, more: Tally) -> bool {
        self.roll.rows.is_some_and(|most| tally.rows + more.rows > most)
            || self.roll.bytes.is_some_and(|most| tally.bytes + more.bytes > most)
    }

    /// Counts one more file towards `--max-outputs`.
    fn count_file(&self) -> Result<()> {
        if self.parts_left.try_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_ok() {
            return Ok(());
        }
        let help = match self.roll.is_on() {
            true => "raise --roll-rows, --roll-bytes or --max-outputs",
            false => "check that the output names the right column, or raise --max-outputs",
        };
        Err(Error::usage(format!("the job writes more than {} files, the limit of --max-outputs", self.max_outputs))
            .with_help(help))
    }

    /// Formats rows from the start of each part and advances it. Rows are left only if the portions must be written
    /// first. After an error, the portions have the rows that came before it.
    pub fn format(&self, parts: &mut [Part<'_>], scratch: &mut Scratch, portions: &mut [Portion]) -> Result<()> {
        let (Scratch { text, columns, routes, packer }, mut room, mut values) =
            (scratch, PAUSE_BYTES, Default::default());
        let mut parts: Vec<_> = parts.iter_mut().filter(|(_, rows)| !Range::is_empty(rows)).collect();
        let Some((first, before)) =
            parts.first().map(|(table, rows)| (table.layout, table.rows_before.0 + rows.start as u64))
        else {
            return Ok(());
        };
        if let Some(Encoding::Columnar(encoder)) = self.encoding(first.table) {
            // A run cannot be cut once it is encoded, so it ends where a part does.
            let mut room = most_rows(first).min(self.roll.rows.map_or(u64::MAX, |most| most - before % most) as usize);
            if let Some((most, (table, rows))) = self.roll.bytes.zip(parts.first()) {
                let [start, end] = [rows.start, rows.end - 1].map(|n| table.records.extent(table.records.rows()[n]));
                let size = (end.end - start.start) / rows.len() + 9 * first.columns.len();
                room = room.min(most as usize / RUNS_IN_A_PART / size.max(1) + 1);
            }
            let mut take = |rows: &mut Range<usize>| {
                let count = rows.len().min(room);
                (rows.start, room) = (rows.start + count, room - count);
                rows.start - count..rows.start
            };
            let of_first = parts.iter_mut().filter(|(table, _)| table.layout.table == first.table);
            let runs: Vec<_> = of_first.map(|(table, rows)| (&*table, take(rows))).collect();
            let fill = &mut |column: usize, values: &mut _| {
                runs.iter().for_each(|(table, rows)| {
                    table.add_values(table.layout.get_column_or_key(column), rows.clone(), values)
                });
            };
            let count: usize = runs.iter().map(|(_, rows)| rows.len()).sum();
            let (first_table, first_rows) = &runs[0];
            let origin = RunOrigin {
                table: first.table,
                preceding_row_count: first_table.rows_before.1 + first_rows.start as u64,
                convention: MarkConvention::of_dialect(&first_table.records.rules.dialect),
            };
            (portions[0].slab, portions[0].rows) = (Some(encoder.encode(count, origin, fill, columns)?), count as u64);
            return Ok(());
        }
        let dealt = parts.into_iter().try_for_each(|(table, rows)| {
            let to = (&mut room, &mut *routes, &mut *portions);
            let Some((style, sheet)) = self.form.style().zip(self.sheet(table.layout.table)) else {
                let dbf = if let Form::Dbf(encoder) = &self.form { Some(&**encoder) } else { None };
                return self.deal(table, rows, to, |n, out| columnar::pack(table, (n, dbf), &mut values, out));
            };
            let mut writer = StyledWriter::new(style, sheet, table, text);
            match writer.as_plain() {
                Some(plain) if self.router.is_none() && !self.roll.is_on() => {
                    Self::pour(table, rows, (&mut room, &mut portions[0]), plain)
                }
                Some(plain) => self.deal(
                    table,
                    rows,
                    to,
                    #[inline(always)]
                    |n, out| plain.write(n, out),
                ),
                None => self.deal(table, rows, to, |n, out| writer.write(n, out)),
            }
        });
        if let (Some(packing), None, [portion]) = (self.packing(), &self.router, portions) {
            packer.pack(packing, portion.bytes.filled(), &mut portion.packed)?;
        }
        dealt
    }

    /// The same as [`Self::deal`] for one file, whose rows need not be told apart.
    fn pour(
        table: &Table<'_>,
        rows: &mut Range<usize>,
        (room, portion): (&mut usize, &mut Portion),
        writer: &mut RowWriter<'_>,
    ) -> Result<()> {
        let (first, full, mut outcome) = (rows.start, portion.bytes.len() + *room, Ok(()));
        while rows.start < rows.end && portion.bytes.len() < full && outcome.is_ok() {
            rows.start += writer.copy_rows(rows.clone(), &mut portion.bytes);
            if rows.start < rows.end {
                outcome = writer.write(rows.start, &mut portion.bytes).map(|_| rows.start += 1);
            }
        }
        (*room, portion.rows) = (full.saturating_sub(portion.bytes.len()), portion.rows + (rows.start - first) as u64);
        outcome.map_err(|unwritable| unwritable.in_table(table))
    }

    /// Has `write` put each row in the portion of its lane, while there is room. The last may overstep it.
    #[inline(always)]
    fn deal(
        &self,
        table: &Table<'_>,
        rows: &mut Range<usize>,
        (room, routes, portions): (&mut usize, &mut Vec<u32>, &mut [Portion]),
        mut write: impl FnMut(usize, &mut buffer::Buffer) -> Result<usize, Unwritable>,
    ) -> Result<()> {
        let keeps_runs = self.roll.is_on() || self.form.style().is_none();
        while rows.start < rows.end && *room > 0 {
            let (group, mut left) = (rows.start..rows.end.min(rows.start + ROUTED_AT_ONCE), *room);
            if let Some(router) = &self.router {
                router.route(table, group.clone(), (&self.stage, &|| self.count_file()), routes)?;
            }
            let mut n = group.start;
            while n < group.end && left > 0 {
                let route = self.router.as_ref().map(|router| router.lane_of(routes[n - group.start]));
                let (lane, place) = route.unwrap_or((0, 0));
                let length = write(n, &mut portions[lane].bytes).map_err(|unwritable| unwritable.in_table(table))?;
                if route.is_some() || keeps_runs {
                    portions[lane].add_run(place, length);
                }
                (n, left) = (n + 1, left.saturating_sub(length));
            }
            portions[0].rows += (n - group.start) as u64;
            (rows.start, *room) = (n, left);
        }
        Ok(())
    }
}

/// How many rows one run of a columnar output may have.
fn most_rows(layout: &Layout) -> usize {
    let size = |origin: &Origin| 9 + if let Origin::Constant(Some(text)) = origin { text.len() } else { 0 };
    RUN_BYTES / layout.columns.iter().map(|column| size(&column.origin)).sum::<usize>().clamp(1, RUN_BYTES)
}
