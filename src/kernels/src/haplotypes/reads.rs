//! The reads at each site, packed into four bytes for each owner that has any.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use crate::model::alleles::{MOST_READS, Site};
use crate::{Error, require};

/// Places are sorted in buckets of 2 to this power, about a megabase, which fit the cache.
const BUCKET_BITS: u32 = 20;
/// Sites that a thread pools at once: about a millisecond's work.
const POOLED_AT_ONCE: usize = 1 << 13;
/// The most owners. It leaves five bits for each of a row's counts.
const MOST_OWNERS: usize = 1 << 22;
/// The end of the axis of places: a thousand human genomes.
const MOST_PLACES: i64 = 1 << 42;

/// Packs an owner and its two counts into a row. Fewer owners leave more bits for the counts.
#[derive(Clone, Copy)]
pub(super) struct Packing {
    bits: u32,
}

impl Packing {
    fn new(owners: usize) -> Result<Self, Error> {
        require((1..=MOST_OWNERS).contains(&owners), "the number of cells is out of range")?;
        Ok(Self { bits: (32 - owners.next_power_of_two().ilog2()).min(20) / 2 })
    }

    /// The most reads in a row. More are scaled down to this.
    pub fn most(self) -> u32 {
        MOST_READS.min((1 << self.bits) - 1)
    }

    #[inline(always)]
    fn pack(self, owner: u32, mut reference: u32, mut alternative: u32) -> u32 {
        let (total, most) = (u64::from(reference) + u64::from(alternative), u64::from(self.most()));
        if total > most {
            alternative = ((u64::from(alternative) * most + total / 2) / total) as u32;
            reference = self.most() - alternative;
        }
        (owner << self.bits | reference) << self.bits | alternative
    }

    /// The owner, and its reads of the reference and of the alternative allele.
    #[inline(always)]
    pub fn unpack(self, row: u32) -> (usize, (usize, usize)) {
        let mask = (1 << self.bits) - 1;
        ((row >> (2 * self.bits)) as usize, ((row >> self.bits & mask) as usize, (row & mask) as usize))
    }
}

/// Some rows, grouped by bucket.
struct Part {
    /// From the highest bits: a row's place in its bucket, two for its phase plus one, and the row.
    rows: Vec<u64>,
    /// Where each bucket starts, and where the last ends.
    starts: Vec<usize>,
}

impl Part {
    fn bucket(&self, index: usize) -> &[u64] {
        self.starts.get(index..index + 2).map_or(&[], |edges| &self.rows[edges[0]..edges[1]])
    }
}

/// Gathers rows that come in any order, from any thread.
pub struct Collector {
    owners: usize,
    packing: Packing,
    parts: Mutex<Vec<Part>>,
}

impl Collector {
    /// # Errors
    /// If there are no `owners`, or millions.
    pub fn new(owners: usize) -> Result<Self, Error> {
        Ok(Self { owners, packing: Packing::new(owners)?, parts: Mutex::default() })
    }

    /// Adds the `owners`' reads at their `places`, on an axis that has all contigs end to end.
    ///
    /// # Errors
    /// If an owner or a place is out of range.
    pub fn add(&self, owners: &[u32], places: &[i64], site: impl Fn(usize) -> Site) -> Result<(), Error> {
        let highest_owner = owners.iter().fold(0, |most, &owner| owner.max(most));
        require(
            owners.len() == places.len() && (highest_owner as usize) < self.owners,
            "an owner is out of range",
        )?;
        let mut starts = vec![0; 2];
        for run in places.chunk_by(|a, b| a >> BUCKET_BITS == b >> BUCKET_BITS) {
            require((0..MOST_PLACES).contains(&run[0]), "a place is out of range")?;
            let slot = (run[0] >> BUCKET_BITS) as usize + 2;
            starts.resize(starts.len().max(slot + 1), 0);
            starts[slot] += run.len();
        }
        for slot in 1..starts.len() {
            starts[slot] += starts[slot - 1];
        }
        // The slot after a bucket's own moves from the bucket's start to its end.
        let mut rows = vec![0; places.len()];
        for (at, (&owner, &place)) in owners.iter().zip(places).enumerate() {
            let (site, next) = (site(at), &mut starts[(place >> BUCKET_BITS) as usize + 1]);
            let key = (place as u64 % (1 << BUCKET_BITS)) << 2 | (site.phase.clamp(-1, 1) + 1) as u64;
            rows[*next] = key << 32 | u64::from(self.packing.pack(owner, site.reference, site.alternative));
            *next += 1;
        }
        self.parts.lock().unwrap_or_else(PoisonError::into_inner).push(Part { rows, starts });
        Ok(())
    }

