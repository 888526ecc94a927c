//! Values along the genome, from depth text, bedGraph, WIG and bigWig, parsed on all cores.
//!
//! Each format yields rows of contig, start, end and value. A `Collector` checks their order, and keeps them as
//! packed depth or as [`Intervals`].

mod bigwig;
mod collector;
mod fields;
mod intervals;
mod layout;
mod lines;
mod predictable;
mod scanning;
mod text;
mod wig;

use std::io::{Read, Seek};
use std::path::Path;

use depthcall_track::Track;

use crate::source::open_unwatched;
use crate::stream::chunks::Chunks;
use crate::stream::fault::Fault;
use crate::{Error, Result, Watch};
use collector::Collector;
pub use intervals::Intervals;
pub use layout::Format;

/// Depth for each base, or a value for each bin.
#[derive(Debug)]
#[expect(missing_docs)]
pub enum Values {
    Bases(Track),
    Bins(Intervals),
}

/// What a file holds.
#[derive(Debug)]
pub struct Content {
    /// The rows.
    pub values: Values,
    /// Each contig's length, if the format has a header.
    pub lengths: Option<Vec<(String, u64)>>,
}

/// What the caller knows about a file.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The format, where the content does not tell.
    pub format: Option<Format>,
    /// Which of several depth columns to read: a name, or a number from 1.
    pub sample: Option<String>,
}

/// Reads a file, or standard input for `-`.
///
/// # Errors
/// If it cannot be read, has no rows, or has a row that is malformed or out of order.
pub fn read_track(path: &Path, options: &Options, watch: &Watch) -> Result<Content> {
    if let Some(file) = bigwig::open(path) {
        return read_bigwig(file, path, options, watch);
    }
    read_text(open_unwatched(path)?, path, options, watch)
}

/// Like [`read_track`], for plain or gzipped text that goes by the name of `path`.
///
/// # Errors
/// As for [`read_track`].
pub fn read_text(
    stream: Box<dyn Read + Send>,
    path: &Path,
    options: &Options,
    watch: &Watch,
) -> Result<Content> {
    let chunks = Chunks::new(stream).map_err(|error| Error::io(path, &error))?;
    let mut collector = Collector::new(options.format);
    text::read(chunks, path, options, watch, &mut collector)?;
    Ok(Content { values: collector.finish().map_err(|flaw| flaw.in_file(path))?, lengths: None })
}

/// Like [`read_track`], for a bigWig that goes by the name of `path`.
///
/// # Errors
/// As for [`read_track`].
pub fn read_bigwig(file: impl Read + Seek, path: &Path, options: &Options, watch: &Watch) -> Result<Content> {
    let mut collector = Collector::new(options.format);
    let lengths = bigwig::read(file, watch, &mut collector).map_err(|fault| fault.locate(path, None))?;
    Ok(Content { values: collector.finish().map_err(|flaw| flaw.in_file(path))?, lengths: Some(lengths) })
}

/// Collects rows of contig, start, end and value that are already in memory.
///
/// # Errors
/// As for [`read_track`].
pub fn collect_rows<'a>(
    rows: impl IntoIterator<Item = (&'a str, u64, u64, f64)>,
    source: &Path,
    format: Option<Format>,
) -> Result<Values> {
    let mut collector = Collector::new(format);
    (rows.into_iter())
        .try_for_each(|(name, start, end, value)| {
            collector.enter_contig(name.as_bytes())?;
            collector.push(start, end, value)
        })
        .and_then(|()| collector.finish())
        .map_err(|flaw| flaw.in_file(source))
}

/// What is wrong with a row, before its place is known.
#[derive(Clone, Debug)]
struct Flaw {
    cause: String,
    hint: &'static str,
}

type Checked<T> = std::result::Result<T, Flaw>;

fn flaw<T>(cause: impl Into<String>, hint: &'static str) -> Checked<T> {
    Err(Flaw { cause: cause.into(), hint })
}

impl Flaw {
    fn in_file(self, path: &Path) -> Error {
        Error::in_file(path, self.cause, self.hint)
    }

    fn on_line(self, path: &Path, line: u64) -> Error {
        Error::on_line(path, line, self.cause, self.hint)
    }
}

impl From<Flaw> for Fault {
    fn from(flaw: Flaw) -> Self {
        Self::Refused(flaw.cause, flaw.hint)
    }
}
