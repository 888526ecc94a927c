//! Arithmetic that vectorises, and gives the same bits with any instruction set.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2};

use crate::simd::vectorised;

/// The values that the widest vector holds. Narrower ones take several turns, in the same order.
pub const LANES: usize = 16;
pub type Lanes = [f32; LANES];

/// The natural logarithm of a positive normal number, to about 10⁻¹³.
#[inline(always)]
pub fn ln(value: f64) -> f64 {
    const MANTISSA_BITS: u32 = 52;
    const TWO_TO_52: f64 = (1u64 << MANTISSA_BITS) as f64;
    // Splits the value into 2^exponent × a mantissa between √½ and √2.
    let shifted = value.to_bits() + (1f64.to_bits() - FRAC_1_SQRT_2.to_bits());
    let exponent = f64::from_bits(TWO_TO_52.to_bits() | (shifted >> MANTISSA_BITS)) - (TWO_TO_52 + 1023.0);
    let mantissa = f64::from_bits((shifted & ((1 << MANTISSA_BITS) - 1)) + FRAC_1_SQRT_2.to_bits());
    let s = (mantissa - 1.0) / (mantissa + 1.0);
    let mut series = 2.0 / 15.0;
    for odd in [13.0, 11.0, 9.0, 7.0, 5.0, 3.0, 1.0] {
        series = series * (s * s) + 2.0 / odd;
    }
    exponent * LN_2 + s * series
}

/// The exponential to about 10⁻⁶, with its argument held within ±60.
#[inline(always)]
pub fn exp(value: f32) -> f32 {
    let value = value.clamp(-60.0, 60.0);
    let shifted = value * std::f32::consts::LOG2_E + ROUNDER;
    let rest = value - (shifted - ROUNDER) * std::f32::consts::LN_2;
    // Taylor's series by Estrin's scheme, whose products need not wait for each other.
    let square = rest * rest;
    let high = (1.0 / 24.0 + rest * (1.0 / 120.0)) + square * (1.0 / 720.0);
    let series = ((1.0 + rest) + square * (0.5 + rest * (1.0 / 6.0))) + (square * square) * high;
    series * f32::from_bits(shifted.to_bits().wrapping_add(127) << 23)
}

/// Adding this leaves an `f32` no bits for a fraction.
const ROUNDER: f32 = (3 << 22) as f32;

/// The nearest integer to a value below 2²².
#[inline(always)]
pub fn round(value: f32) -> f32 {
    (value + ROUNDER) - ROUNDER
}

/// The sum of the lanes. It is never inlined, or the compiler narrows the loop that filled them.
#[inline(never)]
pub fn total(lanes: Lanes) -> f64 {
    (0..4).map(|lane| f64::from((lanes[lane] + lanes[lane + 4]) + (lanes[lane + 8] + lanes[lane + 12]))).sum()
}

/// The sum, added in a fixed order.
#[inline(always)]
pub fn sum(values: &[f32]) -> f64 {
    let mut sum = 0.0;
    // Short pieces keep the rounding of `f32` small.
    for piece in values.chunks(64 * LANES) {
        let (whole, rest) = piece.as_chunks::<LANES>();
        let mut sums = [0.0; LANES];
        for values in whole {
            for lane in 0..LANES {
                sums[lane] += values[lane];
            }
        }
        sum += total(sums) + f64::from(rest.iter().sum::<f32>());
    }
    sum
}

/// The sum of up to some hundred `values`, which [`sum`] is slow to finish.
#[inline(always)]
pub fn short_sum(values: &[f32]) -> f32 {
    let (whole, rest) = values.as_chunks::<4>();
    let mut sums = [0.0; 4];
    for values in whole {
        for lane in 0..4 {
            sums[lane] += values[lane];
        }
    }
    rest.iter().fold((sums[0] + sums[2]) + (sums[1] + sums[3]), |sum, value| sum + value)
}

/// Adds each of the `values` to its one of the `totals`.
pub fn add_to(totals: &mut [f64], values: &[f32]) {
    vectorised(
        #[inline(always)]
        || {
            for (total, &value) in totals.iter_mut().zip(values) {
                *total += f64::from(value);
            }
        },
    );
}

/// The natural logarithm of a positive normal number, to about 10⁻⁵, with no division.
#[inline(always)]
pub fn ln_single(value: f32) -> f32 {
    /// Least-squares polynomial for `ln(1 + x) / x` where `1 + x` is between √½ and √2, highest power first.
    const SERIES: [f32; 6] = [-0.141709, 0.218190, -0.253650, 0.332759, -0.499923, 1.000003];
    let shifted = value.to_bits().wrapping_add(1f32.to_bits() - std::f32::consts::FRAC_1_SQRT_2.to_bits());
    let exponent = ((shifted >> 23) as i32 - 127) as f32;
    let x = f32::from_bits((shifted & 0x7f_ffff) + std::f32::consts::FRAC_1_SQRT_2.to_bits()) - 1.0;
    let mut series = SERIES[0];
    for coefficient in &SERIES[1..] {
        series = series * x + coefficient;
    }
    exponent * std::f32::consts::LN_2 + x * series
}
