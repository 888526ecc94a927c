//! A FASTA as packed arrays, and the kernels that measure them.

use std::ops::Range;
use std::path::PathBuf;

use depthcall_kernels::mappability::{self, READ_LENGTHS, Stretch};
use depthcall_kernels::require;
use depthcall_kernels::sequence::Sequence;
use depthcall_readers::fasta;
use numpy::{PyArray1, PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::error::Result;
use crate::job;

const GC_BLOCK: u8 = 50;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("GC_BLOCK", GC_BLOCK)?;
    module.add("READ_LENGTHS", READ_LENGTHS.into_inner())?;
    module.add_function(wrap_pyfunction!(read_fasta, module)?)?;
    module.add_function(wrap_pyfunction!(count_gc, module)?)?;
    module.add_function(wrap_pyfunction!(gc_blocks, module)?)?;
    module.add_function(wrap_pyfunction!(confident_reads, module)?)
}

type Array<'py, T> = Bound<'py, PyArray1<T>>;
type Positions<'py> = PyReadonlyArray1<'py, i64>;
type PackedFasta<'py> = (Vec<(String, u64)>, Array<'py, u64>, Array<'py, i64>);

#[pyfunction]
fn read_fasta<'py>(py: Python<'py>, path: PathBuf, advance: &Bound<'py, PyAny>) -> Result<PackedFasta<'py>> {
    let fasta = job::run(py, Some(advance), move |watch| Ok(fasta::read(&path, watch)?))?;
    let edges = fasta.unknown.iter().flat_map(|run| [run.start as i64, run.end as i64]);
    Ok((fasta.contigs, PyArray1::from_vec(py, fasta.words.into_flattened()), PyArray1::from_iter(py, edges)))
}

#[pyfunction]
fn count_gc<'py>(
    py: Python<'py>,
    words: PyReadonlyArray1<'py, u64>,
    starts: Positions<'py>,
    ends: Positions<'py>,
) -> Result<Array<'py, u64>> {
    let (genome, ranges) = (sequence(&words)?, ranges(&starts, &ends)?);
    Ok(PyArray1::from_vec(py, py.detach(|| genome.count_gc(&ranges))))
}

#[pyfunction]
fn gc_blocks<'py>(
    py: Python<'py>,
    words: PyReadonlyArray1<'py, u64>,
    start: u64,
    end: u64,
) -> Result<Array<'py, u8>> {
    let genome = sequence(&words)?;
    Ok(PyArray1::from_vec(py, py.detach(|| genome.gc_blocks(start..end, GC_BLOCK.into()))))
}

#[pyfunction]
fn confident_reads<'py>(
    py: Python<'py>,
    words: Py<PyArray1<u64>>,
    stretches: (Positions<'py>, Positions<'py>, Positions<'py>),
    read_length: u64,
    blocks: usize,
    advance: &Bound<'py, PyAny>,
) -> Result<Array<'py, u8>> {
    let (starts, ends, output_starts) = stretches;
    let stretches = ranges(&starts, &ends)?.into_iter().zip(output_starts.as_slice()?);
    let stretches: Vec<_> =
        stretches.map(|(bases, &start)| Stretch { bases, output_start: start as u64 }).collect();
    let counts = job::run(py, Some(advance), move |watch| {
        let proceed = |bases| {
            watch.advance(bases);
            !watch.is_cancelled()
        };
        // The job borrows the array on its own thread, since a genome is too large to copy.
        Python::attach(|py| {
            let words = words.bind(py).readonly();
            let (genome, output) = (sequence(&words)?, (blocks, GC_BLOCK));
            Ok(py
                .detach(|| mappability::confident_reads(genome, &stretches, read_length, output, &proceed))?)
        })
    })?;
    Ok(PyArray1::from_vec(py, counts))
}

fn sequence<'a>(words: &'a PyReadonlyArray1<'_, u64>) -> Result<Sequence<'a>> {
    Ok(Sequence(words.as_slice()?.as_chunks().0))
}

fn ranges(starts: &Positions<'_>, ends: &Positions<'_>) -> Result<Vec<Range<u64>>> {
    let (starts, ends) = (starts.as_slice()?, ends.as_slice()?);
    let is_valid =
        starts.len() == ends.len() && starts.iter().zip(ends).all(|(start, end)| (0..=*end).contains(start));
    require(is_valid, "each range needs a start and an end, in order")?;
    Ok(starts.iter().zip(ends).map(|(&start, &end)| start as u64..end as u64).collect())
}
