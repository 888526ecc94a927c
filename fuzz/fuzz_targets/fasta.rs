//! Any text parses the same, wherever its chunks end, and never panics.

#![no_main]

use std::io::BufReader;
use std::path::Path;

use depthcall_readers::fasta::parse;

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let path = Path::new("fuzz");
    let whole = parse(path, text).map_err(|error| error.message);
    let chunked = parse(path, BufReader::with_capacity(1 + text.len() % 7, text));
    assert_eq!(whole, chunked.map_err(|error| error.message));
    if let Ok(fasta) = whole {
        let bases: u64 = fasta.contigs.iter().map(|contig| contig.1).sum();
        assert_eq!(fasta.words.len() as u64, bases.div_ceil(64));
        assert!(fasta.unknown.iter().all(|run| run.start < run.end && run.end <= bases));
    }
});
