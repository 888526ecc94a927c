//! Means and histograms of packed depth.

use std::ops::Range;

use depthcall_track::{PAGE_BASES, PackedDepth, Track};
use rayon::prelude::*;

use super::cursor::Cursor;
use super::locate;
use crate::simd::vectorised;
use crate::{Error, require};

/// Enough neighbouring stretches for one task that few pages are unpacked twice.
const STRETCHES_PER_TASK: usize = 2048;
const BASES_PER_TASK: usize = 64 * PAGE_BASES;

/// The mean depth of each stretch `[starts[i], ends[i])` of the axis. It is fastest on rising stretches.
///
/// # Errors
/// If a stretch is not within one contig's data.
pub fn mean_depths(track: &Track, starts: &[i64], ends: &[i64]) -> Result<Vec<f32>, Error> {
    require(starts.len() == ends.len(), "each stretch needs a start and an end")?;
    let mut means = vec![0.0; starts.len()];
    means.par_chunks_mut(STRETCHES_PER_TASK).enumerate().try_for_each(|(task, means)| {
        let mut cursor = Cursor::default();
        vectorised(
            #[inline(always)]
            || {
                for (index, mean) in (task * STRETCHES_PER_TASK..).zip(means) {
                    let (depth, bases) = locate(track, starts[index], ends[index])?;
                    *mean = (sum(&mut cursor, depth, bases.clone()) as f64 / bases.len() as f64) as f32;
                }
                Ok(())
            },
        )
    })?;
    Ok(means)
}

/// How many bases of the stretches have each value of `depth >> shift`. The last of the `rows` takes the rest.
///
/// # Errors
/// If a stretch is not within one contig's data.
pub fn depth_histogram(
    track: &Track,
    starts: &[i64],
    ends: &[i64],
    shift: u32,
    rows: usize,
) -> Result<Vec<u64>, Error> {
    require(starts.len() == ends.len(), "each stretch needs a start and an end")?;
    require(rows > 0 && shift < u32::BITS, "a histogram needs a row, and a shift below 32")?;
    let mut tasks = Vec::new();
    for (&start, &end) in starts.iter().zip(ends) {
        let (depth, bases) = locate(track, start, end)?;
        let pieces = bases.clone().step_by(BASES_PER_TASK);
        tasks.extend(pieces.map(|first| (depth, first..bases.end.min(first + BASES_PER_TASK))));
    }
    // Neighbouring bases mostly share a depth, so they take turns among counters that do not wait on each other.
    let counted = tasks.into_par_iter().fold(
        || vec![[0u64; 4]; rows],
        |mut counts, (depth, bases)| {
            depth.for_each_slice(bases, |slice| {
                for (index, &value) in slice.iter().enumerate() {
                    counts[((value >> shift) as usize).min(rows - 1)][index % 4] += 1;
                }
            });
            counts
        },
    );
    let totals = counted.map(|counts| counts.iter().map(|row| row.iter().sum()).collect::<Vec<u64>>());
    Ok(totals.reduce(|| vec![0; rows], |left, right| left.iter().zip(right).map(|(a, b)| a + b).collect()))
}

#[inline(always)]
fn sum<'a>(cursor: &mut Cursor<'a>, depth: &'a PackedDepth, bases: Range<usize>) -> u128 {
    let mut total = 0;
    for index in bases.start / PAGE_BASES..bases.end.div_ceil(PAGE_BASES) {
        let (page, first) = (cursor.page(depth, index), index * PAGE_BASES);
        let slice = &page[bases.start.saturating_sub(first)..PAGE_BASES.min(bases.end - first)];
        total += u128::from(slice.iter().map(|&value| u64::from(value)).sum::<u64>());
    }
    total
}