    /// The reads of the sites that lie in one of the sorted, half-open `spans`, and those sites' places.
    pub fn finish(&self, spans: &[[i64; 2]]) -> (Reads, Vec<i64>) {
        let parts = std::mem::take(&mut *self.parts.lock().unwrap_or_else(PoisonError::into_inner));
        let buckets = parts.iter().map(|part| part.starts.len()).max().unwrap_or(0);
        let sorted = (0..buckets).into_par_iter().map_init(Vec::new, |bucket: &mut Vec<u64>, index| {
            bucket.clear();
            parts.iter().for_each(|part| bucket.extend_from_slice(part.bucket(index)));
            bucket.retain(|&row| self.packing.unpack(row as u32).1 != (0, 0));
            bucket.sort_unstable();
            let (mut reads, mut places) = (Reads::empty(self.owners, self.packing), Vec::new());
            reads.rows.reserve_exact(bucket.len());
            for site in bucket.chunk_by(|a, b| a >> 34 == b >> 34) {
                let place = (index << BUCKET_BITS) as i64 + (site[0] >> 34) as i64;
                if spans
                    .get(spans.partition_point(|span| span[1] <= place))
                    .is_some_and(|span| span[0] <= place)
                {
                    places.push(place);
                    reads.rows.extend(site.iter().map(|&row| row as u32));
                    reads.close_site((site[site.len() - 1] >> 32 & 3) as i8 - 1);
                }
            }
            (reads, places)
        });
        let (reads, places): (Vec<_>, Vec<_>) = sorted.unzip();
        drop(parts);
        (Reads::empty(self.owners, self.packing).followed_by(&reads), places.concat())
    }
}

/// The rows of each site, along the axis.
pub struct Reads {
    pub(super) owners: usize,
    pub(super) packing: Packing,
    /// Each site's statistical phase, as in [`Site`].
    pub(super) phases: Vec<i8>,
    starts: Vec<usize>,
    rows: Vec<u32>,
}

impl Reads {
    fn empty(owners: usize, packing: Packing) -> Self {
        Self { owners, packing, phases: Vec::new(), starts: vec![0], rows: Vec::new() }
    }

    fn close_site(&mut self, phase: i8) {
        self.phases.push(phase);
        self.starts.push(self.rows.len());
    }

    fn followed_by(mut self, later: &[Self]) -> Self {
        self.rows.reserve_exact(later.iter().map(|reads| reads.rows.len()).sum());
        for reads in later {
            self.starts.extend(reads.starts[1..].iter().map(|start| start + self.rows.len()));
            self.phases.extend(&reads.phases);
            self.rows.extend(&reads.rows);
        }
        self
    }

    #[inline(always)]
    pub(super) fn rows(&self, site: usize) -> &[u32] {
        &self.rows[self.starts[site]..self.starts[site + 1]]
    }

    /// The reads of all owners together, at each of those `sites`.
    ///
    /// # Errors
    /// If there is no such site.
    pub fn totals(&self, sites: &[usize]) -> Result<Vec<Site>, Error> {
        require(sites.iter().all(|&site| site < self.phases.len()), "a site is out of range")?;
        let total = |&site: &usize| {
            let counts = self.rows(site).iter().map(|&row| self.packing.unpack(row).1);
            let (reference, alternative) = counts.fold((0, 0), |sum, own| (sum.0 + own.0, sum.1 + own.1));
            Site { reference: reference as u32, alternative: alternative as u32, phase: self.phases[site] }
        };
        Ok(sites.iter().map(total).collect())
    }

    /// The reads of so many `pools`, where owner `i` is in pool `labels[i]`, or in none if that is negative.
    /// An owner's reads at a site count as the independent ones that they are worth at this `overdispersion`.
    ///
    /// # Errors
    /// If an owner has no label, or one that is too high.
    pub fn pooled(&self, labels: &[i64], pools: usize, overdispersion: f32) -> Result<Self, Error> {
        let is_labelled = labels.len() == self.owners && labels.iter().all(|&label| label < pools as i64);
        require(is_labelled, "each cell needs its pool")?;
        let packing = Packing::new(pools)?;
        let worth: Vec<f32> = (0..=MOST_READS).map(|reads| worth(reads as f32, overdispersion)).collect();
        let parts = self.phases.par_chunks(POOLED_AT_ONCE).enumerate().map(|(part, phases)| {
            let (mut pooled, mut sums) = (Self::empty(pools, packing), vec![[0.0f32; 2]; pools + 1]);
            for (site, &phase) in (part * POOLED_AT_ONCE..).zip(phases) {
                for &row in self.rows(site) {
                    let (owner, (reference, alternative)) = self.packing.unpack(row);
                    let (sum, worth) =
                        (&mut sums[(labels[owner].max(-1) + 1) as usize], worth[reference + alternative]);
                    *sum = [sum[0] + worth * reference as f32, sum[1] + worth * alternative as f32];
                }
                for (pool, sum) in (0..).zip(&mut sums[1..]) {
                    let [reference, alternative] = std::mem::take(sum).map(|reads| (reads + 0.5) as u32);
                    if reference + alternative > 0 {
                        pooled.rows.push(packing.pack(pool, reference, alternative));
                    }
                }
                pooled.close_site(phase);
            }
            pooled
        });
        Ok(Self::empty(pools, packing).followed_by(&parts.collect::<Vec<_>>()))
    }

    pub(super) fn has(&self, sites: &Range<usize>) -> bool {
        sites.start <= sites.end && sites.end <= self.phases.len()
    }
}

/// What each of so many correlated `reads` is worth, in independent ones.
#[inline(always)]
pub(super) fn worth(reads: f32, overdispersion: f32) -> f32 {
    1.0 / (1.0 + (reads - 1.0).max(0.0) * overdispersion)
}
