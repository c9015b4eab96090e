//! Throttling, stalls, full disks, kills and small containers.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::Child;
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::process::Signal;

use crate::command::terminate;
use crate::harness::{Folder, Run, assert_mentions, table, table_by_key, wait_until};
use crate::process::BlockedChild;
#[cfg(target_os = "linux")]
use crate::process::measure_peak_mib;
use crate::server::{Fault, Server};

#[test]
fn throttling_and_cut_downloads_change_no_byte() {
    let server = Server::with(&[("in.csv", table(20_000, 20))]);
    server.run("split s3://b/in.csv -o s3://b/clean/{key}.csv").ok();
    let mut random = fastrand::Rng::with_seed(3);
    server.misbehave(move |request, _| match random.u8(..10) {
        0..2 => Some(Fault::Status(503)),
        2 if request.method == "GET" && request.key == "in.csv" => Some(Fault::Cut),
        _ => None,
    });
    let summary =
        server.run("split s3://b/in.csv -o s3://b/rough/{key}.csv --block-size 32k --summary -").parse_summary();
    assert!(summary["retries"].as_u64().unwrap() > 0, "no fault was injected");
    assert!(server.files("clean/") == table_by_key(&table(20_000, 20)));
    assert!(server.files("rough/") == server.files("clean/"));
    let objects = &server.bucket().objects;
    assert_eq!(objects["rough/_flatwater.json"], objects["clean/_flatwater.json"]);
}

#[test]
fn throttling_lowers_the_number_of_requests_in_flight() {
    let server = Server::with(&[("in.csv", table(20_000, 20))]);
    server.misbehave(|_, _| Some(Fault::Late(Duration::from_millis(15))));
    server.bucket().capacity = Some(12);
    assert_eq!(server.run("count s3://b/in.csv --block-size 1k").ok(), "20000\n");
    let bucket = server.bucket();
    assert!((1..bucket.log.len() / 3).contains(&bucket.refused), "{} of {}", bucket.refused, bucket.log.len());
}

#[test]
fn a_download_that_hangs_is_asked_for_again_and_again() {
    let input = table(2000, 5);
    for source in ["s3://b/in.csv", "URL/in.csv"] {
        let server = Server::with(&[("in.csv", input.as_str())]);
        let (mut hangs, (sender, hung_requests)) = (2, std::sync::mpsc::channel());
        // Each hangs half way, so the try after it asks for the rest of the same range.
        server.misbehave(move |request, _| {
            let is_hit = request.headers.get("range").is_some_and(|range| range.ends_with("-49999")) && hangs > 0;
            hangs -= i32::from(is_hit);
            is_hit.then(|| sender.send(()).map(|()| Fault::Hang).unwrap())
        });
        let start = Instant::now();
        let run = server.run(&format!("convert {source} --block-size 10000"));
        assert!(run.ok() == input);
        assert_eq!(hung_requests.try_iter().count(), 2);
        // Without hedging, each of the two requests would wait for the stall timeout of 20 seconds.
        assert!(start.elapsed() < Duration::from_secs(30), "{source}: {:?}", start.elapsed());
    }
}

#[test]
fn a_store_that_ignores_ranges_or_refuses_a_part_gives_a_clear_error() {
    let server = Server::with(&[("in.csv", table(90_000, 1))]);
    server.misbehave(|request, _| {
        request.query.get("partNumber").is_some_and(|number| number == "2").then_some(Fault::Status(403))
    });
    server.run("convert s3://b/in.csv -o s3://b/out/a.csv").fails(2, &["s3://b/out/a.csv", "403"]);
    assert!(server.files("out/").is_empty() && server.bucket().uploads.is_empty());
    server.bucket().ignores_ranges = true;
    server.run("count s3://b/in.csv").fails(2, &["s3://b/in.csv", "http"]);
    assert_eq!(server.run("count URL/in.csv").ok(), "90000\n");
}

#[test]
fn a_full_disk_or_spill_folder_leaves_nothing() {
    let folder = Folder::with(&[("in.csv", table(3000, 2)), ("tmp/keep", String::new())]);
    let limited = |line: &str| folder.shell(&format!("trap '' XFSZ; ulimit -f 64; $0 {line} --temp-dir tmp"));
    let stderr = limited("split in.csv -o 'out/{key}.csv'").fails(2, &[&Errno::FBIG.to_string()]);
    assert_mentions(&stderr, &["out/k"]);
    limited("convert in.csv -o out/a.csv.gz --report out/report.csv --select id --roll-rows 9 --max-outputs 2")
        .fails(2, &["--max-outputs"]);
    folder.write("in.csv", table(30_000, 2));
    limited("split in.csv -o 'out/{key}.parquet'").fails(2, &["tmp", "--temp-dir"]);
    folder.run("convert in.csv -o /dev/full").fails(3, &["/dev/full", &Errno::NOSPC.to_string()]);
    assert_eq!(folder.files("").into_keys().collect::<Vec<_>>(), ["in.csv", "tmp/keep"]);
}

