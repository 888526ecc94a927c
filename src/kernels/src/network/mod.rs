//! The best path through Deforester's layered network, which both callers use.
//!
//! Each position is a layer with one node for each state. A path either stays in its state for one
//! position, or jumps to another state and stays there for `min_length` positions. Its score is the sum
//! of its nodes' [`Scores`] and of its [`Jumps`]. The first segment is entered by no jump, so it may be
//! shorter than `min_length`.
//!
//! States are indices. What copy number each stands for is up to the caller, so they may be sparse.

mod chunks;
mod dense;
mod history;
#[cfg(test)]
mod tests;
mod walk;

pub use chunks::computed;
pub(crate) use chunks::{CHUNK_ROWS, empty_window};
pub use dense::{DenseJumps, DenseScores};
use walk::walk;

use crate::{Error, require};

/// The most states that a network can have.
pub const MAX_STATES: usize = 128;

/// The width of the rows that hold this many states.
pub fn lanes(states: usize) -> usize {
    states.next_power_of_two().max(8)
}

/// Calls a function that is generic over its `LANES`, or returns an error if no width holds the states.
macro_rules! with_lanes {
    ($states:expr, $function:ident $arguments:tt) => {
        match ($states, $crate::network::lanes($states)) {
            (1.., 8) => Ok($function::<8> $arguments),
            (_, 16) => Ok($function::<16> $arguments),
            (_, 32) => Ok($function::<32> $arguments),
            (_, 64) => Ok($function::<64> $arguments),
            (_, MAX_STATES) => Ok($function::<MAX_STATES> $arguments),
            (states, _) => Err(Error(format!("a network has 1 to {MAX_STATES} states, not {states}"))),
        }
    };
}
pub(crate) use with_lanes;

/// The log-probability of the data at each position, in each state.
pub trait Scores {
    /// The number of positions.
    fn positions(&self) -> usize;

    /// The number of states.
    fn states(&self) -> usize;

    /// What goes through the rows once. Most readers are [`computed`].
    fn reader<const LANES: usize>(&self) -> impl Reader<LANES>;
}

/// The scores of consecutive positions. Every lane is finite, and rounded by [`to_fixed_point`].
pub type Rows<'a, const LANES: usize> = &'a [&'a [f64; LANES]];

/// Lends rows of scores, so that those of a table need no copy.
pub trait Reader<const LANES: usize> {
    /// Calls `visit(first, entering, leaving)` on the chunk that starts at each multiple of `CHUNK_ROWS`.
    ///
    /// Each position has its own row in `entering`. In `leaving` it has the row `lag` positions before, or
    /// zeros if there is none. With no `lag`, `leaving` has no meaning.
    fn read(self, positions: usize, lag: Option<usize>, visit: impl FnMut(usize, Rows<LANES>, Rows<LANES>));
}

/// Rounds to a multiple of 2⁻¹⁶, which is the last bit of an `f64` as large as the shift.
#[inline(always)]
pub fn to_fixed_point(score: f64) -> f64 {
    const SHIFT: f64 = (3u64 << 35) as f64;
    (score + SHIFT) - SHIFT
}

/// The log-prior of a jump. A jump "at" a position makes that position the first of the new segment.
pub trait Jumps {
    /// The log-prior of any jump at `position`, at most 0. Negative infinity forbids it.
    fn at(&self, position: usize) -> f64;

    /// The positions, strictly rising, where the prior depends on the states. Each takes O(states²) time
    /// and O(states) memory.
    fn sites(&self) -> &[usize] {
        &[]
    }

    /// Replaces [`Jumps::at`] at `sites()[site]`. It may be positive, where the data show a step.
    fn at_site(&self, site: usize, _from: usize, _to: usize) -> f64 {
        self.at(self.sites()[site])
    }
}

/// The same log-prior everywhere: Deforester's α.
impl Jumps for f64 {
    #[inline(always)]
    fn at(&self, _position: usize) -> f64 {
        *self
    }
}

/// A stretch of one state, which lasts until the next segment or the last position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Segment {
    /// The first position.
    pub start: usize,
    /// The index of the state.
    pub state: usize,
}

/// The path with the highest score, in O(positions × states) time.
///
/// Scores are rounded to multiples of 2⁻¹⁶, which an `f64` sums exactly up to 10¹¹. So the path is the
/// same on every CPU.
///
/// # Errors
/// If `min_length` is 0, the sites do not rise, or there are no states or more than [`MAX_STATES`].
pub fn best_path(scores: &impl Scores, jumps: &impl Jumps, min_length: usize) -> Result<Vec<Segment>, Error> {
    require(min_length > 0, "the minimum length must be at least 1")?;
    require(jumps.sites().is_sorted_by(|a, b| a < b), "jump sites must be strictly rising")?;
    with_lanes!(scores.states(), walk(scores, jumps, min_length))
}
