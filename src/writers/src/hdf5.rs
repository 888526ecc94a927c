//! HDF5's shuffle and gzip filters, which the library itself runs on one thread.

use std::io;

use crate::deflate::Deflater;

/// Returns each of `chunks`, of `item_size`-byte values, as HDF5 stores it: byte by byte, then as a zlib stream.
///
/// # Errors
/// If `item_size` is neither 1 nor 4.
pub fn pack_chunks<'a>(chunks: impl Iterator<Item = &'a [u8]>, item_size: usize) -> io::Result<Vec<Vec<u8>>> {
    let (mut deflater, mut shuffled) = (Deflater::new(), Vec::new());
    chunks
        .map(|chunk| match item_size {
            1 => deflater.zlib(chunk),
            4 => {
                shuffle(chunk.as_chunks().0, &mut shuffled);
                deflater.zlib(&shuffled)
            }
            _ => Err(io::Error::other("values have one byte or four")),
        })
        .collect()
}

fn shuffle(items: &[[u8; 4]], shuffled: &mut Vec<u8>) {
    shuffled.clear();
    for shift in [0, 8, 16, 24] {
        // Shifting whole words vectorises, where picking bytes does not.
        shuffled.extend(items.iter().map(|&item| (u32::from_le_bytes(item) >> shift) as u8));
    }
}
