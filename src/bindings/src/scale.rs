//! The lattice of purity and ploidy.

use depthcall_kernels::model::scale::{self, CLASSES, Lattice, Level, Straying};
use depthcall_kernels::require;
use numpy::{PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use rayon::prelude::*;

use crate::error::Result;

/// Points that one thread scores at a time.
const POINTS_PER_TASK: usize = 96;

type Scores<'py> = Bound<'py, PyArray2<f64>>;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("ALLELE_FRACTIONS", scale::FRACTIONS)?;
    module.add_function(wrap_pyfunction!(scale_likelihoods, module)?)?;
    module.add_function(wrap_pyfunction!(ploidy_prior, module)?)
}

fn by_class(py: Python<'_>, rows: Vec<[f64; CLASSES]>) -> Result<Scores<'_>> {
    let shape = [rows.len(), CLASSES];
    Ok(PyArray1::from_vec(py, rows.into_flattened()).reshape(shape)?)
}

#[pyfunction]
fn scale_likelihoods<'py>(
    py: Python<'py>,
    genomes: Vec<(PyReadonlyArray2<'_, f32>, PyReadonlyArray2<'_, f32>)>,
    ploidies: PyReadonlyArray1<'_, f32>,
    purities: PyReadonlyArray1<'_, f32>,
    strayings: Vec<(f32, f32, bool)>,
) -> Result<Scores<'py>> {
    let (ploidies, purities) = (ploidies.as_slice()?, purities.as_slice()?);
    require(ploidies.len() == purities.len(), "each ploidy needs a purity")?;
    let strayings: Vec<_> = strayings
        .into_iter()
        .map(|(unevenness, subclonal, has_heavy_tails)| Straying { unevenness, subclonal, has_heavy_tails })
        .collect();
    let mut tasks = Vec::new();
    for (levels, alleles) in &genomes {
        let levels: &[Level] = levels.as_slice()?.as_chunks().0;
        for (ploidies, purities) in ploidies.chunks(POINTS_PER_TASK).zip(purities.chunks(POINTS_PER_TASK)) {
            tasks.push((Lattice { ploidies, purities, strayings: &strayings }, levels, alleles.as_slice()?));
        }
    }
    let scores = py.detach(|| {
        let each =
            tasks.into_par_iter().map(|(lattice, levels, alleles)| lattice.log_likelihoods(levels, alleles));
        each.collect::<std::result::Result<Vec<_>, _>>()
    })?;
    by_class(py, scores.concat())
}

#[pyfunction]
fn ploidy_prior<'py>(py: Python<'py>, ploidies: PyReadonlyArray1<'_, f64>) -> Result<Scores<'py>> {
    by_class(py, ploidies.as_slice()?.iter().map(|&ploidy| scale::log_prior(ploidy)).collect())
}
