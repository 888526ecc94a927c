//! The statistical core. Pieces and states cross as matrices, with a column for each field.

use depthcall_kernels::model::contrasts::{self, Windows};
use depthcall_kernels::model::{
    self, Alternative, Choices, CopyScale, Hints, Kind, Noise, Piece, Rescored, Signal, State,
};
use depthcall_kernels::require;
use numpy::{PyArray1, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use rayon::prelude::*;

use crate::error::Result;

type Values<'py> = PyReadonlyArray1<'py, f64>;
type Matrix<'py> = PyReadonlyArray2<'py, f64>;
type Flat<'py> = Bound<'py, PyArray1<f64>>;

const KINDS: [Kind; 5] = [Kind::Clonal, Kind::Subclonal, Kind::Amplified, Kind::Inherited, Kind::Artefact];
/// Small contigs are rescored together up to this many pieces, which spreads the cost of setting up.
const PIECES_AT_ONCE: usize = 64;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("ONE_COPY_SHARE", model::ONE_COPY_SHARE)?;
    module.add_function(wrap_pyfunction!(measure_noise, module)?)?;
    module.add_function(wrap_pyfunction!(noise_variances, module)?)?;
    module.add_function(wrap_pyfunction!(noise_terms, module)?)?;
    module.add_function(wrap_pyfunction!(term_contrasts, module)?)?;
    module.add_function(wrap_pyfunction!(state_table, module)?)?;
    module.add_function(wrap_pyfunction!(rescore, module)?)
}

/// A [`Noise`], read from the attributes of the same names.
#[derive(FromPyObject)]
struct NoiseFields {
    dispersion: f64,
    read_length: f64,
    stray: f64,
    shortest: f64,
    waves: Vec<f64>,
    tail: f64,
}

impl From<NoiseFields> for Noise {
    fn from(NoiseFields { dispersion, read_length, stray, shortest, waves, tail }: NoiseFields) -> Self {
        Self { dispersion, read_length, stray, shortest, waves, tail }
    }
}

#[pyfunction]
fn measure_noise(
    totals: (Values<'_>, Values<'_>, Option<Values<'_>>),
    runs: Vec<usize>,
    window: usize,
    doublings: usize,
    read_length: f64,
    stray: f64,
) -> Result<(f64, f64, Vec<f64>, f64)> {
    let (observed, weights) = (totals.0.as_slice()?, totals.1.as_slice()?);
    let fitted = totals.2.as_ref().map(Values::as_slice).transpose()?;
    let is_whole = observed.len() == weights.len() && fitted.is_none_or(|own| own.len() == weights.len());
    let is_tiled = runs.is_sorted() && runs.last().is_some_and(|last| last + 1 == weights.len());
    require(is_whole && is_tiled, "the runs must tile the totals")?;
    let signal = Signal { observed, weights, runs: &runs };
    let noise = Noise::measure(signal, fitted, window, doublings, read_length, stray);
    Ok((noise.dispersion, noise.shortest, noise.waves, noise.tail))
}

#[pyfunction]
fn noise_variances<'py>(
    py: Python<'py>,
    noise: NoiseFields,
    levels: Values<'_>,
    weights: Values<'_>,
) -> Result<Flat<'py>> {
    let (noise, pairs) = (Noise::from(noise), levels.as_slice()?.iter().zip(weights.as_slice()?));
    Ok(PyArray1::from_iter(py, pairs.map(|(&level, &weight)| noise.variance(level, weight))))
}

#[pyfunction]
fn noise_terms<'py>(py: Python<'py>, noise: NoiseFields, weights: Values<'_>) -> Result<Flat<'py>> {
    let mut pieces: Vec<_> =
        weights.as_slice()?.iter().map(|&weight| Piece { weight, ..Piece::default() }).collect();
    Noise::from(noise).describe(&mut pieces);
    Ok(PyArray1::from_iter(
        py,
        pieces.iter().flat_map(|piece| [piece.sampling, piece.wave, piece.covariance]),
    ))
}

type Singles<'py> = PyReadonlyArray1<'py, f32>;

#[pyfunction]
fn term_contrasts<'py>(
    py: Python<'py>,
    terms: PyReadonlyArray2<'_, f32>,
    sizes: Vec<(Singles<'_>, PyReadonlyArray1<'_, usize>, Singles<'_>)>,
) -> Result<Bound<'py, PyArray1<f32>>> {
    require(terms.is_c_contiguous(), "each term must be a row")?;
    let mut windows = Vec::new();
    for (shares, used, factors) in &sizes {
        windows.push(Windows {
            shares: shares.as_slice()?,
            used: used.as_slice()?,
            factors: factors.as_slice()?,
        });
    }
    let (bins, terms) = (terms.shape()[1], terms.as_slice()?);
    Ok(PyArray1::from_vec(py, py.detach(|| contrasts::term_contrasts(terms, bins, &windows))?))
}

#[pyfunction]
fn state_table<'py>(
    py: Python<'py>,
    pieces: Matrix<'_>,
    scale: [f64; 2],
    highest_clonal: usize,
    highest_subclonal: usize,
    has_alleles: bool,
) -> Result<Flat<'py>> {
    let choices = Choices { highest_clonal, highest_subclonal, has_alleles };
    let states = model::state_table(&read_pieces(&pieces)?, read_scale(scale)?, choices);
    let row = |state: State| {
        [f64::from(state.kind as u8), state.copies, state.minor, state.level, state.spread, state.odds]
    };
    Ok(PyArray1::from_iter(py, states.into_iter().flat_map(row)))
}

