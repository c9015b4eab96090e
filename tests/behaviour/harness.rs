//! Runs jobs: through the library under every strategy, and through the command in a folder of its own.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, LazyLock, Mutex};

use flatwater::{Error, ErrorKind, Job, Kernel, Options, Size, Summary};
use serde_json::Value;

pub type Row = Vec<Option<String>>;

pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    static RUNTIME: LazyLock<tokio::runtime::Runtime> = LazyLock::new(|| tokio::runtime::Runtime::new().unwrap());
    RUNTIME.block_on(future)
}

/// Options from the text of a job file.
pub fn options(job: &str) -> Options {
    Options::from_toml(job).unwrap()
}

#[derive(Clone, Default)]
pub struct Capture(Arc<Mutex<Vec<u8>>>);

impl Capture {
    pub fn text(&self) -> String {
        String::from_utf8(self.0.lock().unwrap().clone()).unwrap()
    }
}

impl Write for Capture {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// What a conversion delivered, and how it ended.
#[derive(Debug, PartialEq)]
pub struct Outcome {
    pub text: String,
    pub end: Result<Summary, Error>,
}

impl Outcome {
    /// The names and rows of JSON Lines output.
    pub fn table(&self) -> (Vec<String>, Vec<Row>) {
        let objects: Vec<serde_json::Map<String, Value>> =
            self.text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        let text = |value: &Value| value.as_str().map(String::from).or((!value.is_null()).then(|| value.to_string()));
        let names = objects.first().map(|first| first.keys().cloned().collect()).unwrap_or_default();
        (names, objects.iter().map(|object| object.values().map(text).collect()).collect())
    }
}

pub fn convert(options: Options, stdin: &[u8]) -> Outcome {
    let capture = Capture::default();
    let job =
        Job::new(options).map(|job| job.with_reader(io::Cursor::new(stdin.to_vec())).with_writer(capture.clone()));
    let end = job.and_then(|job| block_on(job.convert()));
    Outcome { text: capture.text(), end }
}

/// The reference machine on whole files, and then each kernel with chunks from one byte, on one thread and several.
pub fn strategies(input_size: usize) -> Vec<Options> {
    let strategy = |kernel, chunk_size: usize, threads| Options {
        kernel: Some(kernel),
        chunk_size: Some(Size(chunk_size.max(input_size / 1500))),
        threads: Some(threads),
        ..Options::default()
    };
    let kernels = Kernel::available();
    let mut all = vec![strategy(Kernel::Scalar, 1 << 20, 1)];
    all.extend(kernels.iter().map(|&kernel| strategy(kernel, 1 << 18, 2)));
    let sizes = [1, 2, 3, 5, 7, 16, 67, 150].into_iter().zip([1, 3, 2, 8].into_iter().cycle());
    all.extend(sizes.zip(kernels.iter().cycle()).map(|((size, threads), &kernel)| strategy(kernel, size, threads)));
    all
}

/// A count writes nothing, and so meets no such error.
fn is_of_output(error: &Error) -> bool {
    error.help().iter().any(|help| help.contains("--out-"))
}

/// Converts under every strategy, and checks that they agree with each other and with a count.
pub fn convert_every_way(options: &Options, input_size: usize) -> Outcome {
    let mut strategies = strategies(input_size).into_iter().map(|strategy| strategy.over(options).unwrap());
    let reference = convert(strategies.next().unwrap(), b"");
    for (n, strategy) in strategies.enumerate() {
        assert_eq!(convert(strategy.clone(), b""), reference, "{strategy:?}");
        if n % 4 == 0
            && reference.end.as_ref().err().is_none_or(|error| error.place().is_some() && !is_of_output(error))
        {
            let counted = block_on(Job::new(strategy).unwrap().count()).map(|summary| summary.rows_written);
            assert_eq!(counted, reference.end.clone().map(|summary| summary.rows_written));
        }
    }
    reference
}

/// Converts `input`, as the file `in.csv`, under every strategy.
pub fn read(input: impl AsRef<[u8]>, job: &str) -> Outcome {
    let folder = Folder::with(&[("in.csv", input.as_ref())]);
    let sources = Some(vec![folder.join("in.csv").display().to_string()]);
    convert_every_way(&Options { sources, ..options(job) }, input.as_ref().len())
}

/// Checks the output, which is CSV unless `job` says otherwise.
#[track_caller]
pub fn assert_reads(input: impl AsRef<[u8]>, job: &str, expected: &str) -> Summary {
    let outcome = read(input, job);
    let summary = outcome.end.unwrap_or_else(|error| panic!("{error}"));
    assert_eq!(outcome.text, expected);
    summary
}

/// Checks that the job fails with the error `code`. See [`assert_facts`] for `facts`.
#[track_caller]
pub fn assert_fails(input: impl AsRef<[u8]>, job: &str, code: &str, facts: &[&str]) -> Error {
    let error = read(input, job).end.expect_err("the job should fail");
    assert_error_code(&error, code, facts);
    error
}

/// Like [`assert_fails`], for an error that has no code.
#[track_caller]
pub fn assert_fails_with_kind(input: impl AsRef<[u8]>, job: &str, kind: ErrorKind, facts: &[&str]) -> Error {
    let error = read(input, job).end.expect_err("the job should fail");
    assert_error_kind(&error, kind, facts);
    error
}

#[track_caller]
pub fn assert_error_code(error: &Error, code: &str, facts: &[&str]) {
    assert_eq!(error.code(), Some(code), "{error}");
    assert_error_facts(error, facts);
}

#[track_caller]
pub fn assert_error_kind(error: &Error, kind: ErrorKind, facts: &[&str]) {
    assert_eq!(error.kind(), kind, "{error}");
    assert_error_facts(error, facts);
}

#[track_caller]
fn assert_error_facts(error: &Error, facts: &[&str]) {
    let location = error.place().map_or_else(String::new, |place| {
        let unit = if place.counts_records { "record" } else { "line" };
        format_location(&place.file, unit, Some(place.line), place.column.as_deref(), place.offset)
    });
    assert_facts(error.message(), &format!("{location}\n{error}"), facts);
}

/// Formats an error's fields as `in.csv, line 3, column "b", offset 9`, whatever its `Display` form is.
fn format_location(file: &str, unit: &str, line: Option<u64>, column: Option<&str>, offset: Option<u64>) -> String {
    let parts = [
        line.map(|line| format!(", {unit} {line}")),
        column.map(|column| format!(", column \"{column}\"")),
        offset.map(|offset| format!(", offset {offset}")),
    ];
    file.to_owned() + &parts.into_iter().flatten().collect::<String>()
}

/// Checks the facts of an error: option names, file names, column names, values, and parts of what
/// [`format_location`] returns. Wording is not a fact, so that messages can change without any test failing.
///
/// A fact matches whole tokens only: `line 3` does not match `line 30`. An integer must be in `message`, because
/// `full_text` also has line numbers and offsets.
#[track_caller]
fn assert_facts(message: &str, full_text: &str, facts: &[&str]) {
    let is_word = |character: char| character.is_ascii_alphanumeric();
    for fact in facts {
        let text = if fact.parse::<u64>().is_ok() { message } else { full_text };
        let is_found = text.match_indices(fact).any(|(start, _)| {
            let splits_first_token = fact.starts_with(is_word) && text[..start].ends_with(is_word);
            let splits_last_token = fact.ends_with(is_word) && text[start + fact.len()..].starts_with(is_word);
            !splits_first_token && !splits_last_token
        });
        assert!(is_found, "{fact:?} is not in:\n{text}");
    }
}

#[track_caller]
pub fn assert_mentions(text: &str, facts: &[&str]) {
    for fact in facts {
        assert!(text.contains(fact), "{fact:?} is not in:\n{text}");
    }
}

/// A temporary folder, in which the command runs.
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn with(files: &[(&str, impl AsRef<[u8]>)]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, content)| folder.write(name, content));
        folder
    }

    pub fn empty() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn join(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.join(name).parent().unwrap()).unwrap();
        std::fs::write(self.join(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.join(name)).unwrap()
    }

    /// Every file below a subfolder, hidden ones too, with its text. Manifests are left out.
    pub fn files(&self, subfolder: &str) -> BTreeMap<String, String> {
        fn walk(folder: &Path, prefix: &str, files: &mut BTreeMap<String, String>) {
            for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
                let name = format!("{prefix}{}", entry.file_name().display());
                match std::fs::read(entry.path()) {
                    Ok(_) if name.ends_with("_flatwater.json") => {}
                    Ok(bytes) => _ = files.insert(name, String::from_utf8_lossy(&bytes).into()),
                    Err(_) => walk(&entry.path(), &format!("{name}/"), files),
                }
            }
        }
        let mut files = BTreeMap::new();
        walk(&self.join(subfolder), "", &mut files);
        files
    }

    /// The names in the folder itself.
    pub fn entries(&self) -> Vec<String> {
        let entries = std::fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().display().to_string()).collect();
        names.sort();
        names
    }

    /// The command, with an empty environment. `line` is split at spaces, and `␣` stands for a space in an argument.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_flatwater"));
        command.args(line.split_whitespace().map(|word| word.replace('␣', " "))).current_dir(self.0.path()).env_clear();
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, line: &str) -> Run {
        Run::of(&mut self.command(line), b"")
    }

    /// Runs `line` with `--log-format json`.
    pub fn run_json(&self, line: &str) -> Run {
        self.run(&format!("{line} --log-format json"))
    }

    /// A script for `sh`, in which `$0` is the command.
    pub fn script(&self, script: &str) -> Command {
        let mut shell = Command::new("sh");
        shell.args(["-c", script, env!("CARGO_BIN_EXE_flatwater")]).current_dir(self.0.path());
        shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        shell
    }

    pub fn shell(&self, script: &str) -> Run {
        Run::of(&mut self.script(script), b"")
    }
}

