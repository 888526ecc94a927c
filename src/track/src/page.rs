//! The unit of packing: a stretch of depth that unpacks on its own.

use std::array;

use bitpacking::{BitPacker, BitPacker8x};

/// Bases in a page. Unpacked, a page still fits a core's own cache.
pub const PAGE_BASES: usize = 1 << 14;

const FRAME_BASES: usize = BitPacker8x::BLOCK_LEN;

/// [`PAGE_BASES`] depths, held as their changes from base to base.
///
/// Each frame of 256 changes takes one byte for its bit width, then that many bits for each change.
#[derive(Clone, Debug)]
pub struct Page {
    first: u32,
    bytes: Box<[u8]>,
}

impl Page {
    /// Packs one page. Pages are independent, so threads may pack them side by side.
    pub fn pack(depth: &[u32; PAGE_BASES]) -> Self {
        let packer = BitPacker8x::new();
        let mut bytes = Vec::with_capacity(PAGE_BASES / 2);
        let mut payload = [0; 4 * FRAME_BASES];
        let mut previous = depth[0];
        for frame in depth.as_chunks::<FRAME_BASES>().0 {
            let bits = change_bits(previous, frame);
            let slope = slope(bits);
            let rising: [u32; FRAME_BASES] =
                array::from_fn(|i| frame[i].wrapping_add(slope.wrapping_mul(i as u32 + 1)));
            let size = packer.compress_sorted(previous, &rising, &mut payload, bits);
            bytes.push(bits);
            bytes.extend_from_slice(&payload[..size]);
            previous = frame[FRAME_BASES - 1];
        }
        Self { first: depth[0], bytes: bytes.as_slice().into() }
    }

    pub(crate) fn unpack(&self, depth: &mut [u32; PAGE_BASES]) {
        let packer = BitPacker8x::new();
        let (mut previous, mut bytes) = (self.first, &self.bytes[..]);
        for frame in depth.as_chunks_mut::<FRAME_BASES>().0 {
            let bits = bytes[0];
            bytes = &bytes[1 + packer.decompress_sorted(previous, &bytes[1..], frame, bits)..];
            let (slope, mut lift) = (slope(bits), 0u32);
            for value in frame.iter_mut() {
                lift = lift.wrapping_add(slope);
                *value = value.wrapping_sub(lift);
            }
            previous = frame[FRAME_BASES - 1];
        }
    }

    pub(crate) fn packed_bytes(&self) -> usize {
        size_of::<Self>() + self.bytes.len()
    }
}

/// The bits that hold every change in the frame as a signed number.
fn change_bits(previous: u32, frame: &[u32; FRAME_BASES]) -> u8 {
    let zigzag = |from: u32, to: u32| {
        let change = to.wrapping_sub(from) as i32;
        ((change << 1) ^ (change >> 31)) as u32
    };
    let all = frame.windows(2).fold(zigzag(previous, frame[0]), |all, pair| all | zigzag(pair[0], pair[1]));
    (u32::BITS - all.leading_zeros()) as u8
}

/// Tilting a frame by this much a base makes it rise, so the packer's SIMD deltas apply.
fn slope(bits: u8) -> u32 {
    ((1u64 << bits) >> 1) as u32
}
