//! An open file of reads, and the workers that decode it.

use std::io::{BufRead, Read};
use std::mem;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use memchr::memrchr;

use super::batch::{Batch, Detail};
use super::header::Header;
use super::{bam, bed, cram, sam};
use crate::source::open_unwatched;
use crate::stream::chunks::{Chunk, Chunks};
use crate::stream::fault::{Decoded, Fault};
use crate::stream::sharing::share_out;
use crate::{Error, Result, Watch};

/// Ten times the record of the longest nanopore read, with its tags.
const MAX_RECORD_BYTES: usize = 1 << 28;

/// A format of reads, told by content.
#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(missing_docs)]
pub enum Format {
    Bam,
    Cram,
    Sam,
    Bed,
}

/// A file of reads whose header has been read. It is read once, so it may be a pipe.
pub struct Alignments {
    /// The file's format.
    pub format: Format,
    /// The file's contigs. A BED has none.
    pub header: Header,
    pub(super) path: PathBuf,
    chunks: Mutex<Chunks>,
}

impl Alignments {
    /// Opens `path`, or standard input for `-`.
    ///
    /// # Errors
    /// If the file or its header cannot be read.
    pub fn open(path: &Path) -> Result<Self> {
        Self::from_stream(open_unwatched(path)?, path)
    }

    /// Like [`Self::open`], for bytes that go by the name of `path`.
    ///
    /// # Errors
    /// If the header cannot be read.
    pub fn from_stream(stream: Box<dyn Read + Send>, path: &Path) -> Result<Self> {
        let mut chunks = Chunks::new(stream).map_err(|error| Error::io(path, &error))?;
        let (mut format, mut header) = (Format::Bam, Header::default());
        match read_header(&mut chunks, &mut format, &mut header) {
            Ok(()) => Ok(Self { format, header, path: path.into(), chunks: Mutex::new(chunks) }),
            Err(fault) => Err(fault.locate(path, format.line(header.lines))),
        }
    }

    /// Decodes the file on that many threads.
    ///
    /// `merge` gets each batch in the file's order, one at a time, so it has to be quick. What it returns goes
    /// to `finish`, which runs side by side again.
    pub(super) fn scan<T>(
        &self,
        detail: Detail,
        workers: usize,
        watch: &Watch,
        merge: impl FnMut(&Batch) -> Decoded<T> + Send,
        finish: impl Fn(T) + Sync,
    ) -> Result<()> {
        let mut chunks = self.chunks.lock().unwrap_or_else(PoisonError::into_inner);
        let read = |chunks: &mut Chunks, chunk: &mut Chunk| match self.format {
            Format::Cram => cram::read_container(chunks, &mut chunk.stored),
            _ => chunks.next(chunk),
        };
        share_out(
            &mut chunks,
            read,
            (merge, self.header.lines),
            workers,
            watch,
            |share, batch: &mut Batch| {
                batch.clear();
                let decoded = share.content.and_then(|content| {
                    // Most writers start each block with a record, so its end can be found before the turn.
                    let likely_end = self.format.whole_records(content);
                    let cut = share
                        .cut
                        .take(|partial| self.format.cut(partial, content, likely_end, share.is_last))?;
                    cut.map_or(Ok(()), |()| self.decode(content, detail, batch))
                });
                let merged = share.merge.take(|(merge, lines)| {
                    *lines += batch.lines;
                    (decoded.and_then(|()| merge(batch)))
                        .map_err(|fault| fault.locate(&self.path, self.format.line(*lines)))
                })?;
                Ok(merged.map(&finish))
            },
        )
    }

    fn decode(&self, content: &[u8], detail: Detail, batch: &mut Batch) -> Decoded<()> {
        match self.format {
            Format::Bam => bam::decode(content, &self.header, detail, batch),
            Format::Cram => cram::decode(content, &self.header, detail, batch),
            Format::Sam => sam::decode(content, &self.header, detail, batch),
            Format::Bed => bed::decode(content, batch),
        }
    }
}

fn read_header(chunks: &mut Chunks, format: &mut Format, header: &mut Header) -> Decoded<()> {
    if chunks.peek()?.starts_with(bed::BYTE_ORDER_MARK) {
        chunks.consume(bed::BYTE_ORDER_MARK.len());
    }
    *format = Format::of(chunks.peek()?);
    match format {
        Format::Bam => *header = bam::read_header(chunks)?,
        Format::Cram => *header = cram::read_header(chunks)?,
        Format::Sam => header.read_text(chunks)?,
        Format::Bed => {}
    }
    Ok(())
}

impl Format {
    fn of(start: &[u8]) -> Self {
        if start.starts_with(bam::MAGIC) {
            Self::Bam
        } else if cram::is_cram(start) {
            Self::Cram
        } else if sam::is_sam(start) {
            Self::Sam
        } else {
            Self::Bed
        }
    }

    /// The number of the line after `lines_done`, in a text format.
    fn line(self, lines_done: u64) -> Option<u64> {
        matches!(self, Self::Sam | Self::Bed).then_some(lines_done + 1)
    }

    /// The size of the whole records in `bytes`, if a record starts them.
    fn whole_records(self, bytes: &[u8]) -> usize {
        match self {
            Self::Bam => bam::whole_records(bytes),
            Self::Cram => bytes.len(),
            Self::Sam | Self::Bed => memrchr(b'\n', bytes).map_or(0, |last| last + 1),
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
            Self::Bam if held > 0 => self.whole_records(content),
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
