//! The cases in `tests/cases`, each under every strategy.

use std::path::PathBuf;

use flatwater::{ErrorKind, Format, Options};
use serde_json::Value;

use crate::harness::{
    Folder, Outcome, Row, assert_error_code, assert_error_kind, assert_reads, convert_every_way, options,
};

fn path(case: &str, name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "tests", "cases", case, name].iter().collect()
}

fn expected(case: &str) -> (Vec<String>, Vec<Row>) {
    let mut expected: Value = serde_json::from_slice(&std::fs::read(path(case, "expected.json")).unwrap()).unwrap();
    serde_json::from_value(Value::Array(vec![expected["columns"].take(), expected["rows"].take()])).unwrap()
}

/// `@` in `job` stands for the case's folder.
fn run(case: &str, source: &str, job: &str) -> Outcome {
    let (source, job) = (path(case, source), job.replace('@', &path(case, "").display().to_string()));
    let size =
        source.metadata().ok().filter(|metadata| metadata.is_file()).map_or(0, |metadata| metadata.len() as usize);
    let sources = Some(vec![source.display().to_string()]);
    convert_every_way(&Options { sources, to: Some(Format::Jsonl), ..options(&job) }, size)
}

#[track_caller]
fn gives_its_rows(case: &str, source: &str, job: &str) {
    let outcome = run(case, source, job);
    outcome.end.as_ref().unwrap_or_else(|error| panic!("{error}"));
    assert_eq!(outcome.table(), expected(case));
}

#[track_caller]
fn fails(case: &str, source: &str, job: &str, code: &str, facts: &[&str]) {
    assert_error_code(&run(case, source, job).end.unwrap_err(), code, facts);
}

#[track_caller]
fn fails_with_kind(case: &str, source: &str, job: &str, kind: ErrorKind, facts: &[&str]) {
    assert_error_kind(&run(case, source, job).end.unwrap_err(), kind, facts);
}

/// For typed values, whose spelling a JSON parser would not keep. None of them needs quotes.
#[track_caller]
fn gives_its_text(case: &str, source: &str, job: &str) {
    let (names, rows) = expected(case);
    let cells = |row: Row| row.into_iter().map(Option::unwrap_or_default).collect();
    let lines = std::iter::once(names).chain(rows.into_iter().map(cells));
    assert_reads(
        std::fs::read(path(case, source)).unwrap(),
        job,
        &lines.map(|line| line.join(",") + "\n").collect::<String>(),
    );
}

/// Splits by `key` with few open files and little memory, and reads the folder back.
#[track_caller]
fn splits_and_reads_back(case: &str, source: &str, files: usize) {
    let folder = Folder::with(&[("in.csv", std::fs::read(path(case, source)).unwrap())]);
    folder.shell("ulimit -n 128 && $0 split in.csv -o 'out/{key}.csv' --memory 64MiB").ok();
    assert_eq!((folder.files("out").len(), folder.entries()), (files, vec!["in.csv".into(), "out".into()]));
    let sources = Some(vec![folder.join("out").display().to_string()]);
    let back = crate::harness::convert(Options { sources, to: Some(Format::Jsonl), ..Options::default() }, b"");
    let [mut found, mut expected] = [back.table().1, expected(case).1];
    found.sort();
    expected.sort();
    assert_eq!(found, expected);
}

/// One test for each case, named after it.
macro_rules! cases {
    ($($case:ident: $check:ident($($argument:expr),*);)*) => {$(
        #[test]
        fn $case() {
            $check(stringify!($case), $($argument),*);
        }
    )*};
}

const MASTER: &str = "encoding = 'cp037'\nrecord_length = 21\nwidths = [4, 8, 4, 3, 2]
columns = 'id,name,amount:packed(7,2),qty:zoned,bin:binary'";

const SAP_LIST: &str = r"encoding = 'windows-1252'
widths = '2-11,13-26,28-37,39-49'
ignore_extra_columns = true
keep_lines = ['^\|\d']
columns = 'Beleg,Text,Datum:date(dd.MM.yyyy),Betrag:decimal(12,2)'
null = ['00.00.0000']
decimal_mark = ','
group_mark = '.'";

const PAYMENTS: &str =
    "record_length = 94\nrecord_type = 'entry'\nunknown_records = 'skip'\nignore_extra_columns = true
[[record_types]]
name = 'batch'\nid = '5'\ncolumns = [{ name = 'company', start = 5, width = 16 }]
[[record_types]]
name = 'entry'\nid = '6'\nparent = 'batch'
columns = [
  { name = 'account', start = 13, width = 17 },
  { name = 'amount', width = 10, implied_decimals = 2 },
  { name = 'name', start = 55, width = 22 },
]";

