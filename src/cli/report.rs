//! The account that the command gives of a finished job.

use tracing::info;

use super::log::REPORT;
use crate::error::{Printable, counted};
use crate::options::Options;
use crate::pipeline::Summary;

/// What a dry run found, a line for each file.
pub(super) fn steps(summary: &Summary) -> String {
    let line = |step: &crate::Step| {
        let written =
            summary.outputs.binary_search_by(|file| file.name.cmp(&step.name)).ok().map(|at| &summary.outputs[at]);
        let size = written.map(|file| format!(" ({}, {})", counted(file.rows, "row"), counted(file.bytes, "byte")));
        format!(
            "{:8}{}{}\n",
            format!("{:?}", step.action).to_lowercase(),
            Printable(&step.name),
            size.unwrap_or_default()
        )
    };
    summary.steps.iter().map(line).collect()
}

pub(super) fn closing_line(summary: &Summary, options: &Options) {
    let Summary { rows_written, files_read, files_written, files_pruned, files_remaining, .. } = *summary;
    let [wrote, deleted, kept] = match options.dry_run {
        Some(true) => ["would write", "would delete", "would keep"],
        _ => ["wrote", "deleted", "kept"],
    };
    let (rows, read, written) =
        (counted(rows_written, "row"), counted(files_read, "file"), counted(files_written, "file"));
    let earlier = [(files_pruned, deleted), (files_remaining, kept)].into_iter().filter(|&(count, _)| count > 0);
    let earlier: String =
        earlier.map(|(count, did)| format!("; {did} {} of earlier runs", counted(count, "file"))).collect();
    info!(target: REPORT, rows_written, files_read, files_written, "{wrote} {rows} from {read} to {written}{earlier}");
}

/// Says what the job left out without being asked to.
pub(super) fn left_out(summary: &Summary, options: &Options) {
    let hint = if options.rejects.is_some() { "" } else { " (--rejects lists them)" };
    let Summary { rows_rejected, rows_repaired, files_failed, rows_skipped, files_passed_over, .. } = *summary;
    if rows_rejected > 0 {
        info!(target: REPORT, rows_rejected, "rejected {}{hint}", counted(rows_rejected, "row"));
    }
    if rows_repaired > 0 {
        info!(target: REPORT, rows_repaired, "replaced bad values in {}{hint}", counted(rows_repaired, "row"));
    }
    if files_failed > 0 {
        info!(target: REPORT, files_failed, "skipped {}", counted(files_failed, "bad or missing file"));
    }
    if rows_skipped > 0 {
        info!(target: REPORT, rows_skipped, "skipped {} (--keep-blank-lines keeps them)", counted(rows_skipped, "blank line"));
    }
    if files_passed_over > 0 {
        let names = counted(files_passed_over, "name");
        info!(target: REPORT, files_passed_over, "passed over {names} (hidden, not a file, or beside a DBF table)");
    }
}
