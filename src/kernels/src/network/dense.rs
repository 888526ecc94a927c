//! Scores and jump priors that are held in plain arrays.

use super::{Jumps, Reader, Scores, computed};
use crate::{Error, require};

/// A matrix of positions × states, row by row.
pub struct DenseScores<'a> {
    values: &'a [f32],
    states: usize,
}

impl<'a> DenseScores<'a> {
    /// # Errors
    /// If the values are not whole rows of finite numbers.
    pub fn new(values: &'a [f32], states: usize) -> Result<Self, Error> {
        require(states > 0 && values.len().is_multiple_of(states), "scores need one column for each state")?;
        require(values.iter().all(|value| value.is_finite()), "scores must be finite")?;
        Ok(Self { values, states })
    }
}

impl Scores for DenseScores<'_> {
    fn positions(&self) -> usize {
        self.values.len() / self.states
    }

    fn states(&self) -> usize {
        self.states
    }

    fn reader<const LANES: usize>(&self) -> impl Reader<LANES> {
        computed(
            #[inline(always)]
            |first, rows| {
                for (row, scores) in rows.iter_mut().zip(self.values.chunks_exact(self.states).skip(first)) {
                    row.iter_mut().zip(scores).for_each(|(lane, &score)| *lane = score.into());
                }
            },
        )
    }
}

/// A log-prior for each position, and a matrix of states left × states entered for each site.
pub struct DenseJumps<'a> {
    priors: &'a [f64],
    sites: &'a [usize],
    site_priors: &'a [f64],
    states: usize,
}

impl<'a> DenseJumps<'a> {
    /// # Errors
    /// If the shapes do not fit `scores`, or a prior is out of range.
    pub fn new(
        scores: &impl Scores,
        priors: &'a [f64],
        sites: &'a [usize],
        site_priors: &'a [f64],
    ) -> Result<Self, Error> {
        let states = scores.states();
        require(priors.len() == scores.positions(), "jump priors need one value for each position")?;
        require(priors.iter().all(|&prior| prior <= 0.0), "jump priors must be at most 0")?;
        require(site_priors.len() == sites.len() * states * states, "each site needs a matrix of priors")?;
        require(site_priors.iter().all(|&prior| prior < f64::INFINITY), "site priors must be numbers")?;
        Ok(Self { priors, sites, site_priors, states })
    }
}

impl Jumps for DenseJumps<'_> {
    #[inline(always)]
    fn at(&self, position: usize) -> f64 {
        self.priors[position]
    }

    fn sites(&self) -> &[usize] {
        self.sites
    }

    #[inline(always)]
    fn at_site(&self, site: usize, from: usize, to: usize) -> f64 {
        self.site_priors[(site * self.states + from) * self.states + to]
    }
}
