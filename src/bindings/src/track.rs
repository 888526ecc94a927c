//! Packed depth as an opaque Python object.

use std::sync::Arc;

use depthcall_kernels::require;
use depthcall_track::{Contig, Packer};
use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;

use crate::error::Result;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Track>()
}

#[pyclass(frozen, module = "depthcall._core")]
pub struct Track(pub Arc<depthcall_track::Track>);

type Runs<'py> = (String, u64, PyReadonlyArray1<'py, u64>, PyReadonlyArray1<'py, u32>);

#[pymethods]
impl Track {
    #[new]
    fn from_runs(contigs: Vec<Runs<'_>>) -> Result<Self> {
        let mut track = depthcall_track::Track::default();
        for (name, start, lengths, depths) in contigs {
            let (lengths, depths) = (lengths.as_slice()?, depths.as_slice()?);
            require(lengths.len() == depths.len(), "each run needs a length and a depth")?;
            let mut packer = Packer::default();
            lengths.iter().zip(depths).for_each(|(&bases, &depth)| packer.push_run(depth, bases as usize));
            track.contigs.push(Contig { name, start, depth: packer.finish() });
        }
        Ok(Self(Arc::new(track)))
    }

    fn spans(&self) -> Vec<(&str, u64, u64)> {
        let contigs = self.0.contigs.iter();
        contigs
            .map(|contig| (&*contig.name, contig.start, contig.start + contig.depth.len() as u64))
            .collect()
    }

    fn packed_bytes(&self) -> usize {
        self.0.contigs.iter().map(|contig| contig.depth.packed_bytes()).sum()
    }

    fn unpack<'py>(
        &self,
        py: Python<'py>,
        contig: usize,
        start: u64,
        end: u64,
    ) -> Result<Bound<'py, PyArray1<u32>>> {
        let contig = self.0.contigs.get(contig).ok_or_else(|| PyIndexError::new_err("no such contig"))?;
        let offset = |position: u64| position.saturating_sub(contig.start) as usize;
        Ok(PyArray1::from_vec(py, py.detach(|| contig.depth.unpack(offset(start)..offset(end)))))
    }
}
