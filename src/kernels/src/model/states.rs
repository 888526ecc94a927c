//! The table of states that a path may take, and the prior on changes between them.

use super::Piece;

/// How far a clonal segment may lie from its whole number, in copies: the scale is never exact.
const CLONAL_SPREAD: f64 = 0.04;
/// The same for a subclonal state. These lie a third of a copy apart, so this covers the ground between.
const SUBCLONAL_SPREAD: f64 = 0.1;
/// The ratio of neighbouring amplified states. Closer levels cannot be told apart on real amplicons.
const AMPLIFIED_RATIO: f64 = 1.12;
/// The prior odds of a subclonal or an inherited level, against a clonal one.
const RARE_STATE_ODDS: f64 = 0.05;
/// The prior odds that a breakpoint starts an artefact, against a change of one copy.
const ARTEFACT_ODDS: f64 = 0.001;
/// The share of breakpoints that gain exactly one copy. With `1 / change²`, all changes sum to about 1.
pub const ONE_COPY_SHARE: f64 = 0.3;

/// Which level stands for which copy number: `offset + spacing × copies`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CopyScale {
    /// The level that one more copy adds.
    pub spacing: f64,
    /// The level that the normal cells give, with their two copies.
    pub offset: f64,
}

impl CopyScale {
    /// The level of so many `copies`.
    pub fn level(self, copies: f64) -> f64 {
        self.offset + self.spacing * copies
    }

    /// The copy number of a `level`, before rounding.
    pub fn copies(self, level: f64) -> f64 {
        (level - self.offset) / self.spacing
    }
}

/// What a state stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A whole copy number in every tumour cell.
    Clonal,
    /// A mixture of two neighbouring copy numbers.
    Subclonal,
    /// A range of high copy numbers. A segment takes its own from its mean.
    Amplified,
    /// A copy number that the normal cells have too, so that its level does not depend on purity.
    Inherited,
    /// Depth that is not copy number.
    Artefact,
}

/// A row of the table. Paths hold indices into it.
#[derive(Clone, Copy, Debug)]
pub struct State {
    /// What it stands for.
    pub kind: Kind,
    /// The mean total copies. NaN for an artefact.
    pub copies: f64,
    /// The mean copies of the rarer allele. NaN without alleles.
    pub minor: f64,
    /// The expected level.
    pub level: f64,
    /// The variance of the true level about that.
    pub spread: f64,
    /// The prior odds of entering it, against a clonal state.
    pub odds: f64,
}

impl State {
    /// The odds of a change from `self` to `next`, against a change of one copy.
    pub fn change_odds(&self, next: &Self) -> f64 {
        let (total, minor) = (next.copies - self.copies, next.minor - self.minor);
        let change = if minor.is_nan() { total.abs() } else { minor.abs() + (total - minor).abs() };
        // `max` drops the NaN of an artefact, which may follow any level.
        next.odds / change.max(1.0).powi(2)
    }
}

/// Which states to list.
#[derive(Clone, Copy, Debug)]
pub struct Choices {
    /// Every whole copy number up to this is a state. Higher ones are listed where a piece is near them.
    pub highest_clonal: usize,
    /// Thirds of a copy are states below this total. A single cell has none, so 0.
    pub highest_subclonal: usize,
    /// Whether to list each split of a total between the two alleles.
    pub has_alleles: bool,
}

/// The states for these `pieces`. The last is the artefact.
pub fn state_table(pieces: &[Piece], scale: CopyScale, choices: Choices) -> Vec<State> {
    let mut table = Vec::new();
    let mut add = |kind, copies: f64, minor: f64, level: f64, spread: f64, odds| {
        let minor = if choices.has_alleles { minor } else { f64::NAN };
        table.push(State { kind, copies, minor, level, spread: (spread * scale.spacing).powi(2), odds });
    };
    let most_minor = |total: usize| if choices.has_alleles { total / 2 } else { 0 };
    for thirds in 0..=3 * choices.highest_clonal {
        for minor in 0..=most_minor(thirds) {
            let (copies, is_whole) = (thirds as f64 / 3.0, [minor, thirds - minor].map(|part| part % 3 == 0));
            let (minor, level) = (minor as f64 / 3.0, scale.level(copies));
            // Some cells may have exchanged one haplotype for the other, which keeps the total whole.
            let is_neutral = thirds % 3 == 0;
            if is_whole == [true, true] {
                add(Kind::Clonal, copies, minor, level, CLONAL_SPREAD, 1.0);
            } else if (is_whole != [false, false] || (is_neutral && copies > 1.0))
                && thirds < 3 * choices.highest_subclonal
            {
                add(Kind::Subclonal, copies, minor, level, SUBCLONAL_SPREAD, RARE_STATE_ODDS);
            }
        }
    }

    let top = choices.highest_clonal.max(1) as f64;
    let rung = |piece: &Piece| (scale.copies(piece.mean) / top).ln() / AMPLIFIED_RATIO.ln();
    let high = pieces.iter().filter(|piece| piece.weight > 0.0).map(rung).filter(|&rung| rung > 0.0);
    let mut rungs: Vec<i32> =
        high.flat_map(|rung| [rung.floor().max(1.0) as i32, rung.ceil() as i32]).collect();
    rungs.sort_unstable();
    rungs.dedup();
    for copies in rungs.into_iter().map(|rung| top * AMPLIFIED_RATIO.powi(rung)) {
        let width = copies * (AMPLIFIED_RATIO - 1.0);
        // An amplicon arises from one allele, so the other keeps its few copies.
        for minor in 0..=most_minor(4) {
            add(Kind::Amplified, copies, minor as f64, scale.level(copies), width / 2.0, width);
        }
    }

    // Below a purity of a half, one inherited copy moves the level further than a tumour's usual changes do.
    if scale.offset > 2.0 * scale.spacing {
        let per_copy = scale.level(2.0) / 2.0;
        for copies in [0.0, 1.0, 3.0, 4.0] {
            let (minor, spread) = (f64::from(copies > 2.0), CLONAL_SPREAD * per_copy / scale.spacing);
            add(Kind::Inherited, copies, minor, per_copy * copies, spread, RARE_STATE_ODDS);
        }
    }
    add(Kind::Artefact, f64::NAN, f64::NAN, f64::NAN, 0.0, ARTEFACT_ODDS);
    table
}
