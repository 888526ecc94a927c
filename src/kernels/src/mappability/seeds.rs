//! Brings the copies of each sampled seed together, by hashing them into buckets and sorting those.

use rayon::prelude::*;

use super::sampling::{PARTS, SEED, Sample};
use crate::simd::vectorised;

const POSITION_BITS: u32 = 37;
pub const MAX_BASES: u64 = 1 << POSITION_BITS;
const FINGERPRINT_SHIFT: u32 = POSITION_BITS + 1;
/// Few enough to scatter into quickly, and enough that a bucket of a human genome is sorted in cache.
const BUCKETS: usize = 1 << 10;
const WORDS_BETWEEN_REPORTS: usize = 1 << 14;

/// One copy of a seed. From the top: 26 bits of hash, the strand, and the position.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct SeedCopy(u64);

impl SeedCopy {
    pub fn position(self) -> u64 {
        self.0 % MAX_BASES
    }

    /// Whether the genome has the other strand of the seed here.
    pub fn is_reversed(self) -> bool {
        self.0 >> POSITION_BITS & 1 == 1
    }
}

/// Calls `visit` with the copies of each seed of `part` that has several, and with space to work in.
///
/// Seeds whose hashes collide come together too.
pub fn for_each_repeated<Scratch: Default>(
    sample: &Sample<'_>,
    part: u64,
    proceed: &(impl Fn(u64) -> bool + Sync),
    visit: impl Fn(&[SeedCopy], &mut Scratch) + Sync,
) {
    let words = sample.genome.0.len();
    let share = words.div_ceil(rayon::current_num_threads()).max(1);
    // Hashing and sorting each report half of the part's bases.
    let progress = |words: usize| proceed(words as u64 * 64 / (2 * PARTS));
    let scatter = |first: usize| {
        let mut buckets = vec![Vec::new(); BUCKETS];
        let end = words.min(first + share);
        for from in (first..end).step_by(WORDS_BETWEEN_REPORTS) {
            let batch = from..end.min(from + WORDS_BETWEEN_REPORTS);
            if !progress(batch.len()) {
                break;
            }
            vectorised(
                #[inline(always)]
                || {
                    for word in batch {
                        push_copies(sample, word, part, &mut buckets);
                    }
                },
            );
        }
        buckets
    };
    let scattered: Vec<_> = (0..words).into_par_iter().step_by(share).map(scatter).collect();

    let sort_and_visit = |(copies, scratch): &mut (Vec<SeedCopy>, Scratch), bucket: usize| {
        copies.clear();
        scattered.iter().for_each(|buckets| copies.extend_from_slice(&buckets[bucket]));
        copies.sort_unstable();
        let seeds = copies.chunk_by(|a, b| (a.0 ^ b.0) >> FINGERPRINT_SHIFT == 0);
        seeds.filter(|copies| copies.len() > 1).for_each(|copies| visit(copies, scratch));
    };
    let buckets = (0..BUCKETS).into_par_iter().filter(|_| progress(words / BUCKETS));
    buckets.for_each_init(Default::default, sort_and_visit);
}

#[inline(always)]
fn push_copies(sample: &Sample<'_>, word: usize, part: u64, buckets: &mut [Vec<SeedCopy>]) {
    let mut seeds = sample.in_part(word, part);
    while seeds != 0 {
        let position = word as u64 * 64 + u64::from(seeds.trailing_zeros());
        seeds &= seeds - 1;
        let bases = sample.genome.bases(position as i64, SEED);
        let [forward, reverse] =
            [bases, bases.reverse_complement(SEED)].map(|seed| seed.strong << SEED | seed.keto);
        let (hash, strand) = (mix(mix(forward.min(reverse))), u64::from(reverse < forward));
        let copy = hash >> FINGERPRINT_SHIFT << FINGERPRINT_SHIFT | strand << POSITION_BITS | position;
        buckets[hash as usize % BUCKETS].push(SeedCopy(copy));
    }
}

/// Folds the product with the golden ratio, so that each bit depends on all the others.
#[inline(always)]
fn mix(value: u64) -> u64 {
    let product = u128::from(value) * 0x9e37_79b9_7f4a_7c15;
    product as u64 ^ (product >> 64) as u64
}
