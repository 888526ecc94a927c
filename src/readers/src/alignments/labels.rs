//! Numbers barcodes, or a BED's contigs, in the order in which they appear.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hasher};

use foldhash::fast::RandomState;
use foldhash::quality::FixedState;

use super::header::text;
use crate::stream::fault::{Decoded, Fault};

/// Droplet libraries have a few million barcodes, background included.
const MAX_LABELS: usize = 20_000_000;
/// Barcodes and names of contigs have some tens of characters.
pub(super) const MAX_LABEL_BYTES: usize = 1000;

/// A 128-bit hash, which two of [`MAX_LABELS`] labels share with a chance of 10⁻²⁴.
///
/// Workers make these side by side, so the ordered step neither hashes text nor fetches it to compare.
pub(super) type Fingerprint = [u64; 2];

#[inline]
pub(super) fn fingerprint(label: &[u8]) -> Fingerprint {
    [0x243f_6a88_85a3_08d3, 0x1319_8a2e_0370_7344].map(|seed| {
        let mut hasher = FixedState::with_seed(seed).build_hasher();
        hasher.write(label);
        hasher.finish()
    })
}

#[derive(Default)]
pub(super) struct Labels {
    numbers: HashMap<Fingerprint, u32, RandomState>,
    pub names: Vec<String>,
}

impl Labels {
    #[inline]
    pub fn number(&mut self, fingerprint: &Fingerprint, label: &[u8]) -> Decoded<u32> {
        self.numbers.get(fingerprint).copied().map_or_else(|| self.add(*fingerprint, label), Ok)
    }

    #[cold]
    fn add(&mut self, fingerprint: Fingerprint, label: &[u8]) -> Decoded<u32> {
        if label.len() > MAX_LABEL_BYTES {
            return Err(Fault::past_limit("the length of a barcode or a contig's name", MAX_LABEL_BYTES));
        }
        if self.names.len() == MAX_LABELS {
            let cause = format!("the number of barcodes or contigs is past the limit of {MAX_LABELS}");
            return Err(Fault::Refused(cause, "check that --barcode-tag names the corrected cell barcode"));
        }
        let number = self.names.len() as u32;
        self.numbers.insert(fingerprint, number);
        self.names.push(text(label));
        Ok(number)
    }
}
