//! The bulk caller's kernels. Positions are on the axis of `depthcall_kernels::bulk`.

use std::ops::Range;
use std::sync::Arc;

use depthcall_kernels::bulk::{self, BinScores, LevelScores, PackedScores, Search, StepJumps, Table};
use depthcall_kernels::network::Segment;
use depthcall_kernels::{Error, require};
use numpy::{
    PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArray3,
    PyUntypedArrayMethods,
};
use pyo3::prelude::*;
use rayon::prelude::*;

use crate::error::Result;
use crate::job;
use crate::track::Track;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("CONTIG_BITS", bulk::CONTIG_BITS)?;
    module.add("LOG_FLOOR", bulk::LOG_FLOOR)?;
    module.add_function(wrap_pyfunction!(mean_depths, module)?)?;
    module.add_function(wrap_pyfunction!(depth_histogram, module)?)?;
    module.add_function(wrap_pyfunction!(find_steps, module)?)?;
    module.add_function(wrap_pyfunction!(likelihood_table, module)?)?;
    module.add_function(wrap_pyfunction!(partition, module)?)?;
    module.add_function(wrap_pyfunction!(walk_bases, module)?)?;
    module.add_function(wrap_pyfunction!(walk_bins, module)?)?;
    module.add_function(wrap_pyfunction!(walk_levels, module)?)
}

type Integers<'py> = PyReadonlyArray1<'py, i64>;
type Floats<'py> = PyReadonlyArray1<'py, f32>;
type Columns<'py> = (Bound<'py, PyArray1<i64>>, Bound<'py, PyArray1<i64>>);

#[pyfunction]
fn mean_depths<'py>(
    py: Python<'py>,
    track: &Track,
    starts: Integers<'py>,
    ends: Integers<'py>,
) -> Result<Bound<'py, PyArray1<f32>>> {
    let (starts, ends) = (starts.as_slice()?, ends.as_slice()?);
    Ok(PyArray1::from_vec(py, py.detach(|| bulk::mean_depths(&track.0, starts, ends))?))
}

#[pyfunction]
fn partition(
    py: Python<'_>,
    windows: [PyReadonlyArray1<'_, f64>; 3],
    runs: Vec<usize>,
    penalty: f64,
) -> Result<Vec<usize>> {
    let [values, precisions, curves] = windows.each_ref().map(|array| array.as_slice());
    let windows = bulk::Windows { values: values?, precisions: precisions?, curves: curves? };
    Ok(py.detach(|| bulk::partition(windows, &runs, penalty))?)
}

#[pyfunction]
fn depth_histogram<'py>(
    py: Python<'py>,
    track: &Track,
    starts: Integers<'py>,
    ends: Integers<'py>,
    shift: u32,
    rows: usize,
) -> Result<Bound<'py, PyArray1<u64>>> {
    let (starts, ends) = (starts.as_slice()?, ends.as_slice()?);
    Ok(PyArray1::from_vec(py, py.detach(|| bulk::depth_histogram(&track.0, starts, ends, shift, rows))?))
}

#[pyfunction]
fn find_steps<'py>(py: Python<'py>, track: &Track, width: usize, threshold: f32) -> Result<Columns<'py>> {
    let steps = py.detach(|| bulk::find_steps(&track.0, width, threshold))?;
    Ok(columns(py, steps.iter().map(|step| (step.position, step.size))))
}

#[pyfunction]
fn likelihood_table(
    py: Python<'_>,
    means: Vec<f64>,
    sigma: f64,
    gamma: f64,
    rows: usize,
) -> Result<Bound<'_, PyArray2<f64>>> {
    let table = py.detach(|| bulk::likelihood_table(&means, sigma, gamma, rows))?;
    Ok(PyArray1::from_vec(py, table).reshape([rows, means.len()])?)
}

#[pyfunction]
fn walk_bases<'py>(
    py: Python<'py>,
    track: &Track,
    stretches: Vec<[i64; 2]>,
    table: PyReadonlyArray2<'py, f32>,
    shift: u32,
    walk: Walk,
) -> Result<Columns<'py>> {
    let (track, table) = (Arc::clone(&track.0), Table::new(table.as_slice()?, table.shape()[1], shift)?);
    let path = job::run(py, None, move |_| {
        Ok(walk_each(&stretches, |start, end| {
            let (depth, bases) = bulk::locate(&track, start, end)?;
            walk.search().path(&PackedScores { table: &table, depth, bases }, &walk.prior, walk.min_length)
        })?)
    })?;
    Ok(columns(py, path))
}

