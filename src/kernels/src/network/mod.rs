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

pub(crate) use chunks::for_each_chunk;
pub use dense::{DenseJumps, DenseScores};

use crate::{Error, require};

/// The most states that a network can have.
pub const MAX_STATES: usize = 128;

/// The log-probability of the data at each position, in each state.
pub trait Scores {
    /// The number of positions.
    fn positions(&self) -> usize;

    /// The number of states.
    fn states(&self) -> usize;

    /// A function that writes the finite scores of consecutive positions, from the one given, into rows.
    /// It is called on rising positions. It may leave the lanes past the states as they are.
    ///
    /// The walk uses two readers, `min_length` apart, so that it stores no rows. Mark the closure
    /// `#[inline(always)]`, and it is vectorised.
    fn reader<const LANES: usize>(&self) -> impl FnMut(usize, &mut [[f32; LANES]]);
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
    match scores.states() {
        1..=8 => Ok(walk::walk::<8>(scores, jumps, min_length)),
        9..=16 => Ok(walk::walk::<16>(scores, jumps, min_length)),
        17..=32 => Ok(walk::walk::<32>(scores, jumps, min_length)),
        33..=64 => Ok(walk::walk::<64>(scores, jumps, min_length)),
        65..=MAX_STATES => Ok(walk::walk::<MAX_STATES>(scores, jumps, min_length)),
        states => Err(Error(format!("a network has 1 to {MAX_STATES} states, not {states}"))),
    }
}
