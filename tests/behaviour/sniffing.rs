//! Files as people save them, with no flags.

use flatwater::ErrorKind;

use crate::harness::{Folder, assert_fails, assert_fails_with_kind, assert_mentions, assert_reads};

const CLEAN: &str = "id,name,price\n1,\"Doe, J\",1.5\n2,Roe,20\n3,Poe,3\n";

/// Returns what sniffing said, and checks that the job file from `sniff` gives the same rows.
#[track_caller]
fn sniffs(input: &str, expected: &str) -> String {
    let summary = assert_reads(input, "", expected);
    let folder = Folder::with(&[("in.csv", input)]);
    folder.write("job.toml", folder.run("sniff in.csv").ok());
    assert_eq!(folder.run("convert --job job.toml").ok(), expected, "{}", folder.read("job.toml"));
    summary.notes.into_iter().map(|note| note.message).collect()
}

#[test]
fn the_usual_delimiters_need_no_flag_and_no_note() {
    for mark in [";", "\t", "|", "\x01"] {
        assert_eq!(
            sniffs(&"id,name,price\n1,Doe@ J,1.5\n2,Roe,20\n3,Poe,3\n".replace(',', mark).replace('@', ","), CLEAN),
            ""
        );
    }
    sniffs(
        "\"id\";\"name\";\"price\"\r\n\"1\";\"Doe, J\";\"1.5\"\r\n\"2\";\"Roe\";\"20\"\r\n\"3\";\"Poe\";\"3\"",
        CLEAN,
    );
}

#[test]
fn decimal_commas_and_lists_do_not_win_over_the_delimiter() {
    sniffs("a;b\n1,5;2,5\n3,5;4,5\n", "a,b\n\"1,5\",\"2,5\"\n\"3,5\",\"4,5\"\n");
    sniffs("1,5;2,5\n3,5;4,5\n", "column_1,column_2\n\"1,5\",\"2,5\"\n\"3,5\",\"4,5\"\n");
    sniffs("name;tags\na;1,2,3\nb;4,5,6\n", "name,tags\na,\"1,2,3\"\nb,\"4,5,6\"\n");
}

#[test]
fn a_true_tie_names_both_and_a_sep_line_settles_it() {
    assert_fails_with_kind("a,b;c\nd,e;f\n", "", ErrorKind::BadData, &["--delimiter ','", "--delimiter ';'"]);
    sniffs("sep=;\na,b;c\nd,e;f\n", "\"a,b\",c\n\"d,e\",f\n");
    sniffs("\"sep=,\"\r\na,b;c\nd,e;f\n", "a,b;c\nd,e;f\n");
}

#[test]
fn one_column_stays_one_column() {
    for input in [
        "name\nAnn Lee\nBob Ray\nCy Doe\n",
        "full name\nAnn Lee\nBob Ray\n",
        "url\nhttp://a\nhttp://b\n",
        "note\na;b\nc\nd\ne\n",
    ] {
        assert_eq!(sniffs(input, input), "");
    }
    sniffs(
        "2026-01-01 08:00:00\n2026-01-02 09:00:00\n2026-01-03 10:00:00\n",
        "column_1\n2026-01-01 08:00:00\n2026-01-02 09:00:00\n2026-01-03 10:00:00\n",
    );
}

#[test]
fn a_rare_delimiter_is_taken_on_strong_evidence_and_said() {
    assert_mentions(&sniffs("id name price\n1 \"Doe, J\" 1.5\n2 Roe 20\n3 Poe 3\n", CLEAN), &["' '", "--delimiter"]);
    assert_mentions(&sniffs("id||name||price\n1||Doe, J||1.5\n2||Roe||20\n3||Poe||3\n", CLEAN), &["'||'"]);
    assert_mentions(&sniffs("id^name^price\n1^Doe, J^1.5\n2^Roe^20\n3^Poe^3\n", CLEAN), &["'^'"]);
}

