//! The bases that a chunk's reads have at sites.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::quality::FixedState;
use noodles_sam::alignment::record::cigar::Op;

use super::Sites;
use crate::alignments::batch::{Flags, Read};

/// The tag in which whatshap, longphase and HiPhase give a read's haplotype, as 1 or 2.
pub const HAPLOTYPE_TAG: [u8; 2] = *b"HP";
/// The lowest Phred quality of a base that counts: at most one in a hundred is wrong.
const MIN_BASE_QUALITY: u8 = 20;
/// Stands for the base of the reference in a read.
const SAME_AS_REFERENCE: u8 = b'=';

/// The sites, and which reads count at them.
#[derive(Clone, Copy)]
pub struct Pileup<'a> {
    pub sites: &'a Sites,
    pub min_mapq: u8,
    pub keeps_duplicates: bool,
}

/// A read that counts, and the sites that it spans.
pub struct Overlap<'a> {
    pub sites: &'a Sites,
    pub rows: Range<usize>,
    pub contig: u32,
    pub span: Range<u64>,
    /// The read's index in its batch.
    read: u32,
    is_paired: bool,
}

/// One base of either allele.
pub struct Observation {
    pub site: u32,
    /// The read's index in its batch.
    pub read: u32,
    /// A hash that the read shares with its mate, or 0 if it has none.
    pub fragment: u64,
    /// 1 or 2, or 0 if the read is not tagged.
    pub haplotype: u8,
    pub is_alternative: bool,
}

#[derive(Default)]
pub struct Observations {
    pub(super) bases: Vec<Observation>,
    /// The first site that the last read could reach. In a sorted file, later reads reach no earlier one.
    pub(super) first_open: Option<usize>,
}

impl Observations {
    pub fn clear(&mut self) {
        self.bases.clear();
        self.first_open = None;
    }

    /// The sites under the read at `index`, if it counts and has any.
    #[inline]
    pub fn overlap<'a>(
        &mut self,
        pileup: &Pileup<'a>,
        read: &Read,
        index: usize,
        end: u64,
    ) -> Option<Overlap<'a>> {
        let mut dropped = Flags::UNMAPPED | Flags::SECONDARY | Flags::SUPPLEMENTARY | Flags::QC_FAIL;
        dropped.set(Flags::DUPLICATE, !pileup.keeps_duplicates);
        if read.flags.intersects(dropped) || read.mapq < pileup.min_mapq || read.length == 0 {
            return None;
        }
        let (sites, contig, span) = (pileup.sites, read.contig, read.start..end);
        let rows = sites.within(contig, span.clone(), self.first_open.unwrap_or_default())?;
        self.first_open = Some(rows.start);
        let is_paired = read.flags.is_segmented();
        (!rows.is_empty()).then_some(Overlap { sites, rows, contig, span, read: index as u32, is_paired })
    }

    /// Notes a read's bases at its sites. `haplotype` is the label in its [`HAPLOTYPE_TAG`].
    ///
    /// `base_at` gives the letter at an offset in the read, with its quality if the read has any. Offsets rise.
    #[inline]
    pub fn add<E>(
        &mut self,
        overlap: &Overlap<'_>,
        name: Option<&[u8]>,
        haplotype: &[u8],
        cigar: impl Iterator<Item = Result<Op, E>>,
        mut base_at: impl FnMut(usize) -> Option<(u8, Option<u8>)>,
    ) -> Result<(), E> {
        let name = name.filter(|_| overlap.is_paired);
        let fragment = name.map_or(0, |name| FixedState::default().hash_one(name) | 1);
        let haplotype = if let [number @ (b'1' | b'2')] = haplotype { number - b'0' } else { 0 };
        let Sites { positions, bases: [references, alternatives], .. } = overlap.sites;
        let mut sites = overlap.rows.clone().peekable();
        let (mut position, mut offset) = (overlap.span.start, 0);
        for operation in cigar {
            let (kind, length) = operation.map(|operation| (operation.kind(), operation.len()))?;
            let end =
                if kind.consumes_reference() { position.saturating_add(length as u64) } else { position };
            while let Some(site) = sites.next_if(|&site| u64::from(positions[site]) < end) {
                if kind.consumes_read()
                    && let Some((base, quality)) =
                        base_at(offset + (u64::from(positions[site]) - position) as usize)
                    && quality.is_none_or(|quality| quality >= MIN_BASE_QUALITY)
                {
                    let base = base.to_ascii_uppercase();
                    let is_alternative = base == alternatives[site];
                    if is_alternative || base == references[site] || base == SAME_AS_REFERENCE {
                        let (site, read) = (site as u32, overlap.read);
                        self.bases.push(Observation { site, read, fragment, haplotype, is_alternative });
                    }
                }
            }
            if sites.peek().is_none() {
                break;
            }
            position = end;
            offset = if kind.consumes_read() { offset.saturating_add(length) } else { offset };
        }
        Ok(())
    }
}
