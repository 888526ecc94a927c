//! The bulk caller's work on bases and blocks.
//!
//! A position is one number on an axis that holds every contig: `contig << CONTIG_BITS | base`.

mod cursor;
mod levels;
mod partition;
mod scan;
mod steps;
mod sums;
mod table;
mod table_scores;

use std::ops::Range;

use depthcall_track::{PackedDepth, Track};
pub use levels::{LevelScores, StepJumps};
pub use partition::{Windows, partition};
pub use scan::scan;
pub use steps::{Step, find_steps};
pub use sums::{depth_histogram, mean_depths};
pub use table::{LOG_FLOOR, likelihood_table};
pub use table_scores::{BinScores, PackedScores, Table};

use crate::network::{self, Jumps, Scores, Segment};
use crate::{Error, require};

/// The low bits of a position on the axis, which hold the base within its contig.
pub const CONTIG_BITS: u32 = 40;

/// How to find a path through the scores.
#[derive(Clone, Copy, Debug)]
pub enum Search {
    /// The exact best path: [`network::best_path`].
    Network,
    /// The greedy [`scan`].
    Scan,
}

impl Search {
    /// The segments of the path.
    ///
    /// # Errors
    /// As [`network::best_path`].
    pub fn path(
        self,
        scores: &impl Scores,
        jumps: &impl Jumps,
        min_length: usize,
    ) -> Result<Vec<Segment>, Error> {
        match self {
            Self::Network => network::best_path(scores, jumps, min_length),
            Self::Scan => scan(scores, jumps, min_length),
        }
    }
}

/// The contig that holds the stretch `[start, end)` of the axis, and the stretch as indices into its depth.
///
/// # Errors
/// If the stretch is empty, or is not within one contig's data.
pub fn locate(track: &Track, start: i64, end: i64) -> Result<(&PackedDepth, Range<usize>), Error> {
    const REQUIREMENT: &str = "a stretch must lie within the data of one contig";
    let index = start >> CONTIG_BITS;
    let contig = track.contigs.get(index as usize).ok_or_else(|| Error(REQUIREMENT.to_owned()))?;
    let first = (index << CONTIG_BITS) + contig.start as i64;
    require(first <= start && start < end && end <= first + contig.depth.len() as i64, REQUIREMENT)?;
    Ok((&contig.depth, (start - first) as usize..(end - first) as usize))
}