#[derive(Debug)]
pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command, stdin: &[u8]) -> Self {
        let mut child = command.spawn().unwrap();
        let mut pipe = child.stdin.take().unwrap();
        std::thread::scope(|scope| {
            scope.spawn(move || pipe.write_all(stdin));
            child.wait_with_output().unwrap().into()
        })
    }

    /// Its standard output, once it is known to have succeeded.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, Some(0), "{}", self.stderr);
        self.stdout
    }

    /// Checks a failure that has no error code, and returns standard error. See [`assert_facts`] for `facts`.
    #[track_caller]
    pub fn fails(self, exit_code: i32, facts: &[&str]) -> String {
        assert_eq!(self.code, Some(exit_code), "{}", self.stderr);
        assert_facts(&self.stderr, &self.stderr, facts);
        self.stderr
    }

    /// Checks the error `code` of a run with `--log-format json`, and returns standard error.
    ///
    /// The log has no excerpt, and gives a record number as `line`.
    #[track_caller]
    pub fn fails_with_code(self, exit_code: i32, code: &str, facts: &[&str]) -> String {
        assert_eq!(self.code, Some(exit_code), "{}", self.stderr);
        let error = self.parse_error();
        assert_eq!(error["code"], code, "{error}");
        let [file, message, help] = ["file", "message", "help"].map(|key| error[key].as_str().unwrap_or_default());
        let location =
            format_location(file, "line", error["line"].as_u64(), error["column"].as_str(), error["offset"].as_u64());
        assert_facts(message, &format!("{location}\n{message}\n{help}"), facts);
        self.stderr
    }

    /// The events of a run with `--log-format json`.
    #[track_caller]
    pub fn parse_log(&self) -> Vec<Value> {
        let events: Result<_, _> = self.stderr.lines().map(serde_json::from_str).collect();
        let Ok(events) = events else { panic!("stderr is not JSON; pass --log-format json:\n{}", self.stderr) };
        events
    }

    /// The error event of a run with `--log-format json`.
    #[track_caller]
    pub fn parse_error(&self) -> Value {
        let error = self.parse_log().pop().unwrap_or_default();
        assert_eq!(error["level"], "ERROR", "{}", self.stderr);
        error
    }

    /// The value of `key` in the first event that has it, in a run with `--log-format json`.
    #[track_caller]
    pub fn get_log_field(&self, key: &str) -> Value {
        let value = self.parse_log().iter().find_map(|event| event.get(key).cloned());
        let Some(value) = value else { panic!("no event has the key {key:?}:\n{}", self.stderr) };
        value
    }

    /// The summary of a successful run with `--summary -`.
    #[track_caller]
    pub fn parse_summary(self) -> Value {
        serde_json::from_str(&self.ok()).unwrap()
    }
}

impl From<std::process::Output> for Run {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

/// A table of about 100 bytes a row, with line breaks in quotes, whose `key` has `keys` values.
pub fn table(rows: usize, keys: usize) -> String {
    let filler = "0123456789".repeat(8);
    let row = |n: usize| format!("{n},k{},{}\n", n * 7 % keys, if n % 9 == 4 { "\"a,\n\"\"b\"\"\"" } else { &filler });
    std::iter::once("id,key,text\n".to_owned()).chain((0..rows).map(row)).collect()
}

/// What a split of [`table`] by `{key}.csv` writes.
pub fn table_by_key(table: &str) -> BTreeMap<String, String> {
    let mut files = BTreeMap::new();
    for row in table.replace(",\n\"", ",\r\"").lines().skip(1) {
        let name = format!("{}.csv", row.split(',').nth(1).unwrap());
        *files.entry(name).or_insert_with(|| "id,key,text\n".to_owned()) += &(row.replace('\r', "\n") + "\n");
    }
    files
}

#[track_caller]
pub fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) {
    for _ in 0..6000 {
        if is_so() {
            return;
        }
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    panic!("gave up waiting until {what}");
}
