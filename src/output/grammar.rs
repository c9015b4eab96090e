//! The text formats, and what each puts around a value that needs no escaping.

use std::ops::Range;

use super::buffer::{self, Buffer, Pen};
use super::delimited::Delimited;
use super::fixed::Fixed;
use super::{json, xml};
use crate::columns::Schema;

pub(crate) enum Grammar {
    Delimited(Delimited),
    Fixed(Fixed),
    Json,
    Xml,
}

impl Grammar {
    /// The bytes that keep a value from being copied as it is, and whether control characters do. Line ends always do.
    pub(super) fn specials(&self) -> (Vec<u8>, bool) {
        match self {
            Self::Delimited(delimited) => (delimited.specials(), false),
            Self::Fixed(fixed) => (fixed.end.bytes().take(1).collect(), false),
            Self::Json => (b"\"\\".into(), true),
            Self::Xml => (xml::SPECIALS.into(), true),
        }
    }
}

/// The texts of one column, as spans of its [`Frames`].
#[derive(Clone)]
pub(super) struct Frame {
    /// What comes first whatever the value: a delimiter, a JSON key, or the start of an XML row.
    pub lead: Range<usize>,
    /// The lead and then what opens a value, and what closes one.
    pub before: Range<usize>,
    pub after: Range<usize>,
    /// The lead and then null.
    pub null: Range<usize>,
}

/// What is the same for every row of a table.
pub(super) struct Frames {
    pub text: Vec<u8>,
    pub columns: Vec<Frame>,
    /// What ends a row, with a line feed last.
    pub end: Range<usize>,
}

impl Frames {
    pub fn new(grammar: &Grammar, schema: &Schema) -> Self {
        let mut text = Buffer::default();
        let mut add = |parts: &[&[u8]]| {
            let start = text.len();
            parts.iter().for_each(|part| text.push(part));
            start..text.len()
        };
        let mut columns = Vec::new();
        for (n, (name, kind)) in schema.iter().enumerate() {
            let (mut key, tags) = (Buffer::default(), matches!(grammar, Grammar::Xml).then(|| xml::tags(name)));
            let [lead, open, close, null]: [&[u8]; 4] = match (grammar, &tags) {
                (_, Some([open, close])) => [if n == 0 { b"<row>" } else { b"" }, open.as_ref(), close.as_ref(), b""],
                (Grammar::Delimited(delimited), _) => {
                    let (lead, quote) = (if n == 0 { "" } else { &delimited.delimiter }, delimited.usual_quote());
                    [lead, quote, quote, &delimited.null].map(str::as_bytes)
                }
                (Grammar::Json, _) => {
                    key.push(if n == 0 { b"{" } else { b"," });
                    json::write_string(name.as_bytes(), &mut key);
                    key.push(b":");
                    let quote: &[u8] = if json::is_literal(*kind) { b"" } else { b"\"" };
                    [key.filled(), quote, quote, b"null"]
                }
                _ => [b""; 4].map(|nothing| &nothing[..]),
            };
            let (before, after, null) = (add(&[lead, open]), add(&[close]), add(&[lead, null]));
            columns.push(Frame { lead: before.start..before.start + lead.len(), before, after, null });
        }
        let end = add(&[match grammar {
            Grammar::Json => b"}\n",
            Grammar::Xml => b"</row>\n",
            _ => b"\n",
        }]);
        let mut text = text.filled().to_vec();
        buffer::pad(&mut text);
        Self { text, columns, end }
    }

    /// Adds `text[span]` in its frame. An empty span is null.
    #[inline(always)]
    pub fn put(&self, frame: &Frame, text: &[u8], span: Range<usize>, pen: &mut Pen<'_>) {
        if span.start == span.end {
            return pen.copy(&self.text, frame.null.clone());
        }
        pen.copy(&self.text, frame.before.clone());
        pen.copy(text, span);
        pen.copy(&self.text, frame.after.clone());
    }
}

impl Frame {
    /// The most that it adds to a value.
    #[inline(always)]
    pub fn size(&self) -> usize {
        self.null.end - self.before.start
    }
}
