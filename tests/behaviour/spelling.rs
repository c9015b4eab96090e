//! How text outputs and DBF tables spell their rows.

use fastrand::Rng;
use flatwater::ErrorKind;

use crate::harness::{
    Folder, assert_error_code, assert_fails, assert_fails_with_kind, assert_mentions, assert_reads, read,
};

const INPUT: &str = "a,b\nx y,\n\"\",\"1,\"\"2\"\"\"\nNULL,é\n";

#[test]
fn marks_quoting_and_line_ends_are_chosen() {
    assert_reads(INPUT, "out_quoting = 'always'", "\"a\",\"b\"\n\"x y\",\n\"\",\"1,\"\"2\"\"\"\n\"NULL\",\"é\"\n");
    assert_reads(
        INPUT,
        "out_null = 'NULL'\nout_quote = \"'\"\nout_delimiter = '||'",
        "a||b\nx y||NULL\n''||1,\"2\"\n'NULL'||é\n",
    );
    assert_reads("a\n1\n2\n", "out_record_end = 'crlf'", "a\r\n1\r\n2\r\n");
    assert_reads("a\n1\n2\n", "out_final_end = false", "a\n1\n2");
    assert_reads("a\n1\n2\n", "out_final_end = false\nout_header = false\nout_record_end = '~'", "1~2");
}

#[test]
fn without_quotes_a_value_that_breaks_its_row_is_an_error_unless_forced() {
    let outcome = read(INPUT, "out_quoting = 'never'");
    assert_eq!(outcome.text, "a,b\nx y,\n");
    assert_error_code(
        &outcome.end.unwrap_err(),
        "needs_quotes",
        &["in.csv, line 3", "column \"b\"", "--out-quoting forced"],
    );
    assert_reads(INPUT, "out_quoting = 'forced'", "a,b\nx y,\n,1,\"2\"\nNULL,é\n");
    assert_reads(INPUT, "out_quote = 'none'\nout_delimiter = ';'", "a;b\nx y;\n;1,\"2\"\nNULL;é\n");
    assert_fails(
        "a,b\nx|,y\n",
        "out_quoting = 'never'\nout_delimiter = '||'",
        "needs_quotes",
        &["line 2, column \"a\""],
    );
}

#[test]
fn formulas_are_guarded_on_request() {
    assert_reads(
        "=a,b\n=1+1,-5\n\" @x,\",-1+A1\n",
        "guard_formulas = true\nheader = true\nskip_lines = 0",
        "'=a,b\n'=1+1,-5\n\"' @x,\",'-1+A1\n",
    );
}

#[test]
fn any_encoding_is_written_and_a_character_that_it_lacks_is_an_error() {
    let folder = Folder::with(&[("in.csv", "a\né\n"), ("wide.csv", "a,b\n1,2\n3,€\n")]);
    let bytes = |flags: &str| {
        folder.run(&format!("convert in.csv -o out --overwrite {flags}")).ok();
        std::fs::read(folder.join("out")).unwrap()
    };
    assert_eq!(bytes("--out-encoding latin-1 --bom always"), b"a\n\xE9\n");
    assert_eq!(bytes("--out-encoding utf-16be"), b"\xFE\xFF\0a\0\n\0\xE9\0\n");
    assert_eq!(bytes("--out-encoding utf-16 --bom never"), b"a\0\n\0\xE9\0\n\0");
    assert_eq!(bytes("--bom always"), "\u{feff}a\né\n".as_bytes());
    assert_eq!(bytes("--out-encoding cp037"), b"\x81\x15\x51\x15");
    folder.run_json("convert wide.csv -o new.csv --out-encoding latin-1").fails_with_code(
        1,
        "unwritable_character",
        &["€", "line 3", "column \"b\""],
    );
    assert!(!folder.join("new.csv").exists());
}

