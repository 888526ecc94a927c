//! Compares the places that share a seed, to find the reads that fit two of them.

use std::cmp::Ordering;
use std::hint::black_box;

use super::bitmap::Bitmap;
use super::sampling::SEED;
use super::scoring::{Distances, Scoring};
use super::seeds::SeedCopy;
use crate::sequence::{Bases, Sequence, straddling};
use crate::simd::vectorised;

/// In a family of up to this many places, every pair is compared.
const SMALL_FAMILY: usize = 16;
/// A larger one is sorted by each flank, which puts near copies side by side, and each place is compared with
/// this many that follow. A read has several seeds, so a rival that one misses is mostly found by another.
const NEIGHBOURS: usize = 3;
/// Nearly all gaps between copies that cost less than the margin are this short.
const LONGEST_GAP: u32 = 3;
const FETCHED_AT_ONCE: usize = 64;

/// Where a seed lies, seen along the seed's own strand.
#[derive(Clone, Copy)]
pub struct Place {
    centre: i64,
    is_reversed: bool,
    /// The 128 bases to the left and to the right of the centre, each read outward.
    flanks: [[Bases; 2]; 2],
    /// Which of the reads around the centre have a rival.
    ambiguous: u64,
}

impl Place {
    /// The 64 bases of a flank from `offset` away from the centre.
    #[inline(always)]
    fn beyond(&self, genome: Sequence<'_>, side: usize, offset: i64) -> Bases {
        let [near, far] = self.flanks[side];
        match offset {
            0..64 => Bases {
                strong: straddling(near.strong, far.strong, offset as u64),
                keto: straddling(near.keto, far.keto, offset as u64),
            },
            64 => far,
            _ => outward(genome, self.centre, self.is_reversed != (side == 1), offset),
        }
    }

    #[inline(always)]
    fn new(genome: Sequence<'_>, copy: SeedCopy) -> Self {
        let (centre, is_reversed) = ((copy.position() + SEED / 2) as i64, copy.is_reversed());
        let left = [outward(genome, centre, is_reversed, 0), outward(genome, centre, is_reversed, 64)];
        let right = [outward(genome, centre, !is_reversed, 0), outward(genome, centre, !is_reversed, 64)];
        Self { centre, is_reversed, flanks: [left, right], ambiguous: 0 }
    }
}

/// Marks the start of each read at one of `copies` that has a rival at another.
pub fn mark_ambiguous(
    genome: Sequence<'_>,
    scoring: Scoring,
    copies: &[SeedCopy],
    places: &mut Vec<Place>,
    starts: &Bitmap,
) {
    vectorised(
        #[inline(always)]
        || {
            places.clear();
            for batch in copies.chunks(FETCHED_AT_ONCE) {
                fetch(batch.iter().map(|copy| {
                    let word = |index: u64| genome.0.get(index as usize).map_or(0, |word| word[0]);
                    word((copy.position() / 64).wrapping_sub(2)) ^ word(copy.position() / 64 + 2)
                }));
                for &copy in batch {
                    places.push(Place::new(genome, copy));
                }
            }
            let is_small = places.len() <= SMALL_FAMILY;
            for side in 0..if is_small { 1 } else { 2 } {
                if !is_small {
                    places.sort_unstable_by(|a, b| {
                        order(a.flanks[side][0], b.flanks[side][0]).then(a.centre.cmp(&b.centre))
                    });
                }
                compare_following(genome, scoring, places, if is_small { SMALL_FAMILY } else { NEIGHBOURS });
            }
            places.retain(|place| place.ambiguous != 0);
            for batch in places.chunks(FETCHED_AT_ONCE) {
                fetch(
                    batch.iter().map(|place| starts.get((place.centre + scoring.first_read()).max(0) as u64)),
                );
                for place in batch {
                    if place.is_reversed {
                        starts.set(place.centre - scoring.last_end(), place.ambiguous.reverse_bits());
                    } else {
                        starts.set(place.centre + scoring.first_read(), place.ambiguous);
                    }
                }
            }
        },
    );
}

/// Loads scattered words in a loop so short that their cache misses overlap.
#[inline(always)]
fn fetch(words: impl Iterator<Item = u64>) {
    black_box(words.fold(0, |all, word| all ^ word));
}

#[inline(always)]
fn compare_following(genome: Sequence<'_>, scoring: Scoring, places: &mut [Place], following: usize) {
    for index in 0..places.len() {
        for other in index + 1..places.len().min(index + 1 + following) {
            let (a, b) = (&places[index], &places[other]);
            if a.ambiguous & b.ambiguous != u64::MAX {
                let reads = compare(genome, scoring, a, b);
                places[index].ambiguous |= reads;
                places[other].ambiguous |= reads;
            }
        }
    }
}

/// Which of the reads around the centre fit both places.
#[inline(always)]
fn compare(genome: Sequence<'_>, scoring: Scoring, a: &Place, b: &Place) -> u64 {
    let sides = [mismatches(genome, scoring, a, b, 0), mismatches(genome, scoring, a, b, 1)];
    let mut reads = scoring.ambiguous(&sides[0], &sides[1]);
    for (side, distances) in sides.iter().enumerate() {
        // Past a gap, most bases differ.
        let (first, most) = (distances[0], scoring.mismatches());
        if reads == u64::MAX || first >= -scoring.first_read() || distances[most] - first > 3 * most as i64 {
            continue;
        }
        let (rest_of_a, rest_of_b) = (a.beyond(genome, side, first), b.beyond(genome, side, first));
        for length in 1..=LONGEST_GAP {
            let run = |x: Bases, y: Bases| x.skip(length).differences(y).trailing_zeros().min(64 - length);
            let mut extent = [sides[0][0], sides[1][0]];
            extent[side] += i64::from(run(rest_of_a, rest_of_b).max(run(rest_of_b, rest_of_a)));
            reads |= scoring.ambiguous_across_gap(-extent[0]..extent[1], length.into());
        }
    }
    reads
}

/// Where two places differ on one side. It looks no further than the reads around the centre reach.
#[inline(always)]
fn mismatches(genome: Sequence<'_>, scoring: Scoring, a: &Place, b: &Place, side: usize) -> Distances {
    let (mut distances, reach) = (Distances::default(), -scoring.first_read());
    let (mut differing, mut offset) = (a.flanks[side][0].differences(b.flanks[side][0]), 0);
    for distance in &mut distances[..=scoring.mismatches()] {
        while differing == 0 && offset + 64 < reach {
            offset += 64;
            differing = a.beyond(genome, side, offset).differences(b.beyond(genome, side, offset));
        }
        *distance = offset + i64::from(differing.trailing_zeros());
        differing &= differing.wrapping_sub(1);
    }
    distances
}

/// The 64 bases from `offset` away from `centre`, on the strand that runs away from it.
#[inline(always)]
fn outward(genome: Sequence<'_>, centre: i64, is_rightward: bool, offset: i64) -> Bases {
    if is_rightward {
        genome.bases(centre + offset, 64)
    } else {
        genome.bases(centre - offset - 64, 64).reverse_complement(64)
    }
}

/// The order of a dictionary: by the first base that differs.
#[inline(always)]
fn order(a: Bases, b: Bases) -> Ordering {
    let differing = a.differences(b);
    let first = differing & differing.wrapping_neg();
    let code = |bases: Bases| u8::from(bases.strong & first != 0) + 2 * u8::from(bases.keto & first != 0);
    code(a).cmp(&code(b))
}
