//! Parquet, Arrow files and Arrow batches, read back by the Arrow project's own readers.

use std::fs::File;
use std::path::Path;

use fastrand::Rng;
use flatwater::arrow_array::cast::AsArray;
use flatwater::arrow_array::temporal_conversions::{date32_to_datetime, time64us_to_time, timestamp_us_to_datetime};
use flatwater::arrow_array::types::{
    Date32Type, Decimal128Type, Float64Type, Int64Type, Time64MicrosecondType, TimestampMicrosecondType,
};
use flatwater::arrow_array::{Array, RecordBatch};
use flatwater::arrow_schema::{DataType, Schema};
use flatwater::{ErrorKind, Job};
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

use crate::harness::{Folder, options};

const COLUMNS: &str =
    "t:text,i:int,f:float,d:decimal(12,2),w:decimal(38,5),b:bool,day:date,at:time,ts:timestamp,tz:timestamptz";

/// A value as it would be written in CSV.
fn text(array: &dyn Array, n: usize) -> String {
    let trimmed = |text: String| if text.contains('.') { text.trim_end_matches('0').to_owned() } else { text };
    match array.data_type() {
        _ if array.is_null(n) => String::new(),
        DataType::Utf8 if array.as_string::<i32>().value(n).is_empty() => "\"\"".into(),
        DataType::Utf8 => array.as_string::<i32>().value(n).into(),
        DataType::Int64 => array.as_primitive::<Int64Type>().value(n).to_string(),
        DataType::Float64 => format!("{:e}", array.as_primitive::<Float64Type>().value(n)),
        DataType::Decimal128(..) => array.as_primitive::<Decimal128Type>().value_as_string(n),
        DataType::Boolean => array.as_boolean().value(n).to_string(),
        DataType::Date32 => date32_to_datetime(array.as_primitive::<Date32Type>().value(n)).unwrap().date().to_string(),
        DataType::Time64(_) => {
            trimmed(time64us_to_time(array.as_primitive::<Time64MicrosecondType>().value(n)).unwrap().to_string())
        }
        DataType::Timestamp(_, zone) => {
            let moment = timestamp_us_to_datetime(array.as_primitive::<TimestampMicrosecondType>().value(n)).unwrap();
            trimmed(format!("{moment:?}")) + if zone.is_some() { "Z" } else { "" }
        }
        other => panic!("{other}"),
    }
}

/// The types, and the rows as lines.
fn table(schema: &Schema, batches: impl Iterator<Item = RecordBatch>) -> (Vec<String>, Vec<String>) {
    let row = |batch: &RecordBatch, n| batch.columns().iter().map(|array| text(array, n)).collect::<Vec<_>>().join(",");
    let rows = batches.flat_map(|batch| (0..batch.num_rows()).map(move |n| row(&batch, n))).collect();
    (schema.fields().iter().map(|field| field.data_type().to_string()).collect(), rows)
}

pub fn read_parquet(path: &Path) -> (Vec<String>, Vec<String>) {
    let reader = ParquetRecordBatchReaderBuilder::try_new(File::open(path).unwrap()).unwrap();
    table(&reader.schema().clone(), reader.build().unwrap().map(Result::unwrap))
}

fn read_arrow(path: &Path) -> (Vec<String>, Vec<String>) {
    let reader = arrow_ipc::reader::FileReader::try_new(File::open(path).unwrap(), None).unwrap();
    table(&reader.schema(), reader.map(Result::unwrap))
}

/// Rows of [`COLUMNS`]. In each stretch, a column has few values or many, and few nulls or many.
fn rows(random: &mut Rng, count: usize) -> Vec<String> {
    let mut moods = [(0, 0); 10];
    let row = |n: usize| {
        if n.is_multiple_of(3000) {
            moods = moods.map(|_| ([1, 5, 300, u64::MAX][random.usize(..4)], [0, 0, 20, 255][random.usize(..4)]));
        }
        let values = moods.iter().enumerate().map(|(column, &(values, nulls))| {
            let mut r = Rng::with_seed(random.u64(..values));
            let day = format!("{:04}-{:02}-{:02}", r.u32(1..=9999), r.u32(1..=12), r.u32(1..=28));
            let time = format!(
                "{:02}:{:02}:{:02}{}",
                r.u32(..24),
                r.u32(..60),
                r.u32(..60),
                ["", ".5", ".000001"][r.usize(..3)]
            );
            match column {
                _ if column > 0 && random.u8(..255) < nulls => String::new(),
                0 => ["\"\"".into(), "é".repeat(r.usize(1..50)), r.u64(..).to_string()][r.usize(..8).min(2)].clone(),
                1 => (r.i64(..) >> [0, 10, 40, 60][values as usize % 4]).to_string(),
                2 => format!("{:e}", f64::from_bits(r.u64(..))),
                3 => format!("{}.{:02}", r.i64(1..9_999_999_999) * [1, -1][r.usize(..2)], r.u8(..100)),
                4 => format!("{}.{:05}", r.i128(..) >> 20, r.u32(..100_000)),
                5 => r.bool().to_string(),
                6 => day,
                7 => time,
                _ => format!("{day}T{time}{}", if column == 9 { "Z" } else { "" }),
            }
        });
        values.collect::<Vec<_>>().join(",")
    };
    (0..count).map(row).collect()
}

