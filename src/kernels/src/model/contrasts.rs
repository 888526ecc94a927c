//! How much each term of a bias differs between the halves of windows that double in size.

use rayon::prelude::*;

use crate::simd::vectorised;
use crate::{Error, require};

/// The windows of one size. Each joins two of the size before, and an odd one at the end is dropped.
pub struct Windows<'a> {
    /// The left half's share of each window.
    pub shares: &'a [f32],
    /// The windows whose contrasts are wanted.
    pub used: &'a [usize],
    /// The factor on each of those.
    pub factors: &'a [f32],
}

/// The left half less the right of each used window, times its factor, as terms × all sizes' used windows.
///
/// `terms` is terms × `bins`. A window's own value is the mean of its halves, by their shares.
///
/// # Errors
/// If the windows do not fit the bins.
pub fn term_contrasts(terms: &[f32], bins: usize, sizes: &[Windows]) -> Result<Vec<f32>, Error> {
    for (doublings, windows) in (1..).zip(sizes) {
        let count = bins.checked_shr(doublings).unwrap_or(0);
        let is_used =
            windows.used.len() == windows.factors.len() && windows.used.iter().all(|&at| at < count);
        require(windows.shares.len() == count && is_used, "the windows must halve the bins")?;
    }
    let width: usize = sizes.iter().map(|windows| windows.used.len()).sum();
    let mut contrasts = vec![0.0; terms.len() / bins.max(1) * width];
    let rows = contrasts.par_chunks_mut(width.max(1)).zip(terms.par_chunks(bins.max(1)));
    rows.for_each_init(<[Vec<f32>; 2]>::default, |[halves, joined], (row, term)| {
        vectorised(
            #[inline(always)]
            || {
                let mut row = row.iter_mut();
                for (size, windows) in sizes.iter().enumerate() {
                    let pairs = if size == 0 { term } else { &*halves }.as_chunks::<2>().0;
                    for ((&at, factor), contrast) in windows.used.iter().zip(windows.factors).zip(&mut row) {
                        *contrast = (pairs[at][0] - pairs[at][1]) * factor;
                    }
                    joined.clear();
                    joined.extend(
                        pairs
                            .iter()
                            .zip(windows.shares)
                            .map(|([left, right], share)| (left - right) * share + right),
                    );
                    std::mem::swap(halves, joined);
                }
            },
        );
    });
    Ok(contrasts)
}
