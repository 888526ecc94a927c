//! Depth text and WIG never panic, whatever their layout is said to be, and the fast path reads what the general
//! parser reads.

#![no_main]

use std::io::Cursor;
use std::path::Path;

use depthcall_readers::Watch;
use depthcall_readers::tracks::{Columns, Kind, Layout, Text, Values};

/// Enough of each row to check, as a row may span billions of bases.
const CHECKED_BASES: usize = 200;
/// The bytes that are parsed before the workers start. Short inputs have to reach past them.
const FIRST_BYTES: u64 = 32;

fn read(text: &[u8], layout: &Layout, kind: Kind) -> Option<Values> {
    let mut text = Text::new(Box::new(Cursor::new(text.to_vec())), Path::new("fuzz")).ok()?;
    let first = text.read_lines(FIRST_BYTES).ok()?;
    text.read_track(&first, 0, layout, kind, &Watch::default()).ok()
}

fn check(text: &[u8], layout: &Layout) {
    // Rows that are kept as bins never take the fast path.
    let general = read(text, layout, Kind::Bins);
    let Some(Values::Bases(track)) = read(text, layout, Kind::Depth) else { return };
    let Some(Values::Bins(rows)) = general else { panic!("only the fast path accepts this") };
    for row in 0..rows.values.len() {
        let contig = &track.contigs[rows.contigs[row] as usize];
        let (start, end) = (rows.starts[row] - contig.start, rows.ends[row] - contig.start);
        let bases = start as usize..(end as usize).min(start as usize + CHECKED_BASES);
        assert_eq!(contig.depth.unpack(bases.clone()), vec![rows.values[row] as u32; bases.len()]);
    }
}

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    check(text, &Layout::Wig);
    // The first line gives the separator and the width, and the length chooses the rest.
    let line = text.split(|&byte| byte == b'\n').next().unwrap_or_default();
    let separator = line.iter().copied().find(|byte| b"\t,;| ".contains(byte)).unwrap_or(b'\t');
    let fields = line.split(|&byte| byte == separator).count();
    let (value, origin) = (fields.saturating_sub(1 + text.len() % 2), (text.len() / 2 % 2) as u64);
    for end in [None, Some(2)] {
        check(text, &Layout::Columns(Columns { separator, fields, contig: 0, start: 1, end, value, origin }));
    }
});
