//! One suite, run through the command against each emulator. Start them with `localstack/emulators up`.
//!
//! Objects are put and read back with `object_store` directly, so that Flatwater is not its own witness.

#[allow(dead_code, reason = "it is shared with the other suite")]
#[path = "../tests/behaviour/harness.rs"]
mod harness;

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use futures::{StreamExt, TryStreamExt};
use harness::{Folder, Run, block_on, table, table_by_key};
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt};

/// What `localstack/emulators env` exports.
static VARIABLES: LazyLock<Vec<(String, String)>> = LazyLock::new(|| {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/localstack/emulators");
    let exports = String::from_utf8(std::process::Command::new(script).arg("env").output().unwrap().stdout).unwrap();
    exports.split_whitespace().filter_map(|word| word.split_once('=')).map(|(k, v)| (k.into(), v.into())).collect()
});

/// A fresh folder in one emulator's bucket.
struct Place {
    store: Arc<dyn ObjectStore>,
    prefix: String,
    url: String,
    local: Folder,
}

impl Place {
    fn new(scheme: &str) -> Self {
        let settings = VARIABLES.iter().map(|(name, value)| (name.to_lowercase(), value.as_str()));
        let settings = settings.chain([("allow_http".to_owned(), "true")]);
        let (store, _) = object_store::parse_url_opts(&format!("{scheme}://test").parse().unwrap(), settings).unwrap();
        let prefix = format!("{:016x}/", fastrand::u64(..));
        Self { store: store.into(), url: format!("{scheme}://test/{prefix}"), prefix, local: Folder::empty() }
    }

    fn put(&self, key: &str, bytes: impl AsRef<[u8]>) {
        let path = Path::parse(format!("{}{key}", self.prefix)).unwrap();
        block_on(self.store.put(&path, bytes.as_ref().to_vec().into())).unwrap();
    }

    /// Manifests are left out.
    fn files(&self, folder: &str) -> BTreeMap<String, String> {
        let prefix = format!("{}{folder}/", self.prefix);
        let texts = self.store.list(Some(&Path::parse(&prefix).unwrap())).map(|meta| async {
            let path = meta?.location;
            let bytes = self.store.get(&path).await?.bytes().await?;
            object_store::Result::<_>::Ok((
                path.as_ref()[prefix.len()..].to_owned(),
                String::from_utf8(bytes.into()).unwrap(),
            ))
        });
        let mut files: BTreeMap<_, _> = block_on(texts.buffer_unordered(8).try_collect()).unwrap();
        files.remove("_flatwater.json");
        files
    }

    /// `@` stands for this folder, in the line and in what the command prints.
    fn run(&self, line: &str) -> Run {
        let run = Run::of(self.local.command(&line.replace('@', &self.url)).envs(VARIABLES.clone()), b"");
        Run { stdout: run.stdout.replace(&self.url, "@"), stderr: run.stderr.replace(&self.url, "@"), ..run }
    }
}

fn globs_and_folders_select_as_they_do_on_disk(place: Place) {
    for key in
        ["d/a.csv", "d/a/x.csv", "d/a-1.csv", "d/B.CSV", "d/_SUCCESS", "d/_temporary/1/a.csv", "dx.csv", "[d]x.csv"]
    {
        place.put(key, "n\n1\n");
    }
    let ls = |line| place.run(&format!("ls {line}")).ok().replace('\n', " ");
    assert_eq!(ls("@d"), "@d/B.CSV @d/a-1.csv @d/a.csv @d/a/x.csv ");
    assert_eq!(ls("@d/ --no-recursive --exclude a-.*"), "@d/B.CSV @d/a.csv ");
    assert_eq!(ls("@d/{b,a}*.csv @**/?.csv"), "@d/a-1.csv @d/a.csv @d/a/x.csv ");
    assert_eq!(ls("@d/b.csv --ignore-case"), "@d/B.CSV ");
    assert_eq!(ls("@[d]x.csv @[cd]x.csv"), "@[d]x.csv @dx.csv ");
    assert_eq!(ls("@d --modified-after 2999-01-01"), "");
    place.run("count @gone.csv --log-format json").fails_with_code(2, "missing_file", &["@gone.csv"]);
    place.run("count @d/*.tsv --log-format json").fails_with_code(2, "missing_file", &["@d/*.tsv"]);
    place.run("convert @d -o @d/all.csv").fails(2, &["all.csv"]);
}

