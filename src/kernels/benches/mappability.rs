//! Mappability of unique sequence, and of one large family of repeats.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use criterion::{Criterion, Throughput};
use depthcall_kernels::mappability::{Stretch, confident_reads};
use depthcall_kernels::sequence::Sequence;

const WORDS: u64 = 1 << 17;

fn random(key: u64, stream: u64) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one((key, stream))
}

fn main() {
    let unique: Vec<_> = (0..WORDS).map(|word| [random(word, 0), random(word, 1)]).collect();
    // Copies of 320 bases, each with one base in 32 changed.
    let changes = |word| (2..7).fold(!0, |changes, stream| changes & random(word, stream));
    let family = (0..WORDS).map(|word| [random(word % 5, 0) ^ changes(word), random(word % 5, 1)]).collect();

    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    let mut group = criterion.benchmark_group("mappability");
    group.throughput(Throughput::Elements(WORDS * 64));
    for (name, words) in [("unique", unique), ("family", family)] {
        let stretches = [Stretch { bases: 0..WORDS * 64, output_start: 0 }];
        let measure = || confident_reads(Sequence(&words), &stretches, 100, (words.len(), 64), &|_| true);
        group.bench_function(name, |bencher| bencher.iter(measure));
    }
    group.finish();
}
