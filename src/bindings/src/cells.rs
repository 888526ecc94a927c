//! The single-cell kernels, over a batch of cells. Each call is brief, so none needs a job.

use depthcall_kernels::cells::bias::Tally;
use depthcall_kernels::cells::call::{self, Prior, Setting};
use depthcall_kernels::cells::candidates::Profile;
use depthcall_kernels::cells::curve::{self, Coefficients, Terms};
use depthcall_kernels::cells::first_pass::{self, Search};
use depthcall_kernels::cells::genome::{Genome, Reads, Rows};
use depthcall_kernels::cells::guide::Template;
use depthcall_kernels::cells::pseudobulk::{self, Member};
use depthcall_kernels::cells::{Batch, Cell, Grouped, breakpoints, clones, entropy, quality, tree};
use depthcall_kernels::{Error, require};
use numpy::{
    PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArrayDyn,
    PyReadwriteArray1, PyReadwriteArrayDyn, PyUntypedArrayMethods, ToPyArray,
};
use pyo3::prelude::*;
use rayon::prelude::*;

use crate::error::Result;

type Matrix<'py> = PyReadonlyArray2<'py, f32>;
type Array<'py, T> = Bound<'py, PyArray1<T>>;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("GC_CURVE_FLOOR", entropy::CURVE_FLOOR)?;
    module.add_class::<CellGenome>()?;
    module.add_class::<CellBlocks>()?;
    module.add_class::<CellCaller>()?;
    module.add_function(wrap_pyfunction!(add_cell_reads, module)?)?;
    module.add_function(wrap_pyfunction!(cell_curve, module)?)?;
    module.add_function(wrap_pyfunction!(segment_blocks, module)?)?;
    module.add_function(wrap_pyfunction!(cell_unevenness, module)?)?;
    module.add_function(wrap_pyfunction!(window_levels, module)?)?;
    module.add_function(wrap_pyfunction!(clone_worths, module)?)?;
    module.add_function(wrap_pyfunction!(bias_priors, module)?)?;
    module.add_function(wrap_pyfunction!(shrunk_bias, module)?)?;
    module.add_function(wrap_pyfunction!(cell_mapds, module)?)?;
    module.add_function(wrap_pyfunction!(gc_entropies, module)?)?;
    module.add_function(wrap_pyfunction!(windowed_ratios, module)?)?;
    module.add_function(wrap_pyfunction!(segment_cells, module)?)?;
    module.add_function(wrap_pyfunction!(link_profiles, module)?)
}

fn batch<'a>(counts: &'a Matrix<'_>, expected: &'a Matrix<'_>) -> Result<Batch<'a>> {
    Ok(Batch::new(counts.as_slice()?, expected.as_slice()?, counts.shape()[1])?)
}

