//! Follows sorted reads along the genome, and files their edges under pages.

use std::collections::VecDeque;
use std::mem;
use std::ops::Range;

use depthcall_track::PAGE_BASES;

use super::pages::Edges;
use crate::alignments::batch::{Batch, Flags, Read};
use crate::alignments::file::Alignments;
use crate::alignments::header::Header;
use crate::limits::MAX_DEPTH_BASES;
use crate::stream::fault::{Decoded, Fault};

const PAGE: u64 = PAGE_BASES as u64;

/// The samples that a message names.
const LISTED_SAMPLES: usize = 10;

const SKIPPED: [Flags; 4] = [Flags::UNMAPPED, Flags::SECONDARY, Flags::QC_FAIL, Flags::DUPLICATE];

/// The part of a contig that has reads.
pub struct Span {
    pub contig: u32,
    pub bases: Range<u64>,
}

impl Span {
    pub fn pages(&self) -> usize {
        (self.bases.end - self.bases.start).div_ceil(PAGE) as usize
    }
}

pub struct Sweep<'a> {
    header: &'a Header,
    past_ends: bool,
    least_placed_mapq: u8,
    /// The sample of all reads so far.
    pub sample: Option<u32>,
    /// The reads in each layer.
    pub reads: [u64; 2],
    /// The contigs so far. Reads are arriving on the last.
    pub spans: Vec<Span>,
    pub skipped: [u64; SKIPPED.len()],
    has_reads: Vec<bool>,
    last_start: u64,
    /// The pages that reads may still reach, the first of which starts at `open_start`.
    open: VecDeque<Edges>,
    open_start: u64,
    /// The depth of each layer just before `open_start`.
    depth: [u32; 2],
    complete: Vec<Edges>,
    completed: u64,
}

impl<'a> Sweep<'a> {
    pub fn new(file: &'a Alignments, past_ends: bool) -> Self {
        let header = &file.header;
        Self {
            header,
            past_ends,
            least_placed_mapq: file.min_mapq.unwrap_or_default().max(1),
            sample: None,
            reads: [0; 2],
            spans: Vec::new(),
            skipped: [0; _],
            has_reads: vec![false; header.lengths.len()],
            last_start: 0,
            open: VecDeque::new(),
            open_start: 0,
            depth: [0; 2],
            complete: Vec::new(),
            completed: 0,
        }
    }

    /// Adds reads, and returns the pages that they complete.
    pub fn add(&mut self, batch: &Batch) -> Decoded<Vec<Edges>> {
        for (read, blocks) in batch.aligned() {
            match SKIPPED.iter().position(|&flag| read.flags.intersects(flag)) {
                Some(reason) => self.skipped[reason] += 1,
                None => self.add_read(read, blocks)?,
            }
        }
        Ok(mem::take(&mut self.complete))
    }

    /// Completes the last contig, and returns its remaining pages.
    pub fn finish(&mut self) -> Vec<Edges> {
        self.complete_contig();
        mem::take(&mut self.complete)
    }

    #[inline]
    fn add_read(&mut self, read: &Read, blocks: &[Range<u64>]) -> Decoded<()> {
        if self.sample != Some(read.sample) {
            self.start_sample(read)?;
        }
        if self.spans.last().is_none_or(|span| span.contig != read.contig) {
            self.start_contig(read)?;
        } else if read.start < self.last_start {
            return Err(self.unsorted(read));
        }
        self.last_start = read.start;
        let limit = if self.past_ends { u64::MAX } else { self.header.lengths[read.contig as usize] };
        let end = blocks.last().map_or(read.start, |block| block.end).min(limit);
        if end <= read.start {
            return Ok(());
        }
        if end > MAX_DEPTH_BASES || end - self.open_start + self.completed * PAGE > MAX_DEPTH_BASES {
            return Err(Fault::past_limit("a position, or the number of bases with data,", MAX_DEPTH_BASES));
        }
        while read.start - self.open_start >= PAGE {
            self.complete_page();
        }
        if let Some(span) = self.spans.last_mut() {
            span.bases.end = span.bases.end.max(end);
        }
        let pages = ((end - self.open_start) / PAGE) as usize + 1;
        if self.open.len() < pages {
            self.open.resize_with(pages, Edges::default);
        }
        let layer = usize::from(read.mapq < self.least_placed_mapq);
        self.reads[layer] += 1;
        for block in blocks {
            let [start, end] = [block.start, block.end].map(|edge| edge.min(end) - self.open_start);
            self.open[(start / PAGE) as usize].starts[layer].push((start % PAGE) as u16);
            self.open[(end / PAGE) as usize].ends[layer].push((end % PAGE) as u16);
        }
        Ok(())
    }

    /// A header may list samples whose reads were filtered out, so the reads decide whether there are several.
    #[cold]
    fn start_sample(&mut self, read: &Read) -> Decoded<()> {
        let is_unknown =
            self.header.has_several_samples() && read.sample as usize >= self.header.samples.len();
        if self.sample.replace(read.sample).is_none() && !is_unknown {
            return Ok(());
        }
        let names = self.header.samples();
        let listed: Vec<_> = names.iter().take(LISTED_SAMPLES).map(|name| format!("{name:?}")).collect();
        let cause = format!(
            "it holds {} samples, whose depth must not be pooled: {}{}",
            names.len(),
            listed.join(", "),
            if names.len() > listed.len() { " and more" } else { "" },
        );
        Err(if is_unknown {
            Fault::Refused(
                format!("{cause}. Some reads have no read group that tells which"),
                "pick one with --sample, which leaves such reads out, or mend them with `samtools addreplacerg`",
            )
        } else {
            Fault::Refused(cause, "pick one with --sample, or part the file with `samtools split`")
        })
    }

    fn start_contig(&mut self, read: &Read) -> Decoded<()> {
        if mem::replace(&mut self.has_reads[read.contig as usize], true) {
            return Err(self.unsorted(read));
        }
        self.complete_contig();
        self.spans.push(Span { contig: read.contig, bases: read.start..read.start });
        self.open_start = read.start;
        Ok(())
    }

    fn complete_contig(&mut self) {
        let end = self.spans.last().map_or(0, |span| span.bases.end);
        while self.open_start < end {
            self.complete_page();
        }
        self.open.clear();
        self.depth = [0; 2];
    }

    fn complete_page(&mut self) {
        let mut page = self.open.pop_front().unwrap_or_default();
        (page.serial, page.start, page.depth_before) = (self.completed, self.open_start, self.depth);
        for (layer, depth) in self.depth.iter_mut().enumerate() {
            let (starts, ends) = (page.starts[layer].len() as u32, page.ends[layer].len() as u32);
            *depth = depth.wrapping_add(starts).wrapping_sub(ends);
        }
        self.complete.push(page);
        self.completed += 1;
        self.open_start = self.open_start.saturating_add(PAGE);
    }

    #[cold]
    fn unsorted(&self, read: &Read) -> Fault {
        let place = |contig, start: u64| format!("{}:{}", self.header.name(contig), start + 1);
        let last_contig = self.spans.last().map_or(read.contig, |span| span.contig);
        let (this, last) = (place(read.contig, read.start), place(last_contig, self.last_start));
        let cause = format!("the reads are not sorted by position: one at {this} follows one at {last}");
        Fault::Refused(cause, "sort the file with `samtools sort`")
    }
}
