//! Which files a source selects, on disk. The integration suite asks the same of each bucket.

use std::os::unix::fs::symlink;
use std::time::{Duration, SystemTime};

use crate::harness::{Folder, Run};

fn tree() -> Folder {
    let names = [
        "d/a.csv",
        "d/a/x.csv",
        "d/a-1.csv",
        "d/B.CSV",
        "d/b.txt",
        "d/é.csv",
        "d/_SUCCESS",
        "d/.a.csv",
        "d/_temporary/1/a.csv",
        "d/_temporary/2/a.csv",
        "odd/[1].csv",
        "odd/1.csv",
    ];
    Folder::with(&names.map(|name| (name, format!("name\n{name}\n"))))
}

fn ls(folder: &Folder, line: &str) -> String {
    folder.run(&format!("ls {line}")).ok().lines().collect::<Vec<_>>().join(" ")
}

#[test]
fn a_folder_is_read_in_byte_order_without_its_hidden_names() {
    let folder = tree();
    assert_eq!(ls(&folder, "d"), "d/B.CSV d/a-1.csv d/a.csv d/a/x.csv d/b.txt d/é.csv");
    assert_eq!(ls(&folder, "d/ --no-recursive"), "d/B.CSV d/a-1.csv d/a.csv d/b.txt d/é.csv");
    assert_eq!(ls(&folder, "d/_temporary"), "d/_temporary/1/a.csv d/_temporary/2/a.csv");
    assert_eq!(folder.run_json("count d").get_log_field("files_passed_over"), 3);
}

#[test]
fn globs_take_every_wildcard() {
    let folder = tree();
    assert_eq!(ls(&folder, "d/?.csv"), "d/a.csv d/é.csv");
    assert_eq!(ls(&folder, "d/[a-b].*"), "d/a.csv d/b.txt");
    assert_eq!(ls(&folder, "**/[x1].csv"), "d/a/x.csv odd/1.csv");
    assert_eq!(ls(&folder, "{odd/1,d/{b,a}}.{txt,csv}"), "d/a.csv d/b.txt odd/1.csv");
    assert_eq!(ls(&folder, "d/{a*,*1}.csv"), "d/a-1.csv d/a.csv");
    assert_eq!(ls(&folder, "d/{a,b}"), "d/a/x.csv");
    assert_eq!(ls(&folder, "d/b*.csv d/É.csv --ignore-case"), "d/B.CSV d/é.csv");
}

#[test]
fn sources_keep_their_order_and_a_file_is_read_once() {
    assert_eq!(ls(&tree(), "d/é.csv odd/1.csv ./d/*.csv d/../d/a.csv"), "d/é.csv odd/1.csv ./d/a-1.csv ./d/a.csv");
}

#[test]
fn a_name_that_exists_is_not_a_pattern() {
    assert_eq!(ls(&tree(), "odd/[1].csv odd/[12].csv"), "odd/[1].csv odd/1.csv");
}

#[test]
fn match_and_exclude_take_the_whole_base_name() {
    let folder = tree();
    assert_eq!(ls(&folder, r"d --match .*\.csv --exclude a.*"), "d/a/x.csv d/é.csv");
    assert_eq!(ls(&folder, r"d/a.csv d/b.txt --exclude .*txt"), "d/a.csv");
    folder.run_json("ls d --match a").fails_with_code(2, "missing_file", &["--match"]);
    folder.run("ls d/b.txt --exclude .*txt").fails(2, &["d/b.txt", "--exclude"]);
    folder.run("ls d --match *.csv").fails(2, &["--match", "*.csv", r".*\.csv"]);
}

#[test]
fn a_source_that_matches_nothing_is_an_error_unless_it_is_optional() {
    let folder = tree();
    folder.run_json("convert d/a.csv gone.csv -o out.csv").fails_with_code(
        2,
        "missing_file",
        &["gone.csv", "--optional"],
    );
    folder.run_json("convert d/*.tsv -o out.csv").fails_with_code(2, "missing_file", &["d/*.tsv"]);
    folder.run_json("ls d/*SUCCESS").fails_with_code(2, "missing_file", &["d/*SUCCESS", "_"]);
    assert_eq!(folder.entries(), ["d", "odd"]);
    assert_eq!(
        ls(&folder, "--optional odd/1.csv --optional gone* --optional d/b.txt d/b.txt d/a.csv"),
        "d/b.txt d/a.csv odd/1.csv"
    );
}

