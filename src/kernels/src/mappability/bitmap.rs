//! One bit for each base, which any thread may set.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rayon::prelude::*;

use crate::sequence::straddling;

pub struct Bitmap(Vec<AtomicU64>);

impl Bitmap {
    pub fn new(words: usize) -> Self {
        Self((0..words).into_par_iter().map(|_| AtomicU64::new(0)).collect())
    }

    /// The 64 bits from `start`.
    #[inline(always)]
    pub fn get(&self, start: u64) -> u64 {
        let word = |index: u64| self.0.get(index as usize).map_or(0, |word| word.load(Relaxed));
        straddling(word(start / 64), word(start / 64 + 1), start)
    }

    /// Sets those of the 64 bits from `start` that are set in `bits` and lie inside the map.
    #[inline(always)]
    pub fn set(&self, start: i64, bits: u64) {
        let spread = u128::from(bits) << (start & 63);
        for (index, bits) in [(start >> 6, spread as u64), ((start >> 6) + 1, (spread >> 64) as u64)] {
            // Most bits are set already through a nearby seed, and a load is far cheaper than a locked write.
            if let Some(word) = self.0.get(index as usize).filter(|word| bits & !word.load(Relaxed) != 0) {
                word.fetch_or(bits, Relaxed);
            }
        }
    }

    pub fn set_range(&self, range: Range<u64>) {
        masks(range).for_each(|(word, mask)| self.set(word as i64 * 64, mask));
    }
}

/// Each word that `range` touches, and its bits that are inside.
pub fn masks(range: Range<u64>) -> impl Iterator<Item = (usize, u64)> {
    let words = if range.is_empty() { 0..0 } else { range.start / 64..range.end.div_ceil(64) };
    let (start, end) = (range.start as i64, range.end as i64);
    words.map(move |word| (word as usize, mask(start - word as i64 * 64..end - word as i64 * 64)))
}

/// The bits of `range` that lie from 0 to 63.
#[inline(always)]
pub fn mask(range: Range<i64>) -> u64 {
    let from = |bit: i64| u64::MAX.unbounded_shl(bit.clamp(0, 64) as u32);
    from(range.start) & !from(range.end)
}