#[test]
fn a_signal_removes_what_a_count_has_staged_too() {
    let folder = Folder::empty();
    let mut child = folder.command("count - --summary s.json --rejects r/r.csv").spawn().unwrap();
    let _open = child.stdin.take();
    wait_until("it has staged the rejects", || folder.files("r").keys().any(|name| name.contains(".flatwater")));
    terminate(child).fails(143, &[]);
    assert!(folder.files("").into_keys().chain(folder.entries()).all(|name| !name.contains(".flatwater")));
}

/// A split of `in.csv` that is killed, and what it writes if it is not.
struct KillFixture {
    folder: Folder,
    input: String,
    expected_files: BTreeMap<String, String>,
    clean_run_time: Duration,
}

impl KillFixture {
    fn new(key_count: usize) -> Self {
        let input = table(6000, key_count);
        let (folder, start) = (Folder::with(&[("in.csv", &input)]), Instant::now());
        folder.run("split in.csv -o clean/{key}.csv").ok();
        Self { clean_run_time: start.elapsed(), expected_files: table_by_key(&input), folder, input }
    }

    /// Checks that every file published in `output_directory` is complete, and returns their number.
    fn count_published_files(&self, output_directory: &str) -> usize {
        let mut files = self.folder.files(output_directory);
        files.retain(|name, _| !name.starts_with('.'));
        files.iter().for_each(|(name, text)| assert!(self.expected_files[name] == *text, "{name} is incomplete"));
        files.len()
    }

    fn has_manifest(&self, output_directory: &str) -> bool {
        self.folder.join(output_directory).join("_flatwater.json").exists()
    }

    fn assert_rerun_is_clean(&self, output_directory: &str) {
        self.folder.run(&format!("split in.csv -o {output_directory}/{{key}}.csv --overwrite")).ok();
        // A job that is killed before it has locked its staging directory leaves that, with no rows in it.
        let mut files = self.folder.files(output_directory);
        files.retain(|name, _| !name.ends_with("/.flatwater.new"));
        assert!(files == self.expected_files, "{output_directory} differs from a clean run's output");
        let read_manifest = |directory| self.folder.read(&format!("{directory}/_flatwater.json"));
        assert!(read_manifest(output_directory) == read_manifest("clean"));
    }
}

/// Sends SIGKILL, and returns whether that is what ended the process.
fn kill_child(child: &mut Child) -> bool {
    child.kill().and_then(|()| child.wait()).unwrap().signal() == Some(Signal::KILL.as_raw())
}

#[test]
fn after_a_kill_at_any_moment_no_file_is_partial_and_a_rerun_is_clean() {
    let (fixture, mut random) = (KillFixture::new(300), fastrand::Rng::with_seed(8));
    for round in 0..12 {
        let mut child =
            fixture.folder.command(&format!("split in.csv -o {round}/{{key}}.csv --overwrite")).spawn().unwrap();
        std::thread::sleep(fixture.clean_run_time.mul_f64(random.f64()));
        kill_child(&mut child);
        fixture.count_published_files(&round.to_string());
        fixture.assert_rerun_is_clean(&round.to_string());
    }
}

#[test]
fn a_kill_before_the_commit_publishes_nothing() {
    let fixture = KillFixture::new(2);
    let mut child = fixture.folder.command("split - -o out/{key}.csv").spawn().unwrap();
    // Standard input stays open, so the commit cannot start.
    let (header, rows) = fixture.input.split_once('\n').unwrap();
    child.stdin.as_mut().unwrap().write_all(format!("{header}\n{}", rows.repeat(10)).as_bytes()).unwrap();
    wait_until("rows are staged", || fixture.folder.files("out").values().any(|text| !text.is_empty()));
    assert!(kill_child(&mut child));
    assert_eq!((fixture.count_published_files("out"), fixture.has_manifest("out")), (0, false));
    fixture.assert_rerun_is_clean("out");
}

