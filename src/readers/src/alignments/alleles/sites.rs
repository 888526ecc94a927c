//! The sites at which alleles are counted.

use std::ops::Range;
use std::sync::OnceLock;

use noodles_fasta::Repository;

/// SNVs, grouped by contig and sorted within each. Files with the same header may share them.
pub struct Sites {
    pub(in crate::alignments) positions: Vec<u32>,
    pub(in crate::alignments) bases: [Vec<u8>; 2],
    pub(in crate::alignments) rows: Vec<Range<usize>>,
    /// The contigs that a CRAM's slices of several contigs have asked for.
    pub(in crate::alignments) cram_contigs: OnceLock<Repository>,
}

impl Sites {
    /// Takes each site's 0-based position, its reference and alternative `bases`, and the `rows` that lie on each
    /// contig of a header. Returns `None` unless these fit each other, and each contig's positions rise.
    pub fn new(positions: Vec<u32>, bases: [Vec<u8>; 2], rows: Vec<Range<usize>>) -> Option<Self> {
        let rise = |rows: &Range<usize>| positions.get(rows.clone()).is_some_and(|own| own.is_sorted());
        let fits = bases.iter().all(|bases| bases.len() == positions.len()) && rows.iter().all(rise);
        (fits && u32::try_from(positions.len()).is_ok()).then(|| Self {
            positions,
            bases,
            rows,
            cram_contigs: OnceLock::new(),
        })
    }

    /// The rows of the sites within `span`. In a sorted file they start at `guess`, as those of the last read did.
    #[inline]
    pub(super) fn within(&self, contig: u32, span: Range<u64>, guess: usize) -> Option<Range<usize>> {
        let rows = self.rows.get(contig as usize).filter(|rows| !rows.is_empty())?;
        let positions = &self.positions[rows.clone()];
        let is_before = |position: &u32| u64::from(*position) < span.start;
        let is_first = |index: &usize| {
            positions.split_at_checked(*index).is_some_and(|(before, after)| {
                before.last().is_none_or(is_before) && !after.first().is_some_and(is_before)
            })
        };
        let guess = guess.wrapping_sub(rows.start);
        let first = [guess, guess.wrapping_add(1)].into_iter().find(is_first);
        let first = first.unwrap_or_else(|| positions.partition_point(is_before));
        let count = positions[first..].iter().take_while(|&&position| u64::from(position) < span.end).count();
        Some(rows.start + first..rows.start + first + count)
    }
}
