//! Binds the compression and indexes behind the exports.

use std::path::PathBuf;

use depthcall_writers::Row;
use pyo3::prelude::*;

#[pyfunction]
fn write_indexed(
    py: Python<'_>,
    path: PathBuf,
    preamble: &str,
    rows: Vec<Row>,
    contigs: Vec<String>,
    is_vcf: bool,
) -> PyResult<()> {
    Ok(py.detach(|| depthcall_writers::write_indexed(&path, preamble, &rows, &contigs, is_vcf))?)
}

#[pyfunction]
fn pack_chunk(py: Python<'_>, values: &[u8], item_size: usize) -> PyResult<Vec<u8>> {
    Ok(py.detach(|| depthcall_writers::pack_chunk(values, item_size))?)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(write_indexed, module)?)?;
    module.add_function(wrap_pyfunction!(pack_chunk, module)?)
}
