//! The statistical core that both callers share.
//!
//! ```text
//! Signal -> Noise::measure
//!        -> candidate breakpoints (the LLR search or the layered network) -> Pieces -> Noise::describe
//!        -> purity and ploidy (a CopyScale) -> state_table -> rescore -> segments
//! ```
//!
//! A level is observed reads or depth over their expected value, in any one unit.

pub mod alleles;
mod chain;
pub mod contrasts;
mod likelihood;
mod noise;
mod rescoring;
pub mod scale;
mod segments;
mod states;

pub use chain::Hints;
pub use noise::Noise;
pub use rescoring::{Rescored, rescore};
pub use segments::{Alternative, Segment, segments};
pub use states::{Choices, CopyScale, Kind, ONE_COPY_SHARE, State, state_table};

/// Bins, as running totals that start with 0. The level of a stretch is its `observed` over its `weights`.
#[derive(Clone, Copy)]
pub struct Signal<'a> {
    /// Reads, or depth times bases.
    pub observed: &'a [f64],
    /// What a level of 1 would give. A bin with a variance of its own has both values scaled down.
    pub weights: &'a [f64],
    /// The first bin of each contig, and then the number of bins.
    pub runs: &'a [usize],
}

impl Signal<'_> {
    /// The number of bins.
    pub fn bins(&self) -> usize {
        self.weights.len() - 1
    }
}

/// The stretch between two candidate breakpoints.
#[derive(Clone, Copy, Debug, Default)]
pub struct Piece {
    /// Whether it starts a contig.
    pub is_first: bool,
    /// Its level.
    pub mean: f64,
    /// Its weight in the [`Signal`]. With 0, its mean has no say.
    pub weight: f64,
    /// Its bases.
    pub length: f64,
    /// The log-odds that it starts with a gain of one copy, or for a first piece that it has one above `usual`.
    pub jump: f64,
    /// The log of how much likelier that change is if it undoes one at the start of the piece before. Events
    /// are of all sizes, so a short one ends far sooner than the genome's rate of breakpoints would have it.
    pub reversal: f64,
    /// The log of how much likelier than usual an artefact is here, as in a centromere.
    pub artefact: f64,
    /// The copy number of the sample's typical level, or half of it on a male's X.
    pub usual: f64,
    /// The copy number that is no event.
    pub baseline: f64,
    /// As in [`Noise`].
    pub stray: f64,
    /// The variance that sampling gives its mean, over its level.
    pub sampling: f64,
    /// The variance that waves give its mean, over its level squared.
    pub wave: f64,
    /// The same for the covariance with the piece before.
    pub covariance: f64,
    /// Degrees of freedom of the Student t that its mean follows.
    pub tail: f64,
}

impl Piece {
    /// The variance of its mean at this `level`.
    #[inline(always)]
    pub fn variance(&self, level: f64) -> f64 {
        self.sampling * (level + self.stray) + self.wave * level * level + 1e-30
    }
}
