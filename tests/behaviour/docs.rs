//! The manual says what the command does.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::harness::{Folder, Run};
use crate::server::Server;

fn in_project(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(name)
}

fn page(name: &str) -> String {
    fs::read_to_string(in_project(name)).unwrap()
}

#[test]
fn the_generated_pages_are_current() {
    for (what, name) in [("reference", "docs/options.md"), ("job-schema", "docs/job.schema.json")] {
        let is_current = Folder::empty().run(&format!("generate {what}")).ok() == page(name);
        assert!(is_current, "run: cargo run -- generate {what} > {name}");
    }
}

#[test]
fn every_flag_that_the_manual_names_exists() {
    let (known, flag) = (
        page("docs/options.md") + "--help` --help-all` --no`",
        Regex::new("[ `]--(?:no-)?([a-z]{2}[a-z-]*)\\b").unwrap(),
    );
    let is_foreign =
        |line: &&str| ["cargo ", "pip ", "docker ", "benches/", "features.py"].iter().any(|other| line.contains(other));
    let pages = fs::read_dir(in_project("docs")).unwrap().map(|entry| entry.unwrap().path());
    let mut count = 0;
    for path in pages
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"))
        .chain([in_project("README.md")])
    {
        let text = fs::read_to_string(&path).unwrap();
        for found in text.lines().filter(|line| !is_foreign(line)).flat_map(|line| flag.captures_iter(line)) {
            let is_known = ["`", " "].iter().any(|end| known.contains(&format!("--{}{end}", &found[1])));
            assert!(is_known, "{} names {}", path.display(), &found[0]);
            count += 1;
        }
    }
    assert!(count > 500, "{count}");
}

/// Runs a page's commands in order, in one folder that has the examples. Those of a `console` block must print what it shows.
fn run_commands(name: &str) -> usize {
    let server = Server::with(&[("2026/orders.csv", page("examples/orders.csv").as_str())]);
    for entry in fs::read_dir(in_project("examples")).unwrap().flatten() {
        server.folder.write(&format!("examples/{}", entry.file_name().display()), fs::read(entry.path()).unwrap());
    }
    let (text, mut commands) = (page(name), Vec::<(String, Option<String>)>::new());
    for block in text.split("```").skip(1).step_by(2) {
        if let Some(lines) = block.strip_prefix("console") {
            let parts = lines.split("\n$ ").skip(1).map(|part| part.split_once('\n').unwrap_or((part, "")));
            commands.extend(parts.map(|(command, shown)| (command.into(), Some(shown.into()))));
        } else if let Some(lines) = block.strip_prefix("sh") {
            // Building and testing are what is running this.
            let own = lines.lines().map(|line| line.replace("cargo run --release --", "flatwater"));
            commands.extend(own.filter(|line| line.starts_with("flatwater")).map(|line| (line, None)));
        }
    }
    for (command, shown) in &commands {
        // The server has one bucket, which stands for all.
        let command = command.replace("s3://exports/", "s3://b/").replace("s3://clean/", "s3://b/clean/");
        let mut shell = server.folder.script(&format!("flatwater() {{ \"$0\" \"$@\"; }}\nexec 2>&1\n{command}"));
        shell
            .env_clear()
            .env("PATH", "/usr/bin:/bin")
            .envs(server.command("").get_envs().filter_map(|(name, value)| Some((name, value?))));
        let run = Run::of(&mut shell, b"");
        assert_eq!(
            run.code == Some(0),
            !shown.as_ref().is_some_and(|shown| shown.contains("error: ")),
            "{command}: {run:?}"
        );
        shown.iter().for_each(|shown| assert_eq!(run.stdout.trim_end(), shown.trim_end(), "{command}"));
    }
    commands.len()
}

#[test]
fn the_commands_of_the_readme_run() {
    assert!(run_commands("README.md") > 5);
}

#[test]
fn the_commands_of_the_tour_print_what_it_shows() {
    assert!(run_commands("docs/tour.md") > 10);
}
