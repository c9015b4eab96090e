//! A job whose sources are known and whose memory is divided, and the stages that it can start.

use std::collections::HashSet;
use std::io::Write;
use std::sync::{Arc, OnceLock};

use futures::{FutureExt, StreamExt, TryStreamExt, future};
use tokio_util::sync::CancellationToken;

use super::beside::Neighbours;
use super::execute::Destination;
use super::intake::Intake;
use super::open::{FirstFile, Opener};
use super::progress::Progress;
use super::shards::Shard;
use super::side::Side;
use super::sources::{self, Entries, Expander};
use super::summary::Summary;
use crate::budget::{self, Budget, Needs, Wishes};
use crate::columns::{Declared, make_field_validator};
use crate::decode::Encoding;
use crate::error::Result;
use crate::options::{Selecting, Settings, Spelling, UnknownRecords};
use crate::output::{Form, Lane, Output, Template};
use crate::records::{Rules, Scanner};
use crate::storage::{
    self, Action, Appetite, Claims, Failures, Feed, Finder, Input, Location, MemberFilter, Pace, Pipes, Playback,
    Rehearsal, Source, SourceGuard, StageRules, Step, Stores,
};

pub(super) struct Run {
    pub settings: Arc<Settings>,
    pub budget: Budget,
    pub stop: CancellationToken,
    /// The types that the files declare, once all of their headers have been read.
    pub declared: OnceLock<Declared>,
    /// Set for a plan and its shards. Otherwise each pass finds it.
    pub first_file: FirstFile,
    pub shard: Option<Arc<Shard>>,
    /// Whether it is a shard that has run before, and so may replace its own files.
    pub is_rerun: bool,
    pub progress: Progress,
    has_downloads: bool,
    rules: Rules,
    encoding: Encoding,
    expander: Expander,
    sources: Arc<Vec<Source>>,
    pipes: Arc<Pipes>,
    claims: Claims,
    rehearsal: Option<Rehearsal>,
}

/// What a pass wants of the input.
pub(super) struct Reader {
    pub appetite: Appetite,
    /// Whether no pass is expected after it.
    pub is_last: bool,
    pub needs: Need,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Need {
    /// The decoded text from its top, with no sniffing.
    #[cfg_attr(not(feature = "cli"), allow(dead_code))]
    Text,
    Records,
    Values,
}

fn is_remote(source: &str) -> bool {
    source.contains("://") && !matches!(Location::parse(source), Ok(Location::Disk(_)))
}

impl Run {
    pub async fn prepare(
        (mut settings, shard): (Settings, Option<Arc<Shard>>),
        destination: Option<&Destination>,
        stdin: Option<Input>,
        stop: CancellationToken,
    ) -> Result<Self> {
        let encoding = settings.reading.encoding.as_deref().map_or(Ok(Encoding::utf8()), Encoding::named)?;
        for (flag, mark) in settings.reading.dialect.marks_mut() {
            *mark = encoding.decode_mark(flag, mark)?;
        }
        if settings.reading.given.delimiter {
            settings.reading.dialect.check()?;
        }
        let needs = destination.map_or(Needs::default(), |(template, form)| Needs {
            pages: template.is_split(),
            uploads: template.is_remote(),
            columns: form.is_columnar(),
            full_chunks: form.reflects_chunk_boundaries(),
            downloads: false,
        });
        let wishes = Wishes { memory: Some(budget::total(settings.wishes.memory)), ..settings.wishes };
        let divide = |downloads| Budget::divide(wishes, Needs { downloads, ..needs });
        let (reading, scanner) = (Arc::new(settings.reading.clone()), Scanner::new(settings.kernel)?);
        let pace = Pace { budget: divide(true)?, appetite: Appetite::Some };
        let mut rules = Rules::new(
            reading,
            scanner,
            settings.tables.iter().any(|table| table.has_value_rules()),
            pace.budget.max_record_size,
        );
        if let Some(types) = settings.reading.record_types().filter(|types| types.unknown == UnknownRecords::Skip) {
            rules.field_validator = Some(make_field_validator(types, &settings.shaping().masks)?);
        }
        let finder = Finder::new(Stores::new(settings.identity.clone()), Arc::new(settings.selecting.clone()), pace);
        settings
            .selecting
            .files_from
            .iter()
            .chain(&settings.read_first)
            .for_each(|name| storage::protect(&finder.linked, name));
        let pipes = Pipes::new(stdin, settings.writing.temp_dir.clone());
        let sources = match &shard {
            Some(shard) => shard.sources(),
            None => sources::gather(&finder, (pace, &rules), &pipes, &stop).await?,
        };
        let finder = Finder { failures: settings.reading.skips_files.then(Arc::default), ..finder };

        let has_downloads =
            sources.iter().map(|source| &source.text).chain(&settings.selecting.rebase).any(|text| is_remote(text));
        let members = Arc::new(MemberFilter::new(&settings.selecting)?);
        let expander = Expander { finder, members, max_manifest: rules.max_record_size as u64, stop: stop.clone() };
        let (budget, settings) = (divide(has_downloads)?, Arc::new(settings));
        tracing::debug!("{budget:?}");
        Ok(Self {
            rehearsal: settings.writing.is_dry.then(Rehearsal::default),
            progress: Progress::default(),
            settings,
            budget,
            declared: shard.as_ref().map_or_else(OnceLock::new, |shard| shard.plan.declared.clone().into()),
            first_file: shard
                .as_ref()
                .map_or_else(OnceLock::new, |shard| shard.plan.first_file.clone().map(Arc::new).into()),
            shard,
            is_rerun: false,
            has_downloads,
            rules,
            encoding,
            expander,
            sources: Arc::new(sources),
            pipes,
            claims: Claims::default(),
            stop,
        })
    }

