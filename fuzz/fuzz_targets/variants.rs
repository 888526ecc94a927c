//! VCF and BCF never panic, loop or allocate without bound. BCF is read without its BGZF too.

#![no_main]

use std::io::Cursor;
use std::panic;
use std::path::Path;

use depthcall_readers::Watch;
use depthcall_readers::variants::Variants;

// A panic in noodles' records is caught and made an error. Without libFuzzer's hook, only one that escapes fails.
libfuzzer_sys::fuzz_target!(init: panic::set_hook(Box::new(|_| {})), |bytes: &[u8]| {
    let Ok(file) = Variants::from_stream(Box::new(Cursor::new(bytes.to_vec())), Path::new("fuzz")) else { return };
    let samples: Vec<_> = (0..file.samples().len().min(2)).collect();
    if let Ok(sites) = file.read(&samples, &Watch::default()) {
        assert!(sites.calls.iter().all(|calls| calls.phase.len() == sites.positions.len()));
        assert!(sites.contigs.iter().all(|&contig| (contig as usize) < sites.names.len()));
    }
});
