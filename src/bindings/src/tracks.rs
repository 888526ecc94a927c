//! Depth and other tracks, from files or from rows in memory.

use std::io::{self, BufRead};
use std::mem;
use std::path::PathBuf;
use std::sync::Arc;

use depthcall_kernels::require;
use depthcall_readers::tracks::{self, Format, Options, Values};
use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::error::Result;
use crate::job;
use crate::track::Track;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Intervals>()?;
    module.add_function(wrap_pyfunction!(peek_stdin, module)?)?;
    module.add_function(wrap_pyfunction!(read_intervals, module)?)?;
    module.add_function(wrap_pyfunction!(read_depth_track, module)?)?;
    module.add_function(wrap_pyfunction!(depth_from_rows, module)?)
}

type Column<'py, T> = Bound<'py, PyArray1<T>>;
type Content = (Stored, Option<Vec<(String, u64)>>);

#[pyclass(module = "depthcall._core")]
struct Intervals(tracks::Intervals);

#[pymethods]
impl Intervals {
    fn names(&self) -> &[String] {
        &self.0.names
    }

    fn take_columns<'py>(
        &mut self,
        py: Python<'py>,
    ) -> (Column<'py, u32>, Column<'py, u64>, Column<'py, u64>, Column<'py, f64>) {
        let rows = &mut self.0;
        (
            PyArray1::from_vec(py, mem::take(&mut rows.contigs)),
            PyArray1::from_vec(py, mem::take(&mut rows.starts)),
            PyArray1::from_vec(py, mem::take(&mut rows.ends)),
            PyArray1::from_vec(py, mem::take(&mut rows.values)),
        )
    }
}

#[derive(IntoPyObject)]
enum Stored {
    Bases(Track),
    Bins(Intervals),
}

impl From<Values> for Stored {
    fn from(values: Values) -> Self {
        match values {
            Values::Bases(track) => Self::Bases(Track(Arc::new(track))),
            Values::Bins(intervals) => Self::Bins(Intervals(intervals)),
        }
    }
}

/// The bytes stay in the buffer that the readers use. They also meet any error again, and report it.
#[pyfunction]
fn peek_stdin(py: Python<'_>) -> Result<Vec<u8>> {
    job::run(py, None, |_| Ok(io::stdin().lock().fill_buf().map(<[u8]>::to_vec).unwrap_or_default()))
}

#[pyfunction]
fn read_intervals(py: Python<'_>, path: PathBuf) -> Result<Content> {
    read(py, path, Options { format: Some(Format::AnyValues), sample: None }, None)
}

#[pyfunction]
fn read_depth_track(
    path: PathBuf,
    input_format: Option<&str>,
    sample: Option<String>,
    advance: &Bound<'_, PyAny>,
) -> Result<Content> {
    read(advance.py(), path, Options { format: format(input_format)?, sample }, Some(advance))
}

#[pyfunction]
fn depth_from_rows(
    source: PathBuf,
    input_format: Option<&str>,
    names: Vec<String>,
    contigs: PyReadonlyArray1<'_, u32>,
    starts: PyReadonlyArray1<'_, u64>,
    ends: PyReadonlyArray1<'_, u64>,
    depths: PyReadonlyArray1<'_, f64>,
) -> Result<Stored> {
    let (py, format) = (contigs.py(), format(input_format)?);
    let name = |contig: &u32| names.get(*contig as usize).map_or("", String::as_str);
    let rows =
        (contigs.as_slice()?.iter().zip(starts.as_slice()?).zip(ends.as_slice()?).zip(depths.as_slice()?))
            .map(|(((contig, &start), &end), &depth)| (name(contig), start, end, depth));
    Ok(py.detach(|| tracks::collect_rows(rows, &source, format))?.into())
}

fn read(
    py: Python<'_>,
    path: PathBuf,
    options: Options,
    advance: Option<&Bound<'_, PyAny>>,
) -> Result<Content> {
    let content = job::run(py, advance, move |watch| Ok(tracks::read_track(&path, &options, watch)?))?;
    Ok((content.values.into(), content.lengths))
}

fn format(name: Option<&str>) -> Result<Option<Format>> {
    let format = match name {
        Some("samtools-depth") => Some(Format::SamtoolsDepth),
        Some("genomecov-dz") => Some(Format::GenomecovDz),
        Some("bedgraph") => Some(Format::BedGraph),
        Some("binned") => Some(Format::Binned),
        _ => None,
    };
    require(format.is_some() == name.is_some(), "the input format is not one of depth text")?;
    Ok(format)
}
