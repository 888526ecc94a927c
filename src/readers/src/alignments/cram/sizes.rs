//! Bounds what a container may take to decode, as a few bytes can declare billions of values.

use super::numbers::{byte, take};
use crate::stream::fault::{Decoded, Fault};

/// The needed fields of a container take about a megabyte, and some tens for long reads.
const MAX_DECODED_BYTES: usize = 1 << 29;
/// A table of frequencies has at most 256 × 256 entries, of up to three bytes.
const MAX_TABLE_BYTES: usize = 1 << 18;

const GZIP: u8 = 1;
const LZMA: u8 = 3;
const RANS_4X8: u8 = 4;
const RANS_NX16: u8 = 5;
const ARITHMETIC: u8 = 6;

const ORDER_1: u8 = 0x01;
const STRIPED: u8 = 0x08;
const NO_SIZE: u8 = 0x10;
const UNCOMPRESSED: u8 = 0x20;
const RUN_LENGTHS: u8 = 0x40;
const PACKED: u8 = 0x80;

/// The bytes that a container has decoded to so far.
#[derive(Default)]
pub struct Budget(usize);

impl Budget {
    #[inline]
    pub fn spend(&mut self, bytes: usize) -> Decoded<()> {
        self.0 += bytes;
        if self.0 > MAX_DECODED_BYTES {
            return Err(Fault::past_limit("a container's decoded size in bytes", MAX_DECODED_BYTES));
        }
        Ok(())
    }
}

/// Refuses a compressed stream whose parts are larger than its block's `size`, as noodles allocates them unseen.
pub fn check(method: u8, stream: &[u8], size: usize) -> Decoded<()> {
    match method {
        GZIP..=LZMA => Ok(()),
        RANS_4X8 => {
            let declared = stream.get(..9).and_then(<[u8]>::last_chunk).ok_or(Fault::Truncated)?;
            at_most(u32::from_le_bytes(*declared) as usize, size).map(drop)
        }
        RANS_NX16 | ARITHMETIC => check_transforms(method, stream, size, true),
        // The other two codecs are made for qualities and names, which are never needed.
        _ => Err(Fault::malformed("a block has a compression method that does not fit its field")),
    }
}

fn check_transforms(method: u8, mut stream: &[u8], size: usize, may_stripe: bool) -> Decoded<()> {
    let stream = &mut stream;
    let flags = byte(stream)?;
    if flags & NO_SIZE == 0 {
        at_most(uint7(stream)?, size)?;
    }
    if flags & STRIPED != 0 {
        // Stripes within stripes could nest until the stack overflows.
        let stripes = at_most(byte(stream)?.into(), if may_stripe { usize::MAX } else { 0 })?;
        let stored_sizes = (0..stripes).map(|_| uint7(stream)).collect::<Decoded<Vec<_>>>()?;
        return (stored_sizes.into_iter()).try_for_each(|stored| {
            check_transforms(method, take(stream, stored)?, size.div_ceil(stripes), false)
        });
    }
    if flags & PACKED != 0 {
        let symbols = byte(stream)?;
        take(stream, symbols.into())?;
        at_most(uint7(stream)?, size)?;
    }
    if method == ARITHMETIC {
        return Ok(());
    }
    if flags & RUN_LENGTHS != 0 {
        // The size of the run lengths is doubled, and odd if they are not compressed.
        let doubled = uint7(stream)?;
        at_most(doubled / 2, 2 * size + MAX_TABLE_BYTES)?;
        at_most(uint7(stream)?, size)?;
        let stored = if doubled % 2 == 1 { doubled / 2 } else { uint7(stream)? };
        take(stream, stored)?;
    }
    let has_compressed_table = stream.split_off_first().is_some_and(|table_flags| table_flags & 1 != 0);
    if flags & (ORDER_1 | UNCOMPRESSED) == ORDER_1 && has_compressed_table {
        at_most(uint7(stream)?, MAX_TABLE_BYTES)?;
    }
    Ok(())
}

fn at_most(declared: usize, limit: usize) -> Decoded<usize> {
    if declared <= limit {
        Ok(declared)
    } else {
        Err(Fault::malformed("a block's sizes contradict each other"))
    }
}

/// Seven bits in each byte, of which all but the last have their top bit set.
fn uint7(stream: &mut &[u8]) -> Decoded<usize> {
    let mut value = 0;
    loop {
        let next = byte(stream)?;
        value = at_most(value << 7 | usize::from(next & 0x7f), u32::MAX as usize)?;
        if next < 0x80 {
            return Ok(value);
        }
    }
}
