//! Streams the reads that count as (barcode, contig, position), and tallies the fate of every read.

use std::mem;

use super::batch::{Batch, Detail, Flags, MAX_LABEL_BYTES, Read};
use super::file::{Alignments, Format};
use super::header::{Names, text};
use crate::stream::fault::{Decoded, Fault};
use crate::{Result, Watch};

/// The lowest mapping quality that counts: at most one such read in a thousand is misplaced.
pub const MIN_MAPQ: u8 = 30;

/// What may become of a read, in the order of [`Tally::reads`]. The first that applies is its fate.
pub const FATES: [&str; 7] =
    ["secondary", "unmapped", "low_mapq", "duplicate", "qc_fail", "second_mate", "counted"];
const SECONDARY: usize = 0;
const COUNTED: usize = FATES.len() - 1;

/// Droplet libraries have a few million barcodes, background included.
const MAX_LABELS: usize = 50_000_000;

/// Enough reads to hide the cost of a call into Polars, and few enough to stay in cache.
const BATCH_READS: usize = 1 << 18;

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

/// The reads of one barcode.
#[derive(Clone, Default)]
pub struct Tally {
    /// How many met each of the [`FATES`].
    pub reads: [u64; FATES.len()],
    /// The bases in all but the secondary ones.
    pub bases: u64,
}

/// Passes the reads that count to `emit`, and returns each barcode with its tally.
///
/// A read counts if `samtools view -F 0xF84 -q 30` keeps it. The first barcode is empty, and stands for the
/// reads without `tag`.
///
/// # Errors
/// If the file is truncated or corrupt.
pub fn count_reads(
    file: &Alignments,
    tag: [u8; 2],
    workers: usize,
    watch: &Watch,
    emit: impl FnMut(CountedReads) + Send,
) -> Result<(Vec<String>, Vec<Tally>)> {
    let mut counter = Counter {
        is_bed: file.format == Format::Bed,
        barcodes: Names::from_iter([Box::default()]),
        contigs: Names::default(),
        tallies: vec![Tally::default()],
        counted: CountedReads::default(),
        emit,
    };
    file.scan(Detail::Tag(tag), workers, watch, |batch| counter.add(batch), |()| {})?;
    (counter.emit)(counter.counted);
    Ok((counter.barcodes.iter().map(|barcode| text(barcode)).collect(), counter.tallies))
}

struct Counter<E> {
    is_bed: bool,
    barcodes: Names,
    contigs: Names,
    tallies: Vec<Tally>,
    counted: CountedReads,
    emit: E,
}

impl<E: FnMut(CountedReads)> Counter<E> {
    fn add(&mut self, batch: &Batch) -> Decoded<()> {
        for (read, label) in batch.labelled() {
            let (mut barcode, mut contig) = (0, read.contig);
            if self.is_bed {
                contig = index_of(label, &mut self.contigs, || self.counted.new_contigs.push(text(label)))?;
            } else if !label.is_empty() {
                barcode = index_of(label, &mut self.barcodes, || self.tallies.push(Tally::default()))?;
            }
            let (fate, tally) = (fate(read), &mut self.tallies[barcode as usize]);
            tally.reads[fate] += 1;
            tally.bases += if fate == SECONDARY { 0 } else { read.length.into() };
            if fate == COUNTED {
                self.counted.barcodes.push(barcode);
                self.counted.contigs.push(contig);
                self.counted.positions.push(read.start.try_into().unwrap_or(i64::MAX));
            }
        }
        if self.counted.positions.len() >= BATCH_READS {
            (self.emit)(mem::take(&mut self.counted));
        }
        Ok(())
    }
}

#[inline]
fn index_of(label: &[u8], known: &mut Names, on_new: impl FnOnce()) -> Decoded<u32> {
    if let Some(index) = known.get_index_of(label) {
        return Ok(index as u32);
    }
    if label.len() > MAX_LABEL_BYTES {
        return Err(Fault::past_limit("the length of a barcode or a contig's name", MAX_LABEL_BYTES));
    }
    if known.len() == MAX_LABELS {
        let cause = format!("the number of barcodes or contigs is past the limit of {MAX_LABELS}");
        return Err(Fault::Refused(
            cause,
            "check that --barcode-tag names the tag of the corrected cell barcode",
        ));
    }
    on_new();
    Ok(known.insert_full(label.into()).0 as u32)
}

/// The index in [`FATES`], found without a branch, as fates follow no pattern.
#[inline]
fn fate(read: &Read) -> usize {
    let applies = [
        read.flags.intersects(Flags::SECONDARY | Flags::SUPPLEMENTARY),
        read.flags.is_unmapped(),
        read.mapq < MIN_MAPQ,
        read.flags.is_duplicate(),
        read.flags.is_qc_fail(),
        read.flags.is_last_segment(),
        true,
    ];
    applies.iter().rev().fold(0u32, |bits, &applies| bits << 1 | u32::from(applies)).trailing_zeros() as usize
}
