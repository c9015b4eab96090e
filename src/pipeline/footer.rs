//! Checks the records that end a file and are left out as its footer.

use std::ops::Range;

use super::diagnose::Scene;
use crate::error::{Error, Result};

impl Scene<'_> {
    /// The records are a file's last, and `found` is how many it had before its footer.
    pub fn check_footer(&self, found: u64) -> Result<()> {
        let (reading, footer, text) = (&self.records.rules.reading, self.records.footer(), self.records.text);
        let Some(regex) = &reading.footer_match else { return self.check_footer_holds_no_row() };
        let lines =
            footer.iter().map(|line| self.records.rules.plain(&text[line.clone()])).collect::<Vec<_>>().join(&b'\n');
        let refusal = match regex.captures(&lines).filter(|_| footer.len() == reading.footer_lines) {
            None => format!("the trailer is missing: the file does not end with a match of '{regex}'"),
            Some(groups) if regex.capture_names().any(|name| name == Some("rows")) => {
                let stated =
                    groups.name("rows").map(|rows| String::from_utf8_lossy(rows.as_bytes())).unwrap_or_default();
                let (number, offset) =
                    (stated.replace([',', '.', '\'', ' '], "").parse::<i128>(), reading.footer_offset);
                if number == Ok(i128::from(found) + i128::from(offset)) {
                    return Ok(());
                }
                let plus = if offset == 0 {
                    String::new()
                } else {
                    format!(", which with the offset is {}", i128::from(found) + i128::from(offset))
                };
                match number {
                    Ok(_) => format!("the trailer says that there are {stated} records, and {found} were found{plus}"),
                    Err(_) => format!("the group `rows` of '{regex}' is not a number in the trailer"),
                }
            }
            Some(_) => return Ok(()),
        };
        let place =
            footer.first().map_or_else(|| self.file.header_place.clone(), |line| self.place(line.start, line.clone()));
        let help = "the file may have been cut short; if its trailer counts the header or itself, pass --footer-offset";
        Err(Error::bad_data(refusal).coded("bad_footer").with_help(help).at(place))
    }

    /// A row takes the place of a footer line if the user counted a blank line, or if the last page has no footer.
    fn check_footer_holds_no_row(&self) -> Result<()> {
        let (rules, footer, text) = (self.records.rules, self.records.footer(), self.records.text);
        if rules.frame.is_some() {
            return Ok(());
        }
        let count_blank_lines = |gap: Range<usize>| match &rules.dialect.record_end[..] {
            [] => self.records.lines_in(gap).saturating_sub(1) as usize,
            terminator => memchr::memmem::find_iter(&text[gap], terminator).count().saturating_sub(1),
        };
        // The number of lines after the record at hand, blank ones included.
        let (mut line_count, mut next_start) = (0, text.len());
        let is_paged_table = rules.reading.page_lines.is_some() && rules.width > 1 && !rules.dialect.is_positional();
        for span in footer.iter().rev() {
            line_count += count_blank_lines(span.end..next_start);
            let cause = match line_count >= rules.reading.footer_lines {
                true => Some("--footer-lines counts no blank line"),
                false => is_paged_table.then_some("--footer-lines applies to the last page too"),
            };
            if let Some(cause) = cause
                && rules.sampled_rows.resembles_row(&text[span.clone()], rules)
            {
                return Err(Error::bad_data(format!("{cause}, and so reaches this record, which looks like a row"))
                .coded("bad_footer")
                .at(self.place(span.start, span.clone()))
                .with_help("if it is a row, give --footer-lines the number of footer lines that are not blank, or use --drop-lines")
                .with_help("if it belongs to the footer, confirm that with --footer-match"));
            }
            (line_count, next_start) = (line_count + 1, span.start);
        }
        Ok(())
    }
}
