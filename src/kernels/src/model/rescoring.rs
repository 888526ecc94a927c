//! The Viterbi path and the posterior of a hidden Markov model whose steps are pieces.
//!
//! A piece's standardised residual follows a Student t about what the residual of the piece before predicts.
//! So a slow wave counts once, however many candidates cut it. It takes O(pieces × states²) time.

use std::array::from_fn;
use std::ops::Range;

use super::chain::{Chain, NEGLIGIBLE};
use super::{CopyScale, Hints, Piece, State};
use crate::simd::vectorised;

/// The ways into a piece's state: it stayed level, rose or fell. A change is likelier straight after the
/// opposite one.
const WAYS: usize = 3;
const STAYED: usize = 0;

/// A value for each way into each option. A node is one of these, at `option * WAYS + way`.
type Nodes<T> = [Vec<T>; WAYS];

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
    if pieces.is_empty() {
        return Rescored::default();
    }
    let chain = Chain::new(pieces, states, scale, hints);
    vectorised(
        #[inline(always)]
        || {
            let forward = Forward::through(&chain, pieces.len(), states.len());
            Rescored {
                path: forward.path(&chain, pieces.len()),
                posterior: forward.posterior(&chain, pieces.len(), states.len()),
                log_evidence: forward.log_evidence,
            }
        },
    )
}

/// The sum of the paths up to each node, and the best of them with its node before.
struct Forward {
    sums: Nodes<f64>,
    best: Nodes<f64>,
    sources: Nodes<usize>,
    log_evidence: f64,
}

impl Forward {
    #[inline(always)]
    fn through(chain: &Chain<impl Hints>, count: usize, width: usize) -> Self {
        let options = chain.options.state.len();
        let (mut sums, mut best) = (nodes(options), nodes(options));
        let (mut sources, mut log_evidence, mut row) = (nodes(options), 0.0, vec![0.0; width]);
        chain.first_steps(0, &mut sums[STAYED]);
        chain.first_steps(0, &mut best[STAYED]);
        for piece in 0..count {
            let range = chain.range(piece);
            let (weights, levels) = (&mut row[..range.len()], &chain.options.level[range.clone()]);
            for from in piece.checked_sub(1).map_or(0..0, |before| chain.range(before)) {
                if !is_live(&sums, from) {
                    continue;
                }
                let level = chain.steps(piece, from, weights);
                for (way, odds) in turning_odds(chain.reversal(piece)).into_iter().enumerate() {
                    let (mut sum, mut top, mut source) = (0.0, 0.0, 0);
                    for (origin, odds) in odds.into_iter().enumerate() {
                        sum += sums[origin][from] * odds;
                        if best[origin][from] * odds > top {
                            (top, source) = (best[origin][from] * odds, WAYS * from + origin);
                        }
                    }
                    let own = sums[way][range.clone()].iter_mut().zip(&mut best[way][range.clone()]);
                    let steps = weights.iter().zip(levels).zip(&mut sources[way][range.clone()]);
                    for ((own_sum, own_best), ((&weight, &next), own_source)) in own.zip(steps) {
                        let weight = if goes(way, level, next) { weight } else { 0.0 };
                        *own_sum += sum * weight;
                        let is_better = top * weight > *own_best;
                        *own_best = if is_better { top * weight } else { *own_best };
                        *own_source = if is_better { source } else { *own_source };
                    }
                }
            }
            log_evidence += normalise(&mut sums, &range).ln() + chain.log_scale(piece);
            normalise(&mut best, &range);
        }
        Self { sums, best, sources, log_evidence }
    }

    fn path(&self, chain: &Chain<impl Hints>, count: usize) -> Vec<usize> {
        let (last, best) = (chain.range(count - 1), |node: usize| self.best[node % WAYS][node / WAYS]);
        let ends = WAYS * last.start..WAYS * last.end;
        let (mut at, mut path) =
            (ends.max_by(|&a, &b| best(a).total_cmp(&best(b))).unwrap_or(0), vec![0; count]);
        for state in path.iter_mut().rev() {
            *state = chain.options.state[at / WAYS];
            at = self.sources[at % WAYS][at / WAYS];
        }
        path
    }

    /// The backward pass.
    #[inline(always)]
    fn posterior(&self, chain: &Chain<impl Hints>, count: usize, width: usize) -> Vec<f64> {
        let (mut backward, mut row) = (nodes::<f64>(chain.options.state.len()), vec![0.0; width]);
        backward.iter_mut().for_each(|way| way[chain.range(count - 1)].fill(1.0));
        let mut posterior = vec![0.0; count * width];
        for (piece, chances) in posterior.chunks_mut(width).enumerate().rev() {
            if piece + 1 < count {
                let range = chain.range(piece + 1);
                let (weights, levels) = (&mut row[..range.len()], &chain.options.level[range.clone()]);
                for from in chain.range(piece).filter(|&from| is_live(&self.sums, from)) {
                    let level = chain.steps(piece + 1, from, weights);
                    let [stayed, rose, fell] = from_fn(|way| &backward[way][range.clone()]);
                    let mut onward = [0.0; WAYS];
                    for (at, (&weight, &next)) in weights.iter().zip(levels).enumerate() {
                        for (way, after) in [stayed, rose, fell].into_iter().enumerate() {
                            onward[way] += if goes(way, level, next) { weight * after[at] } else { 0.0 };
                        }
                    }
                    for (onward, odds) in onward.into_iter().zip(turning_odds(chain.reversal(piece + 1))) {
                        backward
                            .iter_mut()
                            .zip(odds)
                            .for_each(|(origin, odds)| origin[from] += onward * odds);
                    }
                }
                normalise(&mut backward, &chain.range(piece));
            }
            for option in chain.range(piece) {
                chances[chain.options.state[option]] =
                    (0..WAYS).map(|way| self.sums[way][option] * backward[way][option]).sum();
            }
            let total: f64 = chances.iter().sum();
            chances.iter_mut().for_each(|chance| *chance /= total);
        }
        posterior
    }
}

fn nodes<T: Clone + Default>(options: usize) -> Nodes<T> {
    from_fn(|_| vec![T::default(); options])
}

/// Whether a step from one `level` to the `next` goes that `way`. With a NaN it stays.
#[inline(always)]
fn goes(way: usize, level: f64, next: f64) -> bool {
    let (rose, fell) = (next > level, next < level);
    [!(rose | fell), rose, fell][way]
}

/// The odds of each way, in rows, after each way into the piece before.
#[inline(always)]
fn turning_odds(reversal: f64) -> [[f64; WAYS]; WAYS] {
    [[1.0; WAYS], [1.0, 1.0, reversal], [1.0, reversal, 1.0]]
}

#[inline(always)]
fn is_live(sums: &Nodes<f64>, option: usize) -> bool {
    sums.iter().map(|way| way[option]).sum::<f64>() > NEGLIGIBLE
}

/// Scales the values of some options to sum to 1, and returns their sum.
#[inline(always)]
fn normalise(values: &mut Nodes<f64>, options: &Range<usize>) -> f64 {
    let total: f64 = values.iter().flat_map(|way| &way[options.clone()]).sum();
    for way in values {
        way[options.clone()].iter_mut().for_each(|value| *value /= total);
    }
    total
}
