//! The states that each piece may have, and the weights of the steps between them.

use std::ops::Range;

use super::likelihood::{FLOOR, Fit, Prediction};
use super::states::ONE_COPY_SHARE;
use super::{CopyScale, Kind, Piece, State};

/// States that are less likely than the best by this factor are dropped: far past the highest Phred score.
pub const NEGLIGIBLE: f64 = 1e-45;

/// What a front end knows beyond the depth of the pieces.
pub trait Hints {
    /// Adds each state's log-likelihood or log-prior at a piece to `scores`: that of alleles, or of a clone.
    fn add_evidence(&self, _piece: usize, _scores: &mut [f64]) {}

    /// Odds, added to the usual ones, that the piece starts with this change of state: at a step in the depth,
    /// or at a clone's breakpoint. The states are indices.
    fn jump_odds(&self, _piece: usize, _from: usize, _to: usize) -> f64 {
        0.0
    }

    /// Whether any of the piece's [`Hints::jump_odds`] may be above 0.
    fn has_jump_odds(&self, _piece: usize) -> bool {
        true
    }
}

/// No hints.
impl Hints for () {}

/// What the model needs of each piece, worked out once.
struct Link {
    following: Prediction,
    jump: f64,
    reversal: f64,
    has_hints: bool,
    /// The log of what its factors were divided by.
    log_scale: f64,
}

/// The states that are left to each piece, which are its options. Columns, so that a step vectorises.
#[derive(Default)]
pub struct Options {
    /// The index of the state.
    pub state: Vec<usize>,
    /// The state's level, which is NaN for an artefact.
    pub level: Vec<f64>,
    residual: Vec<f64>,
    factor: Vec<f64>,
    spread_share: Vec<f64>,
    /// The likelihood, with no piece before.
    alone: Vec<f64>,
    /// The odds of entering the state from the usual level.
    afresh: Vec<f64>,
}

impl Options {
    fn fit(&self, option: usize) -> Fit {
        Fit {
            residual: self.residual[option],
            factor: self.factor[option],
            spread_share: self.spread_share[option],
        }
    }
}

/// Pieces with their options.
pub struct Chain<'a, H> {
    pub options: Options,
    pieces: &'a [Piece],
    states: &'a [State],
    hints: &'a H,
    links: Vec<Link>,
    /// Where each piece's options start, and then their number.
    starts: Vec<usize>,
    /// [`State::change_odds`], as states × states.
    changes: Vec<f64>,
}

impl<'a, H: Hints> Chain<'a, H> {
    pub fn new(pieces: &'a [Piece], states: &'a [State], scale: CopyScale, hints: &'a H) -> Self {
        let changes = states.iter().flat_map(|from| states.iter().map(|to| from.change_odds(to))).collect();
        let (mut links, mut options, mut starts) = (Vec::new(), Options::default(), vec![0]);
        let (mut scores, mut fits) = (vec![0.0; states.len()], Vec::new());
        for (index, piece) in pieces.iter().enumerate() {
            scores.fill(0.0);
            hints.add_evidence(index, &mut scores);
            let log_scale = scores.iter().copied().fold(f64::NEG_INFINITY, f64::max);
            let alone = Prediction::new(None, piece);
            fits.clear();
            fits.extend(states.iter().zip(&scores).map(|(state, &score)| {
                let mut fit = Fit::new(piece, state, scale);
                if score != log_scale {
                    fit.factor *= (score - log_scale).exp().max(FLOOR);
                }
                (alone.likelihood(0.0, &fit), fit)
            }));
            let least = NEGLIGIBLE * fits.iter().map(|pair| pair.0).fold(0.0, f64::max);
            for (at, (likelihood, fit)) in fits.iter().enumerate().filter(|(_, pair)| pair.0 >= least) {
                let state = &states[at];
                options.state.push(at);
                options.level.push(state.level);
                options.residual.push(fit.residual);
                options.factor.push(fit.factor);
                options.spread_share.push(fit.spread_share);
                options.alone.push(*likelihood);
                options.afresh.push(state.odds / (state.copies - piece.usual).abs().max(1.0).powi(2));
            }
            starts.push(options.state.len());
            links.push(Link {
                following: Prediction::new(pieces[..index].last(), piece),
                jump: piece.jump.exp().max(NEGLIGIBLE),
                reversal: piece.reversal.exp(),
                has_hints: hints.has_jump_odds(index),
                log_scale,
            });
        }
        Self { options, pieces, states, hints, links, starts, changes }
    }

