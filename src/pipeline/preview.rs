//! A look at the start of a job's input: as rows with their types, or as lines.

use std::sync::Arc;

use super::intake::Payload;
use super::job::Job;
use super::order::{PEEKED_BYTES, Purpose};
use super::pass::Pass;
use super::run::{Need, Reader};
use super::summary::Summary;
use super::work::Text;
use crate::columns::{Layout, SAMPLE_ROWS, SurveyScope, Typing};
use crate::decode::INVALID_MARK;
use crate::error::{Error, Result};
use crate::options::Type;
use crate::storage::{self, Appetite};

pub(crate) struct Preview {
    /// Of the rows that the types were found from.
    pub summary: Summary,
    /// One for each record type.
    pub samples: Vec<Sample>,
    /// What ended the reading, among the rows that are shown or after them.
    pub error: Option<Error>,
}

pub(crate) struct Sample {
    pub record_type: Option<String>,
    pub columns: Vec<(Arc<str>, Type)>,
    /// For each column, the mask that was inferred with its type.
    pub masks: Vec<Option<String>>,
    pub rows: Vec<Vec<Option<String>>>,
}

/// The first lines of the first file that has any.
#[derive(Default)]
pub(crate) struct Lines {
    pub file: String,
    /// Its compression, from the outside in, and its encoding.
    pub layers: Vec<String>,
    /// How many lines lie above these.
    pub above: u64,
    /// With their ends. An invalid byte is U+FFFD.
    pub lines: Vec<String>,
}

impl Job {
    pub(crate) async fn peek(self, rows: usize) -> Result<Preview> {
        let _stop_when_done = self.stopper().0.drop_guard();
        let run = self.prepare_to_peek().await?;
        let (union, limit) = (run.union().await?, Some(SAMPLE_ROWS.max(rows as u64)));
        let pass =
            Pass { purpose: Purpose::Peek(rows), typing: Typing::Survey(false), union, limit, ..Pass::default() };
        let (survey, passed) = run.surveying(pass, SurveyScope::ColumnsAndDateKeys).await?;
        let findings = survey.findings();
        let sample = |(layout, rows): (&Arc<Layout>, _)| {
            let found = |name: &Arc<str>| {
                findings.get(&(layout.table, name.clone())).filter(|_| run.settings.shaping().infer != Some(false))
            };
            let inferred = |name| found(name)?.r#type;
            Sample {
                record_type: run.settings.tables[layout.table].record_type.clone(),
                columns: layout
                    .schema
                    .iter()
                    .map(|(name, kind)| (name.clone(), inferred(name).unwrap_or(*kind)))
                    .collect(),
                masks: layout.schema.iter().map(|(name, _)| found(name)?.mask.clone()).collect(),
                rows,
            }
        };
        let samples = passed.account.layouts.iter().zip(passed.account.shown).map(sample).collect();
        Ok(Preview { summary: passed.account.summary, samples, error: passed.files.err() })
    }

    /// From the top, whatever the file holds, or else from where its rows are found to start.
    pub(crate) async fn peek_at_lines(self, count: usize, is_from_top: bool) -> Result<Lines> {
        let (length, _stop_when_done) = (self.options().record_length, self.stopper().0.drop_guard());
        let run = self.prepare_to_peek().await?;
        let reader = Reader {
            appetite: Appetite::Some,
            is_last: true,
            needs: if is_from_top { Need::Text } else { Need::Records },
        };
        let mut intake = run.intake(run.entries(Appetite::Some), reader, run.stop.child_token())?;
        storage::blocking(move || {
            let (mut found, mut text, mut loader) = (Lines::default(), Vec::new(), Text::default());
            while let Some(mut piece) = intake.next()? {
                loader.load(&mut piece);
                let (file, rules) = (&piece.file, &piece.file.profile.rules);
                if let (Payload::Failed(error), true) = (&piece.payload, text.is_empty()) {
                    return Err(error.clone());
                }
                text.extend_from_slice(loader.of(&piece));
                let decoded =
                    rules.stored.as_ref().map_or(text.clone().into(), |stored| stored.decode_all(text.clone().into()));
                let layers =
                    file.compression.iter().map(|name| name.to_string()).chain([file.encoding.name.clone()]).collect();
                let lines = cut(&readable(&decoded, !file.encoding.is_utf8()), length, count.saturating_add(1));
                found = Lines { file: file.source.name.clone(), layers, above: file.origin.lines, lines };
                if found.lines.len() > count || (piece.is_last && !text.is_empty()) || text.len() as u64 > PEEKED_BYTES
                {
                    break;
                }
            }
            found.lines.truncate(count);
            Ok(found)
        })
        .await?
    }
}

/// One character for each invalid byte, so that those after it keep their places. A decoder marks one with three.
fn readable(text: &[u8], is_decoded: bool) -> String {
    let pieces = text.utf8_chunks().map(|piece| match piece.invalid() {
        [byte] if is_decoded && *byte != INVALID_MARK => piece.valid().to_owned(),
        invalid => piece.valid().to_owned() + &"\u{FFFD}".repeat(invalid.len()),
    });
    pieces.collect()
}

/// The first `count` lines, or records of `length` characters and any line end that follows.
fn cut(mut text: &str, length: Option<usize>, count: usize) -> Vec<String> {
    let next = || {
        let end = match length {
            Some(length) => text.char_indices().nth(length).map(|(at, _)| at),
            None => text.find(['\r', '\n']),
        };
        let end = end.unwrap_or(text.len());
        let mark = ["\r\n", "\n", "\r"].into_iter().find(|mark| text[end..].starts_with(mark));
        let line;
        (line, text) = text.split_at(end + mark.map_or(0, str::len));
        (!line.is_empty()).then(|| line.to_owned())
    };
    std::iter::from_fn(next).take(count).collect()
}
