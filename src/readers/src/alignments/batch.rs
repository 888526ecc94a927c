//! The few fields of reads that counts and depth need, whatever the format.

use std::iter;
use std::ops::Range;

pub(super) use noodles_sam::alignment::record::Flags;
use noodles_sam::alignment::record::cigar::op::Kind;

use super::alleles::{Observations, Overlap, Pileup};
use super::header::Header;
use super::labels::{Fingerprint, fingerprint};
use crate::stream::records::Records;

/// Parts a barcode from its sample, in the labels of a file of several samples. No tag may hold it.
const BEFORE_SAMPLE: u8 = b'\t';

/// What to decode besides the fields of [`Read`].
#[derive(Clone, Copy)]
pub(super) struct Detail<'a> {
    pub header: &'a Header,
    /// The one sample whose reads are kept.
    pub sample: Option<u32>,
    /// Whether to find the stretches of the reference that each read covers. A pileup needs them.
    pub has_blocks: bool,
    /// The tag whose value is each read's label.
    pub tag: Option<[u8; 2]>,
    pub pileup: Option<Pileup<'a>>,
}

impl Detail<'_> {
    #[inline]
    pub fn keeps(&self, read: &Read) -> bool {
        self.sample.is_none_or(|sample| sample == read.sample)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Read {
    pub flags: Flags,
    pub mapq: u8,
    /// The index in the header. A BED has no header, so its reads have their contig's name as their label.
    pub contig: u32,
    /// The leftmost aligned base.
    pub start: u64,
    /// The bases in the read.
    pub length: u32,
    /// The index among the header's samples. It is looked up only where there are several.
    pub sample: u32,
}

impl Read {
    /// Takes a read that lacks a contig or a start as unmapped, as samtools does.
    #[inline]
    pub fn new(flags: Flags, mapq: u8, contig: Option<usize>, start: Option<u64>, length: usize) -> Self {
        let length = u32::try_from(length).unwrap_or(u32::MAX);
        match contig.zip(start) {
            Some((contig, start)) => Self { flags, mapq, contig: contig as u32, start, length, sample: 0 },
            None => Self { flags: flags | Flags::UNMAPPED, mapq, contig: 0, start: 0, length, sample: 0 },
        }
    }
}

/// The reads of one chunk. A decoder adds a read's blocks and label, then the read, then its bases at sites.
#[derive(Default)]
pub(super) struct Batch {
    /// Each read, with the ends of its parts of `blocks` and `labels`.
    reads: Vec<(Read, [u32; 2])>,
    blocks: Vec<Range<u64>>,
    labels: Vec<u8>,
    /// One for each label.
    pub fingerprints: Vec<Fingerprint>,
    pub observations: Observations,
    lines: u64,
}

impl Records for Batch {
    fn clear(&mut self) {
        self.reads.clear();
        self.blocks.clear();
        self.labels.clear();
        self.fingerprints.clear();
        self.observations.clear();
        self.lines = 0;
    }

    fn lines(&mut self) -> &mut u64 {
        &mut self.lines
    }
}

impl Batch {
    /// Adds the next read's label, which is empty if it has none.
    ///
    /// Unless one sample was picked among several, the read's sample follows, so that no two are pooled.
    #[inline]
    pub fn push_label(&mut self, read: &Read, label: &[u8], detail: &Detail<'_>) {
        let start = self.labels.len();
        self.labels.extend_from_slice(label);
        if detail.header.has_several_samples()
            && detail.sample.is_none()
            && let Some(sample) = detail.header.samples.get_index(read.sample as usize)
        {
            self.labels.push(BEFORE_SAMPLE);
            self.labels.extend_from_slice(sample);
            self.fingerprints.push(fingerprint(&self.labels[start..]));
        } else {
            self.fingerprints.push(fingerprint(label));
        }
    }

    /// Adds the next read's blocks, given its CIGAR. The last ends where the read does, and may be empty.
    #[inline]
    pub fn push_blocks<E>(
        &mut self,
        read: &Read,
        cigar: impl Iterator<Item = Result<(Kind, usize), E>>,
    ) -> Result<(), E> {
        let mut block = read.start..read.start;
        for operation in cigar {
            let (kind, bases) = operation?;
            let end = block.end.saturating_add(bases as u64);
            match kind {
                Kind::Match | Kind::SequenceMatch | Kind::SequenceMismatch => block.end = end,
                Kind::Deletion | Kind::Skip => {
                    self.blocks.push(block);
                    block = end..end;
                }
                _ => {}
            }
        }
        self.blocks.push(block);
        Ok(())
    }

    /// Adds a read, and returns the sites at which its bases are wanted, if any.
    #[inline]
    pub fn push<'a>(&mut self, read: Read, detail: &Detail<'a>) -> Option<Overlap<'a>> {
        self.reads.push((read, [self.blocks.len() as u32, self.labels.len() as u32]));
        let pileup = detail.pileup.as_ref()?;
        self.observations.overlap(pileup, &read, self.reads.len() - 1, self.blocks.last()?.end)
    }

    pub fn labelled(&self) -> impl Iterator<Item = (&Read, &[u8])> {
        self.with_parts(&self.labels, 1)
    }

    pub fn aligned(&self) -> impl Iterator<Item = (&Read, &[Range<u64>])> {
        self.with_parts(&self.blocks, 0)
    }

    fn with_parts<'a, T>(&'a self, parts: &'a [T], kind: usize) -> impl Iterator<Item = (&'a Read, &'a [T])> {
        let ends = self.reads.iter().map(move |(_, ends)| ends[kind] as usize);
        let ranges = iter::once(0).chain(ends.clone()).zip(ends);
        self.reads.iter().zip(ranges).map(|((read, _), (start, end))| (read, &parts[start..end]))
    }
}
