//! The kernels that touch every bin, on one cell of a human genome at 20 kb.
#![allow(missing_docs)]

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use depthcall_kernels::cells::call::{Prior, Setting, call};
use depthcall_kernels::cells::candidates::Profile;
use depthcall_kernels::cells::curve::{TERMS, Terms};
use depthcall_kernels::cells::first_pass::{Search, fit};
use depthcall_kernels::cells::genome::{Genome, Reads, Rows};
use depthcall_kernels::cells::{Cell, Grouped, breakpoints};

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
    let (expected, rows) = (vec![4.0; BINS], Rows::all(BINS));
    let (cell, terms) = (Cell::new(&counts, &expected).unwrap(), Terms::new(&values, BINS).unwrap());
    let edges = |end: usize, step: usize| (0..=end).step_by(step).collect::<Vec<_>>();
    let (contigs, blocks, block_contigs) =
        (edges(BINS, CONTIG), edges(BINS, 50), edges(BINS / 50, CONTIG / 50));
    let bases: Vec<i64> = (0..=BINS as i64).map(|bin| 20_000 * bin).collect();
    let clean_bases: Vec<f64> = bases.iter().map(|&before| before as f64).collect();
    let genome = Genome { rows: &rows, exposure: &expected, terms, bases: &bases, contigs: &contigs };
    let search = Search { contigs: &block_contigs, window_reads: 200.0, threshold: 8.0 };
    let setting =
        Setting { contigs: &contigs, bases: &bases, clean_bases: &clean_bases, gaps: &[], penalty: 8.0 };
    let prior = Prior {
        ploidy: 2.0,
        alternatives: &[],
        baseline: &Profile::flat(2.0, BINS),
        clones: &[],
        is_sum: false,
    };

    let mut group = criterion.benchmark_group("cell");
    group.throughput(Throughput::Elements(BINS as u64));
    group.bench_function("first pass", |bencher| {
        let mut scratch = Grouped::default();
        bencher.iter(|| fit(Reads::F32(&counts), &genome, &[1.0; TERMS], &blocks, &search, &mut scratch));
    });
    group.bench_function("published breakpoints", |bencher| {
        bencher.iter(|| breakpoints::segment(cell, &contigs, 50, 12.0))
    });
    group.bench_function("call", |bencher| bencher.iter(|| call(cell, &setting, &prior)));
    group.finish();
}

criterion_group!(benches, one_cell);
criterion_main!(benches);
