//! Counts fragments on the targets of an exome or a panel, and in bins between them.

use std::ops::Range;

use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::alleles::{AlleleCounter, AlleleCounts};
use super::batch::{Batch, Flags, Read};
use super::counting::{COUNTED, Tally, fate};
use super::file::Alignments;
use crate::{Result, Watch};

/// The bases that a paired read's fragment is taken to cover, from the read's 5' end. Few captured ones are
/// longer. The mate's own place would cost a CRAM several times its decoding.
pub const FRAGMENT_BASES: u64 = 500;

/// The first fragments on target, whose starts tell amplicons from capture.
const SURVEYED_FRAGMENTS: usize = 500_000;
/// A primer starts at least this many fragments at one base,
const STACK_FRAGMENTS: usize = 10;
/// and at least one in this many of its target's. Sheared fragments start at any of several hundred bases.
const STACK_SHARE: usize = 50;

/// Intervals that do not overlap, grouped by contig and sorted within each.
pub struct Intervals {
    spans: Vec<Range<u64>>,
    rows: Vec<Range<usize>>,
}

impl Intervals {
    /// Takes the intervals, and the `rows` that lie on each contig of a header. `None` if there are no such rows.
    pub fn new(spans: Vec<Range<u64>>, rows: Vec<Range<usize>>) -> Option<Self> {
        rows.iter().all(|rows| spans.get(rows.clone()).is_some()).then_some(Self { spans, rows })
    }

    /// The row of the interval nearest to `point` among those that overlap `span`, which holds it.
    #[inline]
    fn nearest(&self, contig: u32, point: u64, span: Range<u64>) -> Option<usize> {
        let rows = self.rows.get(contig as usize)?;
        let spans = &self.spans[rows.clone()];
        let (before, after) = spans.split_at(spans.partition_point(|own| own.end <= point));
        let left = before.last().filter(|own| own.end > span.start).map(|own| point + 1 - own.end);
        let right =
            after.first().filter(|own| own.start < span.end).map(|own| own.start.saturating_sub(point));
        let is_left = left.is_some_and(|left| right.is_none_or(|right| left < right));
        left.or(right).map(|_| rows.start + before.len() - usize::from(is_left))
    }
}

/// The reads of one sample.
pub struct SampleCounts {
    /// The fragments of each target and then of each bin between: those that are no duplicates, and those that are.
    pub fragments: [Vec<u32>; 2],
    /// What became of every read.
    pub tally: Tally,
}

/// The reads of one file.
pub struct TargetCounts {
    /// The samples that have reads, by their indices in the header.
    pub samples: IndexMap<u32, SampleCounts, RandomState>,
    /// The share of the fragments on target that start in stacks, as those of amplicons do.
    pub stacked_share: f64,
    /// The groups are twice the place in `samples`, plus 1 for duplicates.
    pub alleles: AlleleCounts,
}

/// Counts each fragment once, by its first read: for the nearest target that it overlaps, or else in the bin
/// `between` targets that holds its leftmost base.
///
/// # Errors
/// If the file is a BED, or is truncated or corrupt.
pub fn count_targets(
    file: &Alignments,
    targets: &Intervals,
    between: &Intervals,
    watch: &Watch,
) -> Result<TargetCounts> {
    file.require_header()?;
    let bins = targets.spans.len() + between.spans.len();
    let no_reads = || SampleCounts { fragments: [vec![0; bins], vec![0; bins]], tally: Tally::default() };
    let (mut samples, mut alleles) = (IndexMap::default(), AlleleCounter::default());
    let (mut starts, mut groups, mut last) = (Vec::new(), Vec::new(), None);
    let min_mapq = file.least_counted_mapq();
    let merge = |batch: &Batch| {
        groups.clear();
        for (read, blocks) in batch.aligned() {
            let place = match last {
                Some((sample, place)) if sample == read.sample => place,
                _ => {
                    let entry = samples.entry(read.sample);
                    let place = entry.index();
                    entry.or_insert_with(no_reads);
                    last.insert((read.sample, place)).1
                }
            };
            let (counts, is_duplicate) = (&mut samples[place], read.flags.is_duplicate());
            groups.push(2 * place as u32 + u32::from(is_duplicate));
            counts.tally.add(read, fate(read, min_mapq));
            if fate(&Read { flags: read.flags - Flags::DUPLICATE, ..*read }, min_mapq) != COUNTED {
                continue;
            }
            let end = blocks.last().map_or(read.start, |block| block.end);
            let target = targets.nearest(read.contig, read.start.midpoint(end), fragment(read, end));
            if let Some(target) = target.filter(|_| starts.len() < SURVEYED_FRAGMENTS) {
                starts.push((target, if read.flags.is_reverse_complemented() { end } else { read.start }));
            }
            let off_target = || between.nearest(read.contig, read.start, read.start..read.start + 1);
            if let Some(bin) = target.or_else(|| Some(targets.spans.len() + off_target()?)) {
                let count = &mut counts.fragments[usize::from(is_duplicate)][bin];
                *count = count.saturating_add(1);
            }
        }
        alleles.add(&batch.observations, |read| groups[read]);
        Ok(())
    };
    let mut detail = file.detail(true, None);
    detail.pileup.iter_mut().for_each(|pileup| pileup.keeps_duplicates = true);
    file.scan(detail, rayon::current_num_threads(), watch, merge, |()| {})?;
    Ok(TargetCounts { samples, stacked_share: stacked_share(starts), alleles: alleles.finish() })
}

fn fragment(read: &Read, end: u64) -> Range<u64> {
    match (read.flags.is_segmented(), read.flags.is_reverse_complemented()) {
        (false, _) => read.start..end,
        (true, false) => read.start..end.max(read.start + FRAGMENT_BASES),
        (true, true) => read.start.min(end.saturating_sub(FRAGMENT_BASES))..end,
    }
}

/// Takes the target and the 5' end of each fragment.
fn stacked_share(mut starts: Vec<(usize, u64)>) -> f64 {
    starts.sort_unstable();
    let stacked = starts.chunk_by(|first, second| first.0 == second.0).flat_map(|target| {
        let least = STACK_FRAGMENTS.max(target.len() / STACK_SHARE);
        target.chunk_by(PartialEq::eq).map(<[_]>::len).filter(move |&stack| stack >= least)
    });
    stacked.sum::<usize>() as f64 / starts.len().max(1) as f64
}
