//! The few fields of reads that counts and depth need, whatever the format.

use std::iter;
use std::ops::Range;

pub(super) use noodles_sam::alignment::record::Flags;
use noodles_sam::alignment::record::cigar::op::Kind;

use super::labels::{Fingerprint, fingerprint};
use crate::stream::records::Records;

/// What to decode besides the fields of [`Read`].
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Detail {
    /// The stretches of the reference that each read covers.
    Blocks,
    /// The value of this tag, as each read's label.
    Tag([u8; 2]),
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
}

impl Read {
    /// Takes a read that lacks a contig or a start as unmapped, as samtools does.
    #[inline]
    pub fn new(flags: Flags, mapq: u8, contig: Option<usize>, start: Option<u64>, length: usize) -> Self {
        let length = u32::try_from(length).unwrap_or(u32::MAX);
        match contig.zip(start) {
            Some((contig, start)) => Self { flags, mapq, contig: contig as u32, start, length },
            None => Self { flags: flags | Flags::UNMAPPED, mapq, contig: 0, start: 0, length },
        }
    }
}

/// The reads of one chunk. A decoder adds a read's blocks or label, then the read.
#[derive(Default)]
pub(super) struct Batch {
    /// Each read, with the end of its part of `blocks` or `labels`.
    reads: Vec<(Read, usize)>,
    blocks: Vec<Range<u64>>,
    labels: Vec<u8>,
    /// One for each label.
    pub fingerprints: Vec<Fingerprint>,
    lines: u64,
}

impl Records for Batch {
    fn clear(&mut self) {
        self.reads.clear();
        self.blocks.clear();
        self.labels.clear();
        self.fingerprints.clear();
        self.lines = 0;
    }

    fn lines(&mut self) -> &mut u64 {
        &mut self.lines
    }
}

impl Batch {
    /// Adds a read with its label, which is empty if it has none.
    #[inline]
    pub fn push_labelled(&mut self, read: Read, label: &[u8]) {
        self.labels.extend_from_slice(label);
        self.fingerprints.push(fingerprint(label));
        self.reads.push((read, self.labels.len()));
    }

    /// Adds a read with the operations of its CIGAR. Its last block ends where it does, and may be empty.
    #[inline]
    pub fn push_aligned<E>(
        &mut self,
        read: Read,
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
        self.reads.push((read, self.blocks.len()));
        Ok(())
    }

    pub fn labelled(&self) -> impl Iterator<Item = (&Read, &[u8])> {
        self.with_parts(&self.labels)
    }

    pub fn aligned(&self) -> impl Iterator<Item = (&Read, &[Range<u64>])> {
        self.with_parts(&self.blocks)
    }

    fn with_parts<'a, T>(&'a self, parts: &'a [T]) -> impl Iterator<Item = (&'a Read, &'a [T])> {
        let starts = iter::once(0).chain(self.reads.iter().map(|&(_, end)| end));
        self.reads.iter().zip(starts).map(|((read, end), start)| (read, &parts[start..*end]))
    }
}
