//! The reads of each allele at given sites, counted in the same pass as depth or counts.
//!
//! Workers note each good base at a site. The ordered step holds these until the reads have passed the site, and
//! then counts each fragment once.

mod counts;
mod observations;
mod sites;

pub(super) use self::counts::AlleleCounter;
pub use self::counts::AlleleCounts;
pub(super) use self::observations::{HAPLOTYPE_TAG, Observations, Overlap, Pileup};
pub use self::sites::Sites;
