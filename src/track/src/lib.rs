//! Per-base depth, packed in memory. Readers fill a [`Track`], and kernels walk it.

mod packed;
mod page;

pub use packed::{PackedDepth, Packer};
pub use page::{PAGE_BASES, Page};

/// The depth of one sample, with its contigs in the order of the input.
#[derive(Debug, Default)]
pub struct Track {
    /// The contigs that have data.
    pub contigs: Vec<Contig>,
}

/// The depth of one contig, from its first to its last base with data.
#[derive(Debug)]
pub struct Contig {
    /// The name that the input uses.
    pub name: String,
    /// The 0-based position of the first base of `depth`.
    pub start: u64,
    /// One value for each base.
    pub depth: PackedDepth,
}
