//! Bytes to field spans. No I/O and no threads.
//!
//! [`machine`] defines what a dialect means, and [`kernel`] reaches the same result 64 bytes at a time. Either fills
//! an [`index::Index`]. A [`Chunk`] is indexed from a guessed record start, on any thread; the [`Stitcher`] then
//! takes a file's chunks in order, verifies each guess, and joins the records that chunk edges cut.
//! Before that, [`inspect`] finds a file's dialect and header, and a [`Relay`] regroups wrapped and paged lines.
//!
//! Records with no line ends are found by a [`Frame`] in place of the machine. Those, fixed-width lines and records
//! of several types are [`cut`] into fields after stitching.

mod boundary;
mod cut;
pub(crate) mod dbf;
mod fate;
mod fault;
mod frame;
mod guess;
mod index;
mod kernel;
mod machine;
mod marks;
mod relay;
mod rules;
mod sniff;
mod stitch;
mod unescape;
mod view;

pub(crate) use boundary::{Boundary, boundary};
pub(crate) use cut::{TRUNCATION_MARK, inspect_positional, position_rules};
pub(crate) use fault::{Fault, Miscut, Problem};
pub(crate) use frame::{Frame, Unblocked};
pub(crate) use index::{DropReason, Row};
pub(crate) use kernel::Scanner;
pub(crate) use marks::{Marks, Specials};
pub(crate) use relay::Relay;
pub(crate) use rules::{FieldValidator, Rules};
pub(crate) use sniff::{
    Aligned, BOM, FirstFileLayout, Hints, Profile, SAMPLE_BYTES, inspect, looks_like_total, split_table,
};
pub(crate) use stitch::{CTRL_Z, Chunk, Edges, Stitcher};
pub(crate) use unescape::Field;
pub(crate) use view::{Cells, Position, Records, place, shown};
