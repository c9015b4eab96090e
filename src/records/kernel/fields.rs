//! The reference machine's result, 64 bytes at a time.
//!
//! A block becomes one bit mask for each special byte. The running parity of the quotes gives the bytes that lie
//! inside quotes, provided that every quote really opens or closes a field. The kernel checks that too: an opening
//! quote must follow a separator or a closing quote, and a closing quote must precede a separator or a quote. A quote
//! that cannot open a field, as in `12" ruler`, is struck from the mask. A block that still fails the check is given to
//! the reference machine, and the kernel resumes after it.
//!
//! Escapes and marks of several bytes take a second form of the loop. It starts each block between two tokens, so a
//! token that crosses a block's end just makes that block longer.

use super::{BLOCK, Block};
use crate::options::Escapes;
use crate::records::machine::{self, Input, Line, Scan, State};

/// Room in the output vectors is reserved for this many bytes at a time.
const STRETCH: usize = 64 * BLOCK;
const EVEN_BITS: u64 = 0x5555_5555_5555_5555;

#[inline(always)]
pub(super) unsafe fn scan<B: Block>(input: Input<'_>, scan: &mut Scan) {
    let dialect = input.dialect;
    if machine::scanned_quote(dialect).len() > 1 || dialect.escape.len() > 1 {
        return machine::scan(input, scan);
    }
    let is_plain = dialect.delimiter.len() == 1
        && dialect.escape.is_empty()
        && dialect.record_end.is_empty()
        && dialect.breaks_in_quotes
        && !dialect.skip_space;
    loop {
        let (before, stretch) = (scan.at, Input { stop: input.stop.min(scan.at + STRETCH), ..input });
        // SAFETY: the caller vouches for the instructions.
        unsafe {
            match (is_plain, input.keep_ends) {
                _ if scan.state.is_broken() => return,
                (true, true) => scan_regular::<B, true, true>(stretch, scan),
                (true, false) => scan_regular::<B, true, false>(stretch, scan),
                (false, true) => scan_regular::<B, false, true>(stretch, scan),
                (false, false) => scan_regular::<B, false, false>(stretch, scan),
            }
        }
        // What is left starts with an irregular block, or is shorter than a block.
        if scan.at + BLOCK <= stretch.stop || stretch.stop == input.stop {
            machine::scan(Input { stop: input.stop.min(scan.at + BLOCK), ..input }, scan);
        }
        if scan.at == before {
            return;
        }
    }
}

/// The tokens that start in one block.
struct Tokens {
    quotes: u64,
    inside: u64,
    /// The first bytes of the delimiters and record ends outside quotes.
    field_ends: u64,
    record_ends: u64,
    /// The bytes that a field may start after.
    before_fields: u64,
    /// Set wherever only the reference machine can be trusted.
    irregular: u64,
    /// How far the next block starts from this one.
    length: usize,
    /// Only the plain form of the loop needs to be told of them.
    crs: u64,
}

/// What the byte before a block was. The first is all ones or all zeros, the others 1 or 0.
struct Before {
    inside: u64,
    separator: u64,
    closing: u64,
    cr: u64,
}