/// Hints as tables, for the pieces from `first` on.
struct Tables<'a> {
    first: usize,
    states: &'a [State],
    /// Pieces × states, or empty.
    evidence: &'a [f64],
    /// Pieces × `changes`, or empty.
    jump_odds: &'a [f64],
    changes: usize,
    /// The column of `jump_odds` for each two states.
    columns: &'a [usize],
}

impl Hints for Tables<'_> {
    fn add_evidence(&self, piece: usize, scores: &mut [f64]) {
        let row = self.evidence.iter().skip((self.first + piece) * self.states.len());
        scores.iter_mut().zip(row).for_each(|(score, evidence)| *score += evidence);
    }

    fn jump_odds(&self, piece: usize, from: usize, to: usize) -> f64 {
        let at = (self.first + piece) * self.changes + self.columns[from * self.states.len() + to];
        self.jump_odds.get(at).map_or(0.0, |odds| odds * self.states[from].change_odds(&self.states[to]))
    }

    fn has_jump_odds(&self, piece: usize) -> bool {
        self.jump_odds
            .iter()
            .skip((self.first + piece) * self.changes)
            .take(self.changes)
            .any(|&odds| odds > 0.0)
    }
}

#[pyfunction]
#[expect(clippy::too_many_arguments)]
fn rescore<'py>(
    py: Python<'py>,
    pieces: Matrix<'_>,
    states: Matrix<'_>,
    scale: [f64; 2],
    alternatives: Vec<[f64; 3]>,
    evidence: Matrix<'_>,
    jumps: (Matrix<'_>, Vec<usize>),
    path: Vec<usize>,
) -> Result<(Flat<'py>, Flat<'py>, f64)> {
    let (pieces, states, scale) = (read_pieces(&pieces)?, read_states(&states)?, read_scale(scale)?);
    let (evidence, jump_odds, columns) = (evidence.as_slice()?, jumps.0.as_slice()?, &jumps.1);
    let (count, changes) = (states.len(), jumps.0.shape()[1]);
    let is_shaped = columns.len() == count * count && [0, pieces.len() * count].contains(&evidence.len());
    require(count > 0 && is_shaped, "the hints must fit the pieces and the states")?;
    let is_last = states[..count - 1].iter().all(|state| state.kind != Kind::Artefact);
    require(is_last, "only the last state may be an artefact")?;
    let is_path = path.len() == pieces.len() && path.iter().all(|&state| state < count);
    require(path.is_empty() || is_path, "the path needs a state for each piece")?;
    let alternatives: Vec<_> = alternatives
        .into_iter()
        .map(|[probability, spacing, offset]| Alternative {
            probability,
            scale: CopyScale { spacing, offset },
        })
        .collect();
    let (rescored, segments) = py.detach(|| {
        let mut bounds = vec![0];
        for (at, piece) in pieces.iter().enumerate() {
            if piece.is_first && at >= bounds[bounds.len() - 1] + PIECES_AT_ONCE {
                bounds.push(at);
            }
        }
        bounds.push(pieces.len());
        let parts = bounds.par_windows(2).map(|pair| {
            let hints = Tables { first: pair[0], states: &states, evidence, jump_odds, changes, columns };
            model::rescore(&pieces[pair[0]..pair[1]], &states, scale, &hints)
        });
        let mut whole = Rescored::default();
        for part in parts.collect::<Vec<_>>() {
            whole.path.extend(part.path);
            whole.posterior.extend(part.posterior);
            whole.log_evidence += part.log_evidence;
        }
        if is_path {
            whole.path = path;
        }
        let segments = model::segments(&pieces, &states, &whole, scale, &alternatives);
        (whole, segments)
    });
    let rows = segments.into_iter().flat_map(|segment| {
        let ([low, high], first, state) =
            (segment.interval, segment.pieces.start as f64, segment.state as f64);
        [first, state, segment.mean, segment.copy_number, low, high, segment.error, segment.event_error]
    });
    Ok((PyArray1::from_iter(py, rows), PyArray1::from_vec(py, rescored.posterior), rescored.log_evidence))
}

fn read_scale([spacing, offset]: [f64; 2]) -> Result<CopyScale> {
    require(spacing > 0.0 && offset >= 0.0, "a copy must add to the level")?;
    Ok(CopyScale { spacing, offset })
}

fn rows<'a, const COLUMNS: usize>(matrix: &'a Matrix<'_>) -> Result<&'a [[f64; COLUMNS]]> {
    require(
        matrix.shape()[1] == COLUMNS && matrix.is_c_contiguous(),
        "the matrix needs a column for each field",
    )?;
    Ok(matrix.as_slice()?.as_chunks().0)
}

fn read_pieces(matrix: &Matrix<'_>) -> Result<Vec<Piece>> {
    let piece = |&row: &[f64; 14]| {
        let [first, mean, weight, length, jump, reversal, artefact, usual, baseline, noise @ ..] = row;
        let ([stray, sampling, wave, covariance, tail], is_first) = (noise, first > 0.0);
        Piece {
            is_first,
            mean,
            weight,
            length,
            jump,
            reversal,
            artefact,
            usual,
            baseline,
            stray,
            sampling,
            wave,
            covariance,
            tail,
        }
    };
    Ok(rows(matrix)?.iter().map(piece).collect())
}

fn read_states(matrix: &Matrix<'_>) -> Result<Vec<State>> {
    let state = |&[kind, copies, minor, level, spread, odds]: &[f64; 6]| State {
        kind: KINDS[(kind as usize).min(KINDS.len() - 1)],
        copies,
        minor,
        level,
        spread,
        odds,
    };
    Ok(rows(matrix)?.iter().map(state).collect())
}
