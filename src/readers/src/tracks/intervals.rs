//! Rows kept as they came, and what their shape says about them.

/// Fewer rows than this may be regular by chance.
const MIN_EVIDENCE: usize = 16;
/// Runs of equal depth are mostly shorter than this, unless reads are so few that depth moves by one.
const WIDE_BASES: u64 = 500;
/// No tool writes bins narrower than this, so such rows are depth for each base.
const NARROW_BASES: u64 = 10;

/// Rows grouped by contig and sorted within each, with no overlap. Each is a row of the four columns.
#[derive(Debug, Default)]
#[expect(missing_docs)]
pub struct Intervals {
    /// The contigs' names, which `contigs` indexes.
    pub names: Vec<String>,
    pub contigs: Vec<u32>,
    pub starts: Vec<u64>,
    pub ends: Vec<u64>,
    pub values: Vec<f64>,
}

/// What rows stand for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Shape {
    /// Runs of bases with the same whole depth.
    Runs,
    /// Runs whose depth was multiplied by some factor.
    ScaledRuns,
    /// Means over bins.
    Bins,
}

impl Intervals {
    pub(super) fn len(&self) -> usize {
        self.values.len()
    }

    pub(super) fn push(&mut self, contig: u32, start: u64, end: u64, value: f64) {
        self.contigs.push(contig);
        self.starts.push(start);
        self.ends.push(end);
        self.values.push(value);
    }

    /// Averages a run into the last row, or into a new one if it starts a contig or a bin of `bin_bases`.
    pub(super) fn average_in(&mut self, contig: u32, start: u64, end: u64, value: f64, bin_bases: u64) {
        if self.contigs.last() != Some(&contig) || start.is_multiple_of(bin_bases) {
            return self.push(contig, start, end, value);
        }
        let last = self.len() - 1;
        self.values[last] +=
            (value - self.values[last]) * (end - start) as f64 / (end - self.starts[last]) as f64;
        self.ends[last] = end;
    }

    pub(super) fn shape(&self) -> Shape {
        let pairs: Vec<usize> =
            (1..self.len()).filter(|&row| self.contigs[row - 1] == self.contigs[row]).collect();
        let share = |holds: &dyn Fn(usize) -> bool| {
            pairs.iter().filter(|&&row| holds(row)).count() as f64 / pairs.len().max(1) as f64
        };
        let width = |row: usize| self.ends[row - 1] - self.starts[row - 1];
        let grid = pairs.iter().fold(0, |grid, &row| gcd(grid, self.starts[row] - self.starts[row - 1]));
        let is_whole = self.values.iter().all(|value| value.fract() == 0.0);
        let is_wide = share(&|row| width(row) >= WIDE_BASES) > 0.9
            && share(&|row| (self.values[row] - self.values[row - 1]).abs() == 1.0) < 0.5;
        match (is_whole, pairs.len() >= MIN_EVIDENCE) {
            (true, true) if grid > 1 || is_wide => Shape::Bins,
            (true, _) => Shape::Runs,
            (false, true) if grid == 1 && share(&|row| width(row) < NARROW_BASES) > 0.5 => Shape::ScaledRuns,
            (false, _) => Shape::Bins,
        }
    }
}

fn gcd(a: u64, b: u64) -> u64 {
    if a == 0 { b } else { gcd(b % a, a) }
}
