//! The allele reads of cells, and their scores under the phase that they give each other.

use depthcall_kernels::haplotypes::{Collector, Reads, Stretches, TRIED};
use depthcall_kernels::model::alleles::Site;
use depthcall_kernels::require;
use numpy::{PyArray1, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::alleles::Model;
use crate::error::Result;

type Flat<'py, T> = Bound<'py, PyArray1<T>>;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<AlleleCollector>()?;
    module.add_class::<AlleleReads>()
}

#[pyclass(frozen)]
struct AlleleCollector(Collector);

#[pymethods]
impl AlleleCollector {
    #[new]
    fn new(owners: usize) -> Result<Self> {
        Ok(Self(Collector::new(owners)?))
    }

    fn add(
        &self,
        py: Python<'_>,
        owners: PyReadonlyArray1<'_, u32>,
        places: PyReadonlyArray1<'_, i64>,
        counts: (PyReadonlyArray1<'_, u32>, PyReadonlyArray1<'_, u32>, PyReadonlyArray1<'_, i8>),
    ) -> Result<()> {
        let (owners, places) = (owners.as_slice()?, places.as_slice()?);
        let (reference, alternative, phase) =
            (counts.0.as_slice()?, counts.1.as_slice()?, counts.2.as_slice()?);
        let lengths = [places.len(), reference.len(), alternative.len(), phase.len()];
        require(lengths == [owners.len(); 4], "the columns must have one length")?;
        let site =
            |at: usize| Site { reference: reference[at], alternative: alternative[at], phase: phase[at] };
        Ok(py.detach(|| self.0.add(owners, places, site))?)
    }

    fn finish<'py>(
        &self,
        py: Python<'py>,
        spans: PyReadonlyArray2<'_, i64>,
    ) -> Result<(AlleleReads, Flat<'py, i64>)> {
        let spans = spans.as_slice()?.as_chunks().0;
        let (reads, places) = py.detach(|| self.0.finish(spans));
        Ok((AlleleReads(reads), PyArray1::from_vec(py, places)))
    }
}

#[pyclass(frozen)]
struct AlleleReads(Reads);

#[pymethods]
impl AlleleReads {
    fn totals<'py>(
        &self,
        py: Python<'py>,
        sites: Vec<usize>,
    ) -> Result<(Flat<'py, u32>, Flat<'py, u32>, Flat<'py, i8>)> {
        let sites = self.0.totals(&sites)?;
        Ok((
            PyArray1::from_iter(py, sites.iter().map(|site| site.reference)),
            PyArray1::from_iter(py, sites.iter().map(|site| site.alternative)),
            PyArray1::from_iter(py, sites.iter().map(|site| site.phase)),
        ))
    }

    fn pooled(&self, py: Python<'_>, labels: Vec<i64>, pools: usize, overdispersion: f32) -> Result<Self> {
        Ok(Self(py.detach(|| self.0.pooled(&labels, pools, overdispersion))?))
    }

    fn moments<'py>(
        &self,
        py: Python<'py>,
        model: Model,
        ranges: PyReadonlyArray2<'_, usize>,
        imbalances: PyReadonlyArray2<'_, f32>,
    ) -> Result<Flat<'py, f32>> {
        let stretches =
            Stretches { ranges: ranges.as_slice()?.as_chunks().0, imbalances: imbalances.as_slice()? };
        Ok(PyArray1::from_vec(py, py.detach(|| self.0.moments(&model.into(), stretches))?))
    }

    fn curves<'py>(
        &self,
        py: Python<'py>,
        model: Model,
        ranges: PyReadonlyArray2<'_, usize>,
        imbalances: PyReadonlyArray2<'_, f32>,
        tried: [f64; TRIED],
    ) -> Result<Flat<'py, f32>> {
        let stretches =
            Stretches { ranges: ranges.as_slice()?.as_chunks().0, imbalances: imbalances.as_slice()? };
        Ok(PyArray1::from_vec(py, py.detach(|| self.0.curves(&model.into(), stretches, tried))?))
    }
}
