//! A cell's integer copy numbers, as the best path through the layered network.

use std::array;

use super::Cell;
use crate::network::{Jumps, Reader, Scores, best_path, computed};
use crate::{Error, require};

/// What decoding needs to know of one cell.
pub struct Model {
    /// Each state's copy number.
    pub copies: Vec<i64>,
    /// A bin scores `count × gains[state] - expected × costs[state]`.
    pub gains: Vec<f32>,
    /// See `gains`.
    pub costs: Vec<f32>,
    /// The profile that the cell probably has, as each segment's first bin and state. It starts at bin 0.
    pub guide: Vec<(usize, usize)>,
    /// The log-prior of a jump away from the guide's edges. At them it is halved.
    pub jump: f64,
    /// The log-odds of taking the guide's step at its edge, against staying.
    pub follow: f64,
    /// The log-odds of the guide's state at either end of a contig.
    pub anchor: f32,
    /// A jump may lie only every `step` bins of a contig, at the guide's edges, and at `cuts`.
    pub step: usize,
    /// See `step`.
    pub cuts: Vec<usize>,
}

/// Each segment's first bin and state. No segment crosses a contig.
///
/// # Errors
/// If the model is inconsistent or has too many states, or the contigs do not tile the bins.
pub fn decode(cell: Cell<'_>, contigs: &[usize], model: &Model) -> Result<Vec<(usize, usize)>, Error> {
    let (states, guide) = (model.copies.len(), &model.guide);
    require(model.gains.len() == states && model.costs.len() == states, "each state needs its scores")?;
    let is_tiling = guide.first().is_some_and(|first| first.0 == 0) && guide.is_sorted_by(|a, b| a.0 < b.0);
    require(
        is_tiling && guide.iter().all(|step| step.1 < states),
        "the guide must tile the bins with states",
    )?;
    require(model.step > 0 && model.cuts.is_sorted(), "the step must be positive, and the cuts must rise")?;
    let mut path = Vec::new();
    for (start, bins) in cell.split(contigs)? {
        let end = start + bins.counts.len();
        let first = guide.partition_point(|step| step.0 <= start) - 1;
        let guide = &guide[first..guide.partition_point(|step| step.0 < end)];
        let cuts = &model.cuts[model.cuts.partition_point(|&cut| cut < start)..];
        let mut edges: Vec<usize> = ((start..end).step_by(model.step))
            .chain(cuts.iter().copied().take_while(|&cut| cut < end))
            .chain(guide[1..].iter().map(|step| step.0))
            .chain([end])
            .collect();
        edges.sort();
        edges.dedup();
        let grouped = |values: &[f32]| -> Vec<f32> {
            edges.windows(2).map(|group| values[group[0]..group[1]].iter().sum()).collect()
        };
        let (counts, expected) = (grouped(cell.counts), grouped(cell.expected));
        let sites = guide[1..].iter().map(|step| edges.partition_point(|&edge| edge < step.0)).collect();
        let contig = Contig { bins: Cell { counts: &counts, expected: &expected }, model, guide, sites };
        let segments = best_path(&contig, &contig, 1)?;
        path.extend(segments.iter().map(|segment| (edges[segment.start], segment.state)));
    }
    Ok(path)
}

struct Contig<'a> {
    bins: Cell<'a>,
    model: &'a Model,
    guide: &'a [(usize, usize)],
    sites: Vec<usize>,
}

impl Scores for Contig<'_> {
    fn positions(&self) -> usize {
        self.bins.counts.len()
    }

    fn states(&self) -> usize {
        self.model.copies.len()
    }

    fn reader<const LANES: usize>(&self) -> impl Reader<LANES> {
        let lanes = |values: &[f32]| -> [f32; LANES] {
            array::from_fn(|lane| values.get(lane).copied().unwrap_or(0.0))
        };
        let (gains, costs) = (lanes(&self.model.gains), lanes(&self.model.costs));
        let ends = [(0, self.guide[0].1), (self.positions() - 1, self.guide[self.guide.len() - 1].1)];
        computed(
            #[inline(always)]
            move |first, rows| {
                let (gains, costs) = (gains, costs);
                let bins = self.bins.counts[first..].iter().zip(&self.bins.expected[first..]);
                for (row, (&count, &expected)) in rows.iter_mut().zip(bins) {
                    for lane in 0..LANES {
                        row[lane] = f64::from(count * gains[lane] - expected * costs[lane]);
                    }
                }
                for (bin, state) in ends {
                    if let Some(row) = rows.get_mut(bin.wrapping_sub(first)) {
                        row[state] += f64::from(self.model.anchor);
                    }
                }
            },
        )
    }
}

impl Jumps for Contig<'_> {
    #[inline(always)]
    fn at(&self, _position: usize) -> f64 {
        self.model.jump
    }

    fn sites(&self) -> &[usize] {
        &self.sites
    }

    #[inline(always)]
    fn at_site(&self, site: usize, from: usize, to: usize) -> f64 {
        let Model { copies, jump, follow, .. } = self.model;
        let (left, right) = (self.guide[site].1, self.guide[site + 1].1);
        if (from, to) == (left, right) {
            *follow
        } else if copies[to] - copies[from] == copies[right] - copies[left] {
            // The same step within an event of the cell's own, which may have taken the changed haplotype.
            follow / 2.0
        } else {
            jump / 2.0
        }
    }
}
