//! The limits that several readers share.

/// The bases with depth in all contigs, which bounds the memory that a few rows or reads can ask for. The
/// largest genomes that have been assembled have about 90 Gb.
pub(crate) const MAX_DEPTH_BASES: u64 = 100_000_000_000;

/// Far more than the most fragmented assembly in use.
pub(crate) const MAX_CONTIGS: usize = 10_000_000;
