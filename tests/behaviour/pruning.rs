//! Guards against deleting the files of earlier runs.

use crate::harness::Folder;

const SPLIT: &str = "split in.csv -o out/{site}.csv";

fn create_earlier_run() -> Folder {
    let directory = Folder::with(&[("in.csv", "site,n\nHull,1\nYork,2\n")]);
    directory.run(SPLIT).ok();
    directory
}

#[test]
fn refuses_prune_with_narrowed_sources_before_opening_them() {
    for (option, value) in [
        ("--modified-after", "2001-02-03"),
        ("--match", "in.*"),
        ("--exclude", "old.*"),
        ("--member", "a.csv"),
        ("--limit", "1"),
        ("--no-recursive", ""),
        ("--stop-at", "^York"),
        ("--keep-lines", "^York"),
    ] {
        let directory = Folder::empty();
        directory.run(&format!("{SPLIT} --overwrite --prune {option} {value}")).fails(2, &["--prune", option]);
        assert!(directory.entries().is_empty());
    }
}

#[test]
fn refuses_prune_after_a_rejected_row() {
    for (record, policy) in [
        ("York,many", "skip-row"),
        ("York,2,3", "skip-row"),
        ("York,many", "null-field"),
        ("\"York\"x,2", "null-field"),
    ] {
        let directory = create_earlier_run();
        let earlier_files = directory.files("out");
        directory.write("in.csv", format!("site,n\nHull,7\n{record}\nHull,8\n"));
        let run = directory.run_json(&format!("{SPLIT} --overwrite --prune --columns n:int --on-error {policy}"));
        run.fails_with_code(1, "unsafe_prune", &["--prune"]);
        assert_eq!(directory.files("out"), earlier_files);
    }
}

#[test]
fn messages_about_earlier_files_do_not_suggest_prune() {
    let directory = create_earlier_run();
    directory.write("in.csv", "site,n\nHull,7\n");
    let refusal = directory.run(SPLIT).fails(2, &["out/Hull.csv", "--overwrite"]);
    let run = directory.run(&format!("{SPLIT} --overwrite"));
    assert!(!(refusal + &run.stderr).contains("--prune"));
    run.ok();
    assert_eq!(directory.read("out/York.csv"), "site,n\nYork,2\n");
}

#[test]
fn refuses_prune_with_a_keep_filter_of_a_job_file() {
    let directory = Folder::with(&[("job.toml", "[[filters]]\naction = 'keep'\ntext = 'York'")]);
    directory.run(&format!("{SPLIT} --overwrite --prune --job job.toml")).fails(2, &["--prune", "filter"]);
}
