//! The kernels that touch every base of packed depth, on all threads.
#![allow(missing_docs)]

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use depthcall_kernels::bulk::{
    PackedScores, Table, depth_histogram, find_steps, likelihood_table, mean_depths, scan,
};
use depthcall_kernels::network::best_path;
use depthcall_track::{Contig, PackedDepth, Packer, Track};
use rayon::prelude::*;

const CONTIGS: u64 = 4;
const BASES: usize = 10_000_000;
const DEPTH_PER_COPY: f64 = 15.0;

/// The pile-up of randomly placed reads, on 1 to 4 copies that change every megabase.
fn pile_up(read_length: usize, mut seed: u64) -> PackedDepth {
    let (mut packer, mut depth, mut began) = (Packer::default(), 0, vec![0; read_length]);
    for base in 0..BASES {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        let rate = [2.0, 3.0, 2.0, 1.0, 4.0][base / 1_000_000 % 5] * DEPTH_PER_COPY / read_length as f64;
        let begins = u32::from(((seed >> 32) as f64) < rate * f64::from(u32::MAX));
        depth = depth + begins - std::mem::replace(&mut began[base % read_length], begins);
        packer.push_run(depth, 1);
    }
    packer.finish()
}

fn table(states: usize) -> Table {
    let means: Vec<f64> = (0..states).map(|copies| copies as f64 * DEPTH_PER_COPY).collect();
    let scores = likelihood_table(&means, 2.0, 1.0, 512).unwrap();
    Table::new(&scores.iter().map(|&score| score as f32).collect::<Vec<_>>(), states, 0).unwrap()
}

fn walk(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("network");
    group.throughput(Throughput::Elements(CONTIGS * BASES as u64)).sample_size(10);
    for (reads, read_length, min_length) in [("short", 150, 1000), ("long", 15_000, 50_000)] {
        let contigs: Vec<_> = (0..CONTIGS).map(|seed| pile_up(read_length, seed)).collect();
        for states in [8, 16, 32] {
            let table = table(states);
            let path =
                |depth| best_path(&PackedScores { table: &table, depth, bases: 0..BASES }, &-4.0, min_length);
            group.bench_function(format!("{states} states, {reads} reads"), |bencher| {
                bencher.iter(|| contigs.par_iter().map(path).collect::<Vec<_>>());
            });
        }
    }
    group.finish();
}

fn survey(criterion: &mut Criterion) {
    let track = Track { contigs: vec![Contig { name: "chr1".into(), start: 0, depth: pile_up(150, 1) }] };
    let edges: Vec<i64> = (0..=BASES as i64).step_by(200).collect();
    let (starts, ends) = (&edges[..edges.len() - 1], &edges[1..]);
    let scores = PackedScores { table: &table(16), depth: &track.contigs[0].depth, bases: 0..BASES };

    let mut group = criterion.benchmark_group("one contig");
    group.throughput(Throughput::Elements(BASES as u64)).sample_size(10);
    group.bench_function("means", |bencher| bencher.iter(|| mean_depths(&track, starts, ends)));
    group.bench_function("histogram", |bencher| {
        bencher.iter(|| depth_histogram(&track, &[0], &[BASES as i64], 0, 512))
    });
    group.bench_function("steps", |bencher| bencher.iter(|| find_steps(&track, 1, 1.0)));
    group.bench_function("scan", |bencher| bencher.iter(|| scan(&scores, &-4.0, 1000)));
    group.finish();
    criterion.bench_function("likelihood table", |bencher| bencher.iter(|| table(32)));
}

criterion_group!(benches, walk, survey);
criterion_main!(benches);