/// One cell's reads in all bins.
#[derive(FromPyObject)]
enum Counts<'py> {
    U8(PyReadonlyArray1<'py, u8>),
    U16(PyReadonlyArray1<'py, u16>),
    U32(PyReadonlyArray1<'py, u32>),
    F32(PyReadonlyArray1<'py, f32>),
    F64(PyReadonlyArray1<'py, f64>),
}

fn reads<'a>(cells: &'a [Counts<'_>]) -> Result<Vec<Reads<'a>>> {
    let borrow = |cell: &'a Counts<'_>| {
        Ok(match cell {
            Counts::U8(array) => Reads::U8(array.as_slice()?),
            Counts::U16(array) => Reads::U16(array.as_slice()?),
            Counts::U32(array) => Reads::U32(array.as_slice()?),
            Counts::F32(array) => Reads::F32(array.as_slice()?),
            Counts::F64(array) => Reads::F64(array.as_slice()?),
        })
    };
    cells.iter().map(borrow).collect()
}

#[pyfunction]
fn add_cell_reads(
    py: Python<'_>,
    cells: Vec<Counts<'_>>,
    mut totals: PyReadwriteArray1<'_, f64>,
) -> Result<()> {
    let (cells, totals) = (reads(&cells)?, totals.as_slice_mut()?);
    Ok(py.detach(|| pseudobulk::add_reads(&cells, totals))?)
}

/// The usable bins. Their arrays stay NumPy's, as copying them takes as long as calling a cell.
#[pyclass(frozen)]
struct CellGenome {
    rows: Rows,
    exposure: Py<PyArray1<f32>>,
    terms: Py<PyArray2<f32>>,
    bases: Py<PyArray1<i64>>,
    contigs: Vec<usize>,
}

impl CellGenome {
    /// Does `work` on the genome, without the GIL.
    fn detached<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&Genome<'_>) -> std::result::Result<T, Error> + Send,
    ) -> Result<T> {
        let (exposure, terms) = (self.exposure.bind(py).readonly(), self.terms.bind(py).readonly());
        let bases = self.bases.bind(py).readonly();
        let genome = Genome {
            rows: &self.rows,
            exposure: exposure.as_slice()?,
            terms: Terms::new(terms.as_slice()?, self.rows.bins())?,
            bases: bases.as_slice()?,
            contigs: &self.contigs,
        };
        Ok(py.detach(|| work(&genome.checked()?))?)
    }
}

#[pymethods]
impl CellGenome {
    #[new]
    fn new(
        rows: PyReadonlyArray1<'_, u32>,
        exposure: Py<PyArray1<f32>>,
        terms: Py<PyArray2<f32>>,
        bases: Py<PyArray1<i64>>,
        contigs: Vec<usize>,
    ) -> Result<Self> {
        Ok(Self { rows: Rows::new(rows.as_slice()?), exposure, terms, bases, contigs })
    }

    fn fit<'py>(
        &self,
        py: Python<'py>,
        cells: Vec<Counts<'_>>,
        precisions: Coefficients,
        blocks: Vec<usize>,
        search: (Vec<usize>, f64, f64),
    ) -> Result<(Array<'py, f64>, Array<'py, f32>)> {
        let cells = reads(&cells)?;
        let search = Search { contigs: &search.0, window_reads: search.1, threshold: search.2 };
        let fits: Vec<_> = self.detached(py, |genome| {
            let fit =
                |cell: &mut _, reads| first_pass::fit(reads, genome, &precisions, &blocks, &search, cell);
            cells.into_par_iter().map_init(Grouped::default, fit).collect()
        })?;
        let (mut numbers, mut sums) = (Vec::new(), Vec::new());
        for fit in fits {
            numbers.extend([fit.depth, fit.fullest].map(f64::from).into_iter().chain(fit.coefficients));
            sums.extend(fit.blocks.counts.into_iter().chain(fit.blocks.expected));
        }
        Ok((PyArray1::from_vec(py, numbers), PyArray1::from_vec(py, sums)))
    }

    #[expect(clippy::too_many_arguments)]
    fn add_members(
        &self,
        py: Python<'_>,
        cells: Vec<Counts<'_>>,
        curves: Vec<Coefficients>,
        groups: Vec<usize>,
        factors: PyReadonlyArrayDyn<'_, f32>,
        blocks: Vec<usize>,
        mut sums: PyReadwriteArrayDyn<'_, f32>,
    ) -> Result<()> {
        let factors = factors.as_slice()?.as_chunks().0.chunks(blocks.len().max(2) - 1);
        let members: Vec<_> = (reads(&cells)?.into_iter().zip(&curves).zip(groups).zip(factors))
            .map(|(((reads, coefficients), group), factors)| Member { reads, coefficients, group, factors })
            .collect();
        let sums = sums.as_slice_mut()?;
        self.detached(py, |genome| pseudobulk::add_members(&members, genome, &blocks, sums))
    }
}

#[pyfunction]
fn cell_curve<'py>(
    py: Python<'py>,
    exposure: PyReadonlyArray1<'_, f32>,
    terms: Matrix<'_>,
    coefficients: Coefficients,
) -> Result<Array<'py, f32>> {
    let exposure = exposure.as_slice()?;
    let (terms, mut row) = (Terms::new(terms.as_slice()?, exposure.len())?, vec![0.0; exposure.len()]);
    py.detach(|| curve::expect(exposure, &terms, &coefficients, 0, &mut row));
    Ok(PyArray1::from_vec(py, row))
}

#[pyfunction]
fn segment_blocks<'py>(
    py: Python<'py>,
    counts: Matrix<'_>,
    expected: Matrix<'_>,
    search: (Vec<usize>, f64, f64),
) -> Result<(Array<'py, usize>, Array<'py, f64>)> {
    let (batch, (cells, blocks)) = (batch(&counts, &expected)?, (counts.shape()[0], counts.shape()[1]));
    let search = Search { contigs: &search.0, window_reads: search.1, threshold: search.2 };
    let found = py.detach(|| batch.map(&vec![(); cells], |cell, ()| search.segment(cell)))?;
    let ends = found
        .iter()
        .enumerate()
        .flat_map(|(cell, own)| own.0[1..].iter().map(move |end| cell * blocks + end));
    Ok((
        PyArray1::from_iter(py, [0].into_iter().chain(ends)),
        PyArray1::from_iter(py, found.iter().map(|own| own.1)),
    ))
}