/// Scans whole blocks until one fails the check.
#[inline(always)]
unsafe fn scan_regular<B: Block, const PLAIN: bool, const KEEP_ENDS: bool>(input: Input<'_>, scan: &mut Scan) {
    let (text, dialect) = (input.text, input.dialect);
    let reach = if PLAIN { 0 } else { dialect.delimiter.len().max(dialect.record_end.len()) + 1 };
    let stop = input.stop.min(text.len().saturating_sub(reach));
    // Each byte ends at most one field and one line; the extra block is for junk.
    let room = stop.saturating_sub(scan.at) + BLOCK;
    scan.lines.reserve(room);
    scan.ends.reserve(if KEEP_ENDS { room } else { 0 });
    let (first_end, first_line) = (scan.ends.len(), scan.lines.len());
    let (ends, lines) = (scan.ends.spare_capacity_mut().as_mut_ptr(), scan.lines.spare_capacity_mut().as_mut_ptr());
    let (ends, lines) = (ends.cast::<u32>(), lines.cast::<Line>());
    let (mut at, first_field, mut fields, mut line_count) = (scan.at, scan.fields, scan.fields, 0);
    let (delimiter, quote) = (dialect.delimiter[0], machine::scanned_quote(dialect).first().copied());
    let (quote, quoting) = (quote.unwrap_or(0), if quote.is_some() { !0 } else { 0 });
    let mut before = Before {
        inside: if scan.state == State::Quoted { !0 } else { 0 },
        separator: u64::from(scan.state == State::FieldStart),
        closing: u64::from(scan.state == State::AfterQuote),
        cr: u64::from(machine::follows_cr(text, at)),
    };

    while at + BLOCK <= stop {
        // SAFETY: the caller vouches for the instructions, and the block ends before `stop`, which is within the text.
        let (block, mut candidates) = unsafe {
            let block = B::load(&*text.as_ptr().add(at).cast());
            (block, block.equal(quote) & quoting)
        };
        let (tokens, closing, after_closing) = loop {
            // SAFETY: as above.
            let tokens = unsafe {
                match PLAIN {
                    true => plain_tokens(block, candidates, delimiter, &before),
                    false => any_tokens(block, candidates, &input, at, &before),
                }
            };
            let (opening, closing) = (tokens.quotes & tokens.inside, tokens.quotes & !tokens.inside);
            let after_closing = closing << 1 | before.closing;
            match opening & !(tokens.before_fields << 1 | before.separator | after_closing) {
                0 => break (tokens, closing, after_closing),
                // The first is text, and what follows it has been misjudged.
                misplaced => candidates ^= misplaced.isolate_lowest_one(),
            }
        };
        let Tokens { quotes, inside, field_ends, mut record_ends, before_fields, irregular, length, crs } = tokens;
        if irregular | (after_closing & !(field_ends | quotes)) != 0 {
            break;
        }

        // SAFETY: the blocks before this one wrote at most an entry a byte, and `room` leaves 64 more and one of junk.
        unsafe {
            if KEEP_ENDS {
                B::positions(field_ends, at as u32, ends.add((fields - first_field) as usize));
            }
            // The first is written whether or not it is there: most blocks end one line or none, at random.
            let mut out = lines.add(line_count);
            line_count += record_ends.count_ones() as usize;
            loop {
                let up_to_it = record_ends ^ record_ends.wrapping_sub(1);
                let end = at as u32 + record_ends.trailing_zeros();
                out.write(Line { end, fields: fields + (field_ends & up_to_it).count_ones() });
                out = out.add(1);
                record_ends &= record_ends.wrapping_sub(1);
                if record_ends == 0 {
                    break;
                }
            }
        }
        fields += field_ends.count_ones();
        (at, before.cr) = (at + length, crs >> 63);
        (before.inside, before.separator, before.closing) =
            ((inside as i64 >> 63) as u64, before_fields >> 63, closing >> 63);
    }

    // SAFETY: exactly this many entries were written above.
    unsafe {
        scan.lines.set_len(first_line + line_count);
        if KEEP_ENDS {
            scan.ends.set_len(first_end + (fields - first_field) as usize);
        }
    }
    (scan.at, scan.fields) = (at, fields);
    scan.state = match (before.inside, before.closing, before.separator) {
        (1.., _, _) => State::Quoted,
        (_, 1.., _) => State::AfterQuote,
        (_, _, 1..) => State::FieldStart,
        _ => State::Unquoted,
    };
}

#[inline(always)]
unsafe fn plain_tokens<B: Block>(block: B, quotes: u64, delimiter: u8, before: &Before) -> Tokens {
    // SAFETY: the caller vouches for the instructions.
    let (inside, delimiters, lfs, crs) = unsafe {
        (B::running_parity(quotes) ^ before.inside, block.equal(delimiter), block.equal(b'\n'), block.equal(b'\r'))
    };
    let record_ends = (crs | (lfs & !(crs << 1 | before.cr))) & !inside;
    let (field_ends, before_fields) = (record_ends | (delimiters & !inside), (delimiters | lfs | crs) & !inside);
    Tokens { quotes, inside, field_ends, record_ends, before_fields, irregular: 0, length: BLOCK, crs }
}

/// The text reaches far enough beyond the block for its longest mark, and one byte more.
#[inline(always)]
unsafe fn any_tokens<B: Block>(block: B, quotes: u64, input: &Input<'_>, at: usize, before: &Before) -> Tokens {
    let (text, dialect) = (input.text, input.dialect);
    // SAFETY: the caller vouches for the instructions, here and below.
    let escapes = if let [escape] = dialect.escape[..] { unsafe { block.equal(escape) } } else { 0 };
    // In a run of escapes every other one acts. Adding its first bit to a run clears it, which tells the runs that
    // start at an even place from the rest.
    let even_runs = escapes & !escapes.wrapping_add(escapes & !(escapes << 1) & EVEN_BITS);
    let acting = (even_runs & EVEN_BITS) | (escapes & !even_runs & !EVEN_BITS);
    let live = !(acting << 1);

    let quotes = quotes & live;
    // SAFETY: as above.
    let (inside, delimiters, ends, second_bytes) = unsafe {
        let (ends, second_bytes) = if dialect.record_end.is_empty() {
            let (lfs, crs) = (block.equal(b'\n'), block.equal(b'\r'));
            let second_bytes = lfs & (crs << 1 | u64::from(machine::follows_cr(text, at)));
            ((lfs | crs) & !second_bytes, second_bytes)
        } else {
            (starts::<B>(&text[at..], &dialect.record_end), 0)
        };
        (
            B::running_parity(quotes) ^ before.inside,
            starts::<B>(&text[at..], &dialect.delimiter),
            ends & live,
            second_bytes,
        )
    };
    let (record_ends, delimiters) = (ends & !inside, delimiters & live & !inside & !ends);
    let spaced = match dialect.skip_space {
        // SAFETY: as above.
        true => delimiters & unsafe { starts::<B>(&text[at + dialect.delimiter.len()..], b" ") },
        false => 0,
    };

    let (mut covered, mut last_bytes, mut length) = (0, 0, BLOCK + (acting >> 63) as usize);
    let (end_size, delimiter_size) = (dialect.record_end.len().max(1), dialect.delimiter.len());
    for (firsts, size) in
        [(record_ends, end_size), (delimiters & !spaced, delimiter_size), (spaced, delimiter_size + 1)]
    {
        covered |= (1..size).fold(0, |covered, shift| covered | firsts << shift);
        // The last bit stands for the last byte of the block, however long that is.
        let crosses = u64::from((firsts.leading_zeros() as usize) + 1 < size && firsts != 0);
        last_bytes |= firsts << (size - 1) | crosses << 63;
        length = length.max((BLOCK + size - 1 - firsts.leading_zeros() as usize) * crosses as usize);
    }
    let field_ends = record_ends | delimiters;
    let mut irregular = covered & field_ends;
    irregular |= if dialect.breaks_in_quotes { 0 } else { ends & inside };
    irregular |= if dialect.escapes == Escapes::Quoted { escapes & !inside } else { 0 };
    let before_fields = last_bytes | (second_bytes & (last_bytes << 1 | before.separator));
    Tokens { quotes, inside, field_ends, record_ends, before_fields, irregular, length, crs: 0 }
}

