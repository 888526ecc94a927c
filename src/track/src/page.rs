//! The unit of packing: a stretch of depth that unpacks on its own.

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
            let mut changes = [zigzag(frame[0].wrapping_sub(previous)); FRAME_BASES];
            for base in 1..FRAME_BASES {
                changes[base] = zigzag(frame[base].wrapping_sub(frame[base - 1]));
            }
            let bits = packer.num_bits(&changes);
            let size = packer.compress(&changes, &mut payload, bits);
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
            if bits == 0 {
                bytes = &bytes[1..];
                frame.fill(previous);
                continue;
            }
            bytes = &bytes[1 + packer.decompress(&bytes[1..], frame, bits)..];
            frame.iter_mut().for_each(|change| *change = unzigzag(*change));
            for value in frame {
                previous = previous.wrapping_add(*value);
                *value = previous;
            }
        }
    }

    pub(crate) fn packed_bytes(&self) -> usize {
        size_of::<Self>() + self.bytes.len()
    }
}

/// Maps 0, -1, 1, -2 … to 0, 1, 2, 3 …, so that a small change of either sign takes few bits.
fn zigzag(change: u32) -> u32 {
    (change << 1) ^ ((change as i32 >> 31) as u32)
}

fn unzigzag(code: u32) -> u32 {
    (code >> 1) ^ (code & 1).wrapping_neg()
}
