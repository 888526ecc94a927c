//! The ways in which a field's values may be laid down in a slice's blocks.

use std::borrow::Cow;

use foldhash::fast::RandomState;
use indexmap::IndexSet;
use memchr::memchr;

use super::block::Source;
use super::numbers::{byte, counted, itf8, length, non_negative, take};
use crate::stream::fault::{Decoded, Fault};

/// The blocks that a container's codecs refer to by index. The core block comes first.
pub type Sources = IndexSet<Source, RandomState>;
const CORE: usize = 0;

#[rustfmt::skip]
pub enum Codec {
    /// The container does not define the field.
    Absent,
    /// One value for all reads. It also stands in for a field that is skipped.
    Constant(i32),
    External(usize),
    /// The symbols in the order of their codes, and how many codes have each length.
    Huffman(Vec<i32>, Box<[u32; 32]>),
    Beta { offset: i32, bits: u32 },
    Subexponential { offset: i32, bits: u32 },
    Gamma { offset: i32 },
    /// An array, as the codecs of its length and of its bytes.
    Counted(Box<[Codec; 2]>),
    /// An array that ends with a certain byte.
    Stopped { stop: u8, source: usize },
}

impl Codec {
    pub fn parse(bytes: &mut &[u8], sources: &mut Sources, may_be_array: bool) -> Decoded<Self> {
        let kind = itf8(bytes)?;
        let settings = &mut counted(bytes)?;
        let mut external = |id| sources.insert_full(Source::External(id)).0;
        Ok(match kind {
            1 => Self::External(external(itf8(settings)?)),
            3 => Self::parse_huffman(settings)?,
            4 if may_be_array => Self::Counted(
                [Self::parse(settings, sources, false)?, Self::parse(settings, sources, false)?].into(),
            ),
            5 if may_be_array => Self::Stopped { stop: byte(settings)?, source: external(itf8(settings)?) },
            6 => match (itf8(settings)?, length(settings)? as u32) {
                (offset, 0) => Self::Constant(offset.wrapping_neg()),
                (offset, bits) => Self::Beta { offset, bits },
            },
            7 => Self::Subexponential { offset: itf8(settings)?, bits: length(settings)? as u32 },
            9 => Self::Gamma { offset: itf8(settings)? },
            _ => Self::Absent,
        })
    }

    fn parse_huffman(settings: &mut &[u8]) -> Decoded<Self> {
        let mut list = || (0..length(settings)?).map(|_| itf8(settings)).collect::<Decoded<Vec<_>>>();
        let (symbols, lengths) = (list()?, list()?);
        let mut codes: Vec<_> = lengths.into_iter().zip(symbols).collect();
        if let [(0, only)] = codes[..] {
            return Ok(Self::Constant(only));
        }
        codes.sort_unstable();
        let mut counts = Box::new([0; 32]);
        for &(bits, _) in &codes {
            *counts.get_mut(non_negative(bits)?).ok_or_else(bad_code)? += 1;
        }
        Ok(Self::Huffman(codes.into_iter().map(|(_, symbol)| symbol).collect(), counts))
    }

    /// The indices of the blocks that the codec reads.
    pub fn sources(&self) -> Vec<usize> {
        match self {
            Self::Absent | Self::Constant(_) => Vec::new(),
            Self::External(source) | Self::Stopped { source, .. } => vec![*source],
            Self::Counted(parts) => parts.iter().flat_map(Self::sources).collect(),
            _ => vec![CORE],
        }
    }
}

/// What is left to read of each block of a slice.
pub struct Values<'a> {
    blocks: Vec<&'a [u8]>,
    core_bits_read: usize,
    /// The bytes that were skipped without any being stored, as all have one value.
    pub implied_bytes: usize,
}

impl<'a> Values<'a> {
    pub fn new(blocks: Vec<&'a [u8]>) -> Self {
        Self { blocks, core_bits_read: 0, implied_bytes: 0 }
    }

    #[inline(always)]
    pub fn integer(&mut self, codec: &Codec) -> Decoded<i32> {
        match *codec {
            Codec::Constant(value) => Ok(value),
            Codec::External(source) => itf8(&mut self.blocks[source]),
            _ => self.read_core(codec),
        }
    }

    #[inline(always)]
    pub fn length(&mut self, codec: &Codec) -> Decoded<usize> {
        self.integer(codec).and_then(non_negative)
    }

    #[inline(always)]
    pub fn byte(&mut self, codec: &Codec) -> Decoded<u8> {
        match *codec {
            Codec::External(source) => byte(&mut self.blocks[source]),
            _ => self.integer(codec).map(|value| value as u8),
        }
    }

    #[inline(always)]
    pub fn skip_bytes(&mut self, codec: &Codec, count: usize) -> Decoded<()> {
        match *codec {
            Codec::Constant(_) => {
                self.implied_bytes += count;
                Ok(())
            }
            Codec::External(source) => take(&mut self.blocks[source], count).map(drop),
            _ => (0..count).try_for_each(|_| self.read_core(codec).map(drop)),
        }
    }

