//! The reads at each site, packed into four bytes for each owner that has any.

use std::ops::Range;

use rayon::prelude::*;

use crate::model::alleles::{MOST_READS, Site};
use crate::{Error, require};

/// Places are sorted in buckets of 2 to this power, about a megabase, which fit the cache.
const BUCKET_BITS: u32 = 20;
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

/// Gathers rows that come in any order.
pub struct Collector {
    owners: usize,
    packing: Packing,
    /// From the highest bits: a row's place in its bucket, two for its phase plus one, and the row.
    buckets: Vec<Vec<u64>>,
}

impl Collector {
    /// # Errors
    /// If there are no `owners`, or millions.
    pub fn new(owners: usize) -> Result<Self, Error> {
        Ok(Self { owners, packing: Packing::new(owners)?, buckets: Vec::new() })
    }

    /// Adds an owner's reads at a `place` on an axis that has all contigs end to end.
    ///
    /// # Errors
    /// If the owner or the place is out of range.
    #[inline]
    pub fn add(&mut self, owner: u32, place: i64, site: Site) -> Result<(), Error> {
        require(
            (owner as usize) < self.owners && (0..MOST_PLACES).contains(&place),
            "a row is out of range",
        )?;
        let (bucket, offset) = ((place >> BUCKET_BITS) as usize, place as u64 % (1 << BUCKET_BITS));
        if bucket >= self.buckets.len() {
            self.buckets.resize(bucket + 1, Vec::new());
        }
        let key = offset << 2 | (site.phase.clamp(-1, 1) + 1) as u64;
        if site.reference > 0 || site.alternative > 0 {
            let row = self.packing.pack(owner, site.reference, site.alternative);
            let bucket = &mut self.buckets[bucket];
            if bucket.len() == bucket.capacity() {
                // Doubling would leave hundreds of megabytes unused.
                bucket.reserve_exact(bucket.len() / 4 + 64);
            }
            bucket.push(key << 32 | u64::from(row));
        }
        Ok(())
    }

    /// The reads of the sites that lie in one of the sorted, half-open `spans`, and those sites' places.
    pub fn finish(&mut self, spans: &[[i64; 2]]) -> (Reads, Vec<i64>) {
        let mut buckets = std::mem::take(&mut self.buckets);
        buckets.par_iter_mut().for_each(|bucket| bucket.sort_unstable());
        let (mut reads, mut places, mut span) = (Reads::empty(self.owners, self.packing), Vec::new(), 0);
        reads.rows.reserve(buckets.iter().map(Vec::len).sum());
        for (index, bucket) in buckets.into_iter().enumerate() {
            for site in bucket.chunk_by(|a, b| a >> 34 == b >> 34) {
                let place = (index << BUCKET_BITS) as i64 + (site[0] >> 34) as i64;
                span += spans[span..].iter().take_while(|span| span[1] <= place).count();
                if spans.get(span).is_some_and(|span| span[0] <= place) {
                    places.push(place);
                    reads.rows.extend(site.iter().map(|&row| row as u32));
                    reads.close_site((site[site.len() - 1] >> 32 & 3) as i8 - 1);
                }
            }
        }
        (reads, places)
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
        let mut pooled = Self::empty(pools, Packing::new(pools)?);
        let worth: Vec<f32> = (0..=MOST_READS).map(|reads| worth(reads as f32, overdispersion)).collect();
        let mut sums = vec![[0.0f32; 2]; pools + 1];
        for (site, &phase) in self.phases.iter().enumerate() {
            for &row in self.rows(site) {
                let (owner, (reference, alternative)) = self.packing.unpack(row);
                let (sum, worth) =
                    (&mut sums[(labels[owner].max(-1) + 1) as usize], worth[reference + alternative]);
                *sum = [sum[0] + worth * reference as f32, sum[1] + worth * alternative as f32];
            }
            for (pool, sum) in (0..).zip(&mut sums[1..]) {
                let [reference, alternative] = std::mem::take(sum).map(|reads| (reads + 0.5) as u32);
                if reference + alternative > 0 {
                    pooled.rows.push(pooled.packing.pack(pool, reference, alternative));
                }
            }
            pooled.close_site(phase);
        }
        Ok(pooled)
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
