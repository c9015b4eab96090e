//! What only the command does: flags over job files, exit codes, pipes and signals.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use crate::harness::{Folder, Run, assert_mentions, table, wait_until};
use crate::server::Server;

pub fn terminate(child: Child) -> Run {
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    child.wait_with_output().unwrap().into()
}

#[test]
fn flags_override_the_job_file_and_can_turn_its_switches_off() {
    let job =
        "sources = ['in.csv']\ndelimiter = ';'\nlimit = 1\noutput = 'out.csv'\noverwrite = true\nmemory = '64MiB'";
    let folder = Folder::with(&[("in.csv", "a;b\n1;2\n3;4\n"), ("job.toml", job), ("typo.toml", "\ndelimter = ';'")]);
    folder.run("convert --job job.toml --limit 2").ok();
    assert_eq!(folder.read("out.csv"), "a,b\n1,2\n3,4\n");
    folder.run("convert --job job.toml --no-overwrite").fails(2, &["out.csv", "--overwrite"]);
    folder.run("convert --job job.toml --no-overwrite --overwrite").ok();
    assert_eq!(folder.run("count --job job.toml").ok(), "1\n");
    folder.run("count in.csv --job typo.toml").fails(2, &["2", "delimter"]);
}

#[test]
fn bad_usage_exits_with_two_and_names_the_flag() {
    let folder = Folder::with(&[("in.csv", "a\n1\n")]);
    for (flags, fact) in [
        ("-o out.csv", "--output"),
        ("--threads 0", "--threads"),
        ("--memory 1MiB", "--memory"),
        ("--chunk-size 1GiB", "--chunk-size"),
        ("--delimiter \"", "--quote"),
        ("--no-such-flag", "--no-such-flag"),
        ("ftp://host/file", "ftp://"),
    ] {
        folder.run(&format!("count in.csv {flags}")).fails(2, &[fact]);
    }
    folder.run("count").fails(2, &[]);
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    let folder = Folder::with(&[("in.csv", table(60_000, 5))]);
    let mut child = folder.command("convert in.csv").spawn().unwrap();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    let run = Run::from(child.wait_with_output().unwrap());
    assert_eq!((run.code, run.stderr.as_str()), (Some(0), ""));
}

#[test]
fn a_limit_ends_the_job_while_its_input_is_still_open() {
    let folder = Folder::empty();
    let mut child = folder.command("convert - --limit 2").spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    stdin.write_all(table(4000, 2).as_bytes()).ok();
    assert_eq!(Run::from(child.wait_with_output().unwrap()).ok().lines().count(), 3);
}

#[test]
fn a_signal_removes_what_was_staged() {
    let folder = Folder::empty();
    let mut child = folder.command("split - -o out/{key}.csv").spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    stdin.write_all(table(30_000, 2).as_bytes()).unwrap();
    wait_until("rows are staged", || !folder.files("out").is_empty());
    assert!(folder.files("out").keys().all(|name| name.starts_with('.')));
    terminate(child).fails(143, &[]);
    assert!(folder.entries().is_empty());
}

#[test]
fn a_file_that_changes_while_it_is_read_fails_the_job() {
    let folder = Folder::with(&[("in.csv", table(90_000, 5))]);
    let mut child = folder.command("convert in.csv --threads 1").spawn().unwrap();
    // The command cannot finish until its output has been read.
    let mut stdout = BufReader::new(child.stdout.take().unwrap());
    stdout.read_line(&mut String::new()).unwrap();
    std::fs::File::options().append(true).open(folder.join("in.csv")).unwrap().write_all(b"1,2,3\n").unwrap();
    std::io::copy(&mut stdout, &mut std::io::sink()).unwrap();
    Run::from(child.wait_with_output().unwrap()).fails(3, &["in.csv"]);
}

#[test]
fn a_job_file_takes_variables_and_may_lie_in_a_bucket() {
    let job = "sources = '${FOLDER}/in.csv'\nlimit = '${ROWS}'\nschema = 's3://b/s.toml'\nprefix = '$${x}'";
    let server = Server::with(&[("job.toml", job), ("s.toml", "columns = 'n:decimal(3,1)'"), ("in.csv", "n\n1\n2\n")]);
    let mut command = server.command("convert --job s3://b/job.toml");
    Run::of(command.env("FOLDER", "s3://b"), b"").fails(2, &["2", "ROWS"]);
    assert_eq!(Run::of(command.env("ROWS", "1"), b"").ok(), "${x}n\n1.0\n");
    server.run("count --job s3://b/none.toml").fails(2, &["s3://b/none.toml"]);
}

#[test]
fn a_slip_in_a_key_a_flag_or_a_column_suggests_the_nearest() {
    let folder = Folder::with(&[
        ("in.csv", "price,qty\n1,2\n"),
        ("a.toml", "skip_line = 1"),
        ("b.toml", "[[columns]]\nname = 'price'\ntyp = 'int'"),
    ]);
    // A list of all valid names would have `distant` too. The JSON log has no excerpt, which would show the header.
    for (flags, nearest, distant) in [
        ("--job a.toml", "skip_lines", "delimiter"),
        ("--job b.toml", "type", "mask"),
        ("--encodng x", "--encoding", "--delimiter"),
        ("--select prise", "price", "qty"),
    ] {
        let stderr = folder.run_json(&format!("count in.csv {flags}")).fails(2, &[nearest]);
        assert!(!stderr.contains(distant), "{stderr}");
    }
}

