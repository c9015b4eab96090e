//! `peek`: the first rows as a table, or the first lines under a ruler. No control character reaches the terminal.

use std::fmt::Write;

use clap::ArgMatches;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::error::{ErrorKind, Printable, Result, and_more, counted};
use crate::options::Type;
use crate::pipeline::{FileDialect, Job, Lines, Preview, Sample};

const ROWS: usize = 10;
/// The rows are held in memory.
const MOST_ROWS: usize = 10_000;
const GAP: &str = "  ";
/// A longer value is cut, and a column is narrowed to no less than this before others are left out.
const WIDEST: usize = 60;
const NARROWEST: usize = 12;
/// How many of the columns that are left out are named.
const MOST_NAMED: usize = 50;
/// How many terminal widths of a raw line are shown.
const MOST_BANDS: usize = 6;
const NULL: &str = "∅";

pub(super) async fn peek(job: Job, matches: &ArgMatches) -> Result<()> {
    let rows = job.options().limit.map_or(ROWS, |limit| limit.min(MOST_ROWS as u64) as usize);
    let room = terminal_size::terminal_size_of(std::io::stdout()).map_or(usize::MAX, |(width, _)| width.0.into());
    if matches.get_flag("raw") {
        return super::print(under_ruler(&job.peek_at_lines(rows, !matches.get_flag("from-data")).await?, room));
    }
    let Preview { summary, samples, error } = job.peek(rows).await?;
    let mut text: String =
        summary.dialects.iter().map(|dialect| format!("{}\n", Printable(&described(dialect)))).collect();
    summary.notes.iter().for_each(|note| _ = writeln!(text, "note: {}", Printable(&note.message)));
    for ((name, _), mask) in samples.iter().flat_map(|sample| sample.columns.iter().zip(&sample.masks)) {
        // The optional parts are those of any time of day.
        let day = mask.as_ref().and_then(|mask| mask.split('[').next());
        day.inspect(|day| _ = writeln!(text, "note: \"{}\" is read as {}", Printable(name), Printable(day)));
    }
    for sample in &samples {
        let name = sample.record_type.as_deref().map(|name| format!("record type {}\n", Printable(name)));
        _ = write!(text, "\n{}{}", name.unwrap_or_default(), table(sample, room));
    }
    if samples.is_empty() && error.is_none() {
        text += "no rows\n";
    }
    super::print(text)?;
    match error {
        Some(error) if summary.rows_written >= rows.max(1) as u64 => tracing::warn!("further on, {error}"),
        Some(error) if error.kind() == ErrorKind::BadData => {
            return Err(error.with_help("to see the lines as they are, pass --raw"));
        }
        Some(error) => return Err(error),
        None => {}
    }
    Ok(())
}

fn described(dialect: &FileDialect) -> String {
    let mut facts: Vec<_> =
        dialect.compression.iter().map(|name| name.to_string()).chain([dialect.encoding.clone()]).collect();
    let marks = [("delimiter", &dialect.delimiter), ("quote", &dialect.quote), ("escape", &dialect.escape)];
    match dialect.format {
        "dbf" => facts.push("DBF".into()),
        "fixed" => facts.push("fixed-width".into()),
        _ => facts.extend(
            marks.into_iter().filter(|(_, mark)| *mark != "none").map(|(name, mark)| format!("{name} '{mark}'")),
        ),
    }
    facts.extend((dialect.skip_lines > 0).then(|| counted(dialect.skip_lines, "line") + " skipped"));
    facts.extend((dialect.format != "dbf").then(|| if dialect.header { "header" } else { "no header" }.into()));
    format!("{}{}: {}", dialect.files[0], and_more(dialect.files.len() as u64), facts.join(", "))
}

