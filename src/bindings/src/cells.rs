//! The single-cell kernels, over a batch of cells. Each call takes milliseconds, so none needs a job.

use depthcall_kernels::cells::scale::Level;
use depthcall_kernels::cells::{Batch, Cell, breakpoints, curve, decode, distance, entropy, noise, scale};
use depthcall_kernels::require;
use numpy::{
    PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2, PyReadwriteArray2,
    PyUntypedArrayMethods,
};
use pyo3::prelude::*;
use rayon::prelude::*;

use crate::error::Result;

type Matrix<'py> = PyReadonlyArray2<'py, f32>;
type Arrays<'py, T> = Vec<Bound<'py, PyArray1<T>>>;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("GC_CURVE_FLOOR", entropy::CURVE_FLOOR)?;
    module.add_function(wrap_pyfunction!(expected_counts, module)?)?;
    module.add_function(wrap_pyfunction!(curve_derivatives, module)?)?;
    module.add_function(wrap_pyfunction!(gc_entropies, module)?)?;
    module.add_function(wrap_pyfunction!(cell_dispersions, module)?)?;
    module.add_function(wrap_pyfunction!(clip_spikes, module)?)?;
    module.add_function(wrap_pyfunction!(windowed_ratios, module)?)?;
    module.add_function(wrap_pyfunction!(segment_cells, module)?)?;
    module.add_function(wrap_pyfunction!(ploidy_likelihoods, module)?)?;
    module.add_function(wrap_pyfunction!(decode_cells, module)?)?;
    module.add_function(wrap_pyfunction!(profile_distances, module)?)
}

fn batch<'a>(counts: &'a Matrix<'_>, expected: &'a Matrix<'_>) -> Result<Batch<'a>> {
    Ok(Batch::new(counts.as_slice()?, expected.as_slice()?, counts.shape()[1])?)
}

fn arrays<T: numpy::Element>(py: Python<'_>, rows: Vec<Vec<T>>) -> Arrays<'_, T> {
    rows.into_iter().map(|row| PyArray1::from_vec(py, row)).collect()
}

#[pyfunction]
fn expected_counts<'py>(
    py: Python<'py>,
    exposure: PyReadonlyArray1<'_, f32>,
    terms: Matrix<'_>,
    coefficients: PyReadonlyArray2<'_, f64>,
    reads: Vec<f64>,
) -> Result<Bound<'py, PyArray2<f32>>> {
    let expected = PyArray2::zeros(py, [reads.len(), exposure.len()], false);
    let (exposure, coefficients) = (exposure.as_slice()?, coefficients.as_slice()?);
    let terms = curve::Terms::new(terms.as_slice()?, exposure.len())?;
    let mut writable = expected.readwrite();
    let output = writable.as_slice_mut()?;
    py.detach(|| curve::expect(exposure, &terms, coefficients, &reads, output))?;
    Ok(expected)
}

#[pyfunction]
fn curve_derivatives<'py>(
    py: Python<'py>,
    counts: Matrix<'_>,
    expected: Matrix<'_>,
    terms: Matrix<'_>,
    edges: Vec<Vec<usize>>,
) -> Result<(Arrays<'py, f64>, Arrays<'py, f64>)> {
    let (batch, terms) =
        (batch(&counts, &expected)?, curve::Terms::new(terms.as_slice()?, counts.shape()[1])?);
    let both = py.detach(|| batch.map(&edges, |cell, edges| curve::derivatives(cell, &terms, edges)))?;
    let (gradients, informations) = both.into_iter().unzip();
    Ok((arrays(py, gradients), arrays(py, informations)))
}

#[pyfunction]
fn gc_entropies<'py>(
    py: Python<'py>,
    counts: Matrix<'_>,
    expected: Matrix<'_>,
    offsets: PyReadonlyArray1<'_, f32>,
    searches: Vec<(usize, Vec<[f32; 2]>)>,
) -> Result<Arrays<'py, f64>> {
    let (batch, offsets) = (batch(&counts, &expected)?, offsets.as_slice()?);
    let work = |cell, (window, curves): &(usize, Vec<_>)| entropy::entropies(cell, offsets, *window, curves);
    Ok(arrays(py, py.detach(|| batch.map(&searches, work))?))
}

