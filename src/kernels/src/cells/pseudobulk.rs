//! Sums over cells. Threads share out the bins, so that each bin adds its cells in one order.

use rayon::prelude::*;

use super::curve::{self, Coefficients};
use super::genome::{Genome, Reads, Rows};
use super::{math, require_tiling};
use crate::simd::vectorised;
use crate::{Error, require};

/// Bins that a thread takes at once, so that their terms stay in its cache for all the cells.
const TILE: usize = 4096;

/// Adds the reads of all `cells` in each bin to `totals`.
///
/// # Errors
/// If a cell has fewer bins.
pub fn add_reads(cells: &[Reads<'_>], totals: &mut [f64]) -> Result<(), Error> {
    let rows = Rows::all(totals.len());
    totals.par_chunks_mut(TILE).enumerate().try_for_each(|(tile, totals)| {
        let mut counts = vec![0.0; totals.len()];
        for &cell in cells {
            rows.gather(cell, tile * TILE, &mut counts)?;
            math::add_to(totals, &counts);
        }
        Ok(())
    })
}

/// A cell's part in a pseudobulk.
pub struct Member<'a> {
    /// Its reads.
    pub reads: Reads<'a>,
    /// Its curve.
    pub coefficients: &'a Coefficients,
    /// The index of its pseudobulk.
    pub group: usize,
    /// For each block, what its reads are multiplied by, and then what its curve is.
    pub factors: &'a [[f32; 2]],
}

/// Adds the `members` to `sums`, which is groups × reads and expected reads × usable bins.
///
/// # Errors
/// If a member does not fit the genome, the `blocks` or the groups.
pub fn add_members(
    members: &[Member<'_>],
    genome: &Genome<'_>,
    blocks: &[usize],
    sums: &mut [f32],
) -> Result<(), Error> {
    let bins = genome.rows.bins();
    require_tiling(blocks, bins)?;
    let fits =
        |cell: &Member<'_>| cell.factors.len() + 1 == blocks.len() && cell.group < sums.len() / (2 * bins);
    require(members.iter().all(fits), "each cell needs a group, and factors for each block")?;
    let mut tiles: Vec<Vec<&mut [f32]>> = (0..bins.div_ceil(TILE)).map(|_| Vec::new()).collect();
    for row in sums.chunks_exact_mut(bins) {
        tiles.iter_mut().zip(row.chunks_mut(TILE)).for_each(|(tile, part)| tile.push(part));
    }
    tiles.into_par_iter().enumerate().try_for_each(|(tile, mut sums)| {
        let (first, end) = (tile * TILE, bins.min((tile + 1) * TILE));
        let inside =
            blocks.partition_point(|&edge| edge <= first) - 1..blocks.partition_point(|&edge| edge < end);
        let mut values = [vec![0.0; end - first], vec![0.0; end - first]];
        for cell in members {
            genome.rows.gather(cell.reads, first, &mut values[0])?;
            curve::expect(genome.exposure, &genome.terms, cell.coefficients, first, &mut values[1]);
            vectorised(
                #[inline(always)]
                || {
                    for (side, values) in values.iter().enumerate() {
                        let sums = &mut *sums[2 * cell.group + side];
                        for block in inside.clone() {
                            let bins = blocks[block].max(first) - first..blocks[block + 1].min(end) - first;
                            let factor = cell.factors[block][side];
                            for (sum, value) in sums[bins.clone()].iter_mut().zip(&values[bins]) {
                                *sum += factor * value;
                            }
                        }
                    }
                },
            );
        }
        Ok(())
    })
}
