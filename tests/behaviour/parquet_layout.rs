//! The physical layout of Parquet output, on which other engines depend.
#![cfg(feature = "parquet")]

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::Path;

use parquet::basic::{ColumnOrder, Encoding, Type};
use parquet::column::page::Page;
use parquet::file::reader::{FileReader, SerializedFileReader};

use crate::columnar::read_parquet;
use crate::harness::Folder;

fn open_parquet(path: &Path) -> SerializedFileReader<File> {
    SerializedFileReader::new(File::open(path).unwrap()).unwrap()
}

/// The pages of each column chunk.
fn read_chunks(path: &Path) -> Vec<Vec<Page>> {
    let reader = open_parquet(path);
    let mut chunks = Vec::new();
    for group_index in 0..reader.num_row_groups() {
        let group = reader.get_row_group(group_index).unwrap();
        for column_index in 0..group.num_columns() {
            chunks.push(group.get_column_page_reader(column_index).unwrap().map(Result::unwrap).collect());
        }
    }
    chunks
}

/// Text, integer, float and timestamp columns. Each alternates between few and many distinct values, at its own period.
fn create_wide_table() -> Folder {
    let mut random = fastrand::Rng::with_seed(13);
    let mut text = (0..16).map(|column| format!("c{column}")).collect::<Vec<_>>().join(",") + "\n";
    for row in 0..12_000 {
        let values = (0..16).map(|column| {
            let has_many_values = row / (700 * (column + 1)) % 2 == 1;
            let number = if has_many_values { random.u32(..) } else { random.u32(..5) };
            match column % 4 {
                0 => format!("text-{number:040}"),
                1 => (number as usize + row * usize::from(column == 1)).to_string(),
                2 => format!("{number}e-3"),
                _ => format!("2026-03-01T{:02}:{:02}:00.{:06}", number % 24, number % 60, number % 999_983),
            }
        });
        text += &(values.collect::<Vec<_>>().join(",") + "\n");
    }
    Folder::with(&[("in.csv", text)])
}

#[test]
fn dictionary_pages_precede_plain_pages_and_no_other_encoding_is_used() {
    let work_directory = create_wide_table();
    let mut mixed_chunk_count = 0;
    for flags in ["--threads 8", "--threads 8 --chunk-size 64KiB", "--threads 3 --chunk-size 16KiB --memory 48MiB"] {
        work_directory.run(&format!("convert in.csv -o out.parquet --overwrite {flags}")).ok();
        for pages in read_chunks(&work_directory.join("out.parquet")) {
            let has_dictionary = pages[0].is_dictionary_page();
            let data_pages = &pages[usize::from(has_dictionary)..];
            assert!(data_pages.iter().all(|page| matches!(page, Page::DataPage { .. })));
            let mut encodings: Vec<_> = data_pages.iter().map(Page::encoding).collect();
            encodings.dedup();
            match (has_dictionary, &encodings[..]) {
                (true, [Encoding::RLE_DICTIONARY, Encoding::PLAIN]) => mixed_chunk_count += 1,
                (true, [Encoding::RLE_DICTIONARY]) | (false, [Encoding::PLAIN]) => {}
                layout => panic!("{flags}: {layout:?}"),
            }
        }
    }
    assert!(mixed_chunk_count > 0, "no dictionary overflowed, so the page order was not tested");
}

#[test]
fn repeated_runs_with_many_threads_write_identical_bytes() {
    let work_directory = create_wide_table();
    for (command, output) in
        [("convert", "all.parquet"), ("convert --roll-bytes 300KiB", "part.parquet"), ("split", "{c3:yyyy}.parquet")]
    {
        let write_files = || {
            work_directory.run(&format!("{command} in.csv -o out/{output} --threads 8 --chunk-size 64KiB")).ok();
            let paths = work_directory.files("out").into_keys().map(|name| work_directory.join("out").join(name));
            let files: Vec<_> = paths.map(|path| fs::read(path).unwrap()).collect();
            fs::remove_dir_all(work_directory.join("out")).unwrap();
            files
        };
        let expected = write_files();
        assert!(!expected.is_empty() && (0..2).all(|_| write_files() == expected), "{command}");
    }
}

