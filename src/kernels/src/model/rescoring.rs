//! The Viterbi path and the posterior of a hidden Markov model whose steps are pieces.
//!
//! A piece's standardised residual follows a Student t about what the residual of the piece before predicts.
//! So a slow wave counts once, however many candidates cut it. It takes O(pieces × states²) time.

use super::likelihood::{FLOOR, Fit, Prediction};
use super::states::ONE_COPY_SHARE;
use super::{CopyScale, Kind, Piece, State};

/// States that are less likely than the best by this factor are dropped: far past the highest Phred score.
const NEGLIGIBLE: f64 = 1e-45;

/// The ways into a piece's state. A change is likelier straight after the opposite one.
const WAYS: usize = 3;
const STAYED: usize = 0;
const ROSE: usize = 1;
const FELL: usize = 2;

/// What a front end knows beyond the depth of the pieces.
pub trait Hints {
    /// Adds each state's log-likelihood or log-prior at a piece to `scores`: that of alleles, or of a clone.
    fn add_evidence(&self, _piece: usize, _scores: &mut [f64]) {}

    /// Odds, added to the usual ones, that the piece starts with this change of state: at a step in the depth,
    /// or at a clone's breakpoint. The states are indices.
    fn jump_odds(&self, _piece: usize, _from: usize, _to: usize) -> f64 {
        0.0
    }
}

/// No hints.
impl Hints for () {}

/// The best path through some pieces, and its alternatives.
#[derive(Debug, Default)]
pub struct Rescored {
    /// The state of each piece on the Viterbi path.
    pub path: Vec<usize>,
    /// The probability of each state, as pieces × states.
    pub posterior: Vec<f64>,
    /// The log of the sum over all paths. It compares models of the same pieces.
    pub log_evidence: f64,
}

/// Rescores whole contigs: a piece that `is_first` does not depend on the one before.
pub fn rescore(pieces: &[Piece], states: &[State], scale: CopyScale, hints: &impl Hints) -> Rescored {
    let chain = Chain::new(pieces, states, scale, hints);
    let (count, width) = (pieces.len(), states.len());
    let mut result =
        Rescored { path: vec![0; count], posterior: vec![0.0; count * width], log_evidence: 0.0 };
    if count == 0 {
        return result;
    }
    // A node is an option with the way that it was entered, at `option * WAYS + way`.
    let nodes = WAYS * chain.options.len();
    let nodes_of = |piece: usize| WAYS * chain.starts[piece]..WAYS * chain.starts[piece + 1];
    let (mut forward, mut best, mut source) = (vec![0.0; nodes], vec![0.0; nodes], vec![0; nodes]);
    let is_live =
        |forward: &[f64], option: usize| forward[WAYS * option..][..WAYS].iter().sum::<f64>() > NEGLIGIBLE;
    for piece in 0..count {
        if piece == 0 {
            for to in chain.range(0) {
                forward[WAYS * to] = chain.step(0, None, to).1[0];
                best[WAYS * to] = forward[WAYS * to];
            }
        }
        for from in piece.checked_sub(1).map_or(0..0, |before| chain.range(before)) {
            if !is_live(&forward, from) {
                continue;
            }
            for to in chain.range(piece) {
                let (node, weights) = chain.step(piece, Some(from), to);
                for (origin, weight) in (WAYS * from..).zip(weights) {
                    forward[node] += forward[origin] * weight;
                    if best[origin] * weight > best[node] {
                        (best[node], source[node]) = (best[origin] * weight, origin);
                    }
                }
            }
        }
        result.log_evidence += normalise(&mut forward[nodes_of(piece)]).ln() + chain.log_scales[piece];
        normalise(&mut best[nodes_of(piece)]);
    }

    let mut at = nodes_of(count - 1).max_by(|&a, &b| best[a].total_cmp(&best[b])).unwrap_or(0);
    let mut backward = vec![0.0; nodes];
    backward[nodes_of(count - 1)].fill(1.0);
    for piece in (0..count).rev() {
        result.path[piece] = chain.options[at / WAYS].state;
        at = source[at];
        if piece + 1 < count {
            for from in chain.range(piece).filter(|&from| is_live(&forward, from)) {
                for to in chain.range(piece + 1) {
                    let (node, weights) = chain.step(piece + 1, Some(from), to);
                    for (origin, weight) in (WAYS * from..).zip(weights) {
                        backward[origin] += weight * backward[node];
                    }
                }
            }
            normalise(&mut backward[nodes_of(piece)]);
        }
        let posterior = &mut result.posterior[piece * width..][..width];
        for node in nodes_of(piece) {
            posterior[chain.options[node / WAYS].state] += forward[node] * backward[node];
        }
        normalise(posterior);
    }
    result
}

/// A state that a piece may have.
struct Choice {
    state: usize,
    fit: Fit,
}

