//! Compares the reads that share a seed, to find the probes that have a near copy.

use super::Shape;
use super::seeds::SeedCopy;
use crate::sequence::{Bases, Sequence};

/// A probe is compared with this many reads on each side, so that a family of a million takes linear time.
/// Larger families are sorted first, which puts near copies side by side.
const NEIGHBOURS: usize = 32;

/// A read that begins with the shared seed.
pub struct Read {
    /// Its leftmost base.
    start: u64,
    is_leftward: bool,
    /// Whether it is a probe for which no rival has been found.
    is_open: bool,
    far_seed: Bases,
}

/// Calls `mark` with the start of each probe that begins at one of `copies` and has a rival at another.
pub fn find_ambiguous(
    genome: Sequence<'_>,
    shape: Shape,
    copies: &[SeedCopy],
    reads: &mut Vec<Read>,
    mark: impl Fn(u64),
) {
    // Reads leave the seed by either of its ends.
    for side in [false, true] {
        let is_leftward = |copy: &SeedCopy| copy.is_reversed() != side;
        if !copies.iter().any(|copy| copy.starts_probe(is_leftward(copy))) {
            continue;
        }
        reads.clear();
        reads.extend(copies.iter().filter_map(|copy| {
            let is_leftward = is_leftward(copy);
            let start = copy.position().checked_sub(if is_leftward { shape.stride() } else { 0 })?;
            let far_seed = read_bases(genome, shape, (start, is_leftward), shape.stride(), shape.seed);
            Some(Read { start, is_leftward, is_open: copy.starts_probe(is_leftward), far_seed })
        }));
        if reads.len() <= NEIGHBOURS {
            compare_neighbours(genome, shape, reads, &mark);
            continue;
        }
        // One mismatch leaves one half of the far seed intact.
        let first_half = (1 << (shape.seed / 2)) - 1;
        for half in [first_half, !first_half] {
            reads.sort_unstable_by_key(|Read { far_seed, start, .. }| {
                (far_seed.strong & half, far_seed.keto & half, *far_seed, *start)
            });
            compare_neighbours(genome, shape, reads, &mark);
        }
    }
}

fn compare_neighbours(genome: Sequence<'_>, shape: Shape, reads: &mut [Read], mark: impl Fn(u64)) {
    for index in 0..reads.len() {
        let probe = &reads[index];
        if !probe.is_open {
            continue;
        }
        let before = reads[..index].iter().rev().take(NEIGHBOURS);
        let mut neighbours = before.chain(reads[index + 1..].iter().take(NEIGHBOURS));
        if neighbours.any(|other| are_rivals(genome, shape, probe, other)) {
            mark(probe.start);
            reads[index].is_open = false;
        }
    }
}

#[inline(always)]
fn are_rivals(genome: Sequence<'_>, shape: Shape, a: &Read, b: &Read) -> bool {
    let mut mismatches = a.far_seed.mismatches(b.far_seed);
    let mut offset = 0;
    while mismatches <= 1 && offset < shape.stride() {
        let count = (shape.stride() - offset).min(64);
        let bases = |read: &Read| read_bases(genome, shape, (read.start, read.is_leftward), offset, count);
        mismatches += bases(a).mismatches(bases(b));
        offset += count;
    }
    mismatches <= 1
}

/// The `count` bases that lie `offset` into a read, in its own direction.
#[inline(always)]
fn read_bases(genome: Sequence<'_>, shape: Shape, read: (u64, bool), offset: u64, count: u64) -> Bases {
    match read {
        (start, false) => genome.bases(start + offset, count),
        (start, true) => genome.bases(start + shape.length - offset - count, count).reverse_complement(count),
    }
}
