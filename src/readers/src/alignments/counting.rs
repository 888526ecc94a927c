//! Streams the reads that count as (barcode, contig, position), and tallies the fate of every read.

use std::hint::black_box;
use std::mem;

use super::alleles::{AlleleCounter, AlleleCounts};
use super::batch::{Batch, Flags, Read};
use super::file::{Alignments, Format};
use super::labels::{Labels, fingerprint};
use crate::stream::fault::Decoded;
use crate::{Result, Watch};

/// The lowest mapping quality that counts by default: at most one such read in a thousand is misplaced.
pub const MIN_MAPQ: u8 = 30;

/// What may become of a read, in the order of [`Tally::reads`]. The first that applies is its fate.
pub const FATES: [&str; 7] =
    ["secondary", "unmapped", "low_mapq", "duplicate", "qc_fail", "second_mate", "counted"];
const SECONDARY: usize = 0;
pub(super) const COUNTED: usize = FATES.len() - 1;

/// Enough reads to hide the cost of a call into Polars, and few enough to stay in cache.
const BATCH_READS: usize = 250_000;

/// A batch of reads that count, as columns.
#[derive(Default)]
pub struct CountedReads {
    /// The index of each read's barcode in the tallies that [`count_reads`] returns.
    pub barcodes: Vec<u32>,
    /// The index of each read's contig in the header, or for a BED among the `new_contigs` so far.
    pub contigs: Vec<u32>,
    /// Each read's leftmost base.
    pub positions: Vec<i64>,
    /// The contigs of a BED that first appear in this batch.
    pub new_contigs: Vec<String>,
}

impl CountedReads {
    fn resize(&mut self, reads: usize) {
        self.barcodes.resize(reads, 0);
        self.contigs.resize(reads, 0);
        self.positions.resize(reads, 0);
    }
}

/// The reads of one barcode, in one cache line.
#[derive(Clone, Default)]
#[repr(align(64))]
pub struct Tally {
    /// How many met each of the [`FATES`].
    pub reads: [u64; FATES.len()],
    /// The bases in all but the secondary ones.
    pub bases: u64,
}

impl Tally {
    #[inline]
    pub(super) fn add(&mut self, read: &Read, fate: usize) {
        self.reads[fate] += 1;
        self.bases += if fate == SECONDARY { 0 } else { read.length.into() };
    }
}

/// What is known of a file's barcodes once it has been read.
pub struct CellCounts {
    /// The first is empty, and stands for the reads without the tag. In a file of several samples, a tab and the
    /// sample follow each barcode.
    pub barcodes: Vec<String>,
    /// One for each barcode.
    pub tallies: Vec<Tally>,
    /// The groups are the indices of the barcodes.
    pub alleles: AlleleCounts,
}

/// Passes the reads that count to `emit`, and returns the barcodes in `tag`.
///
/// A read counts if `samtools view -F 0xF84 -q 30` keeps it, with the file's `min_mapq` in place of 30.
///
/// # Errors
/// If the file is truncated or corrupt.
pub fn count_reads(
    file: &Alignments,
    tag: [u8; 2],
    workers: usize,
    watch: &Watch,
    mut emit: impl FnMut(CountedReads) + Send,
) -> Result<CellCounts> {
    if file.sites.is_some() {
        file.require_header()?;
    }
    let mut counter = Counter {
        is_bed: file.format == Format::Bed,
        min_mapq: file.least_counted_mapq(),
        ..Counter::default()
    };
    let merge = |batch: &Batch| {
        counter.add(batch)?;
        if counter.counted.positions.len() >= BATCH_READS {
            emit(mem::take(&mut counter.counted));
        }
        Ok(())
    };
    file.scan(file.detail(false, Some(tag)), workers, watch, merge, |()| {})?;
    emit(counter.counted);
    let barcodes = if counter.is_bed { vec![String::new()] } else { counter.labels.names };
    Ok(CellCounts { barcodes, tallies: counter.tallies, alleles: counter.alleles.finish() })
}

#[derive(Default)]
struct Counter {
    is_bed: bool,
    min_mapq: u8,
    labels: Labels,
    /// The number of each label in the current batch.
    numbers: Vec<u32>,
    tallies: Vec<Tally>,
    counted: CountedReads,
    alleles: AlleleCounter,
}

impl Counter {
    fn add(&mut self, batch: &Batch) -> Decoded<()> {
        let known = self.labels.names.len();
        if known == 0 && !self.is_bed {
            self.labels.number(&fingerprint(b""), b"")?;
        }
        self.labels.number_all(batch, &mut self.numbers)?;
        if self.is_bed {
            self.counted.new_contigs.extend_from_slice(&self.labels.names[known..]);
        }
        self.tallies.resize(if self.is_bed { 1 } else { self.labels.names.len() }, Tally::default());
        if !self.is_bed {
            // In a loop this short, the cache misses overlap.
            black_box(self.numbers.iter().fold(0, |all, &number| all ^ self.tallies[number as usize].bases));
        }
        // Each read is written, and kept only if it counts, as a branch would often be mispredicted.
        let mut kept = self.counted.positions.len();
        self.counted.resize(kept + self.numbers.len());
        let CountedReads { barcodes, contigs, positions, .. } = &mut self.counted;
        for (&number, (read, _)) in self.numbers.iter().zip(batch.labelled()) {
            let (barcode, contig) = if self.is_bed { (0, number) } else { (number, read.contig) };
            let fate = fate(read, self.min_mapq);
            self.tallies[barcode as usize].add(read, fate);
            (barcodes[kept], contigs[kept]) = (barcode, contig);
            positions[kept] = read.start.try_into().unwrap_or(i64::MAX);
            kept += usize::from(fate == COUNTED);
        }
        self.counted.resize(kept);
        self.alleles.add(&batch.observations, |read| self.numbers[read]);
        Ok(())
    }
}

/// The index in [`FATES`], found without a branch, as fates follow no pattern.
#[inline]
pub(super) fn fate(read: &Read, min_mapq: u8) -> usize {
    let applies = [
        read.flags.intersects(Flags::SECONDARY | Flags::SUPPLEMENTARY),
        read.flags.is_unmapped(),
        read.mapq < min_mapq,
        read.flags.is_duplicate(),
        read.flags.is_qc_fail(),
        read.flags.is_last_segment(),
        true,
    ];
    applies.iter().rev().fold(0u32, |bits, &applies| bits << 1 | u32::from(applies)).trailing_zeros() as usize
}
