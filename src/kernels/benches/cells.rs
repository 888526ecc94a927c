//! The kernels that touch every bin, on one cell of a human genome at 20 kb.
#![allow(missing_docs)]

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use depthcall_kernels::cells::curve::{self, TERMS, Terms};
use depthcall_kernels::cells::decode::{Model, decode};
use depthcall_kernels::cells::{Cell, breakpoints, noise};

const BINS: usize = 136_000;
const CONTIG: usize = 8_000;

fn one_cell(criterion: &mut Criterion) {
    let mut seed = 1u64;
    let mut uniform = || {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (seed >> 40) as f32 / (1 << 24) as f32
    };
    let counts: Vec<f32> = (0..BINS)
        .map(|bin| {
            (0..64).filter(|_| uniform() < [2.0, 3.0, 2.0, 1.0][bin / 3_000 % 4] / 32.0).count() as f32
        })
        .collect();
    let values: Vec<f32> = (0..TERMS * BINS).map(|_| uniform() - 0.5).collect();
    let (expected, mut output) = (vec![4.0; BINS], vec![0.0; BINS]);
    let (cell, terms) = (Cell::new(&counts, &expected).unwrap(), Terms::new(&values, BINS).unwrap());
    let contigs: Vec<usize> = (0..=BINS).step_by(CONTIG).collect();
    let levels = (0..16).map(|copies| (copies as f32).max(0.1) / 2.0);
    let model = Model {
        copies: (0..16).collect(),
        gains: levels.clone().map(f32::ln).collect(),
        costs: levels.collect(),
        guide: vec![(0, 2)],
        jump: -7.0,
        follow: 4.0,
        anchor: 3.0,
        step: 4,
        cuts: Vec::new(),
    };

    let mut group = criterion.benchmark_group("cell");
    group.throughput(Throughput::Elements(BINS as u64));
    group.bench_function("expected counts", |bencher| {
        bencher.iter(|| curve::expect(&expected, &terms, &[0.1; TERMS], &[5e5], &mut output));
    });
    group.bench_function("curve derivatives", |bencher| {
        bencher.iter(|| curve::derivatives(cell, &terms, &contigs))
    });
    group.bench_function("dispersions", |bencher| {
        bencher.iter(|| noise::dispersions(cell, &contigs, &[5, 50, 150]))
    });
    group.bench_function("breakpoints", |bencher| {
        bencher.iter(|| breakpoints::segment(cell, &contigs, 50, 12.0))
    });
    group.bench_function("decode", |bencher| bencher.iter(|| decode(cell, &contigs, &model)));
    group.finish();
}

criterion_group!(benches, one_cell);
criterion_main!(benches);
