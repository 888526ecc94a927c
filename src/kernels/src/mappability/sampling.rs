//! Samples seeds by a hash that is the same on both strands, 64 positions at a time.
//!
//! Each bit of the hash is a parity over pairs of bases placed alike from the seed's two ends.

use std::iter;
use std::ops::Range;

use rayon::prelude::*;

use super::{Shape, Stretch};
use crate::sequence::{Sequence, straddling};

/// The seeds are sorted in this many parts, one after the other, to save memory.
pub const PARTS: u64 = 4;

/// For each bit of the hash, how far from the ends its pairs lie: two on the keto plane, which is balanced in
/// any genome, and one on the strong plane. A seed that is its own reverse complement hashes to zero.
const SAMPLING_BITS: [[u64; 3]; 3] = [[0, 3, 4], [1, 5, 6], [2, 7, 0]];
const PART_BITS: [[u64; 3]; 2] = [[4, 6, 1], [0, 7, 3]];

/// The positions at which a sampled seed starts.
pub struct Sample<'a> {
    pub genome: Sequence<'a>,
    pub shape: Shape,
    words: Vec<u64>,
}

impl<'a> Sample<'a> {
    pub fn new(genome: Sequence<'a>, stretches: &[Stretch], shape: Shape) -> Self {
        let mut words = vec![0; genome.0.len()];
        for Stretch { bases, .. } in stretches {
            for (word, mask) in masks(bases.start..(bases.end + 1).saturating_sub(shape.seed)) {
                words[word as usize] |= mask;
            }
        }
        words.par_iter_mut().enumerate().for_each(|(word, bits)| {
            *bits &= SAMPLING_BITS.iter().fold(!0, |all, &bit| all & hash_bit(genome, word, shape.seed, bit));
        });
        Self { genome, shape, words }
    }

    /// Whether a sampled seed starts at each of the 64 positions from `start`.
    #[inline(always)]
    pub fn at(&self, start: i64) -> u64 {
        let word = |index: i64| self.words.get(index as usize).copied().unwrap_or(0);
        straddling(word(start >> 6), word((start >> 6) + 1), start as u64)
    }

    /// The sampled seeds of one part, among the positions of one word.
    #[inline(always)]
    pub fn in_part(&self, word: usize, part: u64) -> u64 {
        PART_BITS.iter().enumerate().fold(self.words[word], |seeds, (place, &bit)| {
            seeds & (hash_bit(self.genome, word, self.shape.seed, bit) ^ (part >> place & 1).wrapping_neg())
        })
    }

    /// Those of `starts` at which a read has both of its seeds sampled.
    pub fn probes(&self, starts: Range<u64>) -> impl Iterator<Item = u64> {
        masks(starts).flat_map(|(word, mask)| {
            let both = self.words[word as usize] & self.at((word * 64 + self.shape.stride()) as i64);
            set_bits(both & mask).map(move |bit| word * 64 + bit)
        })
    }
}

/// The places of the ones in `bits`, from the lowest.
#[inline(always)]
pub fn set_bits(mut bits: u64) -> impl Iterator<Item = u64> {
    iter::from_fn(move || {
        let place = (bits != 0).then_some(u64::from(bits.trailing_zeros()));
        bits &= bits.wrapping_sub(1);
        place
    })
}

#[inline(always)]
fn hash_bit(genome: Sequence<'_>, word: usize, seed: u64, [first, second, strong]: [u64; 3]) -> u64 {
    let (low, high) = (genome.0[word], genome.0.get(word + 1).copied().unwrap_or_default());
    let pair = |plane: usize, depth: u64| {
        straddling(low[plane], high[plane], depth) ^ straddling(low[plane], high[plane], seed - 1 - depth)
    };
    pair(1, first) ^ pair(1, second) ^ pair(0, strong)
}

/// Each word that `range` touches, and its bits that are inside.
fn masks(range: Range<u64>) -> impl Iterator<Item = (u64, u64)> {
    let words = if range.is_empty() { 0..0 } else { range.start / 64..range.end.div_ceil(64) };
    words.map(move |word| {
        let from = |position: u64| u64::MAX.unbounded_shl(position.saturating_sub(word * 64).min(64) as u32);
        (word, from(range.start) & !from(range.end))
    })
}
