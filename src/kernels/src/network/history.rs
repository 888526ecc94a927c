//! What the walk remembers in order to trace its best path back.

use std::collections::BinaryHeap;

use super::{MAX_STATES, Segment};

/// A segment in one word, ordered by its start.
pub(super) type Tag = u64;

#[inline(always)]
pub(super) fn tag(start: usize, state: usize) -> Tag {
    (start * MAX_STATES + state) as Tag
}

fn untag(tag: Tag) -> Segment {
    Segment { start: tag as usize / MAX_STATES, state: tag as usize % MAX_STATES }
}

/// For every jump that may still matter, the segment that it left.
pub(super) struct History<'a> {
    /// From each position on, the last segment of the best path up to there, which ordinary jumps leave.
    leaders: Vec<(usize, Tag)>,
    /// For each site passed and each state entered there, the segment left.
    site_origins: Vec<Tag>,
    sites: &'a [usize],
    states: usize,
    prune_at: usize,
}

impl<'a> History<'a> {
    const SMALLEST_PRUNE: usize = if cfg!(test) { 4 } else { 1 << 20 };

    pub fn new(sites: &'a [usize], states: usize) -> Self {
        Self {
            leaders: vec![(0, tag(0, 0))],
            site_origins: Vec::new(),
            sites,
            states,
            prune_at: Self::SMALLEST_PRUNE,
        }
    }

    pub fn push_leaders(&mut self, leaders: &[(usize, Tag)]) {
        self.leaders.extend_from_slice(leaders);
    }

    pub fn push_site(&mut self, origins: &[Tag]) {
        self.site_origins.extend_from_slice(&origins[..self.states]);
    }

    /// Forgets the leaders that no path can lead back to. On noisy data that is nearly all of them.
    ///
    /// `open` has each state's last segment. Jumps from `pending` on have not landed yet.
    pub fn prune_if_due(&mut self, open: impl Iterator<Item = Tag>, pending: usize) {
        if self.leaders.len() < self.prune_at {
            return;
        }
        let first_pending = self.leader_index(pending);
        let first_site = self.sites.partition_point(|&site| site < pending);
        let mut is_kept: Vec<bool> = (0..self.leaders.len()).map(|index| index >= first_pending).collect();
        let mut wanted: BinaryHeap<Tag> = open
            .chain(self.leaders[first_pending..].iter().map(|&(_, leader)| leader))
            .chain(self.site_origins.iter().skip(first_site * self.states).copied())
            .collect();
        // An origin starts before its segment, so equal tags leave the heap together.
        let mut last = None;
        while let Some(segment) = wanted.pop() {
            if last.replace(segment) != Some(segment) {
                is_kept[self.leader_index(untag(segment).start)] = true;
                wanted.extend(self.origin(segment));
            }
        }
        let mut is_kept = is_kept.into_iter();
        self.leaders.retain(|_| is_kept.next() == Some(true));
        self.prune_at = Self::SMALLEST_PRUNE.max(4 * self.leaders.len());
    }

    /// The path that ends in `last`.
    pub fn trace(&self, last: Tag) -> Vec<Segment> {
        let backwards = std::iter::successors(Some(last), |&segment| self.origin(segment));
        let mut path: Vec<Segment> = backwards.map(untag).collect();
        path.reverse();
        path
    }

    fn origin(&self, segment: Tag) -> Option<Tag> {
        let Segment { start, state } = untag(segment);
        (start > 0).then(|| match self.sites.binary_search(&start) {
            Ok(site) => self.site_origins[site * self.states + state],
            Err(_) => self.leaders[self.leader_index(start)].1,
        })
    }

    fn leader_index(&self, position: usize) -> usize {
        self.leaders.partition_point(|&(from, _)| from <= position).saturating_sub(1)
    }
}
