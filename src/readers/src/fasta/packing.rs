//! Packs letters into two bit planes, and notes the runs of unknown bases.

use std::ops::Range;

/// Letters wait until there are this many, so that packing runs over whole words, whatever the line length.
const BATCH: usize = 1 << 14;

#[derive(Default)]
pub struct Packer {
    waiting: Vec<u8>,
    words: Vec<[u64; 2]>,
    unknown: Vec<Range<u64>>,
}

impl Packer {
    /// The bases pushed so far.
    pub fn len(&self) -> u64 {
        self.words.len() as u64 * 64 + self.waiting.len() as u64
    }

    /// Appends `letters`, each one of `ACGTN` in either case.
    pub fn push(&mut self, letters: &[u8]) {
        self.waiting.extend_from_slice(letters);
        if self.waiting.len() >= BATCH {
            self.pack_whole_words();
        }
    }

    /// The words, and the unknown runs cut at the contigs' `ends`.
    pub fn finish(mut self, ends: impl Iterator<Item = u64>) -> (Vec<[u64; 2]>, Vec<Range<u64>>) {
        self.waiting.resize(self.waiting.len().next_multiple_of(64), b'A');
        self.pack_whole_words();
        let mut ends = ends.peekable();
        let mut unknown = Vec::with_capacity(self.unknown.len());
        for mut run in self.unknown {
            while let Some(end) = ends.next_if(|&end| end < run.end) {
                if end > run.start {
                    unknown.push(run.start..end);
                    run.start = end;
                }
            }
            unknown.push(run);
        }
        (self.words, unknown)
    }

    fn pack_whole_words(&mut self) {
        let (whole, rest) = self.waiting.as_chunks::<64>();
        for letters in whole {
            // In ASCII, bit 1 is set in C, G and N; bit 2 in G, T and N; and bit 3 in N alone.
            let has_unknown = letters.iter().fold(0, |any, letter| any | letter) & 8 != 0;
            let unknown = if has_unknown { plane(letters, 3) } else { 0 };
            note_runs(&mut self.unknown, self.words.len() as u64 * 64, unknown);
            self.words.push([plane(letters, 1) & !unknown, plane(letters, 2) & !unknown]);
        }
        self.waiting.drain(..self.waiting.len() - rest.len());
    }
}

/// One bit of each letter. The product gathers the lowest bits of eight bytes into the top byte.
fn plane(letters: &[u8; 64], bit: u32) -> u64 {
    letters.as_chunks::<8>().0.iter().fold(0, |plane, &eight| {
        let bits = (u64::from_le_bytes(eight) >> bit) & 0x0101_0101_0101_0101;
        plane >> 8 | bits.wrapping_mul(0x0102_0408_1020_4080) & 0xff << 56
    })
}

fn note_runs(runs: &mut Vec<Range<u64>>, offset: u64, mut bits: u64) {
    while bits != 0 {
        let first = bits.trailing_zeros();
        let past = first + (bits >> first).trailing_ones();
        let run = offset + u64::from(first)..offset + u64::from(past);
        match runs.last_mut() {
            Some(last) if last.end == run.start => last.end = run.end,
            _ => runs.push(run),
        }
        bits &= u64::MAX.unbounded_shl(past);
    }
}
