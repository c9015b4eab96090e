//! The line that shows a running job on a terminal.

use std::time::Duration;

use indicatif::{HumanCount, ProgressBar, ProgressDrawTarget, ProgressStyle};
use tokio::time::sleep;

use crate::pipeline::Progress;

/// A job that ends sooner shows nothing.
const FIRST_DRAWN: Duration = Duration::from_millis(400);
const TICK: Duration = Duration::from_millis(150);

const WITH_TOTAL: &str =
    "{wide_bar} {decimal_bytes} of {decimal_total_bytes}, {msg}, {decimal_bytes_per_sec}, {eta} left";
const WITHOUT_TOTAL: &str = "{decimal_bytes}, {msg}, {decimal_bytes_per_sec}";

/// Runs `job`, and meanwhile draws its progress if there is a bar.
pub(super) async fn show<T>(job: impl Future<Output = T>, shown: Option<(&ProgressBar, Progress)>) -> T {
    let Some((bar, progress)) = shown else { return job.await };
    let draw = async {
        sleep(FIRST_DRAWN).await;
        loop {
            let (bytes, total) = (progress.bytes(), progress.total_bytes());
            let style = ProgressStyle::with_template(if total.is_some() { WITH_TOTAL } else { WITHOUT_TOTAL });
            bar.set_style(style.expect("the templates are sound").progress_chars("=> "));
            bar.set_length(total.unwrap_or(0).max(bytes));
            bar.set_position(bytes);
            if bar.is_hidden() {
                bar.set_draw_target(ProgressDrawTarget::stderr());
            }
            bar.set_message(format!("{} rows", HumanCount(progress.rows())));
            sleep(TICK).await;
        }
    };
    let outcome = tokio::select! {
        outcome = job => outcome,
        never = draw => never,
    };
    bar.finish_and_clear();
    outcome
}
