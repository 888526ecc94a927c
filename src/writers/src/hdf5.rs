//! HDF5's shuffle and gzip filters, which the library itself runs on one thread.

use std::io;

use rayon::prelude::*;

use crate::deflate::Deflater;

/// Cuts `rows` of `item_size`-byte values at `edges`, and returns each row's chunks as HDF5 stores them: byte
/// by byte, then as a zlib stream. A chunk that repeats the one above it, as calls often do, is `None`.
///
/// Values of four bytes keep only the bits of `mask`.
///
/// # Errors
/// If `item_size` is neither 1 nor 4, or the edges do not rise within each row.
pub fn pack_rows(
    rows: &[&[u8]],
    item_size: usize,
    edges: &[usize],
    mask: u32,
) -> io::Result<Vec<Vec<Option<Vec<u8>>>>> {
    let pack = |(deflater, shuffled): &mut (Deflater, Vec<u8>), row: usize| {
        let chunks = edges.windows(2).map(|pair| {
            let span = pair[0] * item_size..pair[1] * item_size;
            let chunk =
                rows[row].get(span.clone()).ok_or_else(|| io::Error::other("an edge is out of place"))?;
            if row > 0 && rows[row - 1].get(span) == Some(chunk) {
                return Ok(None);
            }
            match item_size {
                1 => deflater.zlib(chunk).map(Some),
                4 => {
                    shuffle(chunk.as_chunks().0, mask, shuffled);
                    deflater.zlib(shuffled).map(Some)
                }
                _ => Err(io::Error::other("values have one byte or four")),
            }
        });
        chunks.collect()
    };
    (0..rows.len()).into_par_iter().with_max_len(1).map_init(|| (Deflater::new(), Vec::new()), pack).collect()
}

fn shuffle(items: &[[u8; 4]], mask: u32, shuffled: &mut Vec<u8>) {
    shuffled.clear();
    for shift in [0, 8, 16, 24] {
        // Shifting whole words vectorises, where picking bytes does not.
        shuffled.extend(items.iter().map(|&item| ((u32::from_le_bytes(item) & mask) >> shift) as u8));
    }
}
