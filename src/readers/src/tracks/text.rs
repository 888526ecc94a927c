//! Streams text through workers, cut at its lines.

use std::io::{BufRead, Read};
use std::mem;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use memchr::{memchr, memrchr};

use super::collector::Collector;
use super::lines::{Batch, Cursor, Layout};
use super::{Kind, Values};
use crate::source::open_unwatched;
use crate::stream::chunks::Chunks;
use crate::stream::fault::{Decoded, Fault};
use crate::stream::sharing::share_out;
use crate::{Error, Result, Watch};

/// Room for the names of 100,000 cells.
const MAX_LINE_BYTES: usize = 1 << 24;

/// Plain or gzipped text, which is read once, as a pipe must be.
pub struct Text {
    chunks: Chunks,
    path: PathBuf,
}

impl Text {
    /// Opens a file, or standard input for `-`.
    ///
    /// # Errors
    /// If it cannot be read.
    pub fn open(path: &Path) -> Result<Self> {
        Self::new(open_unwatched(path)?, path)
    }

    /// Like [`Self::open`], for a stream that goes by the name of `path`.
    ///
    /// # Errors
    /// If it cannot be read.
    pub fn new(stream: Box<dyn Read + Send>, path: &Path) -> Result<Self> {
        let chunks = Chunks::new(stream).map_err(|error| Error::io(path, &error))?;
        Ok(Self { chunks, path: path.to_owned() })
    }

    /// Returns the next `bytes` bytes, and the rest of the line that they end in. There are none only at the end.
    ///
    /// # Errors
    /// If they cannot be read, or that line is too long.
    pub fn read_lines(&mut self, bytes: u64) -> Result<Vec<u8>> {
        let mut read = || {
            let mut lines = Vec::new();
            self.chunks.by_ref().take(bytes).read_to_end(&mut lines)?;
            let rest = self.chunks.by_ref().take(MAX_LINE_BYTES as u64).read_until(b'\n', &mut lines)?;
            if rest == MAX_LINE_BYTES { Err(long_line()) } else { Ok(lines) }
        };
        read().map_err(|fault| fault.locate(&self.path, None))
    }

    /// Returns the rows in `first`, which are whole lines already read, and in the rest of the text.
    ///
    /// # Errors
    /// If it cannot be read, has no rows, or has a row that is malformed or out of order.
    pub fn read_track(
        mut self,
        first: &[u8],
        lines_above: u64,
        layout: &Layout,
        kind: Kind,
        watch: &Watch,
    ) -> Result<Values> {
        let (path, mut collector) = (&self.path, Collector::new(kind));
        let (mut batch, mut cursor) = (Batch::default(), Cursor::new(&mut collector, lines_above));
        batch.parse(first, layout, false);
        batch.collect(&mut cursor, path)?;
        if !self.chunks.fill_buf().map_err(|error| Error::io(path, &error))?.is_empty() {
            read_rest(self.chunks, layout, cursor, path, watch)?;
        }
        collector.finish().map_err(|flaw| flaw.in_file(path))
    }
}

fn read_rest(
    mut chunks: Chunks,
    layout: &Layout,
    cursor: Cursor<'_>,
    path: &Path,
    watch: &Watch,
) -> Result<()> {
    let packs = AtomicBool::new(cursor.collector.packs());
    share_out(
        &mut chunks,
        Chunks::next,
        cursor,
        rayon::current_num_threads(),
        watch,
        |share, batch: &mut Batch| {
            let cut = share.content.and_then(|content| {
                let content = &content[..];
                share.cut.take(|partial| cut_at_lines(partial, content, share.is_last))
            });
            batch.clear();
            if let Ok(Some((straddling, whole))) = &cut {
                batch.parse(straddling, layout, false);
                batch.parse(whole, layout, packs.load(Relaxed));
            }
            share.merge.take(|cursor| {
                cut.map_err(|fault| fault.locate(path, None))?;
                batch.collect(cursor, path)?;
                packs.store(cursor.collector.packs(), Relaxed);
                Ok(())
            })
        },
    )
}

/// Returns the line that began in earlier chunks and the whole lines after it, and leaves the rest in `partial`.
fn cut_at_lines<'a>(partial: &mut Vec<u8>, content: &'a [u8], is_last: bool) -> Decoded<(Vec<u8>, &'a [u8])> {
    let first = memchr(b'\n', content).map_or(content.len(), |end| end + 1);
    partial.extend_from_slice(&content[..first]);
    if partial.len() > MAX_LINE_BYTES {
        return Err(long_line());
    }
    Ok(match memrchr(b'\n', content) {
        Some(last) => (mem::replace(partial, content[last + 1..].to_vec()), &content[first..=last]),
        None if is_last => (mem::take(partial), &[]),
        None => (Vec::new(), &[]),
    })
}

fn long_line() -> Fault {
    Fault::past_limit("a line's length in bytes", MAX_LINE_BYTES)
}
