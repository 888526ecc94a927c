//! Binds the compression and indexes behind the exports.

use std::path::PathBuf;

use depthcall_writers::{Row, Stretch};
use numpy::{PyReadonlyArray1, PyReadonlyArray2};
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
fn pack_rows(
    py: Python<'_>,
    rows: Vec<PyReadonlyArray1<'_, u8>>,
    item_size: usize,
    edges: Vec<usize>,
    mask: u32,
) -> PyResult<Vec<Vec<Option<Vec<u8>>>>> {
    let rows = rows.iter().map(PyReadonlyArray1::as_slice).collect::<Result<Vec<_>, _>>()?;
    Ok(py.detach(|| depthcall_writers::pack_rows(&rows, item_size, &edges, mask))?)
}

#[pyclass(frozen)]
struct BinRows(depthcall_writers::BinRows);

#[pymethods]
impl BinRows {
    #[new]
    fn new(places: Vec<String>, separator: char, is_gzipped: bool) -> Self {
        Self(depthcall_writers::BinRows::new(places, separator as u8, is_gzipped))
    }

    fn spell(
        &self,
        py: Python<'_>,
        stretches: Vec<Stretch>,
        values: PyReadonlyArray2<'_, f32>,
    ) -> PyResult<Vec<u8>> {
        let values = values.as_slice()?;
        Ok(py.detach(|| self.0.spell(&stretches, values))?)
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<BinRows>()?;
    module.add_function(wrap_pyfunction!(write_indexed, module)?)?;
    module.add_function(wrap_pyfunction!(pack_rows, module)?)
}
