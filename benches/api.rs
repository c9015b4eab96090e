//! Runs one job through the Rust API for `features.py`, and prints its rows and seconds: `api ACTION OPTIONS`.
//!
//! It has the system's allocator and a plain runtime, as a user's program would.

use std::time::Instant;

use flatwater::{Job, Options};
use futures::TryStreamExt;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, action, options] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: api count|convert|split|read OPTIONS".into());
    };
    let runtime = tokio::runtime::Runtime::new()?;
    let start = Instant::now();
    let job = Job::new(Options::from_json(options)?)?;
    let rows = runtime.block_on(async {
        let summary = match &**action {
            "read" => return job.batches().try_fold(0, async |rows, batch| Ok(rows + batch.num_rows() as u64)).await,
            "count" => job.count().await,
            "split" => job.split().await,
            _ => job.convert().await,
        };
        summary.map(|summary| summary.rows_written)
    })?;
    println!(r#"{{"rows": {rows}, "seconds": {}}}"#, start.elapsed().as_secs_f64());
    Ok(())
}
