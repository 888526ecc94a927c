//! A contig's depth as a list of pages, and the builder that streams into it.

use std::iter;
use std::ops::Range;

use crate::page::{PAGE_BASES, Page};

/// Depth for each base, in about 0.4 bytes a base at 30x.
#[derive(Debug, Default)]
pub struct PackedDepth {
    pages: Vec<Page>,
    len: usize,
}

impl PackedDepth {
    /// Joins pages that were packed apart. The last may be padded past `len`.
    ///
    /// # Panics
    /// If `len` bases do not end in the last page.
    pub fn from_pages(pages: Vec<Page>, len: usize) -> Self {
        assert_eq!(pages.len(), len.div_ceil(PAGE_BASES));
        Self { pages, len }
    }

    /// The number of bases.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there is no base.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The memory that the pages take.
    pub fn packed_bytes(&self) -> usize {
        self.pages.iter().map(Page::packed_bytes).sum()
    }

    /// Unpacks the page at `index` into `buffer`, and returns its bases. Past the end there are none.
    pub fn unpack_page<'a>(&self, index: usize, buffer: &'a mut [u32; PAGE_BASES]) -> &'a [u32] {
        let Some(page) = self.pages.get(index) else { return &[] };
        page.unpack(buffer);
        &buffer[..PAGE_BASES.min(self.len - index * PAGE_BASES)]
    }

    /// Calls `visit` on the consecutive slices that make up `bases`, cut off at the end of the data.
    #[inline(always)]
    pub fn for_each_slice(&self, bases: Range<usize>, mut visit: impl FnMut(&[u32])) {
        let mut buffer = [0; PAGE_BASES];
        let (mut at, end) = (bases.start, bases.end.min(self.len));
        while at < end {
            let page = &self.unpack_page(at / PAGE_BASES, &mut buffer)[at % PAGE_BASES..];
            let slice = &page[..page.len().min(end - at)];
            visit(slice);
            at += slice.len();
        }
    }

    /// The depth of `bases`, cut off at the end of the data.
    pub fn unpack(&self, bases: Range<usize>) -> Vec<u32> {
        let mut depth = Vec::new();
        self.for_each_slice(bases, |slice| depth.extend_from_slice(slice));
        depth
    }
}

/// Builds a [`PackedDepth`] from left to right, holding one page unpacked.
#[derive(Debug, Default)]
pub struct Packer {
    pages: Vec<Page>,
    pending: Vec<u32>,
}

impl Packer {
    /// The number of bases so far.
    pub fn len(&self) -> usize {
        self.pages.len() * PAGE_BASES + self.pending.len()
    }

    /// Whether there is no base yet.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Appends one base for each value.
    pub fn extend(&mut self, mut depth: &[u32]) {
        while !depth.is_empty() {
            let (now, later) = depth.split_at(depth.len().min(PAGE_BASES - self.pending.len()));
            self.pending.extend_from_slice(now);
            self.pack_if_full();
            depth = later;
        }
    }

    /// Appends `bases` bases of the same depth.
    #[inline]
    pub fn push_run(&mut self, depth: u32, mut bases: usize) {
        while bases > 0 {
            if self.pending.is_empty() && bases >= PAGE_BASES {
                self.push_flat_pages(depth, bases / PAGE_BASES);
                bases %= PAGE_BASES;
            }
            let now = bases.min(PAGE_BASES - self.pending.len());
            self.pending.resize(self.pending.len() + now, depth);
            self.pack_if_full();
            bases -= now;
        }
    }

    /// Packs the last page.
    pub fn finish(mut self) -> PackedDepth {
        let len = self.len();
        if let Some(&last) = self.pending.last() {
            self.push_run(last, PAGE_BASES - self.pending.len());
        }
        PackedDepth::from_pages(self.pages, len)
    }

    /// Inlined, its page on the stack would slow every short run.
    #[inline(never)]
    fn push_flat_pages(&mut self, depth: u32, pages: usize) {
        self.pages.extend(iter::repeat_n(Page::pack(&[depth; PAGE_BASES]), pages));
    }

    #[inline]
    fn pack_if_full(&mut self) {
        if let Some(page) = self.pending.first_chunk() {
            self.pages.push(Page::pack(page));
            self.pending.clear();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changes_of_every_width_come_back() {
        let depth: Vec<u32> =
            (0..40_000u32).map(|i| i.wrapping_mul(2_654_435_761) >> (i / 1024 % 32)).collect();
        let mut packer = Packer::default();
        depth.chunks(1000).for_each(|chunk| packer.extend(chunk));
        let packed = packer.finish();
        assert_eq!(packed.unpack(0..usize::MAX), depth);
        assert_eq!(packed.unpack(16_000..33_000), depth[16_000..33_000]);
    }

    #[test]
    fn runs_come_back_and_take_little_room() {
        let runs = [(7, 5), (u32::MAX, 1), (0, 5 * PAGE_BASES), (3, 0), (2, PAGE_BASES - 6)];
        let mut packer = Packer::default();
        runs.iter().for_each(|&(depth, bases)| packer.push_run(depth, bases));
        let packed = packer.finish();
        let expected: Vec<u32> =
            runs.iter().flat_map(|&(depth, bases)| iter::repeat_n(depth, bases)).collect();
        assert_eq!(packed.unpack(0..packed.len()), expected);
        assert!(packed.packed_bytes() < packed.len() / 50);
    }
}
