//! The tree of the cells, by complete linkage of their profiles.

use rayon::prelude::*;

use crate::{Error, require};

/// Rows that stay in the nearest cache while all later ones pass by.
const ROWS_AT_ONCE: usize = 8;

/// SciPy's linkage of the rows of `profiles`, as `[left, right, distance, size]`, in O(rows²) memory.
///
/// The distance of two rows is the mean absolute difference of their `width` values.
///
/// # Errors
/// If `width` is 0 or too large to sum.
pub fn linkage(profiles: &[u8], width: usize) -> Result<Vec<[f64; 4]>, Error> {
    require((1..1 << 24).contains(&width), "a profile needs 1 to 16 million values")?;
    let rows: Vec<&[u8]> = profiles.chunks_exact(width).collect();
    let mut distances = vec![0f32; rows.len() * rows.len().saturating_sub(1) / 2];
    let mut rest = &mut distances[..];
    let mut outputs: Vec<&mut [f32]> =
        (0..rows.len()).rev().filter_map(|later| rest.split_off_mut(..later)).collect();
    outputs.par_chunks_mut(ROWS_AT_ONCE).enumerate().for_each(|(band, outputs)| {
        let first = band * ROWS_AT_ONCE;
        for (later, other) in rows.iter().enumerate().skip(first + 1) {
            for (index, output) in (first..later).zip(outputs.iter_mut()) {
                output[later - index - 1] = distance(rows[index], other) as f32;
            }
        }
    });
    let tree = kodama::linkage(&mut distances, rows.len(), kodama::Method::Complete);
    let steps = tree.steps().iter().map(|step| {
        let distance = f64::from(step.dissimilarity) / width as f64;
        [step.cluster1 as f64, step.cluster2 as f64, distance, step.size as f64]
    });
    Ok(steps.collect())
}

/// The sum of the absolute differences. AVX2 has an instruction for it, which the compiler uses poorly.
fn distance(left: &[u8], right: &[u8]) -> u64 {
    let plain = |left: &[u8], right: &[u8]| -> u32 {
        left.iter().zip(right).map(|(&a, &b)| (i32::from(a) - i32::from(b)).unsigned_abs()).sum()
    };
    #[cfg(target_arch = "x86_64")]
    if let Some(simd) = pulp::x86::V3::try_new() {
        let ((left, left_rest), (right, right_rest)) = (left.as_chunks::<32>(), right.as_chunks::<32>());
        let sums: [u64; 4] = simd.vectorize(
            #[inline(always)]
            || {
                let mut sums = simd.splat_u64x4(0);
                for (&left, &right) in left.iter().zip(right) {
                    let own = simd.sum_of_absolute_differences_u8x32(pulp::cast(left), pulp::cast(right));
                    sums = simd.wrapping_add_u64x4(sums, own);
                }
                pulp::cast(sums)
            },
        );
        return sums.iter().sum::<u64>() + u64::from(plain(left_rest, right_rest));
    }
    plain(left, right).into()
}