#[pyfunction]
fn cell_unevenness(
    py: Python<'_>,
    counts: Matrix<'_>,
    expected: Matrix<'_>,
    contigs: Vec<usize>,
    window: usize,
) -> Result<Vec<f64>> {
    let (batch, windows) = (batch(&counts, &expected)?, vec![window; counts.shape()[0]]);
    Ok(py.detach(|| batch.map(&windows, |cell, &window| quality::unevenness(cell, &contigs, window)))?)
}

#[pyfunction]
fn cell_mapds(
    py: Python<'_>,
    counts: Matrix<'_>,
    expected: Matrix<'_>,
    windows: Vec<usize>,
    bases: PyReadonlyArray1<'_, i64>,
) -> Result<Vec<[f64; 4]>> {
    let (batch, cells, bases) = (batch(&counts, &expected)?, vec![(); counts.shape()[0]], bases.as_slice()?);
    Ok(py.detach(|| batch.map(&cells, |cell, ()| quality::mapds(cell, &windows, bases)))?)
}

#[pyfunction]
fn window_levels<'py>(
    py: Python<'py>,
    counts: Matrix<'_>,
    expected: Matrix<'_>,
    places: Vec<usize>,
    windows: usize,
) -> Result<Array<'py, f64>> {
    let (batch, cells) = (batch(&counts, &expected)?, vec![(); counts.shape()[0]]);
    let levels = py.detach(|| batch.map(&cells, |cell, ()| cell.levels(&places, windows)))?;
    Ok(PyArray1::from_vec(py, levels.concat()))
}

#[pyfunction]
fn clone_worths(py: Python<'_>, gains: Matrix<'_>, fewest: usize) -> Result<Vec<[f64; 2]>> {
    let rows = gains.as_slice()?.par_chunks(gains.shape()[1].max(1));
    Ok(py.detach(|| rows.map(|row| clones::worth(row, fewest)).collect::<std::result::Result<_, _>>())?)
}

fn tally<'a>(rows: &[f64], widths: &'a [usize]) -> std::result::Result<Tally<'a>, Error> {
    let (observed, expected) = rows.split_at(rows.len() / 2);
    Tally::new(observed, expected, widths)
}

#[pyfunction]
fn bias_priors(
    py: Python<'_>,
    first: PyReadonlyArray2<'_, f64>,
    second: PyReadonlyArray2<'_, f64>,
    widths: Vec<usize>,
) -> Result<Vec<[f64; 2]>> {
    let (first, second) = (first.as_slice()?, second.as_slice()?);
    Ok(py.detach(|| tally(first, &widths)?.compared(&tally(second, &widths)?))?)
}

