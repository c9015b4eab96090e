//! Local destinations: their permissions, and those that must not be written.
#![cfg(unix)]

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt, chown};

use crate::harness::{Folder, Run, wait_until};

const INPUT: &str = "site,n\nHull,1\nYork,2\n";

#[test]
fn a_replaced_file_keeps_its_mode_owner_and_group() {
    let directory = Folder::with(&[("in.csv", INPUT)]);
    let run_jobs = || {
        directory.run("split in.csv -o out/{site}.csv --overwrite --report report.csv --rejects rejects.csv --summary summary.json --out-schema schema.toml").ok();
        directory.run("convert in.csv -o all.parquet --overwrite").ok();
    };
    run_jobs();
    let modes = [
        ("out/Hull.csv", 0o440),
        ("out/York.csv", 0o666),
        ("out/_flatwater.json", 0o600),
        ("report.csv", 0o640),
        ("rejects.csv", 0o600),
        ("summary.json", 0o600),
        ("schema.toml", 0o660),
        ("all.parquet", 0o604),
    ];
    for (name, mode) in modes {
        // Only a privileged process may change the owner. Any other still checks the mode.
        _ = chown(directory.join(name), Some(4321), Some(8765));
        fs::set_permissions(directory.join(name), Permissions::from_mode(mode)).unwrap();
    }
    let read_access = || {
        modes.map(|(name, _)| {
            let metadata = directory.join(name).metadata().unwrap();
            (name, metadata.mode(), metadata.uid(), metadata.gid())
        })
    };
    let expected = read_access();
    run_jobs();
    assert_eq!(read_access(), expected);
}

#[test]
fn other_users_cannot_read_staged_rows() {
    let directory = Folder::with(&[("out/Hull/unrelated", "")]);
    fs::set_permissions(directory.join("out/Hull"), Permissions::from_mode(0o700)).unwrap();
    let mut job =
        directory.script("umask 022; exec $0 split - -o 'out/{site}/rows.csv' --memory 48MiB").spawn().unwrap();
    let mut stdin = job.stdin.take().unwrap();
    stdin.write_all(b"site,n\n").unwrap();
    let rows = format!("Hull,{}\n", "1".repeat(200)).repeat(2000);
    wait_until("rows are staged", || {
        stdin.write_all(rows.as_bytes()).unwrap();
        !directory.shell("find out -type f -size +0").ok().is_empty()
    });
    let readable = directory.shell("find out/. -type d ! -perm -001 -prune -o -type f -size +0 -perm -004 -print").ok();
    drop(stdin);
    Run::from(job.wait_with_output().unwrap()).ok();
    assert_eq!(readable, "");
}

#[test]
fn a_split_does_not_replace_a_fifo() {
    let directory = Folder::with(&[("in.csv", INPUT)]);
    directory
        .shell("mkdir out && mkfifo out/York.csv && $0 split in.csv -o 'out/{site}.csv' --overwrite 3<> out/York.csv")
        .fails(2, &["out/York.csv"]);
    assert!(directory.join("out/York.csv").metadata().unwrap().file_type().is_fifo());
    assert!(!directory.join("out/Hull.csv").exists());
}

#[cfg(target_os = "linux")]
#[test]
fn a_directory_on_another_file_system_is_refused_before_any_file_is_published() {
    let directory = Folder::with(&[("in.csv", INPUT), ("out/unrelated", "")]);
    let other_file_system = tempfile::tempdir_in("/dev/shm").unwrap();
    std::os::unix::fs::symlink(other_file_system.path(), directory.join("out/York")).unwrap();
    directory.run("split in.csv -o out/{site}/rows.csv").fails(2, &["out/York"]);
    assert_eq!(directory.files("out").into_keys().collect::<Vec<_>>(), ["unrelated"]);
}

#[test]
fn refuses_standard_output_that_is_a_source() {
    for command in [
        "$0 convert in/a.csv >> in/a.csv",
        "$0 convert in > in/z.csv",
        "$0 convert 'in/*.csv' > in/z.csv",
        "$0 convert - < in/a.csv >> in/a.csv",
    ] {
        let directory = Folder::with(&[("in/a.csv", INPUT)]);
        directory.shell(command).fails(2, &[]);
        assert_eq!(directory.read("in/a.csv"), INPUT);
    }
}

#[test]
fn a_rejects_table_is_not_published_after_a_write_error() {
    let directory = Folder::with(&[("in.csv", format!("site,n\nHull,1\n{}", "York,some\n".repeat(5000)))]);
    for name in ["rejects.csv", "rejects.jsonl", "rejects.xml"] {
        let command = format!("$0 convert in.csv -o out.csv --columns n:int --on-error skip-row --rejects {name}");
        let run = directory.shell(&format!("trap '' XFSZ; ulimit -f 64; {command}"));
        assert!(run.code != Some(0) && run.stderr.contains(name), "{run:?}");
        assert_eq!(directory.entries(), ["in.csv"]);
    }
}

#[test]
fn max_outputs_counts_the_parts_of_all_values() {
    let directory = Folder::with(&[("in.csv", format!("site,n\n{}", "Hull,1\nYork,2\n".repeat(5)))]);
    let split =
        |limit: usize| directory.run(&format!("split in.csv -o out/{{site}}.csv --roll-rows 2 --max-outputs {limit}"));
    split(5).fails(2, &["--max-outputs"]);
    assert!(directory.files("out").is_empty());
    split(6).ok();
    assert_eq!(directory.files("out").len(), 6);
}
