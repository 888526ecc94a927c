//! Distances between cells' profiles, for their tree.

use rayon::prelude::*;

use crate::simd::vectorised;
use crate::{Error, require};

/// Writes the mean absolute difference of each pair of rows, in the order of SciPy's condensed matrix.
///
/// # Errors
/// If `distances` does not have one place for each pair of rows of `width` values.
pub fn mean_differences(profiles: &[u8], width: usize, mut distances: &mut [f64]) -> Result<(), Error> {
    require((1..1 << 24).contains(&width), "a profile needs 1 to 16 million values")?;
    let rows: Vec<&[u8]> = profiles.chunks_exact(width).collect();
    require(2 * distances.len() + rows.len() == rows.len().pow(2), "each pair needs one distance")?;
    let outputs: Vec<&mut [f64]> =
        (0..rows.len()).rev().filter_map(|later| distances.split_off_mut(..later)).collect();
    outputs.into_par_iter().enumerate().for_each(|(index, output)| {
        vectorised(
            #[inline(always)]
            || {
                for (distance, other) in output.iter_mut().zip(&rows[index + 1..]) {
                    let mut sum = 0;
                    for (&a, &b) in rows[index].iter().zip(*other) {
                        sum += (i32::from(a) - i32::from(b)).unsigned_abs();
                    }
                    *distance = f64::from(sum) / width as f64;
                }
            },
        );
    });
    Ok(())
}