#[test]
fn a_kill_between_two_renames_of_the_commit_leaves_only_complete_files() {
    const MAX_ATTEMPTS: usize = 30;
    let fixture = KillFixture::new(3000);
    // Files are renamed in the order of their names.
    let first_name = fixture.expected_files.keys().next().unwrap();
    for attempt in 0..MAX_ATTEMPTS {
        let output_directory = attempt.to_string();
        let first_file = fixture.folder.join(&output_directory).join(first_name);
        let mut child =
            fixture.folder.command(&format!("split in.csv -o {attempt}/{{key}}.csv --overwrite")).spawn().unwrap();
        while !first_file.exists() && child.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_micros(200));
        }
        let was_killed = kill_child(&mut child);
        if (1..fixture.expected_files.len()).contains(&fixture.count_published_files(&output_directory)) {
            assert!(was_killed && !fixture.has_manifest(&output_directory));
            return fixture.assert_rerun_is_clean(&output_directory);
        }
    }
    panic!("no SIGKILL arrived between the first and the last rename in {MAX_ATTEMPTS} attempts");
}

#[test]
fn a_kill_between_the_files_and_the_manifest_is_repaired_by_a_rerun() {
    let fixture = KillFixture::new(20);
    // `--list-files` writes to standard error after the last rename and before the manifest is written.
    let mut process = BlockedChild::spawn(fixture.folder.command("split in.csv -o out/{key}.csv --list-files"));
    wait_until("all files are published", || fixture.count_published_files("out") == 20);
    assert!(kill_child(&mut process.child) && !fixture.has_manifest("out"));
    fixture.assert_rerun_is_clean("out");
}

#[test]
fn a_job_does_not_clear_away_what_a_live_one_has_staged() {
    let folder = Folder::with(&[("in.csv", "a\n1\n")]);
    let mut child = folder.command("convert - -o out/slow.csv").spawn().unwrap();
    wait_until("it has begun", || folder.files("out").keys().any(|name| name.ends_with(".lock")));
    folder.run("convert in.csv -o out/quick.csv --overwrite").ok();
    child.stdin.take().unwrap().write_all(b"b\n2\n").unwrap();
    Run::from(child.wait_with_output().unwrap()).ok();
    assert_eq!(folder.read("out/slow.csv"), "b\n2\n");
}

#[test]
#[cfg(target_os = "linux")]
fn five_thousand_values_fit_in_64_mib_and_128_open_files() {
    let server = Server::with(&[("in.csv", table(500_000, 5000))]);
    for out in ["out", "s3://b/out"] {
        let direct =
            server.command(&format!("split s3://b/in.csv -o {out}/{{key}}.csv --memory 64MiB --summary s.json"));
        let mut limited = std::process::Command::new("sh");
        limited.args(["-c", "ulimit -n 128 && exec \"$0\" \"$@\""]).arg(direct.get_program()).args(direct.get_args());
        limited
            .env_clear()
            .envs(direct.get_envs().filter_map(|(name, value)| Some((name, value?))))
            .current_dir(server.folder.join(""));
        // The summary is written after the commit, and the closing line on standard error after that.
        let summary_path = server.folder.join("s.json");
        let peak_mib = measure_peak_mib(BlockedChild::spawn(limited), || summary_path.exists());
        assert!((8..=54).contains(&peak_mib), "{peak_mib} MiB to {out}");
        std::fs::remove_file(summary_path).unwrap();
    }
    assert!(server.files("out/").len() == 5000 && server.files("out/") == server.folder.files("out"));
}

#[test]
#[cfg(target_os = "linux")]
fn a_slow_reader_does_not_make_memory_grow() {
    const COPY_COUNT: usize = 60;
    let input = table(20_000, 5);
    // The blank line is reported on standard error when the job ends, which `measure_peak_mib` needs.
    let folder = Folder::with(&[("in.csv", format!("{input}\n"))]);
    let command = folder.command("convert --files-from - --memory 64MiB --summary s.json");
    let names: Vec<_> = (0..COPY_COUNT).map(|index| format!("{index}.csv")).collect();
    names.iter().for_each(|name| std::fs::hard_link(folder.join("in.csv"), folder.join(name)).unwrap());
    let mut process = BlockedChild::spawn(command);
    process.child.stdin.take().unwrap().write_all(names.join("\n").as_bytes()).unwrap();
    let mut stdout = process.child.stdout.take().unwrap();
    let reader = std::thread::spawn(move || {
        let mut buffer = vec![0; 1 << 20];
        let read_slowly = |read_count| {
            std::thread::sleep(Duration::from_millis(if read_count < 4 { 500 } else { 1 }));
            stdout.read(&mut buffer).unwrap()
        };
        (0..).map(read_slowly).take_while(|&byte_count| byte_count > 0).sum::<usize>()
    });
    let peak_mib = measure_peak_mib(process, || folder.join("s.json").exists());
    assert!((1..=32).contains(&peak_mib), "{peak_mib} MiB");
    let header_length = input.find('\n').unwrap() + 1;
    assert_eq!(reader.join().unwrap(), header_length + COPY_COUNT * (input.len() - header_length));
}
