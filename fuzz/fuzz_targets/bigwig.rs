//! A damaged bigWig never panics, loops or allocates without bound.

#![no_main]

use std::io::Cursor;
use std::path::Path;

use depthcall_readers::Watch;
use depthcall_readers::tracks::{Kind, read_bigwig};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    drop(read_bigwig(Cursor::new(bytes), Path::new("fuzz"), Kind::Depth, &Watch::default()));
});