#[test]
fn numbers_and_dates_are_written_by_masks() {
    let written = |kind: &str, mask: &str, value: &str, more: &str| {
        let job = format!(
            "out_header = false\nout_delimiter = '|'\n{more}\ncolumns = [{{ name = 'v', type = '{kind}', out_mask = \"{mask}\" }}]"
        );
        let outcome = read(format!("v\n{value}\n"), &job);
        outcome.end.unwrap();
        outcome.text.trim_end().to_owned()
    };
    for (mask, value, expected) in [
        ("#,##0.00;(#,##0.00)", "-9876543.215", "(9,876,543.22)"),
        ("0.00", "0.125", "0.12"),
        ("0.00", "99.995", "100.00"),
        ("0.0", "-0.04", "0.0"),
        ("0.0", "0.06", "0.1"),
        ("#.##", "0", "0"),
        ("#.0#", "0.25", ".25"),
        ("00000", "-17", "-00017"),
        ("#,##,##0", "12345678", "1,23,45,678"),
        ("0.#%", "0.1234", "12.3%"),
        ("0.00E00", "0.009996", "1.00E-02"),
    ] {
        assert_eq!((mask, &*written("decimal(18,6)", mask, value, "")), (mask, expected));
    }
    assert_eq!(written("float", "#,##0.0", "1e21", "out_decimal_mark = ','"), "1.000.000.000.000.000.000.000,0");
    assert_eq!(written("date", "EEEE d MMMM yyyy", "2027-02-01", "locale = 'fr'"), "lundi 1 février 2027");
    assert_eq!(written("date", "yyyy-'W'ww-u", "2027-01-02", ""), "2026-W53-6");
    assert_eq!(
        written("timestamptz", "%d %b %y %I:%M %p %z", "2027-01-02T01:05:00+01:00", ""),
        "02 Jan 27 12:05 AM +0000"
    );
    assert_eq!(written("time", "HHmmss.SSS", "07:08:09.25", ""), "070809.250");
    let job = "columns = 'n:decimal(4,1),d:date'\nout_decimal_mark = ','\nout_date_mask = 'dd.MM.yyyy'\nto = 'jsonl'";
    assert_reads("n,d\n1.5,2027-01-02\n", job, "{\"n\":\"1,5\",\"d\":\"02.01.2027\"}\n");
    assert_fails_with_kind(
        "d\n2027-01-02\n",
        "out_date_mask = 'dd.MM.yyyy'",
        ErrorKind::Usage,
        &["--out-date-mask", "--columns"],
    );
}

#[test]
fn xml_is_well_formed_for_any_name_or_value() {
    let expected = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<dataroot>\n\
                    <row><_x0031_st_x0020__x003C_a_x003E_>&lt;&amp;]]&gt;&#13;_x0001__x005F_x0041_</_x0031_st_x0020__x003C_a_x003E_><Größe></Größe></row>\n\
                    <row><Größe>_xFFFF_</Größe></row>\n</dataroot>\n";
    assert_reads("1st <a>,Größe\n\"<&]]>\r\x01_x0041_\",\"\"\n,\u{FFFF}\n", "to = 'xml'", expected);
}

#[test]
fn fixed_width_text_is_padded_and_never_cut() {
    let (input, job) = ("name,n\nKöln,-12\n,3\n", "columns = 'n:int'\nout_widths = [5, 4]\n");
    assert_reads(input, job, "Köln  -12\n        3\n");
    assert_reads(
        input,
        &format!("{job}out_pad = '0'\nout_header = true\nout_width_unit = 'bytes'"),
        "name n   \nKöln-012\n     0003\n",
    );
    assert_fails("name,n\nAachen,1\n", job, "value_too_long", &["Aachen", "6", "5", "line 2", "--truncate"]);
    assert_fails("name,n\n\"a\nb\",1\n", job, "needs_quotes", &["line 2", "--out-record-end"]);
    assert_fails_with_kind(input, "out_widths = [5]", ErrorKind::Usage, &["--out-widths", "1", "2"]);
}

#[test]
fn a_dbf_table_is_as_wide_as_its_values_and_has_short_names() {
    let input = "customer_name,customer_number,price,day,ok,x\nJosé,7,1.5,2027-01-02,true,0.25\n,-1234,,,,1e300\n";
    let folder = Folder::with(&[("in.csv", input), ("long.csv", &format!("a\n{}\n", "é".repeat(128)))]);
    let run = folder.run("convert in.csv -o t.dbf --out-encoding cp850 --columns customer_number:int,price:decimal(6,2),day:date,ok:bool,x:float");
    assert_mentions(&run.stderr, &["customer_number", "customer_2", "--rename"]);
    let expected = "customer_n,customer_2,price,day,ok,x\nJosé,7,1.50,2027-01-02,true,0.25\n,-1234,,,,1e+300\n";
    assert_eq!(folder.run("convert t.dbf").ok(), expected);
    folder.run_json("convert long.csv -o long.dbf --out-encoding utf-8").fails_with_code(
        1,
        "value_too_long",
        &["256", "line 2"],
    );
}

#[test]
fn options_that_a_format_has_no_use_for_are_refused_by_name() {
    let folder = Folder::with(&[("in.csv", "a\n1\n")]);
    for (flags, facts) in [
        ("-o a.xml --out-quoting always", &["--out-quoting", "XML"][..]),
        ("-o a.parquet --out-date-mask yyyy", &["--out-date-mask", "Parquet"]),
        ("-o a.parquet.gz", &["Parquet", "--out-compression"]),
        ("-o a.csv.gz --out-compression zstd", &["--out-compression"]),
        ("--to fixed", &["--out-widths"]),
        ("--out-null a,b", &["--out-null"]),
        ("--roll-rows 5", &["-o"]),
    ] {
        folder.run(&format!("convert in.csv {flags}")).fails(2, facts);
    }
}

