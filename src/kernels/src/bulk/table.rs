//! Deforester's likelihood table.

use libm::{erfc, exp, lgamma, log, log1p};

use crate::{Error, require};

/// The lowest log-probability, so that a spike cannot outweigh the bases around it.
pub const LOG_FLOOR: f64 = -30.0;

/// Past this many standard deviations, the Gaussian's mass is far below the floor.
const GAUSSIAN_REACH: f64 = 10.0;

/// `ln p(depth | state)` as `rows` depths × states, row by row, where each state has one of the `means`.
///
/// The true depth is negative binomial, with variance `mean + sigma²`. A Gaussian of standard deviation
/// `gamma` then spreads it over the observed depths from 0 up. Takes O(rows × states × gamma) time.
///
/// # Errors
/// If a parameter is negative or not finite.
pub fn likelihood_table(means: &[f64], sigma: f64, gamma: f64, rows: usize) -> Result<Vec<f64>, Error> {
    let is_valid = means.iter().chain([&sigma, &gamma]).all(|value| (0.0..1e9).contains(value));
    require(is_valid, "the means, sigma and gamma must be finite and at least 0")?;
    let reach = (GAUSSIAN_REACH * gamma).ceil() as usize;
    let mass_above = |offset: f64| erfc(offset / (gamma * std::f64::consts::SQRT_2)) / 2.0;
    let spread: Vec<f64> =
        (0..=reach).map(|offset| mass_above(offset as f64 - 0.5) - mass_above(offset as f64 + 0.5)).collect();

    let mut table = vec![0.0; rows * means.len()];
    for (state, &mean) in means.iter().enumerate() {
        let mut observed = vec![0.0; rows];
        for depth in 0..rows + reach {
            let mass = exp(log_negative_binomial(depth as f64, mean, sigma));
            if mass > exp(2.0 * LOG_FLOOR) {
                let share = mass / mass_above(-0.5 - depth as f64);
                for row in depth.saturating_sub(reach)..rows.min(depth + reach + 1) {
                    observed[row] += share * spread[row.abs_diff(depth)];
                }
            }
        }
        for (row, mass) in observed.into_iter().enumerate() {
            table[row * means.len() + state] = log(mass).max(LOG_FLOOR);
        }
    }
    Ok(table)
}

fn log_negative_binomial(count: f64, mean: f64, sigma: f64) -> f64 {
    if mean == 0.0 {
        return if count == 0.0 { 0.0 } else { f64::NEG_INFINITY };
    }
    let excess = sigma * sigma / mean;
    // Below this the Poisson limit is nearer the truth than a difference of two huge log-gammas.
    if excess < 1e-8 * mean {
        return count * log(mean) - mean - lgamma(count + 1.0);
    }
    let shape = mean / excess;
    lgamma(count + shape) - lgamma(shape) - lgamma(count + 1.0) + count * log(excess)
        - (count + shape) * log1p(excess)
}
