//! A genome at two bits a base, and the G+C content of its parts.

use std::ops::Range;

use rayon::prelude::*;

use crate::simd::vectorised;

/// Up to 64 bases, first in the lowest bit, as two planes.
#[derive(Clone, Copy, Debug)]
pub struct Bases {
    /// Which are G or C.
    pub strong: u64,
    /// Which are G or T.
    pub keto: u64,
}

impl Bases {
    /// The other strand of these `count` bases. Pairing keeps a base's strength and flips its keto bit.
    #[inline(always)]
    pub fn reverse_complement(self, count: u64) -> Self {
        let reverse = |plane: u64| plane.reverse_bits() >> (64 - count);
        Self { strong: reverse(self.strong), keto: reverse(!self.keto) }
    }

    /// These bases without their first `count`.
    #[inline(always)]
    pub fn skip(self, count: u32) -> Self {
        Self { strong: self.strong >> count, keto: self.keto >> count }
    }

    /// A bit for each place at which two stretches differ.
    #[inline(always)]
    pub fn differences(self, other: Self) -> u64 {
        (self.strong ^ other.strong) | (self.keto ^ other.keto)
    }
}

/// Contigs laid end to end, as the planes of [`Bases`] for each 64 of them. Past either end it reads as A.
#[derive(Clone, Copy)]
pub struct Sequence<'a>(pub &'a [[u64; 2]]);

impl Sequence<'_> {
    /// The `count` bases from `start`, for a `count` of 1 to 64.
    #[inline(always)]
    pub fn bases(self, start: i64, count: u64) -> Bases {
        let word = |index: i64| self.0.get(index as usize).copied().unwrap_or_default();
        let (low, high) = (word(start >> 6), word((start >> 6) + 1));
        let plane =
            |plane: usize| straddling(low[plane], high[plane], start as u64) & u64::MAX >> (64 - count);
        Bases { strong: plane(0), keto: plane(1) }
    }

    /// The G and C bases in each of `ranges`.
    pub fn count_gc(self, ranges: &[Range<u64>]) -> Vec<u64> {
        ranges
            .par_iter()
            .map(|range| {
                vectorised(
                    #[inline(always)]
                    || self.gc(range.clone()),
                )
            })
            .collect()
    }

    /// The G and C bases in each `block` bases of `range`, for a `block` of 1 to 64. The last may be short.
    pub fn gc_blocks(self, range: Range<u64>, block: u64) -> Vec<u8> {
        let mut counts = vec![0; range.end.saturating_sub(range.start).div_ceil(block) as usize];
        vectorised(
            #[inline(always)]
            || {
                for (count, start) in counts.iter_mut().zip(range.clone().step_by(block as usize)) {
                    *count = self.bases(start as i64, block.min(range.end - start)).strong.count_ones() as u8;
                }
            },
        );
        counts
    }

    #[inline(always)]
    fn gc(self, range: Range<u64>) -> u64 {
        let mut count = 0;
        for start in range.clone().step_by(64) {
            count += u64::from(self.bases(start as i64, 64.min(range.end - start)).strong.count_ones());
        }
        count
    }
}

/// The 64 bits that start at bit `shift % 64` of `low` and go on into `high`.
#[inline(always)]
pub(crate) fn straddling(low: u64, high: u64, shift: u64) -> u64 {
    ((u128::from(high) << 64 | u128::from(low)) >> (shift % 64)) as u64
}
