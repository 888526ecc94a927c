//! Reads from BAM, CRAM, SAM and per-read BED, decoded on all cores with no index.
//!
//! [`Alignments`] cuts a file into chunks. A worker takes a chunk, then inflates and decodes it while the bytes
//! are in its cache. The decoded batches are merged in the file's order, by [`count_reads`] or [`read_depth`].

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

pub use bedgraph::write_bedgraph;
pub use checksums::fasta_checksums;
pub use counting::{CountedReads, FATES, MIN_MAPQ, Tally, count_reads};
pub use depth::{Depth, read_depth};
pub use file::{Alignments, Format};
pub use header::Header;