    /// The options of a piece.
    pub fn range(&self, piece: usize) -> Range<usize> {
        self.starts[piece]..self.starts[piece + 1]
    }

    /// How much likelier the piece's change is if it undoes the one before.
    pub fn reversal(&self, piece: usize) -> f64 {
        self.links[piece].reversal
    }

    /// The log of what the weights of the steps into the piece were divided by.
    pub fn log_scale(&self, piece: usize) -> f64 {
        self.links[piece].log_scale
    }

    /// Sets `weights` to the prior odds times the likelihood of each option of a piece that starts a contig.
    #[inline(always)]
    pub fn first_steps(&self, piece: usize, weights: &mut [f64]) {
        for (to, weight) in self.range(piece).zip(weights) {
            let next = &self.states[self.options.state[to]];
            let is_usual = next.kind == Kind::Clonal && next.copies == self.pieces[piece].usual;
            let odds = if is_usual { 1.0 } else { self.links[piece].jump * self.options.afresh[to] };
            *weight = odds * self.options.alone[to];
        }
    }

    /// The same after the option `from` of the piece before. Returns the level that a step rises or falls
    /// from, which is NaN where it does neither.
    #[inline(always)]
    pub fn steps(&self, piece: usize, from: usize, weights: &mut [f64]) -> f64 {
        let (link, options, range) = (&self.links[piece], &self.options, self.range(piece));
        let (before, states) = (options.state[from], &options.state[range.clone()]);
        let is_artefact = |state: usize| self.states[state].kind == Kind::Artefact;
        if self.pieces[piece].is_first {
            self.first_steps(piece, weights);
            return f64::NAN;
        }
        if is_artefact(before) {
            for (to, weight) in range.zip(weights) {
                // Each level of an artefact is a breakpoint too, or it would swallow true rearrangements.
                let odds =
                    if is_artefact(options.state[to]) { 1.0 / ONE_COPY_SHARE } else { options.afresh[to] };
                *weight = link.jump * link.reversal * odds * options.alone[to];
            }
            return f64::NAN;
        }

        let (residuals, factors) = (&options.residual[range.clone()], &options.factor[range.clone()]);
        link.following.likelihoods(options.residual[from], residuals, factors, weights);
        let changes = &self.changes[before * self.states.len()..][..self.states.len()];
        for ((weight, &state), afresh) in weights.iter_mut().zip(states).zip(&options.afresh[range.clone()]) {
            let hint = if link.has_hints { self.hints.jump_odds(piece, before, state) } else { 0.0 };
            // However far a segment lies from the usual level, it may end by returning there.
            *weight *= link.jump * changes[state].max(*afresh) + hint;
        }
        if let Ok(same) = states.binary_search(&before) {
            let (before_fit, fit) = (options.fit(from), options.fit(range.start + same));
            let is_exact = matches!(self.states[before].kind, Kind::Clonal | Kind::Inherited);
            let prediction =
                if is_exact { link.following } else { link.following.within_state(&before_fit, &fit) };
            weights[same] = prediction.likelihood(before_fit.residual, &fit);
        }
        // The artefact is the table's last state.
        if let Some(&last) = states.last().filter(|&&last| is_artefact(last)) {
            weights[states.len() - 1] = link.jump * self.states[last].odds * options.alone[range.end - 1];
        }
        options.level[from]
    }
}
