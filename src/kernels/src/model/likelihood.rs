//! The likelihood of a piece's mean in a state, given how far the piece before strayed from its own.
//!
//! Densities are relative to the peak of the piece's own noise, which all its states share.

use std::array::from_fn;

use super::{CopyScale, Kind, Piece, State};

/// The least factor that a piece contributes, so that some path always survives.
pub const FLOOR: f64 = 1e-100;
/// The highest correlation that waves give neighbouring residuals. Their measure supports no more.
const MOST_WAVE_CORRELATION: f64 = 0.8;
/// The same within a subclone or an amplicon, whose level is never quite even.
const MOST_CORRELATION: f64 = 0.95;
/// A residual predicts the next only up to this many standard deviations. Beyond, it is an outlier.
const MOST_CARRIED: f64 = 3.0;
/// The mean level of an artefact, in usual levels. Collapsed repeats reach about ten.
const ARTEFACT_LEVEL: f64 = 3.0;
/// The mean length, in bases, of an inherited variant or of one level of an artefact.
const SHORT_LENGTH: f64 = 1e6;
/// States whose likelihoods are worked out together.
const LANES: usize = 8;

/// How a piece fits a state.
pub struct Fit {
    /// The standardised residual.
    pub residual: f64,
    /// All of the likelihood but the residual's.
    pub factor: f64,
    /// The share of the residual's variance that is the state's spread.
    pub spread_share: f64,
}

impl Fit {
    pub fn new(piece: &Piece, state: &State, scale: CopyScale) -> Self {
        let flat = |factor: f64| Self { residual: 0.0, factor: factor.max(FLOOR), spread_share: 0.0 };
        if piece.weight <= 0.0 {
            return flat(f64::from(state.kind != Kind::Artefact));
        }
        let rarity = || (-piece.length / SHORT_LENGTH).exp().max(FLOOR);
        if state.kind == Kind::Artefact {
            let mean = ARTEFACT_LEVEL * scale.level(piece.usual.max(1.0));
            let width = (std::f64::consts::TAU * piece.variance(piece.mean)).sqrt();
            return flat((width / mean).min(1.0) * (piece.artefact - piece.mean / mean).exp() * rarity());
        }
        // Taken midway, the variance makes a residual about normal on both sides of the level.
        let noise = piece.variance((piece.mean + state.level) / 2.0);
        let variance = noise + state.spread;
        Self {
            residual: (piece.mean - state.level) / variance.sqrt(),
            factor: (noise / variance).sqrt() * if state.kind == Kind::Inherited { rarity() } else { 1.0 },
            spread_share: state.spread / variance,
        }
    }
}

/// A Student t about what the residual before predicts.
#[derive(Clone, Copy)]
pub struct Prediction {
    correlation: f64,
    /// One over the variance that the correlation leaves, and over the degrees of freedom.
    precision: f64,
    peak: f64,
    power: i32,
}

impl Prediction {
    /// The prediction for a `piece` that shares waves with the one `before`, if any.
    pub fn new(before: Option<&Piece>, piece: &Piece) -> Self {
        let correlation = before.map_or(0.0, |before| {
            let spread = (before.variance(before.mean) * piece.variance(piece.mean)).sqrt();
            (piece.covariance * before.mean * piece.mean / spread).clamp(0.0, MOST_WAVE_CORRELATION)
        });
        // An odd number of degrees of freedom makes the density a whole power.
        Self::correlated(correlation, ((piece.tail + 1.0) / 2.0).round().clamp(1.0, 64.0) as i32)
    }

    /// The same, for two pieces that also share the unknown level of one subclone or amplicon.
    pub fn within_state(self, before: &Fit, fit: &Fit) -> Self {
        let waves = self.correlation * ((1.0 - before.spread_share) * (1.0 - fit.spread_share)).sqrt();
        let correlation = waves + (before.spread_share * fit.spread_share).sqrt();
        Self::correlated(correlation.min(MOST_CORRELATION), self.power)
    }

    fn correlated(correlation: f64, power: i32) -> Self {
        let unexplained = 1.0 - correlation * correlation;
        let precision = 1.0 / (unexplained * f64::from(2 * power - 1));
        Self { correlation, precision, peak: 1.0 / unexplained.sqrt(), power }
    }

    /// The likelihood of a `fit`, after a residual of `before`.
    #[inline(always)]
    pub fn likelihood(self, before: f64, fit: &Fit) -> f64 {
        fit.factor * self.densities(before, [fit.residual])[0]
    }

    /// The same for many fits, as their `residuals` and `factors`.
    #[inline(always)]
    pub fn likelihoods(self, before: f64, residuals: &[f64], factors: &[f64], likelihoods: &mut [f64]) {
        let ((whole, rest), (chunks, tail)) = (residuals.as_chunks::<LANES>(), likelihoods.as_chunks_mut());
        for (chunk, residuals) in chunks.iter_mut().zip(whole) {
            *chunk = self.densities(before, *residuals);
        }
        if !rest.is_empty() {
            let padded = from_fn::<_, LANES, _>(|at| rest.get(at).copied().unwrap_or(0.0));
            tail.iter_mut().zip(self.densities(before, padded)).for_each(|(own, density)| *own = density);
        }
        likelihoods.iter_mut().zip(factors).for_each(|(likelihood, factor)| *likelihood *= factor);
    }

    #[inline(always)]
    fn densities<const N: usize>(self, before: f64, mut residuals: [f64; N]) -> [f64; N] {
        let expected = self.correlation * before.clamp(-MOST_CARRIED, MOST_CARRIED);
        for residual in &mut residuals {
            *residual = 1.0 + (*residual - expected) * (*residual - expected) * self.precision;
        }
        // `powi` does not vectorise. A power that overflows is infinite, which leaves the floor.
        let (mut squares, mut powers, mut exponent) = (residuals, [1.0; N], self.power);
        while exponent > 0 {
            if exponent % 2 == 1 {
                powers.iter_mut().zip(squares).for_each(|(power, square)| *power *= square);
            }
            squares.iter_mut().for_each(|square| *square *= *square);
            exponent /= 2;
        }
        powers.iter_mut().for_each(|power| *power = self.peak * (1.0 / power.min(1.0 / FLOOR)));
        powers
    }
}