#[test]
fn titles_metadata_and_comments_are_skipped_and_said() {
    for above in [
        "Prices\n",
        "Prices, \"week 9\n\n",
        "Prices,,\n,,\n",
        "Account:,123\nDate:,2026-01-01\n\n",
        "# made by, me, today\n// b\n",
    ] {
        assert_mentions(&sniffs(&format!("{above}{CLEAN}"), CLEAN), &["--skip-lines"]);
    }
    sniffs("People;;\nname;city;job\nAnn;Oslo;cook\n", "name,city,job\nAnn,Oslo,cook\n");
    sniffs("Sales, by day, final\nAccount:,7\na,b\n1,2\n", "a,b\n1,2\n");
    sniffs(
        &("Key:,value\n".repeat(20) + &CLEAN.replace("3,Poe,3\n", &"3,Poe,3\n".repeat(30))),
        &(CLEAN.to_owned() + &"3,Poe,3\n".repeat(29)),
    );
    sniffs("Daily report\nid,name,price\n", "id,name,price\n");
    assert_fails(format!("Title\n\n{CLEAN}4,x\n"), "", "too_few_fields", &["line 7"]);
}

#[test]
fn a_last_comment_of_the_tables_width_is_the_header() {
    assert_mentions(&sniffs(&format!("# about\n#{CLEAN}"), CLEAN), &["#", "--skip-lines"]);
    assert_eq!(sniffs("#,name\n1,a\n", "#,name\n1,a\n"), "");
}

#[test]
fn a_row_is_never_taken_for_a_title() {
    assert_fails("name\nSmith,John\nDoe,Jane\n", "", "too_many_fields", &["line 2", "--skip-lines"]);
    assert_fails("x,y\nr1,1,2\nr2,3,4\n", "", "too_many_fields", &["line 2", "--keep-extra-columns"]);
    assert_fails("a,b\n1,2\n3,4\nt,u,v,w,x,y,z\n", "", "too_many_fields", &["line 4"]);
    let padded = "Meetings,,,,,\nwho,when,why,,,\nAnn,May,tea,,,\nBob,June,cake,,,\nCy,July,pie,,,\nDi,May,a,b,c,d\n";
    assert_reads(padded, "select = ['who']", "who\nAnn\nBob\nCy\nDi\n");
    sniffs(",,value\na,b,c\nd,e,f\n", "column_1,column_2,value\na,b,c\nd,e,f\n");
}

#[test]
fn a_first_row_like_the_rest_is_data_unless_it_is_a_run_of_years() {
    assert_mentions(&sniffs("1,a\n2,b\n", "column_1,column_2\n1,a\n2,b\n"), &["--header"]);
    sniffs("7,a\n", "column_1,column_2\n7,a\n");
    sniffs("land,2019,2020\na,1,2\n", "land,2019,2020\na,1,2\n");
    sniffs("Ann,2019,2020\nBob,2001,2007\n", "column_1,column_2,column_3\nAnn,2019,2020\nBob,2001,2007\n");
    assert_reads("1,a\n2,b\n", "header = true", "1,a\n2,b\n");
}

#[test]
fn given_names_replace_a_header_only_if_there_plainly_is_one() {
    let job = "names = ['who', 'where']";
    assert_reads("Ann,Oslo\nBob,Rome\n", job, "who,where\nAnn,Oslo\nBob,Rome\n");
    assert_reads("WHO,Where\nBob,Rome\n", job, "who,where\nBob,Rome\n");
    assert_reads("a,b\nBob,Rome\n", &format!("{job}\nheader = true"), "who,where\nBob,Rome\n");
    assert_fails("1,2,3\n", job, "too_many_fields", &["3", "2"]);
}

#[test]
fn a_delimiter_at_the_end_of_each_line_is_dropped() {
    for input in ["a,b,\n1,2,\n3,,\n", "a,b\n1,2,\n3,,\n", "a,b,\n1,2\n3,\n"] {
        sniffs(input, "a,b\n1,2\n3,\n");
    }
    sniffs("a,b,\n1,2,\n3,4,x\n", "a,b,column_3\n1,2,\n3,4,x\n");
    assert_fails("a,b\n1,2\n3,x,\n4,5\n", "", "too_many_fields", &["line 3"]);
    assert_fails("a,b,\n1,2,\n3,4,x\n", "trailing_delimiter = true", "too_many_fields", &["line 3"]);
}

