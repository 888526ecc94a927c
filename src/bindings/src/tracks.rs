//! Depth and other tracks, from files or from rows in memory.

use std::fs::File;
use std::mem;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use depthcall_readers::Error;
use depthcall_readers::tracks::{self, Columns, Kind, Layout, Values};
use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::error::Result;
use crate::job;
use crate::track::Track;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Intervals>()?;
    module.add_class::<Text>()?;
    module.add_function(wrap_pyfunction!(peek, module)?)?;
    module.add_function(wrap_pyfunction!(forget_peeked, module)?)?;
    module.add_function(wrap_pyfunction!(read_bigwig, module)?)?;
    module.add_function(wrap_pyfunction!(depth_from_rows, module)?)
}

type Column<'py, T> = Bound<'py, PyArray1<T>>;
/// The fields of [`Columns`], in their order.
type Places = (u8, usize, usize, usize, Option<usize>, usize, u64);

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

#[pyfunction]
fn peek(py: Python<'_>, path: PathBuf, offset: usize, bytes: usize) -> Result<Vec<u8>> {
    job::run(py, None, move |_| Ok(depthcall_readers::peek(&path, offset, bytes)?))
}

#[pyfunction]
#[expect(clippy::needless_pass_by_value, reason = "PyO3 gives a path only by value")]
fn forget_peeked(path: PathBuf) {
    depthcall_readers::forget_peeked(&path);
}

/// Empty once it is read to the end, and while a job has it.
#[pyclass(module = "depthcall._core", frozen)]
struct Text(Mutex<Option<tracks::Text>>);

#[pymethods]
impl Text {
    #[new]
    fn new(py: Python<'_>, path: PathBuf) -> Result<Self> {
        job::run(py, None, move |_| Ok(Self(Mutex::new(Some(tracks::Text::open(&path)?)))))
    }

    fn read_lines<'py>(&self, py: Python<'py>, bytes: u64) -> Result<Bound<'py, PyBytes>> {
        let mut text = self.take()?;
        let (lines, text) = job::run(py, None, move |_| Ok((text.read_lines(bytes)?, text)))?;
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(text);
        Ok(PyBytes::new(py, &lines))
    }

    fn read_track(
        &self,
        first: &[u8],
        lines_above: u64,
        columns: Option<Places>,
        kind: &str,
        advance: &Bound<'_, PyAny>,
    ) -> Result<Stored> {
        let layout = columns.map_or(Layout::Wig, |(separator, fields, contig, start, end, value, origin)| {
            Layout::Columns(Columns { separator, fields, contig, start, end, value, origin })
        });
        let (text, first, kind) = (self.take()?, first.to_vec(), kind_of(kind)?);
        job::run(advance.py(), Some(advance), move |watch| {
            Ok(text.read_track(&first, lines_above, &layout, kind, watch)?.into())
        })
    }
}

impl Text {
    fn take(&self) -> Result<tracks::Text> {
        let text = self.0.lock().unwrap_or_else(PoisonError::into_inner).take();
        Ok(text.ok_or_else(|| PyValueError::new_err("the text has been read"))?)
    }
}

#[pyfunction]
fn read_bigwig(
    path: PathBuf,
    kind: &str,
    advance: &Bound<'_, PyAny>,
) -> Result<(Stored, Vec<(String, u64)>)> {
    let kind = kind_of(kind)?;
    job::run(advance.py(), Some(advance), move |watch| {
        let file = File::open(&path).map_err(|error| Error::io(&path, &error))?;
        let (values, lengths) = tracks::read_bigwig(file, &path, kind, watch)?;
        Ok((values.into(), lengths))
    })
}

#[pyfunction]
fn depth_from_rows(
    source: PathBuf,
    kind: &str,
    names: Vec<String>,
    contigs: PyReadonlyArray1<'_, u32>,
    starts: PyReadonlyArray1<'_, u64>,
    ends: PyReadonlyArray1<'_, u64>,
    depths: PyReadonlyArray1<'_, f64>,
) -> Result<Stored> {
    let (py, kind) = (contigs.py(), kind_of(kind)?);
    let name = |contig: &u32| names.get(*contig as usize).map_or("", String::as_str);
    let rows =
        (contigs.as_slice()?.iter().zip(starts.as_slice()?).zip(ends.as_slice()?).zip(depths.as_slice()?))
            .map(|(((contig, &start), &end), &depth)| (name(contig), start, end, depth));
    Ok(py.detach(|| tracks::collect_rows(rows, &source, kind))?.into())
}

fn kind_of(name: &str) -> Result<Kind> {
    match name {
        "depth" => Ok(Kind::Depth),
        "bins" => Ok(Kind::Bins),
        "any" => Ok(Kind::AnyValues),
        _ => Err(PyValueError::new_err("the kind is not depth, bins or any").into()),
    }
}
