//! Turns the edges of aligned blocks into packed pages of depth.

use std::ops::Range;

use depthcall_track::{PAGE_BASES, Page};

use crate::Watch;

/// Where blocks start and end within one page. Layer 0 has the reads that are placed, and 1 those with MAPQ 0
/// or below the least that the user asks for.
#[derive(Default)]
pub struct Edges {
    pub starts: [Vec<u16>; 2],
    pub ends: [Vec<u16>; 2],
    pub depth_before: [u32; 2],
    /// The page's first base.
    pub start: u64,
    /// The page's place among all pages.
    pub serial: u64,
}

pub struct PackedPage {
    pub serial: u64,
    pub page: Page,
    /// Where most reads are in layer 1.
    pub ambiguous: Vec<Range<u64>>,
}

/// Packs the pages, unless cancelled. Layer 1 adds to the depth if `keeps_unplaced`.
pub fn pack_pages(pages: Vec<Edges>, keeps_unplaced: bool, watch: &Watch) -> Vec<PackedPage> {
    if pages.is_empty() {
        return Vec::new();
    }
    let (mut depth, mut unplaced) = ([0; PAGE_BASES], [0; PAGE_BASES]);
    let mut empty = None;
    let pack = |edges: Edges| {
        let mut ambiguous = Vec::new();
        let page = if edges.is_empty(0) && edges.is_empty(1) {
            empty.get_or_insert_with(|| Page::pack(&[0; PAGE_BASES])).clone()
        } else {
            edges.sum(0, &mut depth);
            if !edges.is_empty(1) {
                edges.sum(1, &mut unplaced);
                ambiguous = stretches_above(&unplaced, &depth, edges.start);
                if keeps_unplaced {
                    depth
                        .iter_mut()
                        .zip(&unplaced)
                        .for_each(|(depth, more)| *depth = depth.wrapping_add(*more));
                }
            }
            Page::pack(&depth)
        };
        PackedPage { serial: edges.serial, page, ambiguous }
    };
    pages.into_iter().take_while(|_| !watch.is_cancelled()).map(pack).collect()
}

impl Edges {
    fn is_empty(&self, layer: usize) -> bool {
        self.depth_before[layer] == 0 && self.starts[layer].is_empty()
    }

    fn sum(&self, layer: usize, depth: &mut [u32; PAGE_BASES]) {
        depth.fill(0);
        for (edges, change) in [(&self.starts[layer], 1), (&self.ends[layer], -1)] {
            for &edge in edges {
                let base = &mut depth[usize::from(edge) % PAGE_BASES];
                *base = base.wrapping_add_signed(change);
            }
        }
        let mut level = self.depth_before[layer];
        for base in depth {
            level = level.wrapping_add(*base);
            *base = level;
        }
    }
}

/// Where `upper` exceeds `lower`, on a page that starts at `start`.
fn stretches_above(upper: &[u32; PAGE_BASES], lower: &[u32; PAGE_BASES], start: u64) -> Vec<Range<u64>> {
    let mut stretches: Vec<Range<u64>> = Vec::new();
    let bases = || upper.iter().zip(lower).map(|(upper, lower)| upper > lower);
    // Most pages have none, which a loop without a branch shows at SIMD speed.
    if bases().fold(false, |any, is_above| any | is_above) {
        for (_, position) in bases().zip(start..).filter(|&(is_above, _)| is_above) {
            match stretches.last_mut() {
                Some(last) if last.end == position => last.end += 1,
                _ => stretches.push(position..position + 1),
            }
        }
    }
    stretches
}
