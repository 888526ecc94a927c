//! Which reads score too well at a second place, under bwa mem's default scores.

use std::ops::Range;

use super::bitmap::mask;

/// The lost match and the penalty. Clipping loses only the match, so 1 for each base.
const MISMATCH_COST: i64 = 5;
/// Each base of a gap costs 1 more.
const GAP_COST: i64 = 6;
/// One more than the mismatches that a rival of the longest read may have.
const MOST_MISMATCHES: usize = 6;

/// How many bases lie between a centre and each of the nearest mismatches on one side.
pub type Distances = [i64; MOST_MISMATCHES];

#[derive(Clone, Copy)]
pub struct Scoring {
    length: i64,
    /// The most that a second place may score under the first, with MAPQ still under 30.
    margin: i64,
}

impl Scoring {
    pub fn new(read_length: u64) -> Self {
        // MAPQ is 6.02 for each point of score, and less for reads from 50 bases.
        let damping = if read_length < 50 { 1.0 } else { 3.0 / libm::log(read_length as f64) };
        let margin = (29.5 / (6.02 * damping * damping)) as i64;
        Self { length: read_length as i64, margin: margin.max(MISMATCH_COST) }
    }

    /// The mismatches that a rival may have.
    #[inline(always)]
    pub fn mismatches(self) -> usize {
        (self.margin / MISMATCH_COST) as usize
    }

    /// Where the first of the 64 reads around a centre starts, relative to it.
    #[inline(always)]
    pub fn first_read(self) -> i64 {
        -self.length / 2 - 32
    }

    /// Where the last of those reads ends.
    #[inline(always)]
    pub fn last_end(self) -> i64 {
        self.first_read() + 63 + self.length
    }

    /// Which of the 64 reads around a centre are ambiguous with a place that differs at those distances.
    #[inline(always)]
    pub fn ambiguous(self, left: &Distances, right: &Distances) -> u64 {
        let (most, mut reads) = (self.mismatches(), 0);
        if left[most] + right[most] + self.margin < self.length {
            return 0;
        }
        for (on_left, before) in left[..=most].iter().enumerate() {
            for (on_right, after) in right[..=most - on_left].iter().enumerate() {
                reads |= self.within(-before..*after, (on_left + on_right) as i64 * MISMATCH_COST);
            }
        }
        reads
    }

    /// Like [`Self::ambiguous`], for a place that differs in `aligned` only by a gap of `length` bases.
    #[inline(always)]
    pub fn ambiguous_across_gap(self, aligned: Range<i64>, length: i64) -> u64 {
        self.within(aligned, GAP_COST + length)
    }

    /// The reads that fit in `aligned`, if what its `cost` leaves of the margin is spent on clipping.
    #[inline(always)]
    fn within(self, aligned: Range<i64>, cost: i64) -> u64 {
        let (spare, first) = (self.margin - cost, self.first_read());
        let fits = spare >= 0 && aligned.end - aligned.start + spare >= self.length;
        if fits {
            mask(aligned.start - spare - first..aligned.end + spare + 1 - self.length - first)
        } else {
            0
        }
    }
}
