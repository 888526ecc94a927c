//! Numbers barcodes, or a BED's contigs, in the order in which they appear.
//!
//! Between two batches, inflating pushes the table out of the cache, so look-ups cost mostly waiting. Unlike a
//! `HashMap`, this table tells where each label will be, so that a batch's slots can be fetched all at once.

use std::hash::{BuildHasher, Hasher};
use std::hint::black_box;
use std::mem;

use foldhash::quality::FixedState;

use super::batch::Batch;
use super::header::text;
use crate::stream::fault::{Decoded, Fault};

/// Droplet libraries have a few million barcodes, background included.
const MAX_LABELS: usize = 20_000_000;
/// Barcodes and names of contigs have some tens of characters.
pub(super) const MAX_LABEL_BYTES: usize = 1000;

/// A 96-bit hash, which any two of [`MAX_LABELS`] labels share with a chance below 10⁻¹⁴.
///
/// Workers make these side by side, so the ordered step neither hashes text nor fetches it to compare.
pub(super) type Fingerprint = [u32; 3];

#[inline]
pub(super) fn fingerprint(label: &[u8]) -> Fingerprint {
    let [first, second] = [0x243f_6a88_85a3_08d3, 0x1319_8a2e_0370_7344].map(|seed| {
        let mut hasher = FixedState::with_seed(seed).build_hasher();
        hasher.write(label);
        hasher.finish()
    });
    [first as u32, (first >> 32) as u32, second as u32]
}

const FREE: u32 = u32::MAX;

pub(super) struct Labels {
    /// Open addressing, in a power of two of slots of which at most half are taken.
    slots: Vec<(Fingerprint, u32)>,
    pub names: Vec<String>,
}

impl Default for Labels {
    fn default() -> Self {
        Self { slots: vec![([0; 3], FREE); 256], names: Vec::new() }
    }
}

impl Labels {
    /// Replaces `numbers` with that of each read's label.
    pub fn number_all(&mut self, batch: &Batch, numbers: &mut Vec<u32>) -> Decoded<()> {
        black_box(batch.fingerprints.iter().fold(0, |all, print| all ^ self.slots[self.home(print)].1));
        numbers.clear();
        for (fingerprint, (_, label)) in batch.fingerprints.iter().zip(batch.labelled()) {
            numbers.push(self.number(fingerprint, label)?);
        }
        Ok(())
    }

    #[inline]
    pub fn number(&mut self, fingerprint: &Fingerprint, label: &[u8]) -> Decoded<u32> {
        match self.slots[self.find(fingerprint)].1 {
            FREE => self.add(fingerprint, label),
            number => Ok(number),
        }
    }

    #[inline]
    fn home(&self, fingerprint: &Fingerprint) -> usize {
        fingerprint[0] as usize & (self.slots.len() - 1)
    }

    /// The slot that holds `fingerprint`, or the free one that is to.
    #[inline]
    fn find(&self, fingerprint: &Fingerprint) -> usize {
        let mut slot = self.home(fingerprint);
        while self.slots[slot].0 != *fingerprint && self.slots[slot].1 != FREE {
            slot = (slot + 1) & (self.slots.len() - 1);
        }
        slot
    }

    #[cold]
    fn add(&mut self, fingerprint: &Fingerprint, label: &[u8]) -> Decoded<u32> {
        if label.len() > MAX_LABEL_BYTES {
            return Err(Fault::past_limit("the length of a barcode or a contig's name", MAX_LABEL_BYTES));
        }
        if self.names.len() == MAX_LABELS {
            let cause = format!("the number of barcodes or contigs is past the limit of {MAX_LABELS}");
            return Err(Fault::Refused(cause, "check that --barcode-tag names the corrected cell barcode"));
        }
        let number = self.names.len() as u32;
        self.names.push(text(label));
        self.place((*fingerprint, number));
        if 2 * self.names.len() > self.slots.len() {
            let larger = vec![([0; 3], FREE); 2 * self.slots.len()];
            let mut taken = mem::replace(&mut self.slots, larger);
            // Cells have most of the reads, and come early. Placed first, they are found at the first try.
            taken.sort_unstable_by_key(|&(_, number)| number);
            taken[..self.names.len()].iter().for_each(|&entry| self.place(entry));
        }
        Ok(number)
    }

    fn place(&mut self, entry: (Fingerprint, u32)) {
        let slot = self.find(&entry.0);
        self.slots[slot] = entry;
    }
}
