//! The numerical kernels of depthcall: slices in, values out, with no I/O and no Python.

pub mod bulk;
pub mod cells;
pub mod haplotypes;
pub mod mappability;
pub mod model;
pub mod network;
pub mod sequence;
pub mod simd;

/// An argument that a kernel is not defined for.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub String);

/// Fails with `requirement` as the message unless it `holds`.
///
/// # Errors
/// If `holds` is false.
pub fn require(holds: bool, requirement: &str) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(Error(requirement.to_owned())) }
}
