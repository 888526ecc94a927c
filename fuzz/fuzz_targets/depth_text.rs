//! Depth text and WIG never panic, and the fast path reads what the general parser reads.

#![no_main]

use std::io::Cursor;
use std::path::Path;

use depthcall_readers::Watch;
use depthcall_readers::tracks::{Format, Options, Values, read_text};

/// Enough of each row to check, as a row may span billions of bases.
const CHECKED_BASES: usize = 200;

fn read(text: &[u8], format: Option<Format>, sample: Option<&str>) -> Option<Values> {
    let options = Options { format, sample: sample.map(str::to_owned) };
    let stream = Box::new(Cursor::new(text.to_vec()));
    Some(read_text(stream, Path::new("fuzz"), &options, &Watch::default()).ok()?.values)
}

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let sample = [None, Some("2")][text.len() % 2];
    read(text, [Some(Format::GenomecovDz), Some(Format::BedGraph)][text.len() / 2 % 2], sample);
    // Rows that are kept as bins never take the fast path.
    let general = read(text, Some(Format::Binned), sample);
    let Some(Values::Bases(track)) = read(text, None, sample) else { return };
    let Some(Values::Bins(rows)) = general else { panic!("only the fast path accepts this") };
    for row in 0..rows.values.len() {
        let contig = &track.contigs[rows.contigs[row] as usize];
        let (start, end) = (rows.starts[row] - contig.start, rows.ends[row] - contig.start);
        let bases = start as usize..(end as usize).min(start as usize + CHECKED_BASES);
        assert_eq!(contig.depth.unpack(bases.clone()), vec![rows.values[row] as u32; bases.len()]);
    }
});
