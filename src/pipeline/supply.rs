//! Gives each piece its file's layout before it is indexed, so that its values can be converted at once.

use std::sync::Arc;

use super::intake::{Intake, Payload, Piece};
use super::open::OpenFile;
use crate::budget::Budget;
use crate::columns::{FileColumns, Layout, Matcher};
use crate::error::{Error, Result};

/// One for each of the job's tables. A file with no names has none, and nor has one whose columns do not fit the job.
pub(super) type Layouts = Arc<[Arc<Layout>]>;

pub(super) type Supplied = (Piece, Layouts);

pub(super) struct Supply<'a> {
    pub intake: Intake,
    matchers: Vec<Matcher<'a>>,
    budget: &'a Budget,
    layouts: Layouts,
}

impl<'a> Supply<'a> {
    pub fn new(intake: Intake, matchers: Vec<Matcher<'a>>, budget: &'a Budget) -> Self {
        Self { intake, matchers, budget, layouts: Layouts::default() }
    }

    pub fn next(&mut self) -> Result<Option<Supplied>> {
        let Some(mut piece) = self.intake.next()? else { return Ok(None) };
        if piece.is_first {
            self.layouts = self.lay_out(&piece.file).unwrap_or_else(|error| {
                piece.payload = Payload::Failed(error);
                Layouts::default()
            });
        }
        let Budget { converted_columns: most, is_columnar, .. } = *self.budget;
        match self
            .layouts
            .iter()
            .map(|layout| if is_columnar { layout.columns.len() } else { layout.converted.len() })
            .sum::<usize>()
        {
            count if count > most => {
                Err(Error::usage(format!("the job converts {count} columns, and this memory budget allows {most}"))
                    .with_help("raise --memory, or take fewer columns with --select"))
            }
            _ => Ok(Some((piece, self.layouts.clone()))),
        }
    }

    fn lay_out(&mut self, file: &OpenFile) -> Result<Layouts> {
        let (profile, url_encoded) =
            (&file.profile, file.promise.as_ref().and_then(|promise| promise.url_encoded.as_deref()));
        let by_type: Option<Vec<_>> =
            profile.rules.reading.record_types().map(|types| types.read().map(|kind| kind.names()).collect());
        let names =
            by_type.as_deref().unwrap_or(std::slice::from_ref(&profile.names)).iter().filter(|names| !names.is_empty());
        let layout = |(matcher, names): (&mut Matcher<'_>, &Vec<String>)| {
            let (declared_types, has_padded_fields) = (&profile.types[..], profile.has_padded_fields);
            let (has_assumed_header, redacts_records) =
                (profile.has_assumed_header, profile.rules.reading.redacts_records);
            let columns = FileColumns {
                cells: names,
                declared_types,
                url_encoded,
                has_padded_fields,
                has_assumed_header,
                redacts_records,
            };
            matcher.layout(columns, &file.source)
        };
        let layouts = self.matchers.iter_mut().zip(names).map(layout).collect::<Result<Layouts>>();
        let layouts = layouts.map_err(|error| error.at(file.header_place.clone()))?;
        let wanted = profile.unreadable.iter().find(|(field, _)| layouts.iter().any(|layout| layout.uses(*field)));
        wanted.map_or(Ok(layouts), |(_, error)| Err(error.clone()))
    }
}
