//! An open file of reads, and the workers that decode it.

use std::io::{BufRead, Read};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use super::batch::{Batch, Detail};
use super::header::Header;
use super::{bam, bed, cram, sam};
use crate::source::open_unwatched;
use crate::stream::BYTE_ORDER_MARK;
use crate::stream::chunks::Chunks;
use crate::stream::fault::{Decoded, Fault};
use crate::stream::records::{Framing, Pass};
use crate::{Error, Result, Watch};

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

    /// Decodes the file on that many threads. `merge` and `finish` are as in [`Pass::run`].
    pub(super) fn scan<T>(
        &self,
        detail: Detail,
        workers: usize,
        watch: &Watch,
        merge: impl FnMut(&Batch) -> Decoded<T> + Send,
        finish: impl Fn(T) + Sync,
    ) -> Result<()> {
        let chunks = &mut self.chunks.lock().unwrap_or_else(PoisonError::into_inner);
        let locate =
            &|fault: Fault, lines| fault.locate(&self.path, self.format.line(self.header.lines + lines));
        let pass = Pass { chunks, framing: self.format.framing(), workers, watch, locate };
        pass.run(|content, batch| self.decode(content, detail, batch), merge, finish)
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
    if chunks.peek()?.starts_with(BYTE_ORDER_MARK) {
        chunks.consume(BYTE_ORDER_MARK.len());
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

    fn framing(self) -> Framing {
        match self {
            Self::Bam => Framing::Sized(bam::take_record),
            Self::Cram => Framing::Containers(cram::read_container),
            Self::Sam | Self::Bed => Framing::Lines,
        }
    }
}
