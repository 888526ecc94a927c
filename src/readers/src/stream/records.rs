//! Decodes a file of records on many threads, and merges the results in the file's order.

use std::mem;

use memchr::{memchr_iter, memrchr};

use super::chunks::{Chunk, Chunks};
use super::fault::{Decoded, Fault};
use super::sharing::share_out;
use crate::{Error, Result, Watch};

/// Ten times the record of the longest nanopore read, with its tags.
const MAX_RECORD_BYTES: usize = 1 << 28;

/// What a worker decodes a chunk into.
pub(crate) trait Records: Default {
    fn clear(&mut self);
    /// The lines of text that were decoded.
    fn lines(&mut self) -> &mut u64;
}

/// How a file is divided into records.
#[derive(Clone, Copy)]
pub(crate) enum Framing {
    Lines,
    /// Each record states its size. The function takes the first off some bytes, if it is whole.
    Sized(for<'a> fn(&mut &'a [u8]) -> Option<&'a [u8]>),
    /// The function reads a chunk that holds only whole records.
    Containers(fn(&mut Chunks, &mut Vec<u8>) -> Decoded<()>),
}

/// One pass over the records that follow a header.
pub(crate) struct Pass<'a> {
    pub chunks: &'a mut Chunks,
    pub framing: Framing,
    pub workers: usize,
    pub watch: &'a Watch,
    /// Describes a fault that follows so many lines of records.
    pub locate: &'a (dyn Fn(Fault, u64) -> Error + Sync),
}

impl Pass<'_> {
    /// `merge` gets what `decode` made of each chunk in the file's order, one at a time, so it has to be quick.
    /// What it returns goes to `finish`, which runs side by side again.
    pub fn run<B: Records, T>(
        self,
        decode: impl Fn(&[u8], &mut B) -> Decoded<()> + Sync,
        merge: impl FnMut(&B) -> Decoded<T> + Send,
        finish: impl Fn(T) + Sync,
    ) -> Result<()> {
        let Self { chunks, framing, workers, watch, locate } = self;
        let read = |chunks: &mut Chunks, chunk: &mut Chunk| match framing {
            Framing::Containers(read) => read(chunks, &mut chunk.stored),
            _ => chunks.next(chunk),
        };
        share_out(chunks, read, (merge, 0), workers, watch, |share, batch: &mut B| {
            batch.clear();
            let decoded = share.content.and_then(|content| {
                // Most writers start each block with a record, so its end can be found before the turn.
                let likely_end = framing.whole_records(content);
                let cut =
                    share.cut.take(|partial| framing.cut(partial, content, likely_end, share.is_last))?;
                cut.map_or(Ok(()), |()| decode(content, batch))
            });
            let merged = share.merge.take(|(merge, lines)| {
                *lines += *batch.lines();
                decoded.and_then(|()| merge(batch)).map_err(|fault| locate(fault, *lines))
            })?;
            Ok(merged.map(&finish))
        })
    }
}

impl Framing {
    /// The size of the whole records in `bytes`, if a record starts them.
    fn whole_records(self, bytes: &[u8]) -> usize {
        match self {
            Self::Lines => memrchr(b'\n', bytes).map_or(0, |last| last + 1),
            Self::Sized(take_record) => {
                let mut rest = bytes;
                while take_record(&mut rest).is_some() {}
                bytes.len() - rest.len()
            }
            Self::Containers(_) => bytes.len(),
        }
    }

    /// Makes `content` hold whole records: it gains the `partial` one before it, and gives up its own.
    fn cut(
        self,
        partial: &mut Vec<u8>,
        content: &mut Vec<u8>,
        likely_end: usize,
        is_last: bool,
    ) -> Decoded<()> {
        let held = partial.len();
        if held > 0 {
            partial.append(content);
            mem::swap(partial, content);
        }
        let end = match self {
            _ if is_last => content.len(),
            Self::Sized(_) if held > 0 => self.whole_records(content),
            _ if likely_end == 0 => 0,
            _ => held + likely_end,
        };
        if end == 0 {
            mem::swap(partial, content);
        } else {
            partial.extend(content.drain(end..));
        }
        if partial.len() > MAX_RECORD_BYTES {
            return Err(Fault::past_limit("a record's size in bytes", MAX_RECORD_BYTES));
        }
        Ok(())
    }
}

/// Calls `decode_line` on each line that is not blank, and counts the lines.
pub(crate) fn for_each_line<B: Records>(
    bytes: &[u8],
    batch: &mut B,
    mut decode_line: impl FnMut(&[u8], &mut B) -> Decoded<()>,
) -> Decoded<()> {
    let mut start = 0;
    let unended = bytes.last().is_some_and(|&last| last != b'\n').then_some(bytes.len());
    for end in memchr_iter(b'\n', bytes).chain(unended) {
        let line = bytes[start..end].trim_ascii_end();
        if !line.is_empty() {
            decode_line(line, batch)?;
        }
        *batch.lines() += 1;
        start = end + 1;
    }
    Ok(())
}
