//! BAM, CRAM, SAM and BED never panic, loop or allocate without bound, for counts, targets, depth or alleles.
//!
//! BAM is read without its BGZF too, and CRAM's checksums are off here, so mutations reach the records.

#![no_main]

use std::io::Cursor;
use std::panic;
use std::path::Path;
use std::sync::Arc;

use depthcall_readers::Watch;
use depthcall_readers::alignments::{Alignments, Intervals, Sites, count_reads, count_targets, read_depth};

/// Depth takes time for each base that reads span, which would slow the search.
const MAX_BASES: u64 = 100_000_000;
/// The sites, and the targets, on each contig.
const ROWS: usize = 200;

// A panic in noodles' codecs is caught and made an error. Without libFuzzer's hook, only one that escapes fails.
libfuzzer_sys::fuzz_target!(init: panic::set_hook(Box::new(|_| {})), |bytes: &[u8]| {
    let open = || {
        let mut file = Alignments::from_stream(Box::new(Cursor::new(bytes.to_vec())), Path::new("fuzz")).ok()?;
        // The input's length picks the options, so that each seed stays a valid file.
        if bytes.len() % 3 > 0 {
            let positions = (0..ROWS as u32).map(|row| 7 * row).collect();
            let rows = vec![0..ROWS; file.header.lengths.len()];
            file.sites = Sites::new(positions, [vec![b'A'; ROWS], vec![b'C'; ROWS]], rows).map(Arc::new);
        }
        file.sample = (bytes.len() % 5 == 0).then_some(0);
        file.min_mapq = (bytes.len() % 2 == 0).then_some(1);
        Some(file)
    };
    let (Some(for_counts), Some(for_targets), Some(for_depth)) = (open(), open(), open()) else { return };
    let (watch, mut emitted) = (&Watch::default(), 0);
    if let Ok(counts) = count_reads(&for_counts, *b"CB", 1, watch, |reads| emitted += reads.positions.len()) {
        assert_eq!(counts.barcodes.len(), counts.tallies.len());
        assert_eq!(counts.tallies.iter().filter_map(|tally| tally.reads.last()).sum::<u64>(), emitted as u64);
        assert!(counts.alleles.groups.iter().all(|&group| (group as usize) < counts.barcodes.len()));
    }
    let [targets, between] = [0, 50].map(|offset| {
        let spans = (0..ROWS as u64).map(|row| 100 * row + offset..100 * row + offset + 30).collect();
        Intervals::new(spans, vec![0..ROWS; for_targets.header.lengths.len()]).unwrap()
    });
    drop(count_targets(&for_targets, &targets, &between, watch));
    if for_depth.header.lengths.iter().all(|&length| length <= MAX_BASES) {
        drop(read_depth(&for_depth, false, watch));
    }
});
