//! Allele reads of many cells, which phase the sites for each other.
//!
//! An owner is a cell or a pseudobulk. Its imbalance in a stretch is `(A − B) / (A + B)` of its reads there.
//! Given every owner's imbalance, each site has a posterior over its genotype and phase. An owner is then
//! scored against that posterior with its own reads taken out, so that it cannot confirm itself.

mod phase;
mod reads;
mod scores;

pub use reads::{Collector, Reads};
pub use scores::{CURVE_WIDTH, MOMENTS, Stretches, TRIED};
