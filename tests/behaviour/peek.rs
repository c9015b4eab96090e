//! `peek`, as a table and raw.

use std::fs::File;
use std::io::Read;
use std::process::Stdio;

use rustix::pty::{self, OpenptFlags};
use rustix::termios::{Winsize, tcsetwinsize};

use crate::harness::{Folder, assert_mentions};
use crate::server::Server;

/// What a terminal of this width shows, and the end that a command writes to.
pub fn terminal(width: u16) -> (File, Stdio) {
    let screen = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    rustix::io::fcntl_setfd(&screen, rustix::io::FdFlags::CLOEXEC).unwrap();
    pty::grantpt(&screen).and_then(|()| pty::unlockpt(&screen)).unwrap();
    let line = File::options().write(true).open(pty::ptsname(&screen, []).unwrap().to_str().unwrap()).unwrap();
    tcsetwinsize(&line, Winsize { ws_row: 24, ws_col: width, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
    (screen.into(), line.into())
}

fn on_terminal(folder: &Folder, line: &str, width: u16) -> String {
    let ((mut screen, terminal), mut shown) = (terminal(width), Vec::new());
    let mut child = folder.command(line).stdout(terminal).spawn().unwrap();
    _ = screen.read_to_end(&mut shown);
    assert!(child.wait().unwrap().success());
    String::from_utf8(shown).unwrap().replace("\r\n", "\n")
}

#[test]
fn the_table_has_what_was_detected_and_types_from_beyond_its_rows() {
    let folder = Folder::with(&[("in.csv", "Sales\n\nid;name;n\n1;東京;5\n22;\"a\x1B[2J\nb\";\n3;x;0,5\n4;y\n")]);
    let run = folder.run("peek in.csv --limit 2");
    assert_mentions(&run.stderr, &["warning: ", "in.csv", "8"]);
    let expected = r#"in.csv: UTF-8, delimiter ';', quote '"', 2 lines skipped, header
NOTE

 id  name                       n
int  text           decimal(18,1)
---  -------------  -------------
  1  東京                       5
 22  a\u{1b}[2J\nb              ∅
"#;
    let stdout = run.ok();
    let note = stdout.lines().nth(1).unwrap();
    assert_mentions(note, &["note: ", "2", "--skip-lines"]);
    assert_eq!(stdout, expected.replace("NOTE", note));
    let run = folder.run_json("peek in.csv");
    assert_mentions(&run.stdout, &["0,5"]);
    run.fails_with_code(1, "too_few_fields", &["line 8", "--raw"]);
}

#[test]
fn a_terminal_gets_the_columns_that_fit_and_the_names_of_the_rest() {
    let long = "x".repeat(90);
    let folder = Folder::with(&[("in.csv", format!("id,one,two,three,four\n1,{long},{long},{long},4\n"))]);
    let shown = on_terminal(&folder, "peek in.csv", 40);
    assert_mentions(
        &shown,
        &["\n  1  xxxxxxxxxxxxxxx…  xxxxxxxxxxxxxxx…\n", "2 more columns", "three (text), four (int)"],
    );
    let raw = on_terminal(&folder, "peek in.csv --raw", 80);
    assert!(raw.lines().all(|line| line.chars().count() <= 80) && raw.contains("270\n"), "{raw}");
}

#[test]
fn raw_lines_are_shown_whatever_is_wrong_with_them() {
    let folder = Folder::with(&[
        ("in.txt", &b"Title\r\n\r\nab,cd,\xFF\x07ghijk\n1,2,3\n"[..]),
        ("t.csv", b"Title\n\na,b\n1,2\n"),
    ]);
    let expected = "in.txt: UTF-8\n\n           10\n   ....+....|....\n1  Title␍␊\n2  ␍␊\n3  ab,cd,�␇ghijk␊\n";
    assert_eq!(folder.run("peek in.txt --raw --limit 3").ok(), expected);
    assert_mentions(&folder.run("peek in.txt --raw --encoding latin-1").ok(), &["ab,cd,ÿ␇g"]);
    assert!(folder.run("peek t.csv --raw --from-data").ok().ends_with("   ....\n4  1,2␊\n"));
    assert_mentions(&folder.run("peek t.csv --raw --widths 2,2 --record-length 4").ok(), &["1  Titl\n2  e␊␊a\n"]);
}

#[test]
fn a_peek_fetches_little_of_a_large_object() {
    let mut random = fastrand::Rng::with_seed(1);
    let row = |n| format!("{n},{}\n", std::iter::repeat_with(|| random.alphanumeric()).take(2000).collect::<String>());
    let text = "id,text\n".to_owned() + &(0..6000).map(row).collect::<String>();
    let server = Server::with(&[("in.csv", text.as_str())]);
    server.run("convert s3://b/in.csv -o s3://b/in.csv.zst").ok();
    for flags in ["", ".zst", " --raw", ".zst --raw --from-data"] {
        server.bucket().bytes_sent = 0;
        assert_mentions(&server.run(&format!("peek s3://b/in.csv{flags} --memory 8GiB")).ok(), &[&text[10..40]]);
        assert!(server.bucket().bytes_sent < 4 << 20, "{flags}");
    }
}