/// What the model needs of each piece, worked out once.
struct Link {
    alone: Prediction,
    following: Prediction,
    jump: f64,
    reversal: f64,
}

struct Chain<'a, H> {
    pieces: &'a [Piece],
    states: &'a [State],
    hints: &'a H,
    links: Vec<Link>,
    options: Vec<Choice>,
    /// Where each piece's `options` start, and then their number.
    starts: Vec<usize>,
    /// The log of what each piece's factors were divided by.
    log_scales: Vec<f64>,
    /// [`State::change_odds`], as states × states.
    changes: Vec<f64>,
}

impl<'a, H: Hints> Chain<'a, H> {
    fn new(pieces: &'a [Piece], states: &'a [State], scale: CopyScale, hints: &'a H) -> Self {
        let changes = states.iter().flat_map(|from| states.iter().map(|to| from.change_odds(to))).collect();
        let (links, options, log_scales) = (Vec::new(), Vec::new(), Vec::new());
        let mut chain = Self { pieces, states, hints, links, options, starts: vec![0], log_scales, changes };
        let (mut scores, mut all) = (vec![0.0; states.len()], Vec::new());
        for (index, piece) in pieces.iter().enumerate() {
            let link = Link {
                alone: Prediction::new(None, piece),
                following: Prediction::new(pieces[..index].last(), piece),
                jump: piece.jump.exp().max(NEGLIGIBLE),
                reversal: piece.reversal.exp(),
            };
            scores.fill(0.0);
            hints.add_evidence(index, &mut scores);
            let log_scale = scores.iter().copied().fold(f64::NEG_INFINITY, f64::max);
            all.clear();
            all.extend(states.iter().enumerate().map(|(state, row)| {
                let mut fit = Fit::new(piece, row, scale);
                if scores[state] != log_scale {
                    fit.factor *= (scores[state] - log_scale).exp().max(FLOOR);
                }
                let likelihood = link.alone.likelihood(0.0, &fit);
                (Choice { state, fit }, likelihood)
            }));
            let least = NEGLIGIBLE * all.iter().map(|pair| pair.1).fold(0.0, f64::max);
            chain.options.extend(all.drain(..).filter(|pair| pair.1 >= least).map(|pair| pair.0));
            chain.starts.push(chain.options.len());
            chain.links.push(link);
            chain.log_scales.push(log_scale);
        }
        chain
    }

    fn range(&self, piece: usize) -> std::ops::Range<usize> {
        self.starts[piece]..self.starts[piece + 1]
    }

    /// The node that `to` is after `from`, and its prior odds times its likelihood for each way into `from`.
    #[inline(always)]
    fn step(&self, piece: usize, from: Option<usize>, to: usize) -> (usize, [f64; WAYS]) {
        let (link, choice) = (&self.links[piece], &self.options[to]);
        let (next, usual) = (&self.states[choice.state], self.pieces[piece].usual);
        let afresh = || next.odds / (next.copies - usual).abs().max(1.0).powi(2);
        let alone = || link.alone.likelihood(0.0, &choice.fit);
        let mut way = STAYED;
        let weight = match from.filter(|_| !self.pieces[piece].is_first).map(|from| &self.options[from]) {
            None if next.kind == Kind::Clonal && next.copies == usual => alone(),
            None => link.jump * afresh() * alone(),
            Some(from) if self.states[from.state].kind == Kind::Artefact => {
                // Each level of an artefact is a breakpoint too, or it would swallow true rearrangements.
                let odds = if next.kind == Kind::Artefact { 1.0 / ONE_COPY_SHARE } else { afresh() };
                link.jump * link.reversal * odds * alone()
            }
            Some(_) if next.kind == Kind::Artefact => link.jump * next.odds * alone(),
            Some(from) if from.state == choice.state => {
                let is_exact = matches!(next.kind, Kind::Clonal | Kind::Inherited);
                let prediction = if is_exact {
                    link.following
                } else {
                    link.following.within_state(&from.fit, &choice.fit)
                };
                prediction.likelihood(from.fit.residual, &choice.fit)
            }
            Some(from) => {
                let rise = next.level - self.states[from.state].level;
                way = ROSE * usize::from(rise > 0.0) + FELL * usize::from(rise < 0.0);
                // However far a segment lies from the usual level, it may end by returning there.
                let odds = link.jump
                    * self.changes[from.state * self.states.len() + choice.state].max(afresh())
                    + self.hints.jump_odds(piece, from.state, choice.state);
                odds * link.following.likelihood(from.fit.residual, &choice.fit)
            }
        };
        let after = |opposite| if way == opposite { weight * link.reversal } else { weight };
        (WAYS * to + way, [weight, after(FELL), after(ROSE)])
    }
}

/// Scales the values to sum to 1, and returns their sum.
fn normalise(values: &mut [f64]) -> f64 {
    let total: f64 = values.iter().sum();
    values.iter_mut().for_each(|value| *value /= total);
    total
}