    /// Skips an array, and returns its length.
    #[inline(always)]
    pub fn skip_array(&mut self, codec: &Codec) -> Decoded<usize> {
        match codec {
            Codec::Constant(_) => Ok(0),
            Codec::Counted(parts) => {
                let count = self.length(&parts[0])?;
                self.skip_bytes(&parts[1], count).map(|()| count)
            }
            _ => self.array(codec, 0).map(|array| array.len()),
        }
    }

    /// Reads an array. One that has to be built up may hold at most `limit` bytes.
    pub fn array(&mut self, codec: &Codec, limit: usize) -> Decoded<Cow<'a, [u8]>> {
        match codec {
            &Codec::Stopped { stop, source } => {
                let end = memchr(stop, self.blocks[source]).ok_or(Fault::Truncated)?;
                Ok(take(&mut self.blocks[source], end + 1)?[..end].into())
            }
            Codec::Counted(parts) => match (self.length(&parts[0])?, &parts[1]) {
                (count, &Codec::External(source)) => Ok(take(&mut self.blocks[source], count)?.into()),
                (count, _) if count > limit => Err(Fault::past_limit("the length of a barcode", limit)),
                (count, bytes) => (0..count).map(|_| self.byte(bytes)).collect(),
            },
            _ => Err(bad_code()),
        }
    }

    fn read_core(&mut self, codec: &Codec) -> Decoded<i32> {
        let (value, offset) = match *codec {
            Codec::Huffman(ref symbols, ref counts) => return self.read_huffman(symbols, counts),
            Codec::Beta { offset, bits } => (self.bits(bits)?, offset),
            Codec::Gamma { offset } => {
                let bits = self.run_of(0)?;
                (self.after_leading_one(bits)?, offset)
            }
            Codec::Subexponential { offset, bits } => match self.run_of(1)? {
                0 => (self.bits(bits)?, offset),
                ones => (self.after_leading_one(bits + ones - 1)?, offset),
            },
            _ => return Err(bad_code()),
        };
        Ok((value as i32).wrapping_sub(offset))
    }

    /// Canonical codes of one length are consecutive numbers, so no tree is needed.
    fn read_huffman(&mut self, symbols: &[i32], counts: &[u32; 32]) -> Decoded<i32> {
        let (mut rank, mut shorter) = (0, 0);
        for &count in &counts[1..] {
            rank = rank << 1 | self.bits(1)?;
            if rank < count {
                return Ok(symbols[(shorter + rank) as usize]);
            }
            rank -= count;
            shorter += count;
        }
        Err(bad_code())
    }

    /// Counts the bits equal to `bit`, and drops the one after them.
    fn run_of(&mut self, bit: u32) -> Decoded<u32> {
        for count in 0..32 {
            if self.bits(1)? != bit {
                return Ok(count);
            }
        }
        Err(bad_code())
    }

    fn after_leading_one(&mut self, bits: u32) -> Decoded<u32> {
        Ok(1u32.checked_shl(bits).ok_or_else(bad_code)? | self.bits(bits)?)
    }

    fn bits(&mut self, count: u32) -> Decoded<u32> {
        (0..count).try_fold(0, |value, _| {
            let byte = self.blocks[CORE].get(self.core_bits_read / 8).ok_or(Fault::Truncated)?;
            let bit = byte >> (7 - self.core_bits_read % 8) & 1;
            self.core_bits_read += 1;
            Ok(value << 1 | u32::from(bit))
        })
    }
}

fn bad_code() -> Fault {
    Fault::malformed("a field's encoding is missing or not valid")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_all(codec: &Codec, core: &[u8], count: usize) -> Vec<i32> {
        let mut values = Values::new(vec![core]);
        (0..count).map(|_| values.integer(codec).unwrap()).collect()
    }

    #[test]
    fn gamma_codes_are_read() {
        // 1, 010, 011, 00100
        assert_eq!(read_all(&Codec::Gamma { offset: 1 }, &[0b1010_0110, 0b0100_0000], 4), [0, 1, 2, 3]);
    }

    #[test]
    fn subexponential_codes_are_read() {
        // 0 1, 10 0, 110 01
        let codec = Codec::Subexponential { offset: 0, bits: 1 };
        assert_eq!(read_all(&codec, &[0b0110_0110, 0b0100_0000], 3), [1, 2, 5]);
    }

    #[test]
    fn huffman_codes_follow_length_then_symbol() {
        // 9 is 0, 5 is 10, and 7 is 11.
        let codec = Codec::parse_huffman(&mut &[3, 7, 9, 5, 3, 2, 1, 2][..]).unwrap();
        assert_eq!(read_all(&codec, &[0b1101_0000], 3), [7, 9, 5]);
    }
}