    pub fn stores(&self) -> &Stores {
        &self.expander.finder.stores
    }

    pub fn scanner(&self) -> Scanner {
        self.rules.scanner
    }

    /// `None` unless the job skips bad files.
    pub fn failures(&self) -> Option<Arc<Failures>> {
        self.expander.finder.failures.clone()
    }

    pub fn is_all_remote(&self) -> bool {
        self.sources.iter().all(|source| is_remote(&source.text))
    }

    /// Whether the sources are named as several DBF tables are.
    pub fn names_many_tables(&self) -> bool {
        let tables = || self.sources.iter().filter(|source| source.text.to_ascii_lowercase().contains(".dbf"));
        tables().count() > 1 || tables().any(|source| source.text.contains(['*', '?', '[', '{']))
    }

    pub fn has_spent_a_pipe(&self) -> bool {
        self.pipes.is_any_spent()
    }

    pub fn entries(&self, appetite: Appetite) -> Entries {
        let (pace, failures) = (Pace { budget: self.budget, appetite }, self.failures());
        let finder = Finder { head_size: pace.head_size(), ahead: pace.heads_ahead(), ..self.expander.finder.clone() };
        if let Some(shard) = &self.shard {
            // The plan decides which files are read, whatever their names and times.
            let selecting = Arc::new(Selecting { compression: finder.selecting.compression, ..Selecting::default() });
            return shard.narrow(
                Expander { finder: Finder { selecting, ..finder }, ..self.expander.clone() }
                    .entries(self.sources.clone(), true),
            );
        }
        let entries = Expander { finder, ..self.expander.clone() }.entries(self.sources.clone(), false);
        let Some(failures) = failures else { return entries };
        entries
            .try_filter(move |(entry, _)| {
                future::ready(!entry.as_ref().is_some_and(|entry| failures.has(&entry.file.name)))
            })
            .boxed()
    }

    /// Adds the steps of a dry run to its summary.
    pub async fn with_steps(&self, mut summary: Summary) -> Result<Summary> {
        if let Some(rehearsal) = &self.rehearsal {
            let read = |(entry, _): (Option<Box<storage::Entry>>, _)| {
                future::ok(entry.map(|entry| Step { action: Action::Read, name: entry.file.name }))
            };
            summary.steps = self.entries(Appetite::Heads).try_filter_map(read).try_collect().await?;
            // A shard writes its receipt before its files, and again after them.
            let mut seen = HashSet::new();
            summary.steps.extend(rehearsal.lock().drain(..).filter(|step| seen.insert(step.clone())));
        }
        Ok(summary)
    }

