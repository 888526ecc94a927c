//! The one compressor of the large exports.

use std::io;

use libdeflater::{CompressionLvl, Compressor};

/// Level 0 only stores. Above 1, counts shrink little more and take several times as long.
const LEVEL: i32 = 1;

/// Compresses pieces one after another, in the same memory.
pub struct Deflater {
    compressor: Compressor,
    packed: Vec<u8>,
}

impl Deflater {
    pub fn new() -> Self {
        Self {
            compressor: Compressor::new(CompressionLvl::new(LEVEL).unwrap_or_default()),
            packed: Vec::new(),
        }
    }

    pub fn zlib(&mut self, bytes: &[u8]) -> io::Result<Vec<u8>> {
        self.make_room(bytes.len());
        let size = self.compressor.zlib_compress(bytes, &mut self.packed).map_err(io::Error::other)?;
        Ok(self.packed[..size].to_vec())
    }

    /// Returns one member of a gzip file. Members may simply follow each other.
    pub fn gzip(&mut self, bytes: &[u8]) -> io::Result<&[u8]> {
        self.make_room(bytes.len());
        let size = self.compressor.gzip_compress(bytes, &mut self.packed).map_err(io::Error::other)?;
        Ok(&self.packed[..size])
    }

    fn make_room(&mut self, bytes: usize) {
        // gzip's frame is the larger of the two.
        let bound = self.compressor.gzip_compress_bound(bytes);
        self.packed.resize(bound.max(self.packed.len()), 0);
    }
}
