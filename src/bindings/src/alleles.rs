//! The likelihood of allele counts.

use depthcall_kernels::model::alleles::{self, Site};
use depthcall_kernels::require;
use numpy::{PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::error::Result;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(allele_likelihoods, module)?)
}

#[derive(FromPyObject)]
pub struct Model {
    bias: f64,
    overdispersion: f64,
    error: f64,
    homozygous: [f64; 2],
    switch: f64,
}

impl From<Model> for alleles::Model {
    fn from(Model { bias, overdispersion, error, homozygous, switch }: Model) -> Self {
        Self { bias, overdispersion, error, homozygous, switch }
    }
}

#[pyfunction]
fn allele_likelihoods<'py>(
    py: Python<'py>,
    model: Model,
    counts: (PyReadonlyArray1<'_, u32>, PyReadonlyArray1<'_, u32>, PyReadonlyArray1<'_, i8>),
    ranges: PyReadonlyArray2<'_, usize>,
    fractions: Vec<f64>,
) -> Result<Bound<'py, PyArray2<f64>>> {
    let model = model.into();
    let (reference, alternative, phase) = (counts.0.as_slice()?, counts.1.as_slice()?, counts.2.as_slice()?);
    require(
        reference.len() == phase.len() && alternative.len() == phase.len(),
        "each site needs both counts",
    )?;
    let ranges = ranges.as_slice()?.as_chunks().0;
    let sums = py.detach(|| {
        let site =
            |at: usize| Site { reference: reference[at], alternative: alternative[at], phase: phase[at] };
        alleles::log_likelihoods(&model, &(0..phase.len()).map(site).collect::<Vec<_>>(), ranges, &fractions)
    })?;
    Ok(PyArray1::from_vec(py, sums).reshape([ranges.len(), fractions.len()])?)
}
