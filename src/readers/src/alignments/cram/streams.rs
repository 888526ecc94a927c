//! Makes a block's compressed stream fit for noodles, which allocates whatever sizes it declares.

use super::numbers::{byte, take};
use super::sizes::Budget;
use crate::stream::fault::{Decoded, Fault};

/// A table of frequencies has at most 256 × 256 entries, of up to three bytes.
const MAX_TABLE_BYTES: usize = 1 << 18;
/// More symbols than this are left as they are by a stream that is marked as packed.
const MAX_PACKED_SYMBOLS: u8 = 16;
/// What noodles takes for each tokenised name.
const NAME_BYTES: usize = 4200;

const GZIP: u8 = 1;
const LZMA: u8 = 3;
const RANS_4X8: u8 = 4;
const RANS_NX16: u8 = 5;
const ARITHMETIC: u8 = 6;
const QUALITIES: u8 = 7;
const NAMES: u8 = 8;

const ORDER_1: u8 = 0x01;
const STRIPED: u8 = 0x08;
const NO_SIZE: u8 = 0x10;
const UNCOMPRESSED: u8 = 0x20;
const RUN_LENGTHS: u8 = 0x40;
const PACKED: u8 = 0x80;

const COPIED_TOKENS: u8 = 0x40;

/// Returns the stream as noodles can read it, unless its parts are larger than its block's `size`.
pub fn vetted(method: u8, stream: &[u8], size: usize, budget: &mut Budget) -> Decoded<Vec<u8>> {
    let declared = match method {
        GZIP..=LZMA => size,
        RANS_4X8 => uint32(&mut stream.get(5..).unwrap_or_default())?,
        QUALITIES => uint7(&mut &stream[..])?,
        RANS_NX16 | ARITHMETIC => return vetted_transforms(method, stream, size, true),
        NAMES => return vetted_names(stream, size, budget),
        _ => return Err(Fault::malformed("a block has an unknown compression method")),
    };
    at_most(declared, size).map(|_| stream.to_vec())
}

/// Names are cut into tokens, and each kind of token at each place has a stream of its own.
fn vetted_names(mut stream: &[u8], size: usize, budget: &mut Budget) -> Decoded<Vec<u8>> {
    let (whole, stream) = (stream, &mut stream);
    at_most(uint32(stream)?, size)?;
    let names = at_most(uint32(stream)?, size)?;
    let method = if byte(stream)? == 0 { RANS_NX16 } else { ARITHMETIC };
    budget.spend(names * NAME_BYTES)?;
    let mut vetted = whole[..whole.len() - stream.len()].to_vec();
    // A token is part of a name, or a number of four bytes.
    let most = size.max(4 * names);
    while let Some(&kind) = stream.split_off_first() {
        budget.spend(most + names)?;
        vetted.push(kind);
        if kind & COPIED_TOKENS != 0 {
            vetted.extend(take(stream, 2)?);
        } else {
            let stored = uint7(stream)?;
            let tokens = vetted_transforms(method, take(stream, stored)?, most, true)?;
            vetted.extend(spell_uint7(tokens.len()).chain(tokens));
        }
    }
    Ok(vetted)
}

fn vetted_transforms(method: u8, mut stream: &[u8], size: usize, may_stripe: bool) -> Decoded<Vec<u8>> {
    let (whole, stream) = (stream, &mut stream);
    let flags = byte(stream)?;
    if flags & NO_SIZE == 0 {
        at_most(uint7(stream)?, size)?;
    }
    let mut vetted = whole[..whole.len() - stream.len()].to_vec();
    if flags & STRIPED != 0 {
        // Stripes within stripes could nest until the stack overflows.
        let count = at_most(byte(stream)?.into(), if may_stripe { usize::MAX } else { 0 })?;
        let stored_sizes = (0..count).map(|_| uint7(stream)).collect::<Decoded<Vec<_>>>()?;
        let stripe = |stored| vetted_transforms(method, take(stream, stored)?, size.div_ceil(count), false);
        let stripes = stored_sizes.into_iter().map(stripe).collect::<Decoded<Vec<_>>>()?;
        vetted.push(count as u8);
        vetted.extend(stripes.iter().flat_map(|stripe| spell_uint7(stripe.len())));
        return Ok([vetted, stripes.concat()].concat());
    }
    let mut rest = *stream;
    if flags & PACKED != 0 {
        // htslib 1.16 marks a stream of all 256 values as packed, with 0 symbols, and reads it as not packed.
        let symbols = byte(stream)?;
        let is_packed = (1..=MAX_PACKED_SYMBOLS).contains(&symbols);
        take(stream, if is_packed { symbols.into() } else { 0 })?;
        at_most(uint7(stream)?, size)?;
        if !is_packed {
            vetted[0] &= !PACKED;
            rest = *stream;
        }
    }
    if method == RANS_NX16 {
        check_rans(flags, stream, size)?;
    }
    vetted.extend(rest);
    Ok(vetted)
}

fn check_rans(flags: u8, stream: &mut &[u8], size: usize) -> Decoded<()> {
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

fn uint32(stream: &mut &[u8]) -> Decoded<usize> {
    Ok(take(stream, 4)?.iter().rev().fold(0, |value, &byte| value << 8 | usize::from(byte)))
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

fn spell_uint7(value: usize) -> impl Iterator<Item = u8> {
    let places = (0..=value.max(1).ilog2() / 7).rev();
    places.map(move |place| (value >> (7 * place)) as u8 & 0x7f | u8::from(place > 0) << 7)
}

#[cfg(test)]
mod tests {
    use super::*;

    const FALSELY_PACKED: [u8; 7] = [PACKED | UNCOMPRESSED, 3, 0, 3, 7, 8, 9];
    const MENDED: [u8; 5] = [UNCOMPRESSED, 3, 7, 8, 9];

    #[test]
    fn a_stream_packed_with_no_symbols_is_not_packed() {
        for method in [RANS_NX16, ARITHMETIC] {
            assert_eq!(vetted(method, &FALSELY_PACKED, 3, &mut Budget::new(false)).unwrap(), MENDED);
        }
    }

    #[test]
    fn a_mended_stripe_has_its_new_size() {
        let striped = [&[STRIPED, 3, 1, 7][..], &FALSELY_PACKED].concat();
        let mended = [&[STRIPED, 3, 1, 5][..], &MENDED].concat();
        assert_eq!(vetted(RANS_NX16, &striped, 3, &mut Budget::new(false)).unwrap(), mended);
    }

    #[test]
    fn spelled_sizes_read_back() {
        for value in [0, 127, 128, 16_384, u32::MAX as usize] {
            assert_eq!(uint7(&mut &spell_uint7(value).collect::<Vec<_>>()[..]).unwrap(), value);
        }
    }
}