#[test]
fn the_footer_has_version_1_type_defined_order_and_int32_decimals() {
    let work_directory =
        Folder::with(&[("in.csv", "f,small,nine,ten,inferred\n-0.5,0.1,-9999999.99,99999999.99,12.25\n")]);
    work_directory
        .run("convert in.csv -o out.parquet --columns f:float,small:decimal(1,1),nine:decimal(9,2),ten:decimal(10,2)")
        .ok();
    let reader = open_parquet(&work_directory.join("out.parquet"));
    let footer = reader.metadata().file_metadata();
    assert_eq!(footer.version(), 1);
    let orders = footer.column_orders().unwrap();
    assert!(orders.iter().all(|order| matches!(order, ColumnOrder::TYPE_DEFINED_ORDER(_))), "{orders:?}");
    let types = [0, 1, 2, 3].map(|index| footer.schema_descr().column(index).physical_type());
    assert_eq!(types, [Type::DOUBLE, Type::INT32, Type::INT32, Type::INT64]);
    assert!(reader.metadata().row_group(0).column(0).statistics().unwrap().min_bytes_opt().is_some());
    assert_eq!(read_parquet(&work_directory.join("out.parquet")).1, ["-5e-1,0.1,-9999999.99,99999999.99,12.25"]);
}

#[test]
fn does_not_infer_time() {
    let work_directory = Folder::with(&[("in.csv", "a,b,c\n09:15:00,09:15,9:15 PM\n23:59:59.5,17:00,1:00 AM\n")]);
    for (index, flags) in ["", "--infer"].into_iter().enumerate() {
        work_directory.run(&format!("convert in.csv -o {index}.parquet {flags}")).ok();
        let (types, rows) = read_parquet(&work_directory.join(&format!("{index}.parquet")));
        assert_eq!(types, ["Utf8"; 3]);
        assert_eq!(rows[0], "09:15:00,09:15,9:15 PM");
    }
}

#[test]
fn never_writes_a_file_with_no_columns() {
    for input in ["", "\n\n", "\u{FEFF}"] {
        let work_directory = Folder::with(&[("in.csv", input)]);
        work_directory.run_json("convert in.csv -o out.parquet").fails_with_code(1, "no_columns", &["--names"]);
        assert_eq!(work_directory.entries(), ["in.csv"]);
        work_directory.run("convert in.csv -o out.parquet --names a,b").ok();
        assert_eq!(read_parquet(&work_directory.join("out.parquet")).0.len(), 2);
    }
}

#[test]
fn each_file_holds_only_its_own_dictionary_values() {
    let rows: String = (0..6000).map(|row| format!("k{},<customer-{:04}>\n", row / 1500, row / 20)).collect();
    let work_directory = Folder::with(&[("in.csv", format!("key,name\n{rows}"))]);
    let find_names = |text: &str| -> BTreeSet<String> {
        text.split("<customer-").skip(1).filter_map(|rest| Some(rest.get(..5)?.strip_suffix('>')?.to_owned())).collect()
    };
    for (directory, line) in [
        ("rows", "convert in.csv -o rows/part.parquet --roll-rows 700"),
        ("bytes", "convert in.csv -o bytes/part.parquet --roll-bytes 4KiB"),
        ("keys", "split in.csv -o keys/{key}.parquet --roll-rows 1000"),
    ] {
        work_directory.run(&format!("{line} --out-compression none --threads 4")).ok();
        let files = work_directory.files(directory);
        assert!(files.len() > 1, "{line}");
        for (name, content) in files {
            let path = work_directory.join(directory).join(&name);
            assert_eq!(find_names(&content), find_names(&read_parquet(&path).1.concat()), "{directory}/{name}");
            assert!(directory != "bytes" || path.metadata().unwrap().len() < 8 << 10, "{name}");
        }
    }
}
