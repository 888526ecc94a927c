//! Depth for each base, as `samtools depth` gives it.
//!
//! The ordered step only files the edges of aligned blocks under their pages. A page is complete once reads
//! start past it, and is then summed and packed by the worker that completed it.

mod pages;
mod sweep;

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use depthcall_track::{Contig, PackedDepth, Track};

use self::pages::{Edges, PackedPage, pack_pages};
use self::sweep::Sweep;
use super::alleles::{AlleleCounter, AlleleCounts};
use super::batch::Batch;
use super::file::Alignments;
use crate::{Error, Result, Watch};

/// Ambiguous stretches closer than a short read are one: what lies between is chance, not unique sequence.
const AMBIGUOUS_GAP: u64 = 100;

/// The depth of a file.
pub struct Depth {
    /// Each contig with reads, from the start of its first read to the end of its last.
    pub track: Track,
    /// The stretches where most reads have MAPQ 0 or are below `min_mapq`, each with the index of its contig in `track`.
    pub ambiguous: Vec<(usize, Range<u64>)>,
    /// The reads left out as unmapped, secondary, failing QC, and duplicate.
    pub skipped: [u64; 4],
    /// The other reads: those with a good mapping quality, and those with one of 0 or below `min_mapq`.
    pub reads: [u64; 2],
    /// The index of their sample in the header.
    pub sample: Option<u32>,
    /// All in one group.
    pub alleles: AlleleCounts,
}

/// Reads the depth of a file that is sorted by position. It stops at each contig's end, unless `past_ends`.
///
/// # Errors
/// If the file is a BED, or is unsorted, truncated or corrupt, or has reads of several samples.
pub fn read_depth(file: &Alignments, past_ends: bool, watch: &Watch) -> Result<Depth> {
    file.require_header()?;
    let mut sweep = Sweep::new(file, past_ends);
    let mut alleles = AlleleCounter::default();
    let has_floor = file.min_mapq.is_some_and(|mapq| mapq > 0);
    let packed = Mutex::new(Vec::new());
    let pack = |complete: Vec<Edges>| {
        let pages = pack_pages(complete, !has_floor, watch);
        packed.lock().unwrap_or_else(PoisonError::into_inner).extend(pages);
    };
    let merge = |batch: &Batch| {
        alleles.add(&batch.observations, |_| 0);
        sweep.add(batch)
    };
    file.scan(file.detail(true, None), rayon::current_num_threads(), watch, merge, pack)?;
    pack(sweep.finish());
    if watch.is_cancelled() {
        return Err(Error::in_file(&file.path, "cancelled", ""));
    }
    Ok(assemble(file, &sweep, packed.into_inner().unwrap_or_else(PoisonError::into_inner), alleles.finish()))
}

fn assemble(file: &Alignments, sweep: &Sweep, mut packed: Vec<PackedPage>, alleles: AlleleCounts) -> Depth {
    packed.sort_unstable_by_key(|page| page.serial);
    let mut packed = packed.into_iter();
    let mut depth = Depth {
        track: Track::default(),
        ambiguous: Vec::new(),
        skipped: sweep.skipped,
        reads: sweep.reads,
        sample: sweep.sample,
        alleles,
    };
    for span in sweep.spans.iter().filter(|span| !span.bases.is_empty()) {
        let (contig, start) = (depth.track.contigs.len(), span.bases.start);
        let mut pages = Vec::with_capacity(span.pages());
        for PackedPage { page, ambiguous, .. } in packed.by_ref().take(span.pages()) {
            for stretch in ambiguous {
                match depth.ambiguous.last_mut() {
                    Some((on, last)) if *on == contig && stretch.start < last.end + AMBIGUOUS_GAP => {
                        last.end = stretch.end;
                    }
                    _ => depth.ambiguous.push((contig, stretch)),
                }
            }
            pages.push(page);
        }
        let packed = PackedDepth::from_pages(pages, (span.bases.end - start) as usize);
        depth.track.contigs.push(Contig { name: file.header.name(span.contig), start, depth: packed });
    }
    depth
}
