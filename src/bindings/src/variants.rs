//! The sites of a VCF or BCF, as arrays.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use depthcall_readers::variants::{self, Calls};
use numpy::{IntoPyArray, PyArray1};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::error::Result;
use crate::job;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Variants>()
}

type Array<'py, T> = Bound<'py, PyArray1<T>>;
type SiteColumns<'py> = (Array<'py, u32>, Array<'py, u32>, [Array<'py, u8>; 2], Array<'py, bool>);
type CallColumns<'py> = ([Array<'py, i32>; 2], Array<'py, i8>, Array<'py, i8>, Array<'py, i32>);

#[pyclass(frozen, module = "depthcall._core")]
struct Variants {
    #[pyo3(get)]
    samples: Vec<String>,
    #[pyo3(get)]
    contigs: Vec<(String, Option<usize>)>,
    file: Mutex<Option<variants::Variants>>,
}

#[pymethods]
impl Variants {
    #[new]
    fn open(py: Python<'_>, path: PathBuf) -> Result<Self> {
        let file = job::run(py, None, move |_| Ok(variants::Variants::open(&path)?))?;
        Ok(Self { samples: file.samples().to_vec(), contigs: file.contigs(), file: Mutex::new(Some(file)) })
    }

    fn read<'py>(
        &self,
        samples: Vec<usize>,
        advance: &Bound<'py, PyAny>,
    ) -> Result<(Vec<String>, SiteColumns<'py>, Vec<CallColumns<'py>>)> {
        let (py, file) = (advance.py(), self.file.lock().unwrap_or_else(PoisonError::into_inner).take());
        let file = file.ok_or_else(|| PyRuntimeError::new_err("the file has been read"))?;
        let sites = job::run(py, Some(advance), move |watch| Ok(file.read(&samples, watch)?))?;
        let calls = sites.calls.into_iter().map(|Calls { reads, alt_copies, phase, phase_sets }| {
            let reads = reads.map(|reads| reads.into_pyarray(py));
            (reads, alt_copies.into_pyarray(py), phase.into_pyarray(py), phase_sets.into_pyarray(py))
        });
        let columns = (
            sites.contigs.into_pyarray(py),
            sites.positions.into_pyarray(py),
            sites.bases.map(|bases| bases.into_pyarray(py)),
            sites.is_pass.into_pyarray(py),
        );
        Ok((sites.names.into_iter().collect(), columns, calls.collect()))
    }
}