#[pyfunction]
fn shrunk_bias<'py>(
    py: Python<'py>,
    rows: PyReadonlyArray2<'_, f64>,
    widths: Vec<usize>,
    priors: Vec<[f64; 2]>,
) -> Result<Array<'py, f64>> {
    let rows = rows.as_slice()?;
    Ok(PyArray1::from_vec(py, py.detach(|| tally(rows, &widths)?.shrunk(&priors))?))
}

/// All cells in blocks.
#[pyclass(frozen)]
struct CellBlocks(clones::Blocks);

#[pymethods]
impl CellBlocks {
    #[new]
    fn new(
        py: Python<'_>,
        counts: Matrix<'_>,
        expected: Matrix<'_>,
        ploidies: Vec<f64>,
        contigs: Vec<usize>,
        chunks: Vec<usize>,
        highest: u8,
    ) -> Result<Self> {
        let cells = batch(&counts, &expected)?.map(&ploidies, |cell, &ploidy| Ok((cell, ploidy)))?;
        Ok(Self(py.detach(|| clones::Blocks::new(&cells, contigs, chunks, highest))?))
    }

    fn own<'py>(&self, py: Python<'py>) -> Array<'py, u8> {
        PyArray1::from_vec(py, self.0.own())
    }

    fn misfits<'py>(
        &self,
        py: Python<'py>,
        profiles: Matrix<'_>,
        cells: Vec<usize>,
        cap: Option<f32>,
    ) -> Result<Array<'py, f32>> {
        let profiles = profiles.as_slice()?;
        Ok(PyArray1::from_vec(py, py.detach(|| self.0.misfits(profiles, &cells, cap))?))
    }

    fn pooled<'py>(&self, py: Python<'py>, cells: Vec<usize>) -> Result<[Array<'py, f32>; 2]> {
        Ok(self.0.pooled(&cells)?.map(|sums| PyArray1::from_vec(py, sums)))
    }

    fn consensus<'py>(
        &self,
        py: Python<'py>,
        groups: Vec<Vec<usize>>,
        parents: PyReadonlyArray2<'_, u8>,
    ) -> Result<Array<'py, u8>> {
        let parents = parents.as_slice()?;
        Ok(PyArray1::from_vec(py, py.detach(|| self.0.consensus(&groups, parents))?))
    }
}

/// A cell's ploidy, its alternatives, and the indices of its baseline and of its clones.
type Known = (f64, Vec<[f64; 2]>, usize, Vec<usize>);
/// Flat rows of the segments, and of the cells.
type Calls<'py> = (Array<'py, f64>, Array<'py, f64>);

/// What the calls of all cells share.
#[pyclass(frozen)]
struct CellCaller {
    genome: Py<CellGenome>,
    clean_bases: Vec<f64>,
    gaps: Vec<usize>,
    windows: Vec<usize>,
    penalty: f64,
    baselines: Vec<Profile>,
    clones: Vec<Template>,
}

impl CellCaller {
    fn call(
        &self,
        genome: &Genome<'_>,
        cell: Cell<'_>,
        known: &Known,
        is_sum: bool,
    ) -> std::result::Result<(Vec<f64>, Vec<f64>), Error> {
        let (ploidy, alternatives, baseline, labels) = known;
        let is_known = *baseline < self.baselines.len() && labels.iter().all(|&at| at < self.clones.len());
        require(is_known, "there is no such baseline or clone")?;
        let clones: Vec<_> = labels.iter().map(|&label| &self.clones[label]).collect();
        let prior = Prior {
            ploidy: *ploidy,
            alternatives,
            baseline: &self.baselines[*baseline],
            clones: &clones,
            is_sum,
        };
        let (contigs, bases) = (genome.contigs, genome.bases);
        let setting = Setting {
            contigs,
            bases,
            clean_bases: &self.clean_bases,
            gaps: &self.gaps,
            penalty: self.penalty,
        };
        let found = call::call(cell, &setting, &prior)?;
        let segments = found.rows.iter().flat_map(|row| {
            let (own, is_artefact) = (&row.segment, f64::from(row.is_artefact));
            let ([low, high], first) = (own.interval, row.first as f64);
            [
                first,
                own.copy_number,
                row.fractional,
                low,
                high,
                own.error,
                own.event_error,
                row.baseline,
                is_artefact,
            ]
        });
        let label = labels.get(found.clone).map_or(-1.0, |&label| label as f64);
        let mapds = quality::mapds(cell, &self.windows, bases)?;
        Ok((segments.collect(), [[label, found.dispersion].as_slice(), &mapds].concat()))
    }
}

