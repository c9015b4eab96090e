//! The public face of a job.

use std::io::{Read, Write};
use std::sync::Arc;
use std::time::Instant;

use futures::stream::{self, BoxStream};
use futures::{Stream, StreamExt, TryFutureExt, TryStreamExt, future};
use tokio_util::sync::CancellationToken;

use super::advice;
use super::batches::{Batches, BlockingBatches};
use super::diagnose::AMBIGUOUS_QUOTE;
use super::execute::Destination;
use super::load::{Loaded, load};
use super::progress::Progress;
use super::run::Run;
use super::shards::receipt::{self, Receipts};
use super::shards::{Shard, planner};
use super::side::Note;
use super::summary::Summary;
use crate::columns::check_rules;
use crate::error::{Error, Result};
use crate::options::{Options, RECORD_TYPE, Settings};
use crate::output::{Container, Form, Numbering, Template};
use crate::storage::{self, Appetite, Input, SourceFile};

/// A job whose options have been checked, ready to run once.
///
/// It runs inside the caller's tokio runtime, which needs its I/O and time drivers. The runtime does only I/O: parsing
/// has threads of its own. Dropping a running job stops it, and it then removes what it has staged in the background.
pub struct Job {
    /// As they were given, and with their schema and preset.
    options: (Options, Options),
    settings: Settings,
    shard: Option<Arc<Shard>>,
    stdin: Option<Input>,
    stdout: Option<Box<dyn Write + Send>>,
    stop: CancellationToken,
    progress: Progress,
}

/// Stops a [`Job`] from another task or thread.
#[derive(Clone, Debug)]
pub struct Stopper(pub(super) CancellationToken);

impl Stopper {
    /// The job removes what it has staged, and fails with [`ErrorKind::Stopped`](crate::ErrorKind::Stopped).
    pub fn stop(&self) {
        self.0.cancel();
    }
}

impl Job {
    /// Checks the options. Nothing is read yet but a job file, a schema and a plan, for which it blocks.
    ///
    /// # Errors
    /// If an option has a value that no job can use.
    pub fn new(options: Options) -> Result<Self> {
        let Loaded { given, completed, shard } = load(options)?;
        let settings = Settings::check(completed.clone())?;
        settings.tables.iter().try_for_each(check_rules)?;
        Ok(Self {
            settings,
            options: (given, completed),
            shard,
            stdin: None,
            stdout: None,
            stop: CancellationToken::new(),
            progress: Progress::default(),
        })
    }

    /// Reads the source `-` from `reader`, in place of standard input.
    #[must_use]
    pub fn with_reader(self, reader: impl Read + Send + 'static) -> Self {
        Self { stdin: Some(Box::new(reader)), ..self }
    }

    /// Writes the output `-` to `writer`, in place of standard output.
    #[must_use]
    pub fn with_writer(self, writer: impl Write + Send + 'static) -> Self {
        Self { stdout: Some(Box::new(writer)), ..self }
    }

    /// Its options, with those of its job file, its schema, its preset and its plan.
    pub fn options(&self) -> &Options {
        &self.options.1
    }

    /// Whether another job with the same options would read the same input. It is false if the options name standard
    /// input or a pipe.
    pub fn is_repeatable(&self) -> bool {
        let mut inputs = (self.options.1.sources.iter().flatten())
            .chain(&self.settings.selecting.files_from)
            .chain(&self.settings.read_first);
        !inputs.any(|input| storage::Location::parse(input).is_ok_and(|location| location.is_consumable()))
    }

    /// A handle that stops this job.
    pub fn stopper(&self) -> Stopper {
        Stopper(self.stop.clone())
    }

    /// A handle that tells how far this job has come. To learn their size, the job then lists its files twice.
    pub fn progress(&self) -> Progress {
        self.progress.watched()
    }

    /// The files that the job would read, in order. The stream ends at its first error, as which a stop counts.
    pub fn list(self) -> impl Stream<Item = Result<SourceFile>> + Send + Unpin {
        let stop = self.stop.clone();
        let entries = Run::prepare((self.settings, self.shard), None, self.stdin, self.stop)
            .map_ok(|run| run.entries(Appetite::Heads));
        let files = entries.try_flatten_stream().try_filter_map(|(entry, _)| future::ok(entry.map(|entry| entry.file)));
        // A listing that was stopped must not pass for a complete one.
        let next = |state: Option<(BoxStream<'static, Result<SourceFile>>, CancellationToken)>| async move {
            let (mut files, stop) = state?;
            let item = stop.run_until_cancelled(files.next()).await.unwrap_or_else(|| Some(Err(Error::stopped())))?;
            let state = item.is_ok().then_some((files, stop));
            Some((item, state))
        };
        stream::unfold(Some((files.boxed(), stop)), next).fuse().boxed()
    }

