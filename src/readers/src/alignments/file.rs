//! An open file of reads, and the workers that decode it.

use std::io::{BufRead, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use super::alleles::{Pileup, Sites};
use super::batch::{Batch, Detail};
use super::counting::MIN_MAPQ;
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
    /// The index of the one sample to read, among several in the header.
    pub sample: Option<u32>,
    /// The lowest mapping quality to keep. By default it is [`MIN_MAPQ`] for counts and alleles, and 0 for depth.
    pub min_mapq: Option<u8>,
    /// The sites at which to count alleles.
    pub sites: Option<Arc<Sites>>,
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
            Ok(()) => Ok(Self {
                format,
                header,
                sample: None,
                min_mapq: None,
                sites: None,
                path: path.into(),
                chunks: Mutex::new(chunks),
            }),
            Err(fault) => Err(fault.locate(path, format.line(header.lines))),
        }
    }

    pub(super) fn least_counted_mapq(&self) -> u8 {
        self.min_mapq.unwrap_or(MIN_MAPQ)
    }

    /// Refuses a BED, whose rows have no CIGAR and no bases.
    pub(super) fn require_header(&self) -> Result<()> {
        if self.format == Format::Bed {
            return Err(Error::in_file(
                &self.path,
                "this is no BAM, CRAM or SAM",
                "give a file of aligned reads",
            ));
        }
        Ok(())
    }

    /// What to decode for a job that needs blocks, the label in a tag, or both.
    pub(super) fn detail(&self, has_blocks: bool, tag: Option<[u8; 2]>) -> Detail<'_> {
        let min_mapq = self.least_counted_mapq();
        let pileup = self.sites.as_deref().map(|sites| Pileup { sites, min_mapq, keeps_duplicates: false });
        let has_blocks = has_blocks || pileup.is_some();
        Detail { header: &self.header, sample: self.sample, has_blocks, tag, pileup }
    }

    /// Decodes the file on that many threads. `merge` and `finish` are as in [`Pass::run`].
    pub(super) fn scan<T>(
        &self,
        detail: Detail<'_>,
        workers: usize,
        watch: &Watch,
        merge: impl FnMut(&Batch) -> Decoded<T> + Send,
        finish: impl Fn(T) + Sync,
    ) -> Result<()> {
        let chunks = &mut self.chunks.lock().unwrap_or_else(PoisonError::into_inner);
        let locate =
            &|fault: Fault, lines| fault.locate(&self.path, self.format.line(self.header.lines + lines));
        let pass = Pass { chunks, framing: self.format.framing(), workers, watch, locate };
        pass.run(|content, batch| self.decode(content, &detail, batch), merge, finish)
    }

    fn decode(&self, content: &[u8], detail: &Detail<'_>, batch: &mut Batch) -> Decoded<()> {
        match self.format {
            Format::Bam => bam::decode(content, detail, batch),
            Format::Cram => cram::decode(content, detail, batch),
            Format::Sam => sam::decode(content, detail, batch),
            Format::Bed => bed::decode(content, detail, batch),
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
