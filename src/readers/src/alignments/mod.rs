//! Reads from BAM, CRAM, SAM and per-read BED, decoded on all cores with no index.
//!
//! [`Alignments`] cuts a file into chunks. A worker takes a chunk, then inflates and decodes it while the bytes
//! are in its cache. The decoded batches are merged in the file's order, by [`count_reads`], [`count_targets`] or
//! [`read_depth`].

mod alleles;
mod bam;
mod batch;
mod bed;
mod bedgraph;
mod checksums;
mod counting;
mod cram;
mod depth;
mod file;
mod header;
mod labels;
mod sam;
mod targets;

pub use alleles::{AlleleCounts, Sites};
pub use bedgraph::write_bedgraph;
pub use checksums::fasta_checksums;
pub use counting::{CellCounts, CountedReads, FATES, MIN_MAPQ, Tally, count_reads};
pub use depth::{Depth, read_depth};
pub use file::{Alignments, Format};
pub use header::Header;
pub use targets::{FRAGMENT_BASES, Intervals, SampleCounts, TargetCounts, count_targets};