    /// Looks at the start of every file, and returns a commented job file that gives the same rows as these options.
    ///
    /// # Errors
    /// If a file cannot be opened, or two delimiters fit it equally. Damaged rows are no error here.
    pub async fn sniff(self) -> Result<String> {
        let _stop_if_dropped = self.stop.clone().drop_guard();
        let run = Run::prepare((self.settings, self.shard), None, self.stdin, self.stop).await?;
        let (summary, names) = run.read_heads().await?;
        let survey = run.survey_columns(run.settings.shaping().union.then(|| names.clone())).await?;
        if let Some(error) = &survey.cut_short_by {
            // The job file would pin one of the two readings.
            if error.code() == Some(AMBIGUOUS_QUOTE) {
                return Err(error.clone());
            }
            tracing::warn!("types are inferred only from the rows before this: {error}");
        }
        advice::job_file(&self.options, (&summary, &names), &survey)
    }

    /// Checks every record, and writes nothing. The count is [`Summary::rows_written`].
    ///
    /// # Errors
    /// The first problem in the order of the input.
    pub async fn count(self) -> Result<Summary> {
        self.spawn(None).await
    }

    /// Writes all rows to one output, which is `-` unless the options name another.
    ///
    /// # Errors
    /// The first problem in the order of the input. No file has then been published, but a pipe may have had rows.
    pub async fn convert(self) -> Result<Summary> {
        let template = self.template()?;
        if let Some(column) = template.columns().first() {
            return Err(Error::usage(format!("convert writes one file, and the output has a {{{column}}} in it"))
                .with_help("use split for one file per value, or write {{ and }} for braces"));
        }
        self.write(template).await
    }

    /// Writes one file for each value of the columns that the output names, as in `out/{region}.csv`.
    ///
    /// # Errors
    /// The first problem in the order of the input. No file has then been published, unless the error lists it.
    pub async fn split(self) -> Result<Summary> {
        let template = self.template()?;
        if template.columns().is_empty() {
            return Err(Error::usage("a split needs an output that names the column to split by")
                .with_help("pass -o 'out/{region}.csv', with your column in the braces"));
        }
        self.write(template).await
    }

    /// Pins the files, their dialect and their types, and cuts them into `shards`. Returns the plan as JSON, and also
    /// writes it if the options name an output.
    ///
    /// A job with that `plan` and a `shard` reads one shard. The shards in their order give the rows of a single job.
    ///
    /// # Errors
    /// If a source is a pipe or has a secret in its URL, or an option needs all rows in one process.
    pub async fn plan(self) -> Result<String> {
        if self.shard.is_some() {
            return Err(Error::usage("--plan has no meaning for plan"));
        }
        let _stop_if_dropped = self.stop.clone().drop_guard();
        let run = Run::prepare((self.settings, None), None, self.stdin, self.stop).await?;
        let plan = planner::plan(&run, &self.options.1).await?;
        if let Some(to) = run.settings.writing.output.as_deref().filter(|to| *to != "-") {
            Note::claim(&run, "-o", to).await?.publish(plan.clone()).await?;
        }
        Ok(plan)
    }

    /// Checks that every shard of the options' `plan` has written its files, and writes their manifest.
    ///
    /// # Errors
    /// If a shard is missing or has failed, or the shards did not all write the same output.
    pub async fn commit(self) -> Result<Summary> {
        let Some(shard) = self.shard.filter(|shard| shard.number.is_none()) else {
            return Err(Error::usage("a commit takes a plan, and no --shard"));
        };
        let run = Run::prepare((self.settings, Some(shard.clone())), None, None, self.stop).await?;
        run.with_steps(receipt::commit(&run, &shard).await?).await
    }

