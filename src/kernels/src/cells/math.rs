//! Arithmetic that vectorises, and gives the same bits with any instruction set.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2};

const LANES: usize = 16;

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
    let mut series = 1.0 / 720.0;
    for factorial in [120.0, 24.0, 6.0, 2.0, 1.0, 1.0] {
        series = series * rest + 1.0 / factorial;
    }
    series * f32::from_bits(shifted.to_bits().wrapping_add(127) << 23)
}

/// Adding this leaves an `f32` no bits for a fraction.
const ROUNDER: f32 = (3 << 22) as f32;

/// The nearest integer to a value below 2²².
#[inline(always)]
pub fn round(value: f32) -> f32 {
    (value + ROUNDER) - ROUNDER
}

/// The sum of products, added in a fixed order.
#[inline(always)]
pub fn dot(left: &[f32], right: &[f32]) -> f64 {
    let ((left, left_rest), (right, right_rest)) = (left.as_chunks::<LANES>(), right.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in left.iter().zip(right) {
        for lane in 0..LANES {
            sums[lane] += a[lane] * b[lane];
        }
    }
    let rest: f32 = left_rest.iter().zip(right_rest).map(|(a, b)| a * b).sum();
    // Hides the sums' use, or the compiler narrows the loop above to suit the additions below.
    f64::from(std::hint::black_box(sums).iter().sum::<f32>() + rest)
}

/// Fills `sums` with 0 and then each running total of `values`.
#[inline(always)]
pub fn prefix_sums(values: &[f32], sums: &mut Vec<f64>) {
    sums.clear();
    sums.push(0.0);
    let mut total = 0.0;
    sums.extend(values.iter().map(|&value| {
        total += f64::from(value);
        total
    }));
}
