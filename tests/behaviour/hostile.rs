//! Seeded properties: on random hostile input, every strategy gives the reference machine's rows and errors.

use std::collections::BTreeSet;

use fastrand::Rng;
use flatwater::{Error, Format, Kernel, Options, Size};

use crate::harness::{Folder, Row, convert, options};

const AWKWARD: [&str; 14] = ["a", "bc", "1,2\n", ",", "\"", "\"\"", "\n", "\r\n", "\r", " ", "é", "€", "\t", "\\"];

const ODD_OPTIONS: [&str; 24] = [
    "on_error = 'skip-row'",
    "on_error = 'skip-row'\nmax_length = 9\nadd = ['row', 'line']",
    "on_error = 'null-field'\nmax_length = 9\nadd = ['error_fields']",
    "on_error = 'skip-row'\nrequired = true\nmax_errors = 5",
    "on_error = 'skip-row'\nfooter_lines = 1",
    "repeat = true\ntrim = 'both'",
    "escape = '\\'",
    "escapes = 'postgres'\nescape = '\\'",
    "escapes = 'quoted'\nescape = '\\'",
    "loose_quotes = true",
    "breaks_in_quotes = false",
    "delimiter_in_quotes = false\nignore_extra_columns = true\nallow_short_rows = true",
    "record_end = 'lf'\nignore_extra_columns = true\nallow_short_rows = true",
    "record_end = 'xt'\nloose_quotes = true\nignore_extra_columns = true\nallow_short_rows = true",
    "delimiter = 'tte'\nloose_quotes = true\nignore_extra_columns = true\nallow_short_rows = true",
    "skip_space = true",
    "footer_lines = 1",
    "footer_lines = 3\nfooter_match = 'e'",
    "drop_lines = ['^text']\nstop_at = ['€€']",
    "add = ['row', 'line']",
    "null = ['text']\nempty = 'text'",
    "encoding = 'windows-1253'",
    "encoding = 'gbk'",
    "wrapped_lines = 1\nquote = 'none'\nignore_extra_columns = true\nallow_short_rows = true",
];

/// A valid table, and its rows. Values look like records, so that guesses go wrong.
fn table(random: &mut Rng) -> (Vec<u8>, Vec<Row>) {
    let (width, calm) = (random.usize(1..5), random.usize(..4) * 8);
    let mut text = (0..width).map(|n| format!("c{n}")).collect::<Vec<_>>().join(",");
    let mut rows = Vec::new();
    for _ in 0..random.usize(..40) {
        text += ["\n", "\r\n", "\r", "\n\n"][random.usize(..4)];
        let mut value = |_| {
            let pieces = (0..random.usize(..8)).map(|_| *AWKWARD.get(random.usize(..14 + calm)).unwrap_or(&"text"));
            Some(pieces.collect::<String>()).filter(|value| !value.is_empty() || random.bool())
        };
        let mut row: Row = (0..width).map(&mut value).collect();
        if row.iter().all(Option::is_none) {
            row[0] = Some("x".into());
        }
        let spell = |value: &Option<String>| match value {
            None => String::new(),
            Some(value)
                if value.contains([',', '\n', '\r'])
                    || value.starts_with('"')
                    || value.trim().is_empty()
                    || random.bool() =>
            {
                format!("\"{}\"", value.replace('"', "\"\""))
            }
            Some(value) => value.clone(),
        };
        text += &row.iter().map(spell).collect::<Vec<_>>().join(",");
        rows.push(row);
    }
    text += ["", "\n", "\r\n"][random.usize(..3)];
    (text.into_bytes(), rows)
}

fn strategy(random: &mut Rng, kernel: Kernel) -> Options {
    let most = [1, 4, 40, 400, 4000][random.usize(..5)];
    let (chunk_size, threads) = (Some(Size(random.usize(1..=most))), Some(random.usize(1..=8)));
    Options { kernel: Some(kernel), chunk_size, threads, ..Options::default() }
}

fn from_stdin(to: Format) -> Options {
    let plain = "sources = ['-']\ndelimiter = ','\nescape = 'none'\nheader = true\nskip_lines = 0\ntrailing_delimiter = false\nskip_space = false";
    Options { to: Some(to), ..options(plain) }
}

#[test]
fn valid_tables_read_as_they_were_written() {
    let mut random = Rng::with_seed(1);
    for _ in 0..150 {
        let (text, rows) = table(&mut random);
        for kernel in Kernel::available() {
            let outcome = convert(strategy(&mut random, kernel).over(&from_stdin(Format::Jsonl)).unwrap(), &text);
            assert_eq!((outcome.end.as_ref().err(), &outcome.table().1), (None, &rows), "{}", text.escape_ascii());
        }
    }
}

