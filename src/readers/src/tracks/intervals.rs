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
        let is_whole = self.values.iter().all(|value| value.fract() == 0.0);
        let has_evidence = self.pairs().count() >= MIN_EVIDENCE;
        let step = |row: usize| (self.values[row] - self.values[row - 1]).abs();
        let is_wide = self.share(|row| self.width(row - 1) >= WIDE_BASES) > 0.9
            && self.share(|row| step(row) == 1.0) < 0.5;
        // After a gap, a run has the one or two reads that start it. A target has any depth.
        let is_apart = self.share(|row| self.starts[row] > self.ends[row - 1] && self.values[row] > 2.0)
            > 0.5
            && !self.is_narrow();
        match is_whole {
            true if has_evidence && (self.grid() > 1 || is_wide || is_apart) => Shape::Bins,
            true => Shape::Runs,
            false if has_evidence && self.is_narrow() => Shape::ScaledRuns,
            false => Shape::Bins,
        }
    }

    /// Whether the rows are too narrow to be bins.
    pub(super) fn is_narrow(&self) -> bool {
        self.grid() == 1 && self.share(|row| self.width(row - 1) < NARROW_BASES) > 0.5
    }

    /// The rows that follow another on their contig.
    fn pairs(&self) -> impl Iterator<Item = usize> {
        (1..self.len()).filter(|&row| self.contigs[row - 1] == self.contigs[row])
    }

    fn share(&self, holds: impl Fn(usize) -> bool) -> f64 {
        self.pairs().filter(|&row| holds(row)).count() as f64 / self.pairs().count().max(1) as f64
    }

    fn width(&self, row: usize) -> u64 {
        self.ends[row] - self.starts[row]
    }

    /// The largest step that divides every distance between starts.
    fn grid(&self) -> u64 {
        self.pairs().fold(0, |grid, row| gcd(grid, self.starts[row] - self.starts[row - 1]))
    }
}

fn gcd(a: u64, b: u64) -> u64 {
    if a == 0 { b } else { gcd(b % a, a) }
}
