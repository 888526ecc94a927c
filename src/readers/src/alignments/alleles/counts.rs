//! Sums the bases at each site by fragment.

use super::observations::{Observation, Observations};

/// Enough bases to spread the cost of a sort, and few enough to stay in cache.
const HELD_BASES: usize = 2048;
/// The tagged reads for one phase must outnumber those for the other by this factor. At a homozygous site, the
/// reads of the two haplotypes contradict each other.
const PHASE_MAJORITY: u32 = 3;

/// A row for each site and group of reads, such as a cell, that has a read of either allele.
#[derive(Default)]
pub struct AlleleCounts {
    /// The row among the sites.
    pub sites: Vec<u32>,
    /// The group's number.
    pub groups: Vec<u32>,
    /// The fragments with the reference and with the alternative allele.
    pub reads: [Vec<u32>; 2],
    /// The haplotype with the alternative allele by the reads' `HP` tags: 0, 1, or -1 where they do not tell.
    pub phase: Vec<i8>,
    /// Whether rows are out of order, so that a site and group may have several. Unsorted reads cause that.
    pub is_scattered: bool,
}

/// A base, packed so that sorting brings together each site, then each group, then each fragment.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Base(u128);

impl Base {
    fn new(base: &Observation, group: u32) -> Self {
        let place = u64::from(base.site) << 32 | u64::from(group);
        let rest = base.fragment << 3 | u64::from(base.haplotype) << 1 | u64::from(base.is_alternative);
        Self(u128::from(place) << 64 | u128::from(rest))
    }

    fn place(self) -> (u32, u32) {
        ((self.0 >> 96) as u32, (self.0 >> 64) as u32)
    }

    fn fragment(self) -> u64 {
        self.0 as u64 >> 3
    }

    fn haplotype(self) -> usize {
        self.0 as usize >> 1 & 3
    }

    fn allele(self) -> usize {
        self.0 as usize & 1
    }
}

#[derive(Default)]
pub struct AlleleCounter {
    /// The bases whose mates may still come.
    held: Vec<Base>,
    still_open: usize,
    counts: AlleleCounts,
}

impl AlleleCounter {
    /// Adds a batch's bases. `group` gives the group of the read at an index.
    pub fn add(&mut self, batch: &Observations, group: impl Fn(usize) -> u32) {
        self.held.extend(batch.bases.iter().map(|base| Base::new(base, group(base.read as usize))));
        // Waiting for the number to double keeps the time linear at any depth.
        if let Some(first_open) = batch.first_open
            && self.held.len() >= HELD_BASES + 2 * self.still_open
        {
            self.count_before(first_open);
        }
    }

    pub fn finish(mut self) -> AlleleCounts {
        self.count_before(usize::MAX);
        self.counts
    }

    fn count_before(&mut self, first_open: usize) {
        self.held.sort_unstable();
        let closed = self.held.partition_point(|base| (base.place().0 as usize) < first_open);
        for bases in self.held[..closed].chunk_by(|first, second| first.place() == second.place()) {
            self.counts.push(bases);
        }
        self.held.drain(..closed);
        self.still_open = self.held.len();
    }
}

impl AlleleCounts {
    /// Adds the row of one site and group. Mates that agree count once, and mates that differ not at all.
    fn push(&mut self, bases: &[Base]) {
        let (mut reads, mut votes) = ([0u32; 2], [0u32; 2]);
        for same_name in bases.chunk_by(|first, second| first.fragment() == second.fragment()) {
            let counted = match same_name {
                [first, second] if first.fragment() != 0 => {
                    &same_name[..usize::from(first.allele() == second.allele())]
                }
                unrelated => unrelated,
            };
            for base in counted {
                reads[base.allele()] += 1;
                if let Some(haplotype) = base.haplotype().checked_sub(1) {
                    votes[haplotype ^ base.allele() ^ 1] += 1;
                }
            }
        }
        if reads == [0; 2] {
            return;
        }
        let (site, group) = bases[0].place();
        self.is_scattered |= self.sites.last().zip(self.groups.last()) >= Some((&site, &group));
        self.sites.push(site);
        self.groups.push(group);
        self.reads.iter_mut().zip(reads).for_each(|(column, reads)| column.push(reads));
        let phase = (0..2).find(|&phase| votes[phase] > votes[phase ^ 1].saturating_mul(PHASE_MAJORITY));
        self.phase.push(phase.map_or(-1, |phase| phase as i8));
    }
}