fn keys_are_literal_and_empty_objects_give_no_rows(place: Place) {
    place.put("in/a#1 %20é+.csv", "n\n1\n");
    place.put("in/empty.csv", "");
    place.put("list", format!("{}in/empty.csv\n{}in/a#1 %20é+.csv\n", place.url, place.url));
    for sources in ["@in/a#1␣%20é+.csv @in/empty.csv", "@in", "--files-from @list"] {
        assert_eq!(place.run(&format!("convert {sources}")).ok(), "n\n1\n");
    }
    place.run("convert @in/empty.csv -o @out/e#␣%.csv").ok();
    assert_eq!(place.files("out"), [("e# %.csv".into(), String::new())].into());
}

fn a_large_object_is_read_by_ranges_and_written_in_parts(place: Place) {
    let input = table(150_000, 5);
    place.put("in.csv", &input);
    place.run("convert @*.csv -o @out/all.csv --memory 64MiB").ok();
    assert!(place.files("out")["all.csv"] == input);
    assert_eq!(place.run("count @out/all.csv --limit 10").ok(), "10\n");
}

fn a_split_writes_large_small_and_awkward_values(place: Place) {
    let mut input = table(150_000, 2);
    input.extend(table(200, 100).replace(",k", ",small").split_inclusive('\n').skip(1));
    let mut expected = table_by_key(&input);
    input += "0,../é %,x\n";
    expected.insert("%2E.%2Fé %25.csv".into(), "id,key,text\n0,../é %,x\n".into());
    place.local.write("in.csv", &input);
    place.run("split in.csv -o @out/{key}.csv --memory 64MiB").ok();
    assert!(place.files("out") == expected);
}

fn nothing_is_published_after_an_error_or_over_an_existing_object(place: Place) {
    place.put("bad.csv", table(80_000, 1) + "1,2\n");
    place.put("in.csv", "k\na\nb\n");
    place.put("out/b.csv", "old");
    let run = place.run("split @bad.csv -o @out/{key}.csv --memory 64MiB --log-format json");
    run.fails_with_code(1, "too_few_fields", &["@bad.csv"]);
    place.run("split @in.csv -o @out/{k}.csv").fails(2, &["@out/b.csv", "--overwrite"]);
    place.run("convert @in.csv -o @out/b.csv").fails(2, &["--overwrite"]);
    assert_eq!(place.files("out"), [("b.csv".into(), "old".into())].into());
    place.run("split @in.csv -o @out/{k}.csv --overwrite").ok();
    assert_eq!(place.files("out").into_values().collect::<Vec<_>>(), ["k\na\n", "k\nb\n"]);
}

fn a_replaced_object_fails_the_job(place: Place) {
    use std::io::BufRead;
    place.put("in.csv", table(60_000, 5));
    let line = format!("convert {}*.csv --read-ahead 0 --threads 1", place.url);
    let mut child = place.local.command(&line).envs(VARIABLES.clone()).spawn().unwrap();
    // It cannot get far until its output is read.
    let mut stdout = std::io::BufReader::new(child.stdout.take().unwrap());
    stdout.read_line(&mut String::new()).unwrap();
    place.put("in.csv", table(60_000, 4));
    std::io::copy(&mut stdout, &mut std::io::sink()).unwrap();
    Run::from(child.wait_with_output().unwrap()).fails(3, &["in.csv"]);
}

fn a_missing_bucket_is_bad_usage(place: Place) {
    let url = place.url.replace("://test", "://absent");
    place.run(&format!("count {url}*.csv")).fails(2, &["://absent"]);
}

macro_rules! on_each_emulator {
    ($($test:ident),*) => {
        on_each_emulator!(localstack "s3": $($test),*);
        on_each_emulator!(azurite "az": $($test),*);
        on_each_emulator!(minio_as_gcs "gs": $($test),*);
    };
    ($emulator:ident $scheme:literal: $($test:ident),*) => {
        mod $emulator {$(
            #[test]
            fn $test() {
                super::$test(super::Place::new($scheme));
            }
        )*}
    };
}

on_each_emulator!(
    globs_and_folders_select_as_they_do_on_disk,
    keys_are_literal_and_empty_objects_give_no_rows,
    a_large_object_is_read_by_ranges_and_written_in_parts,
    a_split_writes_large_small_and_awkward_values,
    nothing_is_published_after_an_error_or_over_an_existing_object,
    a_replaced_object_fails_the_job,
    a_missing_bucket_is_bad_usage
);

#[test]
fn the_main_job_splits_from_s3_to_azure() {
    let (from, to, input) = (Place::new("s3"), Place::new("az"), table(20_000, 50));
    let (first, second) = input.split_at(input.find("\n9000,").unwrap() + 1);
    from.put("2026/01.csv", first);
    from.put("2026/02.csv", format!("id,key,text\n{second}"));
    from.run(&format!("split @2026/*.csv -o {}clean/{{key}}.csv", to.url)).ok();
    assert!(to.files("clean") == table_by_key(&input));
    assert_eq!(to.run("count @clean/_flatwater.json").ok(), "20000\n");
}
