//! Reads packed depth a page at a time.

use std::ptr;

use depthcall_track::{PAGE_BASES, PackedDepth};

/// Keeps the page that was last unpacked.
pub(super) struct Cursor<'a> {
    held: Option<(&'a PackedDepth, usize)>,
    page: Box<[u32; PAGE_BASES]>,
}

impl Default for Cursor<'_> {
    fn default() -> Self {
        Self { held: None, page: Box::new([0; PAGE_BASES]) }
    }
}

impl<'a> Cursor<'a> {
    #[inline(always)]
    pub fn page(&mut self, depth: &'a PackedDepth, index: usize) -> &[u32; PAGE_BASES] {
        if !self.held.is_some_and(|held| ptr::eq(held.0, depth) && held.1 == index) {
            depth.unpack_page(index, &mut self.page);
            self.held = Some((depth, index));
        }
        &self.page
    }
}