/// Hostile values, as far as the format can hold them, in a table whose first column is a number.
fn hostile_table(random: &mut Rng, alphabet: &[&str], has_empty_text: bool) -> String {
    let mut text = "id,b,c\n".to_owned();
    for id in 0..random.usize(1..30) {
        text += &id.to_string();
        for _ in 0..2 {
            let value: String = (0..random.usize(..6)).map(|_| *random.choice(alphabet).unwrap()).collect();
            let value = if has_empty_text { &value } else { value.trim_matches(' ') };
            text += &if value.is_empty() && (random.bool() || !has_empty_text) {
                ",".into()
            } else {
                format!(",\"{}\"", value.replace('"', "\"\""))
            };
        }
        text += "\n";
    }
    text
}

#[test]
fn whatever_is_written_reads_back_equal() {
    let mut random = Rng::with_seed(6);
    for round in 0..120 {
        let mut pick = |choices: &[&'static str]| *random.choice(choices).unwrap();
        let (encoding, own) = *[
            ("utf-8", "😀"),
            ("utf-16be", "😀"),
            ("utf-32", "€"),
            ("cp850", "é"),
            ("shift-jis", "ソ"),
            ("gb18030", "😀"),
            ("cp037", "é"),
        ]
        .get(round % 7)
        .unwrap();
        let mut alphabet = vec!["a", "1", " ", ",", ";", "|", "~", "\"", "'", "\\", "N", "#", "\t", own];
        let (name, mut flags) = match round % 5 {
            0 => (
                "out.txt",
                format!(
                    "--out-widths 3,20,24 --out-width-unit chars --out-record-end {}",
                    pick(&["lf", "crlf", "none"])
                ),
            ),
            1 if ["utf-8", "cp850", "shift-jis"].contains(&encoding) => ("out.dbf", String::new()),
            _ => {
                alphabet.extend(
                    ["\n", "\r", "\r\n", "\x1A"].into_iter().filter(|mark| *mark != "\x1A" || encoding != "cp037"),
                );
                let (delimiter, quote) = (pick(&[",", "tab", "||", ";~"]), pick(&["\"", "'"]));
                let (end, null, quoting) = (
                    pick(&["lf", "crlf", "cr", "#\\n"]),
                    pick(&["", "", "--out-null N"]),
                    pick(&["needed", "needed", "always"]),
                );
                (
                    "out.csv",
                    format!(
                        "--out-delimiter {delimiter} --out-quote {quote} --out-record-end {end} {null} --out-quoting {quoting}"
                    ),
                )
            }
        };
        let packing = if name == "out.dbf" { "" } else { pick(&["", ".gz", ".zst"]) };
        if name != "out.dbf" {
            flags += &format!(
                " {} {} --bom {}",
                pick(&["--out-header", "--no-out-header"]),
                pick(&["", "--no-out-final-end"]),
                pick(&["auto", "always"])
            );
        }
        flags += pick(&["", " --roll-rows 4", " --roll-bytes 300"]);
        let chunk = pick(&["7", "100", "64k"]);
        let folder = Folder::with(&[("in.csv", hostile_table(&mut random, &alphabet, name == "out.csv"))]);
        let line = format!(
            "convert in.csv -d , --columns id:int -o out/{name}{packing} --out-schema s.toml --out-encoding {encoding} --chunk-size {chunk} {flags}"
        );
        folder.run(&line).ok();
        let back = folder.run("convert out --schema s.toml --to jsonl");
        assert_eq!(back.code, Some(0), "{line}\n{}", back.stderr);
        assert_eq!(
            back.stdout,
            folder.run("convert in.csv -d , --columns id:int --to jsonl").ok(),
            "{line}\n{}",
            back.stderr
        );
    }
}

#[test]
fn a_value_that_would_read_back_as_another_is_refused() {
    let folder = Folder::with(&[("in.csv", "a\nNULL\n\né\nｱ\n")]);
    for (flags, code, fact) in [
        ("--keep-blank-lines --no-out-final-end", "needs_quotes", "line 3"),
        ("--out-null NULL --out-widths 5", "needs_quotes", "--out-null"),
        ("--out-encoding ascii", "unwritable_character", "é"),
        ("--out-encoding iso-2022-jp --drop-lines é", "unwritable_character", "ｱ"),
        ("-o out.dbf", "unwritable_character", "ｱ"),
    ] {
        folder.run_json(&format!("convert in.csv --header {flags}")).fails_with_code(1, code, &[fact]);
    }
}
