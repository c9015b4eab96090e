//! A table that the job makes itself. Its rows are made as CSV and read back, so it can be any output that rows can.

use std::sync::Arc;

use super::side::Side;
use crate::columns::{Converted, FileColumns, Layout, Matcher, PartitionKeys, Table, Typing};
use crate::error::{Error, Result};
use crate::options::{Options, Settings};
use crate::records::{Chunk, Edges, Position, Rules, Scanner, Stitcher};
use crate::storage::SourceFile;

const GATHERED_BYTES: usize = 256 << 10;

pub(super) struct OwnTable {
    pub side: Side,
    rules: Rules,
    layout: Arc<Layout>,
    text: String,
}

impl OwnTable {
    /// `keys` are the columns that the table is split by. They are checked before the `side` is opened.
    pub async fn open(
        side: impl Future<Output = Result<Side>>,
        columns: &str,
        keys: &[String],
        scanner: Scanner,
    ) -> Result<Self> {
        let columns = Some(columns.parse().map_err(Error::usage)?);
        let Settings { reading, tables, .. } =
            Settings::check(Options { sources: Some(vec!["-".into()]), columns, ..Options::default() })?;
        let file = SourceFile::named("the table of rejects");
        let columns = FileColumns { cells: &reading.positional_names, ..FileColumns::default() };
        let layout = Matcher::new(&tables[0], 0, &PartitionKeys::new(keys), (None, None), &Typing::Text)
            .layout(columns, &file)?;
        let rules = Rules { width: layout.fields.len(), ..Rules::new(Arc::new(reading), scanner, true, 1 << 31) };
        Ok(Self { side: side.await?, rules, layout, text: String::new() })
    }

    pub fn add(&mut self, cells: &[Option<impl AsRef<str>>]) -> Result<()> {
        for cell in cells {
            match cell.as_ref().map(AsRef::as_ref) {
                Some(number) if !number.is_empty() && number.bytes().all(|byte| byte.is_ascii_digit()) => {
                    self.text += number
                }
                Some(text) if !text.contains('"') => self.text.extend(["\"", text, "\""]),
                Some(text) => self.text.extend(["\"", &text.replace('"', "\"\""), "\""]),
                None => {}
            }
            self.text.push(',');
        }
        self.text.pop();
        self.text.push('\n');
        if self.text.len() < GATHERED_BYTES { Ok(()) } else { self.flush() }
    }

    pub fn flush(&mut self) -> Result<()> {
        let (text, mut chunk, mut converted) = (std::mem::take(&mut self.text), Chunk::default(), Converted::default());
        chunk.speculate(
            text.as_bytes(),
            Edges { first: Some(Position::default()), last: true, offset: 0 },
            &self.rules,
        );
        Stitcher::default().stitch(&mut chunk, text.as_bytes(), &self.rules);
        chunk.records(text.as_bytes(), &self.rules).into_iter().try_for_each(|records| {
            converted.fill(records, &self.layout);
            self.side.write(Table::new(records, &self.layout, &converted, (0, 0)), 0..records.rows().len())
        })
    }
}
