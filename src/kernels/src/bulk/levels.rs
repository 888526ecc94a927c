//! The default model's scores for blocks, and its jump priors at steps.

use std::array;

use crate::network::{Jumps, Reader, Scores, computed};

/// Quasi-likelihood scores: `weight × (depth × slope − offset)`, with a slope and an offset for each state.
///
/// They are linear in the depth, so a block's mean says all that its bases would.
pub struct LevelScores<'a> {
    /// The corrected depth of each block.
    pub depths: &'a [f32],
    /// The evidence in each block. With 0, it has no say.
    pub weights: &'a [f32],
    /// The slope and the offset of each state.
    pub lines: &'a [[f32; 2]],
}

impl Scores for LevelScores<'_> {
    fn positions(&self) -> usize {
        self.depths.len().min(self.weights.len())
    }

    fn states(&self) -> usize {
        self.lines.len()
    }

    fn reader<const LANES: usize>(&self) -> impl Reader<LANES> {
        let [slopes, offsets]: [[f32; LANES]; 2] =
            [0, 1].map(|part| array::from_fn(|state| self.lines.get(state).map_or(0.0, |line| line[part])));
        computed(
            #[inline(always)]
            move |first, rows| {
                let (slopes, offsets) = (slopes, offsets);
                for (row, (&depth, &weight)) in
                    rows.iter_mut().zip(self.depths[first..].iter().zip(&self.weights[first..]))
                {
                    for state in 0..LANES {
                        row[state] = f64::from(weight * (depth * slopes[state] - offsets[state]));
                    }
                }
            },
        )
    }
}

/// One log-prior for any jump, and better ones at steps, by the kind of step and the two states.
pub struct StepJumps<'a> {
    /// The log-prior where there is no step.
    pub ordinary: f64,
    /// The blocks that start with a step.
    pub sites: Vec<usize>,
    /// The kind of step at each site.
    pub kinds: &'a [u32],
    /// Log-priors as kinds × states left × states entered.
    pub priors: &'a [f64],
    /// The number of states.
    pub states: usize,
}

impl Jumps for StepJumps<'_> {
    #[inline(always)]
    fn at(&self, _position: usize) -> f64 {
        self.ordinary
    }

    fn sites(&self) -> &[usize] {
        &self.sites
    }

    #[inline(always)]
    fn at_site(&self, site: usize, from: usize, to: usize) -> f64 {
        self.priors[(self.kinds[site] as usize * self.states + from) * self.states + to]
    }
}
