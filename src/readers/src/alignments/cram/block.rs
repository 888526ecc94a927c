//! A compressed block, and its way through noodles' codecs.

use std::borrow::Cow;
use std::io::{self, Read};
use std::panic;

use libdeflater::crc32;
use noodles_cram::io::Reader;
use noodles_cram::io::reader::Container;

use super::numbers::{byte, itf8, length, spell_itf8, take};
use super::sizes::Budget;
use super::streams::vetted;
use crate::stream::fault::{Decoded, Fault};

const RAW: u8 = 0;
pub const COMPRESSION_HEADER: u8 = 1;
pub const SLICE_HEADER: u8 = 2;
const CORE: u8 = 5;

/// The block of a slice that a field's values lie in.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Source {
    Core,
    External(i32),
}

pub struct Block<'a> {
    pub source: Source,
    method: u8,
    size: usize,
    stored: &'a [u8],
}

impl<'a> Block<'a> {
    /// Takes a block off `bytes`, and verifies its checksum.
    pub fn parse(bytes: &mut &'a [u8]) -> Decoded<Self> {
        let whole = *bytes;
        let (method, kind, id) = (byte(bytes)?, byte(bytes)?, itf8(bytes)?);
        let (stored_size, size) = (length(bytes)?, length(bytes)?);
        let stored = take(bytes, stored_size)?;
        verify(crc32(&whole[..whole.len() - bytes.len()]), take(bytes, 4)?)?;
        Ok(Self {
            source: if kind == CORE { Source::Core } else { Source::External(id) },
            method,
            size,
            stored,
        })
    }

    pub fn content(&self, budget: &mut Budget) -> Decoded<Cow<'a, [u8]>> {
        if self.method == RAW {
            return Ok(self.stored.into());
        }
        if self.size == 0 {
            return Ok(Cow::default());
        }
        budget.spend(self.size)?;
        let stream = vetted(self.method, self.stored, self.size, budget)?;
        match panic::catch_unwind(|| decompress(self.method, &stream, self.size)) {
            Ok(Ok(content)) => Ok(content.into()),
            _ => Err(Fault::malformed("a block does not decompress")),
        }
    }
}

pub fn verify(checksum: u32, stored: &[u8]) -> Decoded<()> {
    // A fuzzer cannot guess checksums, and has to get past them.
    let is_right = stored == checksum.to_le_bytes() || cfg!(fuzzing);
    if is_right { Ok(()) } else { Err(Fault::malformed("a checksum is wrong")) }
}

fn spell_block(method: u8, kind: u8, stored: &[u8], size: usize) -> Vec<u8> {
    with_checksum([&[method, kind, 0][..], &spell_itf8(stored.len()), &spell_itf8(size), stored].concat())
}

fn with_checksum(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.extend(crc32(&bytes).to_le_bytes());
    bytes
}

pub fn raw_block(kind: u8, content: &[u8]) -> Vec<u8> {
    spell_block(RAW, kind, content, content.len())
}

/// No contig, start, span or reads, and no reads before.
fn unplaced() -> Vec<u8> {
    [&spell_itf8(u32::MAX as usize)[..], &[0; 4]].concat()
}

/// A container of noodles with the blocks of a compression header, which may be left out, and of one slice.
pub fn container_of(compression_header: &[u8], slice: &[u8]) -> io::Result<Container> {
    let size = (compression_header.len() + slice.len()) as u32;
    // No bases, two blocks, and one slice with its offset.
    let header =
        [&size.to_le_bytes()[..], &unplaced(), &[0, 2, 1], &spell_itf8(compression_header.len())].concat();
    let mut container = Container::default();
    Reader::new(with_checksum(header).as_slice().chain(compression_header).chain(slice))
        .read_container(&mut container)?;
    Ok(container)
}

/// noodles offers its codecs only for whole slices, so this makes the block the core of an empty one.
fn decompress(method: u8, stream: &[u8], size: usize) -> io::Result<Vec<u8>> {
    // One block, no list of blocks, no embedded reference and no checksum of one.
    let header = [&unplaced()[..], &[1, 0], &spell_itf8(u32::MAX as usize), &[0; 16]].concat();
    let blocks = [raw_block(SLICE_HEADER, &header), spell_block(method, CORE, stream, size)].concat();
    let container = container_of(&[], &blocks)?;
    let slice = container.slices().next().ok_or(io::ErrorKind::InvalidData)??;
    Ok(slice.decode_blocks()?.0.into_owned())
}
