//! All cells in coarse blocks, and how well a profile fits each of their chunks. A chunk is about a chromosome.

use rayon::prelude::*;

use super::candidates::{Network, Profile};
use super::{Cell, Sums, math, require_tiling, stretches};
use crate::simd::vectorised;
use crate::{Error, require};

/// Cost of a breakpoint between blocks, in nats: the log of the blocks for each of a tumour's breakpoints.
const PENALTY: f64 = 4.8;
/// The least relative error of a block's level, as breakpoints and bias lie within blocks.
const LEVEL_ERROR: f64 = 0.04;
/// The share of a genome at which waves are taken: a small arm, such as tells two clones apart.
const ARM_SHARE: f64 = 1.0 / 80.0;
/// The shares of the cells at which a new clone is tried, each half the last: down to one cell in 46,000.
const SHARES: usize = 16;

/// A cell's copy number in each block.
struct Member {
    ploidy: f64,
    own: Vec<u8>,
    /// Running totals, from the start of each chunk, of the precision and of that times the measured copies.
    totals: Vec<[f32; 2]>,
    /// The misfit of its `own` profile in each chunk.
    misfits: Vec<f32>,
}

/// Stretches of one level, as their last block and the level. Each chunk's follow the last one's.
type Steps = Vec<Vec<(usize, f32)>>;

/// The cells, as normal measures of their copy numbers.
pub struct Blocks {
    contigs: Vec<usize>,
    chunks: Vec<usize>,
    network: Network,
    members: Vec<Member>,
}