    /// The rows as a stream of Arrow batches, with types inferred unless the options say otherwise.
    ///
    /// There is always a first batch, which may be empty, unless the job fails before it. The stream ends at its
    /// first error, and dropping it stops the job. Since batches cannot be taken back, a value that does not fit the
    /// type inferred from the first 10,000 rows is an error.
    ///
    /// ```
    /// use flatwater::{Job, Options};
    /// use futures::TryStreamExt;
    ///
    /// # tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
    /// let options = Options { sources: Some(vec!["examples/orders.csv".into()]), ..Options::default() };
    /// let (mut batches, mut rows) = (Job::new(options)?.batches(), 0);
    /// while let Some(batch) = batches.try_next().await? {
    ///     rows += batch.num_rows();
    /// }
    /// assert_eq!((rows, batches.summary().unwrap().rows_written), (12, 12));
    /// # Ok::<(), flatwater::Error>(())
    /// # })?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn batches(self) -> Batches {
        Batches::new(self)
    }

    /// The same as [`Job::batches`] for a caller with no runtime. The job starts at once, on threads of its own.
    ///
    /// ```
    /// use flatwater::arrow_array::{cast::AsArray, types::Int64Type};
    /// use flatwater::{Job, Options};
    ///
    /// let options = Options { sources: Some(vec!["-".into()]), columns: Some("zip:text".parse()?), ..Options::default() };
    /// let job = Job::new(options)?.with_reader("zip,qty\n10001,3\n90210,4\n".as_bytes());
    /// let mut total = 0;
    /// for batch in job.blocking_batches()? {
    ///     total += batch?["qty"].as_primitive::<Int64Type>().iter().flatten().sum::<i64>();
    /// }
    /// assert_eq!(total, 7);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// If no thread can be started.
    pub fn blocking_batches(self) -> Result<BlockingBatches> {
        BlockingBatches::new(self.batches())
    }

    /// For a look at the start of the input, which fetches little whatever the budget.
    #[cfg(feature = "cli")]
    pub(super) async fn prepare_to_peek(mut self) -> Result<Run> {
        let wishes = &mut self.settings.wishes;
        (wishes.block_size, wishes.read_ahead) = (wishes.block_size.or(Some(256 << 10)), wishes.read_ahead.or(Some(1)));
        wishes.chunk_size.get_or_insert(64 << 10);
        Run::prepare((self.settings, self.shard), None, self.stdin, self.stop).await
    }

    pub(super) async fn collect(self, container: Container) -> Result<Summary> {
        let destination = (Template::literal("-")?, Form::Columnar(container));
        self.with_writer(std::io::sink()).spawn(Some(destination)).await
    }

    fn template(&self) -> Result<Template> {
        let writing = &self.settings.writing;
        match writing.output.as_deref().unwrap_or("-") {
            "-" if writing.roll.is_on() => {
                Err(Error::usage("standard output cannot roll over").with_help("name a file with -o"))
            }
            "-" => Template::literal("-"),
            output => Template::parse(output, Numbering { rolls: writing.roll.is_on(), shard: self.options.1.shard }),
        }
    }

    async fn write(mut self, template: Template) -> Result<Summary> {
        let (settings, form) = (&self.settings, Form::choose(&self.settings.writing.spelling, template.ending())?);
        if settings.writing.prunes && !template.is_split() {
            return Err(Error::usage("--prune has no meaning for convert"));
        }
        let output = settings.writing.output.as_deref().unwrap_or("-");
        let mut destinations: Vec<_> =
            [&settings.rejects, &settings.summary, &settings.writing.report, &settings.writing.schema]
                .into_iter()
                .flatten()
                .map(String::as_str)
                .collect();
        destinations.push(output);
        if let Some(twice) = (1..destinations.len()).find(|&n| destinations[..n].contains(&destinations[n])) {
            return Err(Error::usage(format!(
                "two outputs would be written to {}",
                storage::Location::parse(destinations[twice])?
            ))
            .with_help("give -o, --rejects, --summary, --report and --out-schema a place each"));
        }
        self.settings.tables.iter_mut().for_each(|table| table.infers_time = !form.is_parquet());
        self.spawn(Some((template, form))).await
    }

    /// On a task of its own, so that it cleans up even if the caller's future is dropped.
    async fn spawn(self, destination: Option<Destination>) -> Result<Summary> {
        if self.shard.as_ref().is_some_and(|shard| shard.number.is_none()) {
            return Err(Error::usage("--plan needs --shard, which says the shard to read"));
        }
        let is_by_type = |(template, _): &Destination| template.columns().iter().any(|key| key == RECORD_TYPE);
        if let tables @ [_, _, ..] = &self.settings.tables[..]
            && destination.as_ref().is_some_and(|destination| !is_by_type(destination))
        {
            let names: Vec<_> = tables.iter().filter_map(|table| table.record_type.as_deref()).collect();
            return Err(Error::usage("the record types have different columns, and cannot share an output")
                .with_help(format!("choose one with --record-type: {}", names.join(", ")))
                .with_help("or write them all with split and -o 'out/{record_type}.csv'"));
        }
        let (start, _stop_if_dropped) = (Instant::now(), self.stop.clone().drop_guard());
        let run = async move {
            let mut run =
                Run::prepare((self.settings, self.shard), destination.as_ref(), self.stdin, self.stop).await?;
            let receipts = match run
                .shard
                .clone()
                .filter(|_| destination.as_ref().is_some_and(|(template, _)| template.is_numbered))
            {
                Some(shard) => Receipts::open(&run, &shard, &self.options.1).await?,
                None => None,
            };
            run.progress = self.progress;
            run.is_rerun = receipts.as_ref().is_some_and(|receipts| receipts.is_rerun);
            let outcome = run.execute(destination, self.stdout, (start, receipts.as_ref())).await;
            if let Some(receipts) = receipts {
                receipts.close(outcome.as_ref().err()).await;
            }
            run.with_steps(outcome?).await
        };
        storage::joined(tokio::spawn(run).await)?
    }
}
