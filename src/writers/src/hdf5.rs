//! HDF5's shuffle and gzip filters, which the library itself runs on one thread.

use std::io;

use libdeflater::{CompressionLvl, Compressor};

/// Returns a chunk of `item_size`-byte values as HDF5 stores it: byte by byte, then as a zlib stream.
///
/// # Errors
/// If the compressor outgrows its own bound.
pub fn pack_chunk(values: &[u8], item_size: usize) -> io::Result<Vec<u8>> {
    let mut shuffled = Vec::with_capacity(values.len());
    for byte in 0..item_size {
        shuffled.extend(values.chunks_exact(item_size).map(|item| item[byte]));
    }
    // Level 0 only stores. Above 1, counts shrink little more and take several times as long.
    let mut compressor = Compressor::new(CompressionLvl::new(1).unwrap_or_default());
    let mut packed = vec![0; compressor.zlib_compress_bound(shuffled.len())];
    let size = compressor.zlib_compress(&shuffled, &mut packed).map_err(io::Error::other)?;
    packed.truncate(size);
    Ok(packed)
}
