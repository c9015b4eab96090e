#![no_main]

use flatwater::Options;

// What `sniff` writes is always a job file.
libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let job = flatwater_fuzz::job(Options::default(), data).unwrap();
    if let Ok(text) = flatwater_fuzz::block_on(job.sniff()) {
        _ = flatwater_fuzz::convert(Options::from_toml(&text).unwrap(), data);
    }
});