#[pyfunction]
fn walk_bins<'py>(
    py: Python<'py>,
    bins: (PyReadonlyArray1<'py, u32>, Floats<'py>),
    stretches: Vec<[i64; 2]>,
    table: PyReadonlyArray2<'py, f32>,
    shift: u32,
    walk: Walk,
) -> Result<Columns<'py>> {
    let (depths, widths) = (bins.0.as_slice()?, bins.1.as_slice()?);
    let table = Table::new(table.as_slice()?, table.shape()[1], shift)?;
    let path = py.detach(|| {
        walk_each(&stretches, |start, end| {
            let bins = within(start, end, depths.len().min(widths.len()))?;
            let scores = BinScores { table: &table, depths: &depths[bins.clone()], widths: &widths[bins] };
            walk.search().path(&scores, &walk.prior, walk.min_length)
        })
    })?;
    Ok(columns(py, path))
}

#[pyfunction]
fn walk_levels<'py>(
    py: Python<'py>,
    blocks: (Floats<'py>, Floats<'py>),
    stretches: Vec<[i64; 2]>,
    lines: Vec<[f32; 2]>,
    steps: (Integers<'py>, PyReadonlyArray1<'py, u32>, PyReadonlyArray3<'py, f64>),
    walk: Walk,
) -> Result<Columns<'py>> {
    let (depths, weights, states) = (blocks.0.as_slice()?, blocks.1.as_slice()?, lines.len());
    let (sites, kinds, priors) = (steps.0.as_slice()?, steps.1.as_slice()?, steps.2.as_slice()?);
    let has_priors = kinds.iter().all(|&kind| (kind as usize + 1) * states * states <= priors.len());
    require(sites.is_sorted() && sites.len() == kinds.len() && has_priors, "each site needs its priors")?;
    let path = py.detach(|| {
        walk_each(&stretches, |start, end| {
            let blocks = within(start, end, depths.len().min(weights.len()))?;
            let scores =
                LevelScores { depths: &depths[blocks.clone()], weights: &weights[blocks], lines: &lines };
            let own = sites.partition_point(|&site| site < start)..sites.partition_point(|&site| site < end);
            let sites = sites[own.clone()].iter().map(|site| (site - start) as usize).collect();
            let jumps = StepJumps { ordinary: walk.prior, sites, kinds: &kinds[own], priors, states };
            walk.search().path(&scores, &jumps, walk.min_length)
        })
    })?;
    Ok(columns(py, path))
}

/// The settings of a search, read from the attributes of the same names.
#[derive(FromPyObject)]
struct Walk {
    min_length: usize,
    prior: f64,
    is_scan: bool,
}

impl Walk {
    fn search(&self) -> Search {
        if self.is_scan { Search::Scan } else { Search::Network }
    }
}

/// The start and state of every segment, with each stretch walked on its own.
fn walk_each(
    stretches: &[[i64; 2]],
    path_of: impl Fn(i64, i64) -> std::result::Result<Vec<Segment>, Error> + Sync,
) -> std::result::Result<Vec<(i64, i64)>, Error> {
    let paths = stretches.par_iter().with_max_len(1).map(|&[start, end]| {
        let path = path_of(start, end)?.into_iter();
        Ok(path.map(|segment| (start + segment.start as i64, segment.state as i64)).collect())
    });
    Ok(paths.collect::<std::result::Result<Vec<Vec<_>>, Error>>()?.concat())
}

fn within(start: i64, end: i64, len: usize) -> std::result::Result<Range<usize>, Error> {
    require(0 <= start && start < end && end as usize <= len, "a stretch must lie within the arrays")?;
    Ok(start as usize..end as usize)
}

fn columns(py: Python<'_>, rows: impl IntoIterator<Item = (i64, i64)>) -> Columns<'_> {
    let (first, second) = rows.into_iter().unzip();
    (PyArray1::from_vec(py, first), PyArray1::from_vec(py, second))
}
