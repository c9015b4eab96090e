//! Guess, verify, redo.
//!
//! A chunk is cut at any byte, so it has three parts: a head up to the guessed record start, a body of whole records,
//! and an unfinished tail. The body is indexed first, on any thread. Then, in file order, the tail of the chunk before
//! is joined to this head as the *seam* and scanned from a known record start. If the seam ends between two records,
//! the guess was right and the body stands. If not, the body is thrown away and the seam takes in the whole chunk.
//!
//! A seam with no whole record yet keeps its scan and grows, so a long record is not scanned over and over.
//! Records that may turn out to be the footer count as part of the tail.

use std::mem;

use super::cut::{Parents, Sighting};
use super::guess::record_start;
use super::index::{Index, Sequel};
use super::machine::raw_line_end;
use super::rules::Rules;
use super::view::{Position, Records};

/// DOS programs end a text file with it.
pub(crate) const CTRL_Z: u8 = 0x1A;
/// How far a first guess looks for a telling quote. Most texts show one sooner, or have none.
const GUESS_WINDOW: usize = 8 << 10;
/// More than any delimiter or record end, with what may follow it.
const LONGEST_MARK: usize = 80;
/// A buffer that a long record has grown beyond this is freed, not reused.
const KEPT_BYTES: usize = 1 << 20;

/// Which ends of its file a chunk touches.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Edges {
    /// Where the rows start, if this chunk starts there.
    pub first: Option<Position>,
    pub last: bool,
    /// How many bytes of the rows lie before it.
    pub offset: u64,
}

#[derive(Default)]
struct Seam {
    text: Vec<u8>,
    index: Index,
    origin: Position,
}

impl Seam {
    fn clear(&mut self) {
        if self.text.capacity() > KEPT_BYTES {
            *self = Self::default();
        }
        self.text.clear();
        self.index.clear();
    }
}

/// The records that end in one chunk of a file. It holds no copy of the chunk's bytes, and is reused.
#[derive(Default)]
pub(crate) struct Chunk {
    edges: Edges,
    seam: Seam,
    /// Where the body starts, if there is one.
    guess: Option<usize>,
    body: Index,
    body_origin: Position,
    /// The last record of each parent type before it.
    parents: Vec<Sighting>,
}

impl Chunk {
    /// Indexes `bytes` from a guessed record start. Nothing found counts until the chunk has been stitched.
    pub fn speculate(&mut self, bytes: &[u8], edges: Edges, rules: &Rules) {
        self.edges = edges;
        let text = scannable(bytes, edges.last, rules);
        if edges.first.is_some() {
            return self.index_body(text, Some(0), rules);
        } else if let Some(frame) = rules.frame {
            return self.index_body(text, frame.guess(text, edges.offset), rules);
        }
        let guess = |window| record_start(text, &rules.dialect, rules.scanner, window);
        self.index_body(text, guess(GUESS_WINDOW), rules);
        if !self.body.faults.is_empty() || self.body.scan.lines.is_empty() {
            let second = guess(text.len());
            if second != self.guess {
                self.index_body(text, second, rules);
            }
        }
    }

    fn index_body(&mut self, text: &[u8], guess: Option<usize>, rules: &Rules) {
        self.guess = guess;
        self.body.clear();
        if let Some(start) = guess {
            self.body.extend(&text[start..], self.edges.last, rules);
            self.body.finish(&text[start..], if self.edges.last { Sequel::Nothing } else { Sequel::Unknown }, rules);
        }
    }

    /// The seam and the body of a stitched chunk. Either may be empty.
    pub fn records<'a>(&'a self, bytes: &'a [u8], rules: &'a Rules) -> [Records<'a>; 2] {
        let seam = &self.seam;
        let body = self.guess.map_or(&[][..], |start| &scannable(bytes, self.edges.last, rules)[start..]);
        [
            Records::new(&seam.text, &seam.index, seam.origin, rules),
            Records::new(body, &self.body, self.body_origin, rules),
        ]
    }

    /// Cuts the records of a stitched chunk into fields, if scanning has not done that.
    pub fn cut(&mut self, bytes: &[u8], rules: &Rules) {
        let Some(cutter) = &rules.cutter else { return };
        let mut parents = Parents::after(&self.parents, cutter, rules);
        let body = self.guess.map_or(&[][..], |start| &scannable(bytes, self.edges.last, rules)[start..]);
        cutter.cut(&self.seam.text, &mut self.seam.index, &mut parents, rules);
        cutter.cut(body, &mut self.body, &mut parents, rules);
    }

    /// Takes rows, given by their numbers in order, out of one table of one of [`Self::records`].
    pub fn remove_rows(&mut self, (part, table): (usize, usize), removed: &[usize], rules: &Rules) {
        let index = if part == 0 { &mut self.seam.index } else { &mut self.body };
        let rows = if rules.cutter.is_some() { &mut index.cut.tables[table] } else { &mut index.rows };
        let (mut numbers, mut removed) = (0.., removed.iter().peekable());
        rows.retain(|_| numbers.next().is_none_or(|n| removed.next_if_eq(&&n).is_none()));
    }

    /// Which of [`Self::records`] reaches the chunk's end.
    pub fn last_records(&self) -> usize {
        usize::from(self.guess.is_some())
    }

    pub fn has_long_record(&self) -> bool {
        self.seam.text.len() > KEPT_BYTES
    }

    /// Lets go of a long record as soon as it has been used.
    pub fn release(&mut self) {
        self.seam.clear();
    }
}

