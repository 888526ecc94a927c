//! What can be said of a cell before its ploidy is known: its GC curve, and its segments in coarse blocks.

use std::ops::Range;

use super::curve::{self, Coefficients, TERMS};
use super::genome::{Genome, Reads};
use super::{Cell, Grouped, Sums, breakpoints, math, require_tiling, stretches};
use crate::Error;
use crate::simd::vectorised;

/// Bases in a stretch that seldom holds a breakpoint. The curve is fitted within these until segments are known.
const STRETCH_BASES: f64 = 1e7;
/// Bins that such a stretch needs, so that their GC varies.
const STRETCH_BINS: usize = 8;
/// Bins that the rough fit samples. The last step takes all.
const SAMPLED_BINS: usize = 20_000;
/// Newton's method squares its error, so after a step this small one more finishes the fit.
const SETTLED: f64 = 0.2;
/// The most steps of the rough fit.
const MOST_STEPS: usize = 8;
/// The highest level that the fit sees. An amplicon would otherwise outweigh the rest of the genome.
const HIGHEST_LEVEL: f64 = 5.0;

/// How to segment a cell's blocks.
pub struct Search<'a> {
    /// The edges of the contigs, in blocks.
    pub contigs: &'a [usize],
    /// The reads on either side of a proposed breakpoint, in a Poisson cell.
    pub window_reads: f64,
    /// The log-likelihood ratio that a breakpoint needs.
    pub threshold: f64,
}

impl Search<'_> {
    /// The edges of a cell's segments, and the variance over the mean of a window's reads.
    ///
    /// # Errors
    /// If the contigs do not tile the blocks, or the threshold is not positive.
    pub fn segment(&self, blocks: Cell<'_>) -> Result<(Vec<usize>, f64), Error> {
        require_tiling(self.contigs, blocks.counts.len())?;
        let sums = Sums::of(blocks);
        // In a shallow cell, whole windows would take breakpoints for noise.
        let dispersion = sums.noise(self.contigs, None, sums.window(self.window_reads / 4.0), 0).dispersion;
        let window = sums.window(self.window_reads * dispersion);
        Ok((breakpoints::segment(blocks, self.contigs, window, self.threshold * dispersion)?, dispersion))
    }
}

/// A cell after the first pass.
pub struct Fit {
    /// Its curve.
    pub coefficients: Coefficients,
    /// What the curve is multiplied by to give the expected counts.
    pub depth: f32,
    /// The reads in its fullest bin.
    pub fullest: f32,
    /// Its sums in blocks.
    pub blocks: Grouped,
}

/// Fits a cell's curve under a normal prior with these `precisions`. `blocks` has the blocks' edges.
///
/// # Errors
/// If the reads, the blocks or the search do not fit the genome.
pub fn fit(
    reads: Reads<'_>,
    genome: &Genome<'_>,
    precisions: &Coefficients,
    blocks: &[usize],
    search: &Search<'_>,
    cell: &mut Grouped,
) -> Result<Fit, Error> {
    let bins = genome.rows.bins();
    require_tiling(blocks, bins)?;
    genome.gather(reads, cell)?;
    let block_sums = |values: &[f32]| -> Vec<f32> {
        stretches(blocks).map(|block| math::short_sum(&values[block])).collect()
    };
    let counts = block_sums(&cell.counts);
    let total = math::sum(&counts);
    let ceiling = (HIGHEST_LEVEL * (total / bins as f64 + 2.0)) as f32;
    let fullest = vectorised(
        #[inline(always)]
        || {
            // The bits of floats that are not negative sort as the floats do.
            let mut fullest = 0;
            for count in &mut cell.counts {
                fullest = count.to_bits().max(fullest);
                *count = count.min(ceiling);
            }
            f32::from_bits(fullest)
        },
    );

    let size = ((STRETCH_BASES / genome.bin_size()) as usize).max(STRETCH_BINS);
    let sampled: Vec<Range<usize>> = stretches(genome.contigs)
        .flat_map(|contig| contig.clone().step_by(size).map(move |first| first..contig.end.min(first + size)))
        .step_by(bins.div_ceil(SAMPLED_BINS))
        .collect();
    let mut coefficients = [0.0; TERMS];
    for _ in 0..MOST_STEPS {
        for bins in &sampled {
            let row = &mut cell.expected[bins.clone()];
            curve::expect(genome.exposure, &genome.terms, &coefficients, bins.start, row);
        }
        if curve::improve(cell.cell(), &genome.terms, &sampled, precisions, &mut coefficients) < SETTLED {
            break;
        }
    }

    let in_blocks = |coefficients: &Coefficients, cell: &mut Grouped| {
        curve::expect(genome.exposure, &genome.terms, coefficients, 0, &mut cell.expected);
        let mut expected = block_sums(&cell.expected);
        let depth = (total.max(1e-3) / math::sum(&expected)) as f32;
        expected.iter_mut().for_each(|value| *value *= depth);
        (depth, Grouped { counts: counts.clone(), expected })
    };
    let (edges, dispersion) = search.segment(in_blocks(&coefficients, cell).1.cell())?;
    let segments: Vec<_> =
        stretches(&edges).map(|segment| blocks[segment.start]..blocks[segment.end]).collect();
    let precisions = precisions.map(|precision| precision * dispersion);
    curve::improve(cell.cell(), &genome.terms, &segments, &precisions, &mut coefficients);
    let (depth, blocks) = in_blocks(&coefficients, cell);
    Ok(Fit { coefficients, depth, fullest, blocks })
}
