//! BAM, CRAM, SAM and BED never panic, loop or allocate without bound, for counts or for depth.
//!
//! BAM is read without its BGZF too, and CRAM's checksums are off here, so mutations reach the records.

#![no_main]

use std::io::Cursor;
use std::panic;
use std::path::Path;

use depthcall_readers::Watch;
use depthcall_readers::alignments::{Alignments, count_reads, read_depth};

/// Depth takes time for each base that reads span, which would slow the search.
const MAX_BASES: u64 = 100_000_000;

// A panic in noodles' codecs is caught and made an error. Without libFuzzer's hook, only one that escapes fails.
libfuzzer_sys::fuzz_target!(init: panic::set_hook(Box::new(|_| {})), |bytes: &[u8]| {
    let open = || Alignments::from_stream(Box::new(Cursor::new(bytes.to_vec())), Path::new("fuzz"));
    let (Ok(for_counts), Ok(for_depth)) = (open(), open()) else { return };
    let mut emitted = 0;
    let counted = count_reads(&for_counts, *b"CB", 1, &Watch::default(), |reads| emitted += reads.positions.len());
    if let Ok((barcodes, tallies)) = counted {
        assert_eq!(barcodes.len(), tallies.len());
        assert_eq!(tallies.iter().filter_map(|tally| tally.reads.last()).sum::<u64>(), emitted as u64);
    }
    if for_depth.header.lengths.iter().all(|&length| length <= MAX_BASES) {
        drop(read_depth(&for_depth, false, &Watch::default()));
    }
});
