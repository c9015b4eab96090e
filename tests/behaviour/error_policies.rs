//! How skipping a row, a record or a file affects the data after it.

use crate::harness::{Folder, assert_fails, assert_reads};

#[test]
fn repeats_the_value_of_a_rejected_row() {
    let job = "repeat = true\non_error = 'skip-row'\ncolumns = 'n:int'";
    assert_reads("k,n\nHull,1\nYork,many\n,2\n,3\n", job, "k,n\nHull,1\nYork,2\nYork,3\n");
    assert_reads("k,n\nHull,1\nYork,1.5\n,x\nBath,y\n,2\n", job, "k,n\nHull,1\nBath,2\n");
}

#[test]
fn rejects_rows_that_would_repeat_a_value_of_a_damaged_record() {
    for damaged in [&b"York,2,9"[..], b"\"York\"x,2", b"Y\xFFrk,2"] {
        let input = [b"k,n\nHull,1\n", damaged, b"\n,3\nBath,4\n,5\n"].concat();
        let summary = assert_reads(input, "repeat = true\non_error = 'skip-row'", "k,n\nHull,1\nBath,4\nBath,5\n");
        assert_eq!(summary.rows_rejected, 2);
    }
}

#[test]
fn skip_file_judges_files_against_the_declared_columns() {
    for first in ["error\ntimeout\n", "code,reason,retry\n503,busy,1\n"] {
        let directory = Folder::with(&[("in/0.csv", first), ("in/1.csv", "p,n\na,1\n"), ("in/2.csv", "p,n\nb,2\n")]);
        for flags in ["--select p,n", "--columns p,n:int", "--columns n:int", "--names p,n"] {
            assert_eq!(
                directory.run(&format!("convert in --on-error skip-file {flags}")).ok(),
                "p,n\na,1\nb,2\n",
                "{flags}"
            );
        }
        directory.run_json("convert in --on-error skip-file").fails_with_code(
            1,
            "other_columns",
            &["in/0.csv", "--select"],
        );
    }
}

#[test]
fn a_skipped_record_orphans_children_only_if_it_parses_as_their_parent() {
    let job = "record_type = 'item'\nunknown_records = 'skip'\nout_header = false
        [[record_types]]\nname = 'order'\nid = 'O'\ncolumns = 'tag,number:int'
        [[record_types]]\nname = 'item'\nid = 'I'\nparent = 'order'\ncarry = ['number']\ncolumns = 'tag,part'";
    let create_input = |unknown: &str| format!("O,1\nI,nut\n{unknown}\nI,pin\n");
    for unknown in ["C,fragile", "C,2,3", "C"] {
        assert_reads(create_input(unknown), job, "1,I,nut\n1,I,pin\n");
    }
    for unknown in ["0,2", "o,2"] {
        assert_fails(create_input(unknown), job, "orphan_record", &["line 4"]);
    }
}

#[test]
fn the_rejects_of_a_failed_job_do_not_depend_on_the_chunk_size() {
    let directory = Folder::with(&[("in.csv", format!("n,city\n1,Hull,x\n2,Łódź\n{}", "3,York,x\n".repeat(200)))]);
    let read_rejects = |chunk_size: usize| {
        let flags = format!("--on-error skip-row --rejects {chunk_size}.csv --chunk-size {chunk_size}");
        directory
            .run_json(&format!("convert in.csv -o out.csv -d , --header --skip-lines 0 --out-encoding ascii {flags}"))
            .fails_with_code(1, "unwritable_character", &["line 3"]);
        directory.read(&format!("{chunk_size}.csv"))
    };
    assert_eq!([read_rejects(3), read_rejects(100)], [read_rejects(100_000), read_rejects(200_000)]);
}
