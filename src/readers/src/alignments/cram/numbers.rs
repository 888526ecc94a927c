//! CRAM's integers of variable size.

use std::io::Read;

use crate::stream::fault::{Decoded, Fault};

#[inline]
pub fn byte(stream: &mut impl Read) -> Decoded<u8> {
    let mut byte = [0];
    stream.read_exact(&mut byte)?;
    Ok(byte[0])
}

/// ITF8: the first byte's leading ones tell how many bytes follow.
#[inline]
pub fn itf8(stream: &mut impl Read) -> Decoded<i32> {
    let first = byte(stream)?;
    if first < 0x80 {
        return Ok(first.into());
    }
    let more = first.leading_ones().min(4);
    let mut value = u32::from(first & (0xff >> (more + 1).min(4)));
    for _ in 0..more.min(3) {
        value = value << 8 | u32::from(byte(stream)?);
    }
    if more == 4 {
        value = value << 4 | u32::from(byte(stream)? & 0x0f);
    }
    Ok(value as i32)
}

pub fn skip_ltf8(stream: &mut impl Read) -> Decoded<()> {
    (0..byte(stream)?.leading_ones()).try_for_each(|_| byte(stream).map(drop))
}

/// An ITF8 that counts something.
pub fn length(stream: &mut impl Read) -> Decoded<usize> {
    itf8(stream).and_then(non_negative)
}

#[inline]
pub fn non_negative(value: i32) -> Decoded<usize> {
    value.try_into().map_err(|_| Fault::malformed("a length is negative"))
}

#[inline]
pub fn take<'a>(bytes: &mut &'a [u8], count: usize) -> Decoded<&'a [u8]> {
    bytes.split_off(..count).ok_or(Fault::Truncated)
}

/// Bytes that follow their own count.
pub fn counted<'a>(bytes: &mut &'a [u8]) -> Decoded<&'a [u8]> {
    let count = length(bytes)?;
    take(bytes, count)
}

/// The longest form of an ITF8, which holds any value.
pub fn spell_itf8(value: usize) -> [u8; 5] {
    [
        0xf0 | (value >> 28) as u8,
        (value >> 20) as u8,
        (value >> 12) as u8,
        (value >> 4) as u8,
        value as u8 & 0x0f,
    ]
}