#[test]
fn a_space_after_every_delimiter_is_skipped() {
    assert_mentions(
        &sniffs("id, name, price\n1, \"Doe, J\", 1.5\n2, Roe, 20\n3, Poe, 3\n", CLEAN),
        &["--no-skip-space"],
    );
    sniffs("id, name, price\n1,\"Doe, J\", 1.5\n2, Roe, 20\n3, Poe, 3\n", CLEAN);
    sniffs("a, b\n1, x\n2,y\n", "a,b\n1, x\n2,y\n");
}

#[test]
fn another_quote_or_an_escape_is_chosen_only_where_the_plain_reading_fails_throughout() {
    sniffs("a,b\n'x,1',2\n'y,2',3\n", "a,b\n\"x,1\",2\n\"y,2\",3\n");
    sniffs("a,b\n'00123,2\n'00456,3\n", "a,b\n'00123,2\n'00456,3\n");
    sniffs("a,b\n\"x \\\"y\\\"\",1\n\"\\\"z\\\" w\",2\n", "a,b\n\"x \"\"y\"\"\",1\n\"\"\"z\"\" w\",2\n");
    sniffs("a,b\nC:\\,1\nD:\\\\x\\,2\n", "a,b\nC:\\,1\nD:\\\\x\\,2\n");
    assert_fails("a,b\n1,x\n2,\"y \\\"z\\\"\"\n3,w\n", "", "text_after_quote", &["line 3", "--escape"]);
}

#[test]
fn rows_that_look_out_of_place_stay_and_are_named() {
    for (input, flag) in [
        ("a,b\nx,1\ny,2\nTotal,3\n", "--footer-lines"),
        ("a,b\nm,kg\n1,2\n3,4\n", "--header-lines"),
        ("a,b\n1,2\na,b\n3,4\n", "--drop-lines"),
        ("a,b\n1,2\n\u{feff}a,b\n3,4\n", "--drop-lines"),
    ] {
        assert_mentions(&sniffs(input, &input.replace("\u{feff}a", "\"\u{feff}a\"")), &[flag]);
    }
}

#[test]
fn a_header_may_be_longer_than_the_sample() {
    let line = |prefix: &str| (0..30_000).map(|n| format!("{prefix}{n:09}")).collect::<Vec<_>>().join(";") + "\n";
    let folder = Folder::with(&[("in.csv", line("c") + &line("") + &line(""))]);
    assert_eq!(folder.run("convert in.csv --select c000029999").ok(), "c000029999\n000029999\n000029999\n");
}

#[test]
fn sniff_answers_for_ragged_files_and_leaves_what_differs_to_each_file() {
    let folder = Folder::with(&[
        ("ragged.csv", "a;b\n1;2\n3\n4;5;6\n"),
        ("d/1.csv", "a;b\n1;2\n"),
        ("d/2.csv", "T\n\nb|a\n4|3\n"),
    ]);
    assert_mentions(&folder.run("sniff ragged.csv").ok(), &["\ndelimiter = \";\"", "Columns: a, b"]);
    folder.write("job.toml", folder.run("sniff d --select b").ok());
    let run = folder.run("convert --job job.toml");
    assert_mentions(&run.stderr, &["warning: ", "d/2.csv", "--skip-lines"]);
    assert_eq!(run.ok(), "b\n2\n4\n");
}

#[test]
fn one_odd_cell_does_not_make_a_row_the_header() {
    for rows in ["1,Ann,K1A 0B1\n2,Di,90210\n3,Cy,10001\n", "N/A,Ann,x\n2,Bob,y\n3,Cy,z\n"] {
        assert_mentions(&sniffs(rows, &format!("column_1,column_2,column_3\n{rows}")), &["--header"]);
    }
    assert_mentions(&sniffs("id,1,2\n7,5,6\n8,6,7\n", "id,1,2\n7,5,6\n8,6,7\n"), &["--no-header"]);
}

