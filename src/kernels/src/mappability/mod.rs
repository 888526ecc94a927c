//! The share of reads that an aligner would place with confidence, found without aligning.
//!
//! A read is *ambiguous* if another place, on either strand, matches it with at most one mismatch. That is
//! where bwa's MAPQ falls under 30. Such a match leaves the k-mer at one end of the read, a *seed*, intact.
//! One seed in eight is sampled by its content, so all its copies are sampled too. The *probes* are the reads
//! with both seeds sampled, one in 64. Sorting the sampled seeds brings each probe together with its rivals,
//! and each probe then stands for the reads around it.
//!
//! Takes O(n log n) time for n bases, however repetitive, and about half a byte a base.

mod rivals;
mod sampling;
mod seeds;

use std::ops::{Range, RangeInclusive};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rayon::prelude::*;

use crate::sequence::Sequence;
use crate::{Error, require};
use sampling::Sample;

/// The lengths for which one mismatch is what an aligner cannot trust.
pub const READ_LENGTHS: RangeInclusive<u64> = 36..=1_000;
/// A mismatch this near an end is clipped almost for free, so it does not tell two places apart.
const CLIPPED_BASES: u64 = 2;
/// Unique sequence nearly always has a probe within this distance. What has none is a short tandem repeat.
const PROBE_REACH: u64 = 512;

/// The part of a read that is compared.
#[derive(Clone, Copy)]
struct Shape {
    length: u64,
    seed: u64,
}

impl Shape {
    /// From the start of the first seed to that of the second.
    fn stride(self) -> u64 {
        self.length - self.seed
    }
}

/// Sequence with no gap, from which reads can come.
pub struct Stretch {
    /// Its bases in the genome.
    pub bases: Range<u64>,
    /// Where it starts in the output, in bases. This lets each contig start a block.
    pub output_start: u64,
}

/// For each of `blocks` blocks of `block` bases, how many of the reads that start there map confidently.
///
/// `stretches` are in order. `proceed` is told the bases done since its last call, and can stop the work by
/// returning false, after which the result means nothing.
///
/// # Errors
/// If `read_length` is outside [`READ_LENGTHS`], or a stretch is outside the genome or the output.
pub fn confident_reads(
    genome: Sequence<'_>,
    stretches: &[Stretch],
    read_length: u64,
    (blocks, block): (usize, u8),
    proceed: &(impl Fn(u64) -> bool + Sync),
) -> Result<Vec<u8>, Error> {
    let (bases, block) = (genome.0.len() as u64 * 64, u64::from(block));
    require(READ_LENGTHS.contains(&read_length), "the read length is out of range")?;
    require(bases <= seeds::MAX_BASES, "the genome is too long")?;
    let fits = |Stretch { bases: range, output_start }: &Stretch| {
        range.start <= range.end
            && range.end <= bases
            && output_start.saturating_add(range.end - range.start) <= blocks as u64 * block
    };
    require(stretches.iter().all(fits), "a stretch is out of range")?;

    let length = read_length - 2 * CLIPPED_BASES;
    let shape = Shape { length, seed: (length / 2).min(64) };
    let sample = Sample::new(genome, stretches, shape);
    let ambiguous: Vec<_> = genome.0.par_iter().map(|_| AtomicU64::new(0)).collect();
    let mark = |start: u64| _ = ambiguous[start as usize / 64].fetch_or(1 << (start % 64), Relaxed);
    for part in 0..sampling::PARTS {
        seeds::for_each_repeated(&sample, part, proceed, |copies, reads| {
            rivals::find_ambiguous(genome, shape, copies, reads, mark);
        });
    }

    let mut counts = vec![0; blocks];
    let is_confident = |start: u64| ambiguous[start as usize / 64].load(Relaxed) >> (start % 64) & 1 == 0;
    for stretch in stretches.iter().take_while(|_| proceed(0)) {
        let first = stretch.bases.start + CLIPPED_BASES;
        let starts = first..(stretch.bases.end + CLIPPED_BASES + 1).saturating_sub(read_length);
        for (probe, reads) in territories(sample.probes(starts.clone()), starts) {
            if is_confident(probe) {
                let place = |start: u64| start - first + stretch.output_start;
                add_range(&mut counts, block, place(reads.start)..place(reads.end));
            }
        }
    }
    Ok(counts)
}

/// Each probe, and the read starts that are nearest to it and within its reach.
fn territories(
    probes: impl Iterator<Item = u64>,
    starts: Range<u64>,
) -> impl Iterator<Item = (u64, Range<u64>)> {
    let (mut probes, mut from) = (probes.peekable(), starts.start);
    std::iter::from_fn(move || {
        let probe = probes.next()?;
        let to = probes.peek().map_or(starts.end, |next| (probe + next) / 2 + 1);
        let reads = from.max(probe.saturating_sub(PROBE_REACH))..to.min(probe + PROBE_REACH);
        from = to;
        Some((probe, reads))
    })
}

fn add_range(counts: &mut [u8], block: u64, range: Range<u64>) {
    for index in range.start / block..range.end.div_ceil(block) {
        let overlap = range.end.min((index + 1) * block) - range.start.max(index * block);
        counts[index as usize] = counts[index as usize].saturating_add(overlap as u8);
    }
}