fn table(sample: &Sample, room: usize) -> String {
    let shown = |text: &str| fitted(&Printable(&format!("{text:.200}")).to_string(), WIDEST);
    let cells = |(number, (name, kind)): (usize, &(std::sync::Arc<str>, Type))| -> Vec<String> {
        let values = sample.rows.iter().map(|row| row[number].as_deref().map_or(NULL.into(), shown));
        [shown(name), kind.to_string(), String::new()].into_iter().chain(values).collect()
    };
    let columns: Vec<_> = sample.columns.iter().enumerate().map(cells).collect();
    let natural: Vec<_> =
        columns.iter().map(|cells| cells.iter().map(|cell| cell.width()).max().unwrap_or(0)).collect();
    let widths = narrowed(&natural, room);
    let mut text = String::new();
    for row in 0..sample.rows.len() + 3 {
        for ((cells, &width), (_, kind)) in columns.iter().zip(&widths).zip(&sample.columns) {
            let cell = if row == 2 { "-".repeat(width) } else { fitted(&cells[row], width) };
            let padding = " ".repeat(width.saturating_sub(cell.width()));
            let is_number = kind.is_number();
            text += &if is_number { padding + &cell } else { cell + &padding };
            text += GAP;
        }
        text.truncate(text.trim_end_matches(' ').len());
        text.push('\n');
    }
    if let rest @ [_, ..] = &columns[widths.len()..] {
        let named: Vec<_> = rest.iter().take(MOST_NAMED).map(|cells| format!("{} ({})", cells[0], cells[1])).collect();
        let others = and_more((rest.len() + 1 - named.len()) as u64);
        _ = writeln!(
            text,
            "\n{}, which --select shows: {}{others}",
            counted(rest.len(), "more column"),
            named.join(", ")
        );
    }
    text
}

/// The widths of as many columns as fit in `room`, of which the widest are cut first.
fn narrowed(natural: &[usize], room: usize) -> Vec<usize> {
    let fitting = |most: usize| -> Vec<usize> {
        let mut left = room.saturating_add(GAP.len());
        let take = |&width: &usize| {
            left.checked_sub(width.min(most) + GAP.len()).map(|rest| left = rest).map(|()| width.min(most))
        };
        natural.iter().map_while(take).collect()
    };
    let count = fitting(NARROWEST).len();
    (NARROWEST..=WIDEST).rev().map(fitting).find(|widths| widths.len() == count).unwrap_or_default()
}

fn fitted(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.to_owned();
    }
    let mut used = 0;
    let fits = |c: &char| {
        used += c.width().unwrap_or(0);
        used < width
    };
    text.chars().take_while(fits).chain(['…']).collect()
}

fn under_ruler(Lines { file, layers, above, lines }: &Lines, room: usize) -> String {
    if lines.is_empty() {
        return "no lines\n".into();
    }
    let margin = (above + lines.len() as u64).to_string().len();
    let room = room.saturating_sub(margin + GAP.len()).max(NARROWEST);
    let lines: Vec<_> = lines.iter().map(|line| line.chars().map(visible).collect::<String>()).collect();
    let length = lines.iter().map(|line| line.width()).max().unwrap_or(0);
    let mut text = format!("{}: {}\n", Printable(file), layers.join(", "));
    // Lines that are wider than the terminal go on in further bands, each under its own stretch of the ruler.
    let room = if length > room { room / 10 * 10 } else { room };
    for start in (0..length).step_by(room).take(MOST_BANDS) {
        let places = start + 1..=length.min(start.saturating_add(room));
        let tens: String = places.clone().filter(|place| place % 10 == 0).map(|place| format!("{place:10}")).collect();
        let ticks: String = places
            .map(|place| {
                if place % 10 == 0 {
                    '|'
                } else if place % 5 == 0 {
                    '+'
                } else {
                    '.'
                }
            })
            .collect();
        _ = writeln!(text, "\n{}\n{:margin$}{GAP}{ticks}", format!("{:margin$}{GAP}{tens}", "").trim_end(), "");
        for (number, line) in (above + 1..).zip(&lines) {
            _ = writeln!(text, "{number:margin$}{GAP}{}", line.chars().skip(start).take(room).collect::<String>());
        }
    }
    if length > room.saturating_mul(MOST_BANDS) {
        _ = writeln!(text, "\nthe lines go on; if records have no line ends, pass --record-length");
    }
    text
}

/// A stand-in that takes one place, for a character that would take none or would drive the terminal.
fn visible(c: char) -> char {
    match c {
        '\0'..='\x1F' => char::from_u32(0x2400 + u32::from(c)).unwrap_or(c),
        _ if c.width().is_none_or(|width| width == 0) || c.is_control() => '·',
        _ => c,
    }
}