#[test]
fn values_and_names_may_start_with_a_comment_mark() {
    for input in [
        "#order,name,qty\n#1,Ann,1\n#2,Bob,2\nTotal,,3\n",
        "#ff0000,red\n#00ff00,green\nnone,clear\nblack,black\n",
        "%CPU,cmd\n1.5,a\n2.5,b\n",
    ] {
        sniffs(input, input);
    }
}

#[test]
fn a_narrower_table_above_is_no_title() {
    assert_fails("id,name\n1,Ann\n2,Bob\nid,name,age\n3,Cy,4\n4,Di,5\n5,Ed,6\n", "", "too_many_fields", &["line 4"]);
    assert_fails("name,city\nAnn,Rome,IT,x\nBob,Oslo,NO,y\nCy,Bern,CH,z\n", "", "too_many_fields", &["line 2"]);
    let rows = "1,Ann,,\n2,Bob,x,TBD\n3,Cy,1,2\n4,Di,3,4\n5,Ed,5,6\n";
    sniffs(&format!("id,name,,\n{rows}"), &format!("id,name,column_3,column_4\n{rows}"));
    sniffs("name,,\nAnn,Rome,IT\nBob,Oslo,NO\n", "name,column_2,column_3\nAnn,Rome,IT\nBob,Oslo,NO\n");
}

#[test]
fn titles_are_known_above_narrow_tables_of_text() {
    let table = "name,city\nAnn,Rome\nBob,Oslo\n";
    for above in ["Staff list\n", "Staff list,\n", "Report,Sales\nOwner,Ann\n\n", "# Made on Jan 5, 2026\n"] {
        assert_mentions(&sniffs(&format!("{above}{table}"), table), &["--skip-lines"]);
    }
    sniffs("Title\n\nemail\na@x\nb@x\n", "email\na@x\nb@x\n");
    sniffs("Title\na,b,\n1,2\n3,4\n", "a,b\n1,2\n3,4\n");
    assert_reads("Title\na,b,c\n1,2,3\n", "ignore_extra_columns = true", "a,b,c\n1,2,3\n");
}

#[test]
fn codes_and_paths_are_one_column() {
    for input in
        ["path\nHome|Garden|Tools\nHome|Garden|Seeds\nToys|Lego|City\n", "Order ID\nINV 1001\nINV 1002\nINV 1003\n"]
    {
        sniffs(input, input);
    }
    let phones = "555 123 4567\n555 234 5678\n555 345 6789\n";
    sniffs(phones, &format!("column_1\n{phones}"));
}

#[test]
fn apostrophes_do_not_join_rows() {
    let input = "id,name\n1,'t Hooft\n2,Jones'\n3,'s-Hertogenbosch\n4,Smiths'\n";
    assert_eq!(sniffs(input, input), "");
}

#[test]
fn a_sep_line_is_no_part_of_a_page() {
    assert_reads("sep=,\na,b\n1,2\n3,4\na,b\n5,6\n", "page_lines = 2", "a,b\n1,2\n3,4\n5,6\n");
}

#[test]
fn other_formats_are_refused_by_name() {
    assert_fails(b"PAR1\x15\x04\x15", "", "not_flat", &["Parquet"]);
    assert_fails("{\"a\":1}\n{\"a\":2}\n", "", "not_flat", &["JSON", "--delimiter"]);
    assert_fails("[\n  {\n    \"a\": 1\n  }\n]\n", "", "not_flat", &["JSON"]);
    assert_reads("PAR1,PAR2\n1,2\n", "", "PAR1,PAR2\n1,2\n");
}

#[test]
fn the_line_break_after_a_last_record_end_is_no_row() {
    assert_reads("a,b~1,2~\n", "record_end = '~'\nkeep_blank_lines = true", "a,b\n1,2\n");
}