/// Where in the first 64 bytes of `text` the `mark` starts.
#[inline(always)]
unsafe fn starts<B: Block>(text: &[u8], mark: &[u8]) -> u64 {
    let mut found = !0;
    for (shift, &byte) in mark.iter().enumerate() {
        let Some(bytes) = text[shift..].first_chunk() else {
            unreachable!("the caller leaves room for the longest mark")
        };
        // SAFETY: the caller vouches for the instructions.
        found &= unsafe { B::load(bytes).equal(byte) };
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::options::Dialect;
    use crate::records::Scanner;

    fn dialect(random: &mut fastrand::Rng) -> Dialect {
        let mut pick = |marks: &[&str]| marks[random.usize(..marks.len())].as_bytes().to_vec();
        let usual = Dialect { quote: pick(&["\"", "\"", "\"", "", "þ"]), ..Dialect::default() };
        let odd = Dialect {
            delimiter: pick(&[",", ",", "|~|", "||", "¦"]),
            escape: pick(&["", "\\"]),
            record_end: pick(&["", "", "\n", "\r\n", "|~|\n"]),
            escapes: if random.u8(..4) == 0 { Escapes::Quoted } else { Escapes::Marks },
            skip_space: random.u8(..4) == 0,
            loose_quotes: random.bool(),
            breaks_in_quotes: random.u8(..8) > 0,
            delimiter_in_quotes: random.u8(..8) > 0,
            ..usual.clone()
        };
        if random.u8(..4) == 0 { usual } else { odd }
    }

    /// Mostly regular text, so that the kernel gets far, with enough damage to test its check.
    fn text(random: &mut fastrand::Rng, dialect: &Dialect) -> Vec<u8> {
        let regular = [
            "D",
            "D ",
            "R",
            "\n",
            "\r\n",
            "\r",
            "a",
            "bcdefgh",
            "DQxQD",
            "DQy\nDQQQR",
            "DQQD",
            "é",
            "\0",
            "\\D ",
            "\\\\",
            "\\Rx",
            "\\Qx",
        ];
        let damage = [0, 3, 30][random.usize(..3)];
        let pieces = (0..random.usize(..2000)).map(|_| match random.u32(..1000) < damage {
            true => ["zQ", "|", "\\", "Q"][random.usize(..40) / 13],
            false => regular[random.usize(..regular.len())],
        });
        let end = if dialect.record_end.is_empty() { b"\n" } else { &dialect.record_end[..] };
        let spell = |byte| match byte {
            b'D' => dialect.delimiter.clone(),
            b'Q' => dialect.quote.clone(),
            b'R' => end.to_vec(),
            _ => vec![byte],
        };
        pieces.flat_map(str::bytes).flat_map(spell).collect()
    }

    #[test]
    fn every_kernel_finds_what_the_reference_machine_finds() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..1500 {
            let dialect = dialect(&mut random);
            let text = text(&mut random, &dialect);
            let (input, pause) = (Input::whole(&text, &dialect, random.bool()), random.usize(..=text.len()));
            let mut expected = Scan::default();
            machine::scan(input, &mut expected);
            for (name, scanner) in Scanner::available() {
                let mut found = Scan::default();
                scanner.scan(Input { text: &text[..pause], stop: pause, is_final: false, ..input }, &mut found);
                scanner.scan(input, &mut found);
                assert!(found == expected, "{name:?} with {dialect:?} on {}", text.escape_ascii());
                assert_eq!(scanner.count_breaks(&text), Scanner::SCALAR.count_breaks(&text));
            }
        }
    }
}
