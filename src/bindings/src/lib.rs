//! `depthcall._core`: converts arguments, releases the GIL and maps errors. No logic.

mod alignments;
mod alleles;
mod bulk;
mod cells;
mod error;
mod fasta;
mod haplotypes;
mod job;
mod model;
mod network;
mod scale;
mod track;
mod tracks;
mod variants;
mod writers;

use pyo3::prelude::*;

#[pymodule]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    job::silence_panics();
    alleles::register(module)?;
    bulk::register(module)?;
    fasta::register(module)?;
    cells::register(module)?;
    alignments::register(module)?;
    haplotypes::register(module)?;
    model::register(module)?;
    network::register(module)?;
    scale::register(module)?;
    track::register(module)?;
    tracks::register(module)?;
    variants::register(module)?;
    writers::register(module)?;
    Ok(())
}