#[test]
fn every_type_survives_parquet_and_arrow() {
    let mut random = Rng::with_seed(1);
    let runs = [
        (1, ""),
        (200, "--chunk-size 100"),
        (13_000, "--chunk-size 30000 --threads 4"),
        (13_000, "--out-compression zstd"),
        (130, "--out-compression none"),
    ];
    for (count, flags) in runs {
        let rows = rows(&mut random, count);
        let folder = Folder::with(&[("in.csv", rows.join("\n"))]);
        folder.run(&format!("convert in.csv --no-header --columns {COLUMNS} -o out.parquet {flags}")).ok();
        folder.run(&format!("convert in.csv --no-header --columns {COLUMNS} -o out.arrow")).ok();
        let (parquet, arrow) = (read_parquet(&folder.join("out.parquet")), read_arrow(&folder.join("out.arrow")));
        assert_eq!(parquet.1.iter().zip(&rows).find(|(found, expected)| found != expected), None, "{flags}");
        assert!(parquet.1.len() == count && parquet == arrow, "{:?} {:?}", parquet.0, arrow.0);
    }
}

#[test]
fn a_split_keeps_each_values_rows_in_order_through_its_spill() {
    let rows = rows(&mut Rng::with_seed(2), 20_000);
    let keyed: String = rows.iter().enumerate().map(|(n, row)| format!("{},{row}\n", n.trailing_zeros())).collect();
    let folder = Folder::with(&[("in.csv", keyed)]);
    for (extension, read) in [("parquet", read_parquet as fn(&Path) -> _), ("arrow", read_arrow)] {
        folder
            .run(&format!(
                "split in.csv --no-header --columns k:int,{COLUMNS} --drop k -o out/{{k}}.{extension} --memory 48MiB"
            ))
            .ok();
        for key in [0, 1, 7, 64] {
            let expected = rows.iter().enumerate().filter(|(n, _)| n.trailing_zeros() == key).map(|(_, row)| row);
            assert!(read(&folder.join(&format!("out/{key}.{extension}"))).1.iter().eq(expected), "{key}");
        }
    }
}

#[test]
fn each_row_group_has_true_bounds() {
    let rows: String = (0..600_000).map(|n| format!("{n},{}\n", ["b", "", "a"][n % 3])).collect();
    let folder = Folder::with(&[("in.csv", format!("id,k\n{rows}600000,{}\n", "z".repeat(100)))]);
    folder.run("convert in.csv -o out.parquet --chunk-size 100000").ok();
    let reader = ParquetRecordBatchReaderBuilder::try_new(File::open(folder.join("out.parquet")).unwrap()).unwrap();
    let [first, last] = reader.metadata().row_groups() else { panic!("it should have two row groups") };
    let bounds = |group: &parquet::file::metadata::RowGroupMetaData, column| {
        let statistics = group.column(column).statistics().unwrap();
        [statistics.min_bytes_opt(), statistics.max_bytes_opt()].map(|bound| bound.unwrap().to_vec())
    };
    assert_eq!(bounds(first, 0), [0, first.num_rows() - 1].map(i64::to_le_bytes));
    assert_eq!(bounds(last, 0), [first.num_rows(), 600_000].map(i64::to_le_bytes));
    assert_eq!(bounds(first, 1), [b"a", b"b"]);
    assert_eq!(bounds(last, 1)[1], format!("{}{{", "z".repeat(63)).as_bytes());
    assert_eq!(
        [first, last].map(|group| group.column(1).statistics().unwrap().null_count_opt().unwrap()).iter().sum::<u64>(),
        200_000
    );
}

#[test]
fn a_table_with_no_rows_keeps_its_columns() {
    let folder = Folder::with(&[("in.csv", "a,b\n")]);
    folder.run("convert in.csv -o out.parquet --columns b:int").ok();
    assert_eq!(read_parquet(&folder.join("out.parquet")), (vec!["Utf8".into(), "Int64".into()], vec![]));
    let batches = Job::new(options("sources = ['-']")).unwrap().with_reader(&b"a,b\n"[..]).blocking_batches().unwrap();
    assert_eq!(
        batches.map(|batch| batch.map(|batch| (batch.num_columns(), batch.num_rows()))).collect::<Vec<_>>(),
        [Ok((2, 0))]
    );
}

#[test]
fn batches_come_in_order_and_end_at_the_first_error() {
    let input = format!("n\n{}x\n", (0..5000).map(|n| format!("{n}\n")).collect::<String>());
    let job = Job::new(options("sources = ['-']\ncolumns = 'n:int'\nchunk_size = '100'\nthreads = 3")).unwrap();
    let mut batches: Vec<_> = job.with_reader(std::io::Cursor::new(input)).blocking_batches().unwrap().collect();
    let error = batches.pop().unwrap().unwrap_err();
    assert_eq!((error.kind(), error.place().unwrap().line), (ErrorKind::BadData, 5002));
    let numbers =
        batches.into_iter().flat_map(|batch| batch.unwrap()["n"].as_primitive::<Int64Type>().values().to_vec());
    assert!(numbers.eq(0..5000));
}

#[test]
fn a_small_budget_makes_many_row_groups_and_refuses_too_many_columns() {
    let mut random = Rng::with_seed(3);
    let rows: Vec<String> = (0..50).map(|_| random.alphabetic().to_string().repeat(2_500_000)).collect();
    let folder =
        Folder::with(&[("in.csv", format!("v\n{}", rows.join("\n"))), ("wide.csv", "1,".repeat(2000) + "1\n")]);
    folder.run("convert in.csv -o out.parquet --out-compression none --all-text --memory 48MiB").ok();
    let reader = ParquetRecordBatchReaderBuilder::try_new(File::open(folder.join("out.parquet")).unwrap()).unwrap();
    assert!(reader.metadata().num_row_groups() > 15, "{}", reader.metadata().num_row_groups());
    assert!(read_parquet(&folder.join("out.parquet")).1 == rows);
    folder.run("convert wide.csv -o wide.parquet --memory 48MiB").fails(2, &["2001", "--memory", "--select"]);
}