#[pyfunction]
fn cell_dispersions(
    py: Python<'_>,
    counts: Matrix<'_>,
    expected: Matrix<'_>,
    edges_and_windows: Vec<(Vec<usize>, Vec<usize>)>,
) -> Result<Vec<Vec<f64>>> {
    let batch = batch(&counts, &expected)?;
    Ok(py.detach(|| {
        batch.map(&edges_and_windows, |cell, (edges, windows)| noise::dispersions(cell, edges, windows))
    })?)
}

#[pyfunction]
fn clip_spikes(
    py: Python<'_>,
    mut counts: PyReadwriteArray2<'_, f32>,
    expected: Matrix<'_>,
    dispersions: Vec<f32>,
) -> Result<()> {
    let bins = counts.shape()[1];
    require(
        bins > 0 && counts.shape() == expected.shape(),
        "counts and expected counts must have one shape",
    )?;
    let rows = counts.as_slice_mut()?.par_chunks_mut(bins).zip(expected.as_slice()?.par_chunks(bins));
    py.detach(|| rows.zip(dispersions).for_each(|((x, e), dispersion)| noise::clip_spikes(x, e, dispersion)));
    Ok(())
}

#[pyfunction]
fn windowed_ratios<'py>(
    py: Python<'py>,
    counts: PyReadonlyArray1<'_, f32>,
    expected: PyReadonlyArray1<'_, f32>,
    window: usize,
) -> Result<Bound<'py, PyArray1<f64>>> {
    let cell = Cell::new(counts.as_slice()?, expected.as_slice()?)?;
    Ok(PyArray1::from_vec(py, py.detach(|| breakpoints::windowed_ratios(cell, window))))
}

#[pyfunction]
fn segment_cells(
    py: Python<'_>,
    counts: Matrix<'_>,
    expected: Matrix<'_>,
    contigs: Vec<usize>,
    searches: Vec<(usize, f64)>,
) -> Result<Vec<Vec<usize>>> {
    let batch = batch(&counts, &expected)?;
    let work = |cell, &(window, threshold): &_| breakpoints::segment(cell, &contigs, window, threshold);
    Ok(py.detach(|| batch.map(&searches, work))?)
}

#[pyfunction]
fn ploidy_likelihoods<'py>(
    py: Python<'py>,
    cells: Vec<Matrix<'_>>,
    ploidies: Vec<f32>,
    unevennesses: Vec<f32>,
    outliers: f32,
) -> Result<Arrays<'py, f64>> {
    let cells =
        cells.iter().map(|levels| Ok(levels.as_slice()?.as_chunks().0)).collect::<Result<Vec<&[Level]>>>()?;
    let work = |levels| {
        unevennesses
            .iter()
            .flat_map(|&unevenness| scale::log_likelihoods(levels, &ploidies, unevenness, outliers))
            .collect()
    };
    Ok(arrays(py, py.detach(|| cells.into_par_iter().map(work).collect())))
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Model {
    copies: Vec<i64>,
    gains: Vec<f32>,
    costs: Vec<f32>,
    guide: Vec<(usize, usize)>,
    jump: f64,
    follow: f64,
    anchor: f32,
    step: usize,
    cuts: Vec<usize>,
}

#[pyfunction]
fn decode_cells(
    py: Python<'_>,
    counts: Matrix<'_>,
    expected: Matrix<'_>,
    contigs: Vec<usize>,
    models: Vec<Model>,
) -> Result<Vec<(Vec<usize>, Vec<usize>)>> {
    let batch = batch(&counts, &expected)?;
    let convert = |Model { copies, gains, costs, guide, jump, follow, anchor, step, cuts }| decode::Model {
        copies,
        gains,
        costs,
        guide,
        jump,
        follow,
        anchor,
        step,
        cuts,
    };
    let models: Vec<_> = models.into_iter().map(convert).collect();
    let work = |cell, model: &_| Ok(decode::decode(cell, &contigs, model)?.into_iter().unzip());
    Ok(py.detach(|| batch.map(&models, work))?)
}

#[pyfunction]
fn profile_distances<'py>(
    py: Python<'py>,
    profiles: PyReadonlyArray2<'_, u8>,
) -> Result<Bound<'py, PyArray1<f64>>> {
    let (rows, width, profiles) = (profiles.shape()[0], profiles.shape()[1], profiles.as_slice()?);
    let distances = PyArray1::zeros(py, rows * rows.saturating_sub(1) / 2, false);
    let mut writable = distances.readwrite();
    let output = writable.as_slice_mut()?;
    py.detach(|| distance::mean_differences(profiles, width, output))?;
    Ok(distances)
}