cases! {
    dbf_count_mismatch: fails("t.dbf", "", "wrong_count", &["t.dbf", "5", "3"]);
    dbf_cp866_deleted: gives_its_text("t.dbf", "");
    ebcdic_packed: gives_its_text("master.dat", MASTER);
    ebcdic_rdw: gives_its_rows("var.dat", "encoding = 'cp037'\nlength_prefix = 'rdw'\nwidths = '3,*'\nnames = ['id', 'note']");
    ebcdic_short_record: fails("master.dat", MASTER, "short_record", &["master.dat, record 3", "16", "21"]);
    fixed_width_bytes: gives_its_rows("b.txt", "widths = [2, 8, 3]\nwidth_unit = 'bytes'\nnames = ['id', 'place', 'n']");
    fixed_width_ragged: gives_its_rows("r.txt", "widths = [2, 8, 3]\nnames = ['id', 'txt', 'n']\nallow_short_rows = true\ntrim = 'right'");
    nacha_no_line_ends: gives_its_text("pay.ach", PAYMENTS);
    overpunch_ascii: gives_its_text("pay.txt", "widths = [3, 5]\ncolumns = 'id,amount:zoned(5,2)'");
    sap_list: gives_its_text("list.txt", SAP_LIST);

    aurora_outfile: gives_its_rows("in/dump.manifest", "preset = 'mysql'\nnames = ['id', 'txt', 'day']\nrebase = '@'");
    aws_cur_manifest: gives_its_rows("in/bill/20250301-20250401/bill-Manifest.json", "rebase = '@'");
    bcp_utf16: gives_its_rows("items.bcp", "preset = 'bcp'\nnames = ['id', 'txt', 'price']");
    cloudfront_logs: gives_its_rows("in", "preset = 'w3c-log'\nunion = true");
    drift_union: gives_its_rows("in", "union = true");
    excel_sep_line: gives_its_rows("sheet.csv", "encoding = 'windows-1252'");
    gzip_multi_member: gives_its_rows("joined.csv.gz", "");
    gzip_truncated: fails_with_kind("cut.csv.gz", "", ErrorKind::BadData, &["cut.csv.gz", "gzip"]);
    hive_ctrl_a: gives_its_rows("in", "preset = 'hive'\nnames = ['id', 'txt', 'tags']\nadd = ['partitions']");
    manifest_count_mismatch: fails("in/stock_manifest", "preset = 'redshift'\nrebase = '@'", "wrong_count", &["part_00", "3", "2"]);
    multichar_terminators: gives_its_rows("feed.dat", "delimiter = '|~|'\nrecord_end = '~#~\\r\\n'\nquote = 'none'");
    null_empty_space: gives_its_rows("n.csv", "null = ['NULL']");
    postgres_copy_text: gives_its_rows("table.copy", "preset = 'postgres'\nnames = ['id', 'txt', 'ok']");
    redshift_addquotes: gives_its_rows("stock_000.gz", "preset = 'redshift'\nquote = '\"'\nescape = '\\'\nnames = ['id', 'item', 'note']");
    redshift_escape_manifest: gives_its_rows("in/stock_manifest", "preset = 'redshift'\nescape = '\\'\nrebase = '@'");
    s3_inventory: gives_its_rows("in/2025-03-03T01-00Z/manifest.json", "rebase = '@'");
    snowflake_default_gzip: gives_its_rows("in", "preset = 'snowflake'\nnames = ['id', 'label', 'seen']");
    snowflake_doubled_null: gives_its_rows("data_0_0_0.csv.gz", "null = ['\\\\N']");
    spark_folder: gives_its_rows("in", "preset = 'spark'");
    title_and_trailer: gives_its_rows("in", "skip_lines = 2\nfooter_match = '^TRAILER,(?<rows>\\d+)'");
    trailer_missing: fails("cut.csv", "footer_match = '^TRAILER'", "bad_footer", &["cut.csv, line 4", "^TRAILER"]);
    zip_mixed_members: gives_its_rows("drop.zip", "member = 'data/*.csv*'");
    azure_cost_double_bom: gives_its_rows("in", "columns = 'Date:date(MM/dd/yyyy)'");
    decimal_exponent: gives_its_text("cost.csv", "columns = 'cost:decimal(20,10)'");
    impossible_date: fails("days.csv", "columns = 'day:date(dd/MM/yyyy)'", "no_such_date", &["days.csv, line 3, column \"day\"", "29/02/2025"]);
    inference_traps: gives_its_text("ids.csv", "infer = true");
    late_fraction: fails("late.csv.gz", "columns = 'qty:int'", "lost_digits", &["late.csv.gz, line 30002, column \"qty\"", "2.5"]);
    rejects_keep_going: gives_its_rows("mixed.csv", "columns = 'qty:int'\non_error = 'skip-row'");
    bad_utf8_late: fails("late.csv", "", "invalid_text", &["late.csv, line 302, column \"txt\"", "offset 2906", "UTF-8"]);
    crlf_at_chunk_edge: gives_its_rows("edge.csv", "");
    duplicate_headers: gives_its_rows("dup.csv", "");
    split_awkward_values: splits_and_reads_back("keys.csv", 19);
    split_many_keys: splits_and_reads_back("many.csv", 3000);
    stray_inch_quote: gives_its_rows("parts.csv", "");
    unterminated_quote: fails("open.csv", "", "unclosed_quote", &["open.csv, line 3"]);
}