#[test]
fn a_dry_run_lists_what_would_be_done_and_changes_nothing() {
    let files = [("1.csv", "k,n\na,1\nb,2\n"), ("2.csv", "k,n\nb,3\nc,4\n")];
    let server = Server::with(&files);
    files.iter().for_each(|(name, text)| server.folder.write(name, text));
    for out in ["out", "s3://b/out"] {
        server.run(&format!("split 1.csv -o {out}/{{k}}.csv")).ok();
        let (on_disk, in_bucket) = (server.folder.files(""), server.files(""));
        let line = format!("split 2.csv -o {out}/{{k}}.csv --on-error skip-row --rejects new/r.csv --prune --dry-run");
        server.run(&line).fails(2, &["out/b.csv", "--overwrite"]);
        let run = server.run_json(&format!("{line} --overwrite"));
        assert_eq!(run.get_log_field("rows_written"), 2);
        let expected = "read    2.csv\ncreate  new/r.csv\nreplace OUT/b.csv (1 row, 8 bytes)\ncreate  OUT/c.csv (1 row, 8 bytes)\n\
            delete  OUT/a.csv\nreplace OUT/_flatwater.json\n";
        assert_eq!(run.ok(), expected.replace("OUT", out));
        assert_eq!((server.folder.files(""), server.files("")), (on_disk, in_bucket));
        assert_eq!(server.run(&format!("count {out}/_flatwater.json")).ok(), "2\n");
    }
    assert_eq!(server.run("convert 1.csv --dry-run").ok(), "read    1.csv\ncreate  - (2 rows, 12 bytes)\n");
    assert!(!server.folder.join("new").exists());
}

#[test]
fn every_message_can_be_json() {
    let folder = Folder::with(&[("in.csv", "Title\n\na;b\n1;2\nx;3\n")]);
    let events = |flags: &str| -> Vec<serde_json::Value> {
        let run = folder.run(&format!("convert in.csv -o out.csv --columns a:int --log-format json -v {flags}"));
        run.stderr.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    };
    let error = events("").pop().unwrap();
    assert_eq!([&error["level"], &error["code"], &error["column"]], ["ERROR", "bad_value", "a"]);
    let events = events("--on-error skip-row");
    assert_eq!(events.iter().map(|event| &event["level"]).collect::<Vec<_>>(), ["INFO", "WARN", "INFO", "INFO"]);
    assert_eq!([&events[2]["rows_written"], &events[3]["rows_rejected"]], [1, 1]);
}

#[test]
fn progress_is_drawn_only_on_a_terminal() {
    let folder = Folder::empty();
    let closing = Run::of(&mut folder.command("convert - -o out.csv"), table(9000, 2).as_bytes()).stderr;
    assert!(closing.lines().count() == 1 && closing.contains("9000"), "{closing}");
    let closing = closing.trim_end();
    for is_terminal in [true, false] {
        let (mut screen, terminal) = crate::peek::terminal(80);
        let mut command = folder.command("convert - -o out.csv --overwrite");
        // Either way this end is given up, so that the screen's end can be read to the last byte.
        let stderr = if is_terminal {
            terminal
        } else {
            drop(terminal);
            Stdio::piped()
        };
        let mut child = command.env("TERM", "xterm").stderr(stderr).spawn().unwrap();
        drop(command);
        let (mut stdin, mut shown) = (child.stdin.take().unwrap(), Vec::new());
        stdin.write_all(table(9000, 2).as_bytes()).unwrap();
        while is_terminal && !String::from_utf8_lossy(&shown).contains("B/s") {
            let mut byte = [0];
            screen.read_exact(&mut byte).unwrap();
            shown.extend(byte);
        }
        std::thread::sleep(std::time::Duration::from_millis(if is_terminal { 0 } else { 700 }));
        drop(stdin);
        _ = screen.read_to_end(&mut shown);
        let run = Run::from(child.wait_with_output().unwrap());
        match is_terminal {
            true => assert_mentions(&String::from_utf8_lossy(&shown), &[&format!("\x1B[2K{closing}")]),
            false => assert_eq!(run.stderr, format!("{closing}\n")),
        }
    }
}

#[test]
fn help_is_short_and_completions_and_the_man_page_are_whole() {
    let folder = Folder::empty();
    let help = folder.run("convert --help").ok();
    assert!(help.lines().count() < 80 && help.contains("Examples:") && !help.contains("--out-pad"), "{help}");
    for line in ["convert --help-all", "generate bash", "generate zsh", "generate fish", "generate man"] {
        assert!(folder.run(line).ok().replace('\\', "").contains("out-pad"), "{line}");
    }
    assert!(!folder.run("count --help-all").ok().contains("--out-pad"));
}