#[test]
fn modified_after_picks_new_files_and_may_find_none() {
    let folder = tree();
    let in_2020 = SystemTime::UNIX_EPOCH + Duration::from_secs(1_577_880_000);
    std::fs::File::open(folder.join("odd/1.csv")).unwrap().set_modified(in_2020).unwrap();
    assert_eq!(ls(&folder, "odd --modified-after 2020-01-01"), "odd/1.csv odd/[1].csv");
    assert_eq!(ls(&folder, "odd --modified-after 2020-01-01T13:00:00+01:00"), "odd/[1].csv");
    assert_eq!(folder.run("count odd --modified-after 2999-01-01␣00:00").ok(), "0\n");
    folder.run("ls odd --modified-after 1/2/2020").fails(2, &["--modified-after", "1/2/2020"]);
}

#[test]
fn files_from_takes_lines_or_a_table() {
    let folder = tree();
    folder.write("lines", "\u{feff}odd/1.csv\r\n\r\nd/a.csv\r\n");
    folder.write("table", "rows;\"Filename\"\n1;\"d/b.txt\"\n2;odd/1.csv");
    folder.write("none", "");
    assert_eq!(ls(&folder, "d/é.csv --files-from lines"), "d/é.csv odd/1.csv d/a.csv");
    assert_eq!(ls(&folder, "--files-from table"), "d/b.txt odd/1.csv");
    assert_eq!(Run::of(&mut folder.command("convert --files-from -"), b"d/a.csv\n").ok(), "name\nd/a.csv\n");
    folder.run("ls --files-from none").fails(2, &["--files-from", "--optional"]);
    assert_eq!(ls(&folder, "--files-from none --optional none"), "");
}

#[test]
fn links_are_followed_without_looping() {
    let folder = tree();
    symlink("..", folder.join("d/a/up")).unwrap();
    symlink("../odd", folder.join("d/z")).unwrap();
    assert_eq!(ls(&folder, "d --match [x1].csv"), "d/a/x.csv d/z/1.csv");
    symlink("gone", folder.join("odd/broken.csv")).unwrap();
    folder.run("count odd").fails(2, &["odd/broken.csv"]);
}

#[test]
fn pipes_and_file_urls_are_sources() {
    let folder = tree();
    let url = format!("file://{}", folder.join("d/%C3%A9.csv").display());
    let run = Run::of(&mut folder.command(&format!("convert {url} - d/a.csv")), b"name\npiped");
    assert_eq!(run.ok(), "name\nd/é.csv\npiped\nd/a.csv\n");
    assert_eq!(folder.shell("mkfifo fifo && (cat d/a.csv > fifo &) && $0 count fifo").ok(), "1\n");
}

#[test]
fn a_destination_that_a_source_would_match_is_refused() {
    let folder = tree();
    symlink("d/a.csv", folder.join("link.csv")).unwrap();
    let before = folder.files("");
    for line in ["d/a.csv -o ./d/../d/a.csv", "d/a.csv -o link.csv", "d -o d/new/all.csv", "d/*.csv -o d/all.csv"] {
        folder.run(&format!("convert {line} --overwrite")).fails(2, &["--exclude"]);
    }
    folder.run("split odd/*.csv -o odd/by-{name}.csv").fails(2, &["--exclude"]);
    assert_eq!(folder.files(""), before);
    for line in ["d/*.csv -o d/all.tsv", "odd -o odd/_all.csv", "odd --exclude all.csv -o odd/all.csv"] {
        folder.run(&format!("convert {line}")).ok();
    }
}

#[test]
fn a_file_that_is_read_through_a_link_is_read_once_and_never_replaced() {
    let folder = Folder::with(&[("real/x.csv", "k,v\na,1\n"), ("in/.keep", "")]);
    symlink("../real/x.csv", folder.join("in/x.csv")).unwrap();
    assert_eq!(folder.run("count in/x.csv in/*.csv").ok(), "1\n");
    folder.run("convert in --select k -o real/x.csv --overwrite").fails(2, &["--exclude"]);
    assert_eq!(folder.read("real/x.csv"), "k,v\na,1\n");
}

#[test]
fn a_pipe_that_lies_in_a_folder_is_passed_over() {
    assert_eq!(tree().shell("mkfifo odd/pipe && $0 count odd").ok(), "2\n");
}
