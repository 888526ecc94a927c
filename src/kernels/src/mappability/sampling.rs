//! Samples seeds by a hash that is the same on both strands, 64 positions at a time.
//!
//! Each bit of the hash is a parity over pairs of bases placed alike from the seed's two ends.

use std::iter;
use std::ops::Range;

use rayon::prelude::*;

use super::Stretch;
use super::bitmap::masks;
use crate::sequence::{Sequence, straddling};

/// Long enough to be unique by chance in any genome, and short enough to fit between a read's mismatches.
pub const SEED: u64 = 24;
/// The seeds are sorted in this many parts, one after the other, to save memory.
pub const PARTS: u64 = 4;

/// For each bit of the hash, how far from the ends its pairs lie: two on the keto plane, which is balanced in
/// any genome, and one on the strong plane. A seed that is its own reverse complement hashes to zero.
const SAMPLING_BITS: [[u64; 3]; 3] = [[0, 3, 4], [1, 9, 6], [2, 7, 11]];
const PART_BITS: [[u64; 3]; 2] = [[4, 10, 1], [5, 8, 3]];

/// The positions at which a sampled seed starts.
pub struct Sample<'a> {
    pub genome: Sequence<'a>,
    words: Vec<u64>,
}

impl<'a> Sample<'a> {
    pub fn new(genome: Sequence<'a>, stretches: &[Stretch]) -> Self {
        let mut words = vec![0; genome.0.len()];
        for (word, mask) in stretches.iter().flat_map(|stretch| masks(seed_starts(&stretch.bases))) {
            words[word] |= mask;
        }
        words.par_iter_mut().enumerate().for_each(|(word, bits)| {
            *bits &= SAMPLING_BITS.iter().fold(!0, |all, &bit| all & hash_bit(genome, word, bit));
        });
        Self { genome, words }
    }

    /// The sampled seeds of one part, among the positions of one word.
    #[inline(always)]
    pub fn in_part(&self, word: usize, part: u64) -> u64 {
        PART_BITS.iter().enumerate().fold(self.words[word], |seeds, (place, &bit)| {
            seeds & (hash_bit(self.genome, word, bit) ^ (part >> place & 1).wrapping_neg())
        })
    }

    /// The runs of over 128 positions in `bases` with no sampled seed.
    ///
    /// Chance leaves hardly any. They are tandem repeats with so few different seeds that none was sampled.
    pub fn seedless(&self, bases: &Range<u64>) -> impl Iterator<Item = Range<u64>> {
        let starts = seed_starts(bases);
        let filled = masks(starts.clone()).map(|(word, mask)| (word as u64 * 64, self.words[word] & mask));
        let spans = filled.filter(|&(_, seeds)| seeds != 0).map(|(first, seeds)| {
            first + u64::from(seeds.trailing_zeros())..first + 64 - u64::from(seeds.leading_zeros())
        });
        let mut from = starts.start;
        spans.chain(iter::once(starts.end..starts.end)).filter_map(move |span| {
            let between = from..span.start;
            from = span.end;
            (between.end > between.start + 128).then_some(between)
        })
    }
}

fn seed_starts(bases: &Range<u64>) -> Range<u64> {
    bases.start..(bases.end + 1).saturating_sub(SEED)
}

#[inline(always)]
fn hash_bit(genome: Sequence<'_>, word: usize, [first, second, strong]: [u64; 3]) -> u64 {
    let (low, high) = (genome.0[word], genome.0.get(word + 1).copied().unwrap_or_default());
    let pair = |plane: usize, depth: u64| {
        straddling(low[plane], high[plane], depth) ^ straddling(low[plane], high[plane], SEED - 1 - depth)
    };
    pair(1, first) ^ pair(1, second) ^ pair(0, strong)
}