#[test]
fn what_is_written_reads_back_equal_here_and_in_another_reader() {
    let mut random = Rng::with_seed(2);
    for _ in 0..150 {
        let (text, rows) = table(&mut random);
        for (format, delimiter) in [(Format::Csv, ","), (Format::Tsv, "\t")] {
            let written = convert(from_stdin(format), &text).text;
            let back = Options { delimiter: Some(delimiter.into()), ..from_stdin(Format::Jsonl) };
            assert_eq!(convert(back, written.as_bytes()).table().1, rows, "{written:?}");

            let other = csv::ReaderBuilder::new().delimiter(delimiter.as_bytes()[0]).from_reader(written.as_bytes());
            let texts: Vec<Vec<String>> = other.into_deserialize().map(Result::unwrap).collect();
            let flat = |row: &Row| row.iter().map(|value| value.clone().unwrap_or_default()).collect::<Vec<_>>();
            assert_eq!(texts, rows.iter().map(flat).collect::<Vec<_>>());
        }
    }
}

#[test]
fn damaged_tables_give_the_rows_and_the_error_of_the_reference_machine() {
    let (mut random, folder, mut codes) = (Rng::with_seed(3), Folder::empty(), BTreeSet::new());
    for _ in 0..1200 {
        let (mut text, _) = table(&mut random);
        for _ in 0..random.usize(..3) {
            let at = random.usize(..=text.len());
            match random.usize(..9) {
                0 => text.truncate(at),
                1 => _ = text.splice(0..0, *b"\xEF\xBB\xBF"),
                n => text.insert(at, b"\"\",\n\r\xFF\x1A"[n - 2]),
            }
        }
        folder.write("in.csv", &text);
        let options = Options {
            sources: Some(vec![if random.bool() { "-".into() } else { folder.join("in.csv").display().to_string() }]),
            limit: random.bool().then(|| random.u64(..60)),
            max_record_size: (random.u8(..4) == 0).then(|| Size(random.usize(1..150))),
            keep_blank_lines: Some(random.u8(..4) == 0),
            quote: (random.u8(..8) == 0).then(|| "none".into()),
            ..from_stdin([Format::Csv, Format::Tsv, Format::Jsonl][random.usize(..3)])
        };
        let more =
            (0..random.usize(..3)).map(|_| crate::harness::options(ODD_OPTIONS[random.usize(..ODD_OPTIONS.len())]));
        let options = more.fold(options, |options, more| more.over(&options).unwrap());
        let reference = convert(Options { kernel: Some(Kernel::Scalar), threads: Some(1), ..options.clone() }, &text);
        codes.extend(reference.end.as_ref().err().and_then(Error::code));
        for kernel in Kernel::available() {
            let options = strategy(&mut random, kernel).over(&options).unwrap();
            assert_eq!(convert(options.clone(), &text), reference, "{options:?} on {}", text.escape_ascii());
        }
    }
    for code in
        ["unclosed_quote", "text_after_quote", "invalid_text", "record_too_long", "too_few_fields", "too_many_fields"]
    {
        assert!(codes.contains(code), "no input caused {code}: {codes:?}");
    }
}

#[test]
fn every_record_of_a_damaged_table_is_accounted_for_at_any_chunk_size() {
    let (mut random, folder, mut rounds_with_rejects) = (Rng::with_seed(4), Folder::empty(), 0);
    for _ in 0..300 {
        let (mut text, _) = table(&mut random);
        let header = text.iter().position(|byte| b"\r\n".contains(byte)).map_or(text.len(), |end| end + 1);
        for _ in 0..random.usize(..6) * usize::from(header < text.len()) {
            text.insert(random.usize(header..=text.len()), b"\"\",\n\xFF"[random.usize(..5)]);
        }
        let options = Options {
            rejects: Some(folder.join("rejects.jsonl").display().to_string()),
            max_record_size: random.bool().then(|| Size(random.usize(20..150))),
            ..options("on_error = 'skip-row'\nmax_length = 20\noverwrite = true")
                .over(&from_stdin(Format::Jsonl))
                .unwrap()
        };
        let run = |options| (convert(options, &text), folder.read("rejects.jsonl"));
        let (reference, rejects) = run(Options { kernel: Some(Kernel::Scalar), ..options.clone() });
        if let Ok(summary) = &reference.end {
            let lines = rejects
                .lines()
                .filter_map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap()["line"].as_u64());
            assert_eq!(lines.collect::<BTreeSet<_>>().len() as u64, summary.rows_rejected);
            assert_eq!(reference.text.lines().count() as u64, summary.rows_written);
            assert_eq!(summary.rows_read, summary.rows_written + summary.rows_rejected + summary.rows_skipped);
            rounds_with_rejects += usize::from(summary.rows_rejected > 0);
        }
        let expected = (reference, rejects);
        for kernel in Kernel::available() {
            let options = strategy(&mut random, kernel).over(&options).unwrap();
            assert_eq!(run(options.clone()), expected, "{options:?} on {}", text.escape_ascii());
        }
    }
    assert!(rounds_with_rejects > 100, "only {rounds_with_rejects} jobs succeeded with rejected rows");
}