    /// Starts to open `entries` for their starts alone. If it `may_stop` at the first, it opens few ahead.
    pub fn heads(&self, entries: Entries, may_stop: bool) -> Result<Intake> {
        let appetite = if may_stop { Appetite::Some } else { Appetite::Heads };
        self.intake(entries, Reader { appetite, is_last: false, needs: Need::Records }, self.stop.child_token())
    }

    /// Starts to fetch and open files, until `stop`.
    pub fn intake(
        &self,
        entries: Entries,
        Reader { appetite, is_last, needs }: Reader,
        stop: CancellationToken,
    ) -> Result<Intake> {
        let (budget, has_downloads) = (self.budget, self.has_downloads);
        let (pace, pipes) = (Pace { budget, appetite }, Playback { pipes: self.pipes.clone(), records: !is_last });
        let neighbours = Neighbours {
            finder: self.expander.finder.clone(),
            pace: Pace {
                budget: Budget { block_size: 512 << 10, ..budget.for_side_output() },
                appetite: Appetite::All,
            },
            pipes: pipes.clone(),
            runtime: tokio::runtime::Handle::current(),
            stop: stop.clone(),
        };
        let (feed, halve) = Feed::start(entries, pipes, pace, stop);
        // Compressed files need less read-ahead than plain ones, and memory to be decompressed into.
        let share = if has_downloads { budget.fetch / 2 } else { budget.fetch };
        let (max_window, pool) = budget.divide_decoding(share);
        let opener = Opener {
            rules: Rules { keep_ends: needs == Need::Values || self.rules.keep_ends, ..self.rules.clone() },
            failures: self.failures(),
            is_raw: needs == Need::Text,
            encoding: self.encoding.clone(),
            compression: self.settings.selecting.compression,
            members: self.expander.members.clone(),
            max_window,
            neighbours,
            first_file: self.first_file.clone(),
            temp_dir: self.settings.writing.temp_dir.clone(),
        };
        Intake::start(feed, opener, pace, halve.map(move |()| pool).boxed())
    }

    /// For an output beside the job's own, which `flag` names.
    pub async fn side_rules(&self, flag: &'static str) -> Result<StageRules> {
        self.stage_rules(flag, self.budget.for_side_output(), self.stop.child_token()).await
    }

    async fn stage_rules(&self, flag: &'static str, budget: Budget, stop: CancellationToken) -> Result<StageRules> {
        let (sources, Finder { selecting, linked, .. }) = (self.sources.clone(), self.expander.finder.clone());
        let planned = self.shard.iter().flat_map(|_| &self.settings.selecting.sources);
        let sources: Vec<_> = planned
            .map(|text| Source { text: text.clone(), optional: true, is_literal: false })
            .chain(sources.iter().cloned())
            .collect();
        let claims = (flag, self.claims.clone());
        let guard = storage::blocking(move || SourceGuard::new(&sources, selecting, linked, claims)).await??;
        let writing = &self.settings.writing;
        Ok(StageRules {
            overwrite: writing.overwrite || self.is_rerun,
            creates_folders: writing.creates_folders,
            temp_dir: writing.temp_dir.clone(),
            budget,
            guard,
            rehearsal: self.rehearsal.clone(),
            stop,
        })
    }

    /// An output beside the job's own.
    pub async fn side(
        &self,
        (flag, template): (&'static str, Template),
        spelling: Spelling,
        stdout: Option<Box<dyn Write + Send>>,
    ) -> Result<Side> {
        let spelling = Spelling { guards_formulas: self.settings.writing.spelling.guards_formulas, ..spelling };
        let (form, writing) = (Form::choose(&spelling, template.ending())?, self.settings.writing.for_side());
        let rules = self.side_rules(flag).await?;
        Output::open((template, form), &writing, stdout, self.stores(), rules).await.map(Side::new)
    }

    pub async fn output(
        &self,
        destination: Destination,
        stdout: Option<Box<dyn Write + Send>>,
        stop: CancellationToken,
    ) -> Result<(Output, Vec<Lane>)> {
        let rules = self.stage_rules("-o", self.budget, stop).await?;
        Output::open(destination, &self.settings.writing, stdout, self.stores(), rules).await
    }
}
