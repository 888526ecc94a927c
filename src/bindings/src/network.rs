//! The layered network, over scores that Python supplies.

use depthcall_kernels::network::{self, DenseJumps, DenseScores};
use depthcall_kernels::simd;
use numpy::{PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArray3, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::error::Result;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("MAX_STATES", network::MAX_STATES)?;
    module.add_function(wrap_pyfunction!(best_path, module)?)?;
    module.add_function(wrap_pyfunction!(use_portable_path, module)?)
}

#[pyfunction]
fn best_path(
    py: Python<'_>,
    scores: PyReadonlyArray2<'_, f32>,
    priors: PyReadonlyArray1<'_, f64>,
    sites: Vec<usize>,
    site_priors: PyReadonlyArray3<'_, f64>,
    min_length: usize,
) -> Result<Vec<(usize, usize)>> {
    let scores = DenseScores::new(scores.as_slice()?, scores.shape()[1])?;
    let jumps = DenseJumps::new(&scores, priors.as_slice()?, &sites, site_priors.as_slice()?)?;
    let path = py.detach(|| network::best_path(&scores, &jumps, min_length))?;
    Ok(path.iter().map(|segment| (segment.start, segment.state)).collect())
}

#[pyfunction]
fn use_portable_path(portable: bool) {
    simd::use_portable_path(portable);
}
