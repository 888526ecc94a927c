//! Values along the genome, from depth text, bedGraph, WIG and bigWig, parsed on all cores.
//!
//! Each format yields rows of contig, start, end and value. A `Collector` checks their order, and keeps them as
//! packed depth or as [`Intervals`]. Nothing here guesses at columns: the caller reads the first lines of a
//! [`Text`], and gives its [`Layout`].

mod bigwig;
mod collector;
mod fields;
mod intervals;
mod lines;
mod predictable;
mod scanning;
mod text;
mod wig;

use std::io::{Read, Seek};
use std::path::Path;

use depthcall_track::Track;

use crate::stream::fault::Fault;
use crate::{Error, Result, Watch};
use collector::Collector;
pub use intervals::Intervals;
pub use lines::{Columns, Layout};
pub use text::Text;

/// Depth for each base, or a value for each bin.
#[derive(Debug)]
#[expect(missing_docs)]
pub enum Values {
    Bases(Track),
    Bins(Intervals),
}

/// What the caller knows about the values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// Depth, for each base or in bins as the rows show.
    Depth,
    /// Depth in bins.
    Bins,
    /// Values that need not be depths. The rows are kept as they are.
    AnyValues,
}

/// Returns the rows of a bigWig that goes by the name of `path`, and each contig's length.
///
/// # Errors
/// If it cannot be read, has no rows, or has a row that is malformed or out of order.
pub fn read_bigwig(
    file: impl Read + Seek,
    path: &Path,
    kind: Kind,
    watch: &Watch,
) -> Result<(Values, Vec<(String, u64)>)> {
    let mut collector = Collector::new(kind);
    let lengths = bigwig::read(file, watch, &mut collector).map_err(|fault| fault.locate(path, None))?;
    Ok((collector.finish().map_err(|flaw| flaw.in_file(path))?, lengths))
}

/// Collects rows of contig, start, end and value that are already in memory.
///
/// # Errors
/// As for [`read_bigwig`].
pub fn collect_rows<'a>(
    rows: impl IntoIterator<Item = (&'a str, u64, u64, f64)>,
    source: &Path,
    kind: Kind,
) -> Result<Values> {
    let mut collector = Collector::new(kind);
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
