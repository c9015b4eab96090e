//! A Lambda-style handler: each object of an S3 event becomes a Parquet file below the folder in `DESTINATION`.
//!
//! ```sh
//! DESTINATION=s3://clean cargo run --example lambda < event.json
//! ```
//!
//! To deploy it, give `handle` to the runtime of the `lambda_runtime` crate in place of this `main`. The memory budget
//! follows the function's own size.

use std::error::Error;

use flatwater::{ErrorKind, Job, Options};
use serde_json::{Value, json};

type Failure = Box<dyn Error + Send + Sync>;

/// The job for one record of an event.
fn options(record: &Value, destination: &str) -> Result<Options, Failure> {
    let text = |pointer| record.pointer(pointer).and_then(Value::as_str).ok_or("this is not an S3 event");
    // An event spells a key as a web form would.
    let key =
        percent_encoding::percent_decode_str(&text("/s3/object/key")?.replace('+', " ")).decode_utf8()?.into_owned();
    Ok(Options {
        sources: Some(vec![format!("s3://{}/{key}", text("/s3/bucket/name")?)]),
        output: Some(format!("{destination}/{}.parquet", key.replace('{', "{{").replace('}', "}}"))),
        // An event may be delivered twice.
        overwrite: Some(true),
        ..Options::default()
    })
}

/// Fails only where a retry may help. A bad file is reported in the reply, so that its event is not sent again.
async fn handle(event: Value, destination: &str) -> Result<Value, Failure> {
    let mut replies = Vec::new();
    for record in event["Records"].as_array().ok_or("this is not an S3 event")? {
        replies.push(match Job::new(options(record, destination)?)?.convert().await {
            Ok(summary) => json!({ "outputs": summary.outputs }),
            Err(error) if error.kind() == ErrorKind::BadData => json!({ "error": error.to_string() }),
            Err(error) => return Err(error.into()),
        });
    }
    Ok(replies.into())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Failure> {
    let destination = std::env::var("DESTINATION").map_err(|_| "set DESTINATION to a folder or URL")?;
    println!("{}", handle(serde_json::from_reader(std::io::stdin())?, &destination).await?);
    Ok(())
}

#[test]
fn a_key_is_decoded_and_its_braces_stay_text() {
    let record = json!({ "s3": { "bucket": { "name": "in" }, "object": { "key": "day+1/a%7Bb%7D%2B.csv" } } });
    let options = options(&record, "s3://out").unwrap();
    assert_eq!(options.sources.unwrap(), ["s3://in/day 1/a{b}+.csv"]);
    assert_eq!(options.output.unwrap(), "s3://out/day 1/a{{b}}+.csv.parquet");
}
