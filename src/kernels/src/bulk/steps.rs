//! Finds the bases at which many reads start or stop together.
//!
//! Indels inside reads only ever lower the depth, and briefly. So the depth is cut into cells of a few
//! bases, each stands for its highest depth, and a step is the difference between the two cells around one.

use depthcall_track::{PAGE_BASES, Track};
use rayon::prelude::*;

use super::CONTIG_BITS;
use crate::Error;
use crate::simd::vectorised;

const BASES_PER_TASK: usize = 16 * PAGE_BASES;
/// The cells to each side that decide whether a cell holds a step.
const MARGIN: usize = 3;
/// Cells tested at once, as nearly all such groups hold no step.
const GROUP: usize = 64;
/// What chance adds to any difference of counts, however low the depth.
const SLACK: f32 = 1.5;

/// A sudden change of depth.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Step {
    /// The first base at the new depth, on the axis.
    pub position: i64,
    /// The new depth less the old.
    pub size: i64,
}

/// The steps, in order, with `|size| ≥ 1.5 + √(threshold × the higher depth)` and no larger one beside them.
///
/// # Errors
/// If `width`, the bases in a cell, is not 1 or 16.
pub fn find_steps(track: &Track, width: usize, threshold: f32) -> Result<Vec<Step>, Error> {
    let find = match width {
        1 => steps_in::<1>,
        16 => steps_in::<16>,
        _ => return Err(Error(format!("a cell has 1 or 16 bases, not {width}"))),
    };
    let tasks: Vec<(usize, usize)> = (track.contigs.iter().enumerate())
        .flat_map(|(index, contig)| {
            (0..contig.depth.len()).step_by(BASES_PER_TASK).map(move |at| (index, at))
        })
        .collect();
    let found = tasks.into_par_iter().map_init(Vec::new, |depth, (index, at)| {
        let contig = &track.contigs[index];
        let first = at.saturating_sub(MARGIN * width);
        depth.clear();
        let bases = first..at + BASES_PER_TASK + MARGIN * width;
        contig.depth.for_each_slice(bases, |slice| depth.extend_from_slice(slice));
        find(depth, ((index as i64) << CONTIG_BITS) + contig.start as i64 + first as i64, threshold)
    });
    let mut steps: Vec<Step> = found.flatten_iter().collect();
    steps.sort_by_key(|step| step.position);
    Ok(steps)
}

fn steps_in<const WIDTH: usize>(depth: &[u32], origin: i64, threshold: f32) -> Vec<Step> {
    vectorised(
        #[inline(always)]
        || {
            let cells = depth.as_chunks::<WIDTH>().0;
            let mut maxima = vec![0; if WIDTH > 1 { cells.len() } else { 0 }];
            for (top, cell) in maxima.iter_mut().zip(cells) {
                *top = cell.iter().fold(0, |top, &value| top.max(value));
            }
            let tops = if WIDTH > 1 { &maxima[..] } else { depth };
            // A step within a cell shows between the two around it. A single base has no inside.
            let ahead = usize::from(WIDTH > 1);
            let size_at = |cell: usize| i64::from(tops[cell + ahead]) - i64::from(tops[cell - 1]);

            let mut steps = Vec::new();
            let end = tops.len().saturating_sub(MARGIN);
            for first in (MARGIN..end).step_by(GROUP) {
                let last = end.min(first + GROUP);
                let mut has_step = false;
                for (&before, &after) in
                    tops[first - 1..last - 1].iter().zip(&tops[first + ahead..last + ahead])
                {
                    has_step |= is_large(before, after, threshold);
                }
                if !has_step {
                    continue;
                }
                for cell in
                    (first..last).filter(|&cell| is_large(tops[cell - 1], tops[cell + ahead], threshold))
                {
                    let size = size_at(cell);
                    let rival = |other: usize| size_at(other) * size.signum();
                    if rival(cell - 2).max(rival(cell - 1)) < size.abs()
                        && rival(cell + 1).max(rival(cell + 2)) <= size.abs()
                    {
                        let around = (cell - 1) * WIDTH..(cell + ahead + 1) * WIDTH;
                        let base = around.start + sharpest(&depth[around], size > 0);
                        steps.push(Step { position: origin + base as i64, size });
                    }
                }
            }
            steps
        },
    )
}

#[inline(always)]
fn is_large(before: u32, after: u32, threshold: f32) -> bool {
    let excess = before.abs_diff(after) as f32 - SLACK;
    (excess >= 0.0) & (excess * excess >= threshold * before.max(after) as f32)
}

/// Where the running maximum, taken from the low side, gains most: the index of the first base after the step.
fn sharpest(depth: &[u32], is_rise: bool) -> usize {
    let from_low_side = |index: usize| depth[if is_rise { index } else { depth.len() - 1 - index }];
    let (mut top, mut best_gain, mut best) = (from_low_side(0), 0, 0);
    for index in 1..depth.len() {
        let gain = from_low_side(index).saturating_sub(top);
        if gain > best_gain {
            (best_gain, best) = (gain, index);
        }
        top += gain;
    }
    if is_rise { best } else { depth.len() - best }
}