impl Blocks {
    /// Decodes each of the `cells` at its ploidy. Copy numbers above `highest` count as that.
    ///
    /// # Errors
    /// If the contigs or the chunks do not tile a cell's blocks, or `highest` is beyond the network.
    pub fn new(
        cells: &[(Cell<'_>, f64)],
        contigs: Vec<usize>,
        chunks: Vec<usize>,
        highest: u8,
    ) -> Result<Self, Error> {
        let copies: Vec<f64> = (0..=highest).map(f64::from).collect();
        let scores = copies.iter().map(|&copies| [copies as f32, (copies * copies / 2.0) as f32]).collect();
        let network = Network { copies, scores, penalty: PENALTY };
        let mut blocks = Self { contigs, chunks, network, members: Vec::new() };
        let members = cells.par_iter().map(|&(cell, ploidy)| blocks.member(cell, ploidy, f32::from(highest)));
        blocks.members = members.collect::<Result<_, _>>()?;
        Ok(blocks)
    }

    fn member(&self, cell: Cell<'_>, ploidy: f64, highest: f32) -> Result<Member, Error> {
        let blocks = cell.counts.len();
        require_tiling(&self.contigs, blocks)?;
        require_tiling(&self.chunks, blocks)?;
        let per_copy = cell.expected.iter().map(|expected| expected / ploidy as f32);
        let counts: Vec<f32> =
            cell.counts.iter().zip(per_copy).map(|(x, one)| x.min(highest * one)).collect();
        let cell = Cell { counts: &counts, ..cell };
        let sums = Sums::of(cell);
        let dispersion = sums.noise(&self.contigs, None, 1, 0).dispersion;
        let network = Network::poisson(self.network.copies.clone(), ploidy, dispersion, PENALTY);
        let own = network.best_profile(cell, &self.contigs, &Profile::flat(ploidy, blocks))?;
        let noise = sums.noise(&self.contigs, Some(&sums.fitted(&own, 1.0 / ploidy)), 1, blocks);

        // Blocks count as independent, so each has the variance that gives an arm its own.
        let arm = math::sum(cell.expected) * ARM_SHARE;
        let waves = (noise.wave(arm) * arm).max(LEVEL_ERROR.powi(2) * arm / ARM_SHARE / blocks as f64);
        let own = painted(&own);
        let mut totals = Vec::with_capacity(blocks);
        for chunk in stretches(&self.chunks) {
            let mut total = [0.0; 2];
            for block in chunk {
                let level = f64::from(own[block].max(1)) / ploidy;
                let scale = 1.0 / (ploidy * level * (noise.dispersion + level * waves));
                total[0] += scale * f64::from(cell.expected[block]) / ploidy;
                total[1] += scale * f64::from(cell.counts[block]);
                totals.push(total.map(|sum| sum as f32));
            }
        }
        let levels: Vec<f32> = own.iter().map(|&copies| f32::from(copies)).collect();
        let misfits = self.steps(&levels).iter().map(|steps| misfit(&totals, steps)).collect();
        Ok(Member { ploidy, own, totals, misfits })
    }

    fn steps(&self, levels: &[f32]) -> Steps {
        let chunk_steps = |chunk: std::ops::Range<usize>| {
            let is_last = |&block: &usize| block + 1 == chunk.end || levels[block] != levels[block + 1];
            chunk.clone().filter(is_last).map(|block| (block, levels[block])).collect()
        };
        stretches(&self.chunks).map(chunk_steps).collect()
    }

    /// The number of blocks.
    pub fn width(&self) -> usize {
        self.chunks.last().copied().unwrap_or(0)
    }

    /// Each cell's own copy numbers, as cells × blocks.
    pub fn own(&self) -> Vec<u8> {
        self.members.iter().flat_map(|member| member.own.iter().copied()).collect()
    }

    /// How much worse each of the `profiles` fits than a cell's own, in nats, as `cells` × profiles × chunks.
    ///
    /// With a `cap`, it is `cells` × profiles: the sum over the chunks, of which none counts for more.
    ///
    /// # Errors
    /// If there is no such cell.
    pub fn misfits(&self, profiles: &[f32], cells: &[usize], cap: Option<f32>) -> Result<Vec<f32>, Error> {
        self.check(cells)?;
        let profiles: Vec<Steps> =
            profiles.par_chunks_exact(self.width()).map(|row| self.steps(row)).collect();
        let rows = cells.par_iter().flat_map_iter(|&cell| {
            let (member, mut row) = (&self.members[cell], Vec::new());
            for profile in &profiles {
                let each = profile
                    .iter()
                    .zip(&member.misfits)
                    .map(|(steps, own)| misfit(&member.totals, steps) - own);
                match cap {
                    Some(cap) => row.push(each.map(|misfit| misfit.min(cap)).sum()),
                    None => row.extend(each),
                }
            }
            row
        });
        Ok(rows.collect())
    }

    /// The precision of these `cells` together in each block, and that times their mean copy number.
    ///
    /// # Errors
    /// If there is no such cell.
    pub fn pooled(&self, cells: &[usize]) -> Result<[Vec<f32>; 2], Error> {
        self.check(cells)?;
        let mut totals = vec![0.0; 2 * self.width()];
        for &cell in cells {
            math::add_to(&mut totals, self.members[cell].totals.as_flattened());
        }
        Ok([0, 1].map(|side| {
            let before =
                |block: usize, first| if block == first { 0.0 } else { totals[2 * block - 2 + side] };
            let blocks =
                stretches(&self.chunks).flat_map(|chunk| chunk.clone().map(move |at| (at, chunk.start)));
            blocks.map(|(block, first)| (totals[2 * block + side] - before(block, first)) as f32).collect()
        }))
    }

    /// Each group's profile, as groups × blocks. What its cells cannot tell it takes from its row of `parents`.
    ///
    /// # Errors
    /// If there is no such cell.
    pub fn consensus(&self, groups: &[Vec<usize>], parents: &[u8]) -> Result<Vec<u8>, Error> {
        let width = self.width();
        let profiles = groups.par_iter().enumerate().map(|(index, group)| {
            let [precisions, weighted] = self.pooled(group)?;
            let prior = parents.chunks_exact(width).nth(index).map(Profile::of_bins).unwrap_or_else(|| {
                let ploidies = group.iter().map(|&cell| self.members[cell].ploidy);
                Profile::flat(ploidies.sum::<f64>() / group.len() as f64, width)
            });
            Ok(painted(&self.network.best_profile(
                Cell::new(&weighted, &precisions)?,
                &self.contigs,
                &prior,
            )?))
        });
        Ok(profiles.collect::<Result<Vec<_>, Error>>()?.concat())
    }

    fn check(&self, cells: &[usize]) -> Result<(), Error> {
        require(cells.iter().all(|&cell| cell < self.members.len()), "there is no such cell")
    }
}

/// What a new clone adds to the log-likelihood at its best share of the cells, and that share.
///
/// `gains` has the nats by which each cell prefers it. Its best cells would gain from their own private
/// events, so none counts for more than the one of rank `fewest`. The shares tried are 2^-0.5, 2^-1.5 and so on.
///
/// # Errors
/// If there is no cell, or `fewest` is 0.
pub fn worth(gains: &[f32], fewest: usize) -> Result<[f64; 2], Error> {
    require(fewest > 0 && !gains.is_empty(), "a clone needs cells")?;
    let mut terms = gains.to_vec();
    let most = *terms.select_nth_unstable_by(gains.len().saturating_sub(fewest), f32::total_cmp).1;
    let (mut outside, mut inside) = (terms.clone(), terms.clone());
    vectorised(
        #[inline(always)]
        || {
            // Each cell's two likelihoods are relative to the larger, so that neither overflows.
            for (((larger, outside), inside), gain) in
                terms.iter_mut().zip(&mut outside).zip(&mut inside).zip(gains)
            {
                *larger = gain.min(most).max(0.0);
                (*outside, *inside) = (math::exp(-*larger), math::exp(gain.min(most) - *larger));
            }
            let (larger, mut best) = (math::sum(&terms), [f64::NEG_INFINITY, 0.0]);
            let mut share = std::f32::consts::FRAC_1_SQRT_2;
            for _ in 0..SHARES {
                for ((term, outside), inside) in terms.iter_mut().zip(&outside).zip(&inside) {
                    *term = math::ln_single((1.0 - share) * outside + share * inside);
                }
                // The log-likelihood is concave in the share, so it falls for good once it falls.
                let total = larger + math::sum(&terms);
                if total <= best[0] {
                    break;
                }
                (best, share) = ([total, share.into()], share / 2.0);
            }
            Ok(best)
        },
    )
}

/// Minus the log-likelihood of a chunk's levels, up to a constant.
#[inline(always)]
fn misfit(totals: &[[f32; 2]], steps: &[(usize, f32)]) -> f32 {
    let (mut before, mut sum) = ([0.0; 2], 0.0);
    for &(last, level) in steps {
        let total = totals[last];
        sum += level * (level / 2.0 * (total[0] - before[0]) - (total[1] - before[1]));
        before = total;
    }
    sum
}

fn painted(profile: &Profile) -> Vec<u8> {
    stretches(&profile.edges)
        .zip(&profile.copies)
        .flat_map(|(bins, &copies)| bins.map(move |_| copies as u8))
        .collect()
}
