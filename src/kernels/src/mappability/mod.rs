//! The share of reads that an aligner would place with confidence, found without aligning.
//!
//! A read is *ambiguous* if another place, on either strand, scores so nearly as well that bwa's MAPQ falls
//! under 30. Two such places share many 24-mers, or *seeds*. One seed in eight is sampled by a hash of its
//! bases, so all its copies are sampled too. Sorting brings the copies together, and comparing their flanks
//! tells which of the reads around each are ambiguous.
//!
//! Takes O(n log n) time for n bases, however repetitive, and about half a byte a base.

mod bitmap;
mod rivals;
mod sampling;
mod scoring;
mod seeds;
#[cfg(test)]
mod tests;

use std::ops::{Range, RangeInclusive};

use rayon::prelude::*;

use crate::sequence::Sequence;
use crate::{Error, require};
use bitmap::Bitmap;
use sampling::{SEED, Sample};
use scoring::Scoring;

/// The lengths of the reads that the model holds for.
pub const READ_LENGTHS: RangeInclusive<u64> = 36..=1_000;

/// Sequence with no gap, from which reads can come.
pub struct Stretch {
    /// Its bases in the genome.
    pub bases: Range<u64>,
    /// Where it starts in the output, in bases. This lets each contig start a block.
    pub output_start: u64,
}

/// For each of `blocks` blocks of `block` bases, how many of the reads that start there map confidently.
///
/// `proceed` is told the bases done since its last call, and can stop the work by returning false, after
/// which the result means nothing.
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
    require((1..=64).contains(&block), "a block has 1 to 64 bases")?;
    let fits = |Stretch { bases: range, output_start }: &Stretch| {
        range.start <= range.end
            && range.end <= bases
            && output_start.saturating_add(range.end - range.start) <= blocks as u64 * block
    };
    require(stretches.iter().all(fits), "a stretch is out of range")?;

    let scoring = Scoring::new(read_length);
    let sample = Sample::new(genome, stretches);
    let ambiguous = Bitmap::new(genome.0.len());
    stretches.par_iter().for_each(|stretch| {
        for simple in sample.seedless(&stretch.bases) {
            ambiguous.set_range(simple.start..(simple.end + SEED).saturating_sub(read_length));
        }
    });
    for part in 0..sampling::PARTS {
        seeds::for_each_repeated(&sample, part, proceed, |copies, places| {
            rivals::mark_ambiguous(genome, scoring, copies, places, &ambiguous);
        });
    }

    let mut counts = vec![0u8; blocks];
    for Stretch { bases, output_start } in stretches {
        let (mut start, end) = (bases.start, (bases.end + 1).saturating_sub(read_length));
        while start < end && proceed(0) {
            let place = start - bases.start + output_start;
            let reads = (block - place % block).min(end - start);
            let confident = !ambiguous.get(start) << (64 - reads);
            let count = &mut counts[(place / block) as usize];
            *count = count.saturating_add(confident.count_ones() as u8);
            start += reads;
        }
    }
    Ok(counts)
}