/// `bytes` without a last byte whose meaning depends on what follows: a CR that may be half of a CRLF, or a Ctrl-Z.
fn scannable<'a>(bytes: &'a [u8], ends_file: bool, rules: &Rules) -> &'a [u8] {
    match bytes {
        _ if rules.frame.is_some() => bytes,
        [before @ .., CTRL_Z] => before,
        [before @ .., b'\r'] if !ends_file => before,
        _ => bytes,
    }
}

/// Takes the chunks of one file after another, in order.
#[derive(Default)]
pub(crate) struct Stitcher {
    /// The unfinished record.
    open: Seam,
    /// Whether it is the rest of a line that was too long, and has been given up.
    is_skipping: bool,
    /// Whether a fault or a stop filter has ended the file.
    is_over: bool,
    parents: Vec<Sighting>,
}

impl Stitcher {
    /// Makes the records of `chunk` true. After a fault or a stop filter, the rest of that file has none.
    pub fn stitch(&mut self, chunk: &mut Chunk, bytes: &[u8], rules: &Rules) {
        if let Some(origin) = chunk.edges.first {
            self.open.clear();
            self.parents.clear();
            (self.open.origin, self.is_skipping, self.is_over) = (origin, false, false);
        }
        chunk.seam.clear();
        if self.is_over {
            return chunk.index_body(bytes, None, rules);
        }
        self.join(chunk, bytes, rules);
        chunk.parents.clone_from(&self.parents);
        Sighting::follow(&mut self.parents, &chunk.seam.index.sightings);
        Sighting::follow(&mut self.parents, &chunk.body.sightings);
    }

    /// Whether the chunks so far have ended exactly between two records.
    pub fn is_between_records(&self) -> bool {
        self.open.text.is_empty() && !self.is_skipping
    }

    /// Ends the current file, whose next chunk could not be read.
    pub fn give_up(&mut self) {
        self.is_over = true;
    }

    fn join(&mut self, chunk: &mut Chunk, bytes: &[u8], rules: &Rules) {
        let open = &mut self.open;
        // The seam may let go of its last records only if enough follow them to make up a footer.
        let is_enough = chunk.edges.first.is_some() || chunk.body.held.len() == rules.reading.footer_lines;
        let guess = chunk.guess.filter(|_| is_enough && !self.is_skipping);
        let (head, after_head) = bytes.split_at(guess.unwrap_or(0));
        if guess.is_some() {
            open.text.extend_from_slice(head);
            open.index.extend(&open.text, false, rules);
            if open.index.unfinished(&open.text, rules) == open.text.len() {
                open.index.finish(&open.text, Sequel::Rows, rules);
                mem::swap(open, &mut chunk.seam);
                chunk.body_origin = chunk.seam.origin.plus(chunk.seam.index.extent);
                return self.reopen(after_head, &chunk.body, chunk.body_origin, rules);
            }
        }
        chunk.guess = None;
        chunk.body.clear();

        open.text.extend_from_slice(after_head);
        let is_last = chunk.edges.last;
        if self.is_skipping {
            let text = scannable(&open.text, is_last, rules);
            let found = raw_line_end(text, 0, &rules.dialect).map(|(_, next)| next).or(is_last.then_some(text.len()));
            // The end of the text may be the start of a record end.
            let skipped = found.unwrap_or(text.len().saturating_sub(rules.dialect.record_end.len()));
            open.origin = open.origin.after(&text[..skipped], rules);
            open.text.drain(..skipped);
            self.is_skipping = found.is_none();
            if self.is_skipping {
                return;
            }
        }
        let text = scannable(&open.text, is_last, rules);
        open.index.extend(text, is_last, rules);
        let (scan, unfinished) = (&open.index.scan, open.index.unfinished(text, rules));
        let is_hopeless = match rules.resumes() {
            // A damaged record is cut at its first line end, so this one has none yet.
            true => text.len() - unfinished > rules.max_record_size + LONGEST_MARK,
            false => scan.state.is_broken() || scan.at.saturating_sub(unfinished) > rules.max_record_size,
        };
        if is_last
            || is_hopeless
            || scan.lines.len() > rules.reading.footer_lines
            || unfinished > rules.max_footer_size()
        {
            self.is_skipping = is_hopeless && rules.resumes() && !is_last;
            let text = &text[..text.len() - if self.is_skipping { rules.dialect.record_end.len() } else { 0 }];
            if self.is_skipping {
                open.index.scan.at = open.index.scan.at.min(text.len());
                open.index.extend(text, true, rules);
            }
            open.index.finish(text, if is_last { Sequel::Nothing } else { Sequel::Unknown }, rules);
            let scanned = text.len();
            mem::swap(open, &mut chunk.seam);
            self.reopen(&chunk.seam.text, &chunk.seam.index, chunk.seam.origin, rules);
            chunk.seam.text.truncate(scanned);
        }
    }

    /// Starts the next seam with what follows the released records of `text`.
    fn reopen(&mut self, text: &[u8], index: &Index, origin: Position, rules: &Rules) {
        self.is_over = index.ends_reading(rules);
        if !self.is_over {
            self.open.text.extend_from_slice(&text[index.rest..]);
            self.open.origin = origin.plus(index.extent);
        }
    }
}