fn joined(py: Python<'_>, calls: Vec<(Vec<f64>, Vec<f64>)>) -> Calls<'_> {
    let (segments, cells): (Vec<_>, Vec<_>) = calls.into_iter().unzip();
    (segments.concat().to_pyarray(py), cells.concat().to_pyarray(py))
}

#[pymethods]
impl CellCaller {
    #[new]
    #[expect(clippy::type_complexity)]
    fn new(
        genome: Py<CellGenome>,
        clean_bases: PyReadonlyArray1<'_, f64>,
        gaps: Vec<usize>,
        windows: Vec<usize>,
        penalty: f64,
        baselines: Vec<(Vec<usize>, Vec<f64>)>,
        clones: Vec<((Vec<usize>, Vec<f64>), Vec<bool>, f64)>,
    ) -> Self {
        let profile = |(edges, copies)| Profile { edges, copies };
        let clone =
            |(own, is_variable, log_share)| Template { profile: profile(own), is_variable, log_share };
        let (baselines, clones) = (baselines.into_iter().map(profile), clones.into_iter().map(clone));
        let clean_bases = clean_bases.as_array().to_vec();
        Self {
            genome,
            clean_bases,
            gaps,
            windows,
            penalty,
            baselines: baselines.collect(),
            clones: clones.collect(),
        }
    }

    fn call_cells<'py>(
        &self,
        py: Python<'py>,
        cells: Vec<Counts<'_>>,
        curves: Vec<Coefficients>,
        known: Vec<Known>,
    ) -> Result<Calls<'py>> {
        let cells = reads(&cells)?;
        let calls = self.genome.get().detached(py, |genome| {
            // Borrowed, since memory that one thread frees for another makes their allocators wait.
            let work = |cell: &mut Grouped, (&reads, curve, known)| {
                genome.gather(reads, cell)?;
                genome.spread(curve, cell);
                self.call(genome, cell.cell(), known, false)
            };
            (&cells, &curves, &known).into_par_iter().map_init(Grouped::default, work).collect()
        })?;
        Ok(joined(py, calls))
    }

    fn call_sums<'py>(
        &self,
        py: Python<'py>,
        counts: Matrix<'_>,
        expected: Matrix<'_>,
        known: Vec<Known>,
    ) -> Result<Calls<'py>> {
        let batch = batch(&counts, &expected)?;
        let work =
            |genome: &Genome<'_>| batch.map(&known, |cell, known| self.call(genome, cell, known, true));
        Ok(joined(py, self.genome.get().detached(py, work)?))
    }
}

#[pyfunction]
fn gc_entropies<'py>(
    py: Python<'py>,
    counts: Matrix<'_>,
    expected: Matrix<'_>,
    offsets: PyReadonlyArray1<'_, f32>,
    searches: Vec<(usize, Vec<[f32; 2]>)>,
) -> Result<Array<'py, f64>> {
    let (batch, offsets) = (batch(&counts, &expected)?, offsets.as_slice()?);
    let work = |cell, (window, curves): &(usize, Vec<_>)| entropy::entropies(cell, offsets, *window, curves);
    Ok(py.detach(|| batch.map(&searches, work))?.concat().to_pyarray(py))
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
fn link_profiles<'py>(py: Python<'py>, profiles: PyReadonlyArray2<'_, u8>) -> Result<Array<'py, f64>> {
    let (width, profiles) = (profiles.shape()[1], profiles.as_slice()?);
    Ok(py.detach(|| tree::linkage(profiles, width))?.as_flattened().to_pyarray(py))
}
