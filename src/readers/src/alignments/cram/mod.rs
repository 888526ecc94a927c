//! CRAM 3.0 and 3.1.
//!
//! CRAM stores each field of the reads in blocks of its own. noodles decodes all fields or none, and qualities
//! and names are most of that work. So the few fields needed are picked out here, and noodles decompresses
//! only their blocks. Bases are wanted only for alleles, and noodles then decodes the slices that reach a site.

mod bases;
mod block;
mod codec;
mod layout;
mod numbers;
mod records;
mod sizes;
mod streams;

use std::io::{BufRead, Read};

use self::block::{Block, Source};
use self::layout::Layout;
use self::numbers::{itf8, length, skip_ltf8};
use self::records::Slice;
use self::sizes::Budget;
use super::batch::{Batch, Detail};
use super::header::Header;
use crate::stream::fault::{Decoded, Fault};

const DEFINITION_BYTES: usize = 26;
/// A container of long reads takes some tens of megabytes.
const MAX_CONTAINER_BYTES: usize = 1 << 30;
const MAX_SLICES: usize = 1 << 16;
/// The last container has no reads, and "EOF" as its position.
const END_POSITION: i32 = 0x45_4f_46;

/// Whether a file that starts like this is a CRAM, and not text about a contig named so.
pub(super) fn is_cram(start: &[u8]) -> bool {
    matches!(start, [b'C', b'R', b'A', b'M', 1..=8, ..])
}

pub(super) fn read_header(stream: &mut impl BufRead) -> Decoded<Header> {
    let mut definition = [0; DEFINITION_BYTES];
    stream.read_exact(&mut definition)?;
    let (major, minor) = (definition[4], definition[5]);
    if major != 3 || minor > 1 {
        let cause = format!("this is CRAM {major}.{minor}, but only 3.0 and 3.1 can be read");
        return Err(Fault::Refused(cause, "convert it with `samtools view -O cram,version=3.0`"));
    }
    let mut container = Vec::new();
    read_container(stream, &mut container)?;
    let content = Block::parse(&mut &container[..])?.content(&mut Budget::new(false))?;
    let mut header = Header::default();
    let (size, text) = content.split_first_chunk().ok_or(Fault::Truncated)?;
    header.read_text(&mut text.take(u32::from_le_bytes(*size).into()))?;
    Ok(header)
}

/// Replaces `blocks` with those of the next container that has any. They are empty only at the end of the file.
pub(super) fn read_container(stream: &mut impl BufRead, blocks: &mut Vec<u8>) -> Decoded<()> {
    blocks.clear();
    while blocks.is_empty() {
        let (size, is_end) = read_container_header(stream)?;
        if stream.take(size as u64).read_to_end(blocks)? < size {
            return Err(Fault::Truncated);
        }
        if is_end {
            blocks.clear();
            if stream.fill_buf()?.is_empty() {
                break;
            }
        }
    }
    Ok(())
}

/// The size of the container's blocks, and whether it marks the end.
fn read_container_header(stream: &mut impl Read) -> Decoded<(usize, bool)> {
    let header = &mut flate2::CrcReader::new(stream);
    let mut word = [0; 4];
    header.read_exact(&mut word)?;
    let size = u32::from_le_bytes(word) as usize;
    let (_contig, position, _span, reads) = (itf8(header)?, itf8(header)?, itf8(header)?, itf8(header)?);
    skip_ltf8(header)?;
    skip_ltf8(header)?;
    let (_blocks, slices) = (itf8(header)?, length(header)?);
    for _ in 0..slices.min(MAX_SLICES) {
        itf8(header)?;
    }
    header.get_mut().read_exact(&mut word)?;
    block::verify(header.crc().sum(), &word)?;
    if size > MAX_CONTAINER_BYTES {
        return Err(Fault::past_limit("a container's size in bytes", MAX_CONTAINER_BYTES));
    }
    Ok((size, reads == 0 && position == END_POSITION))
}

/// Decodes the blocks of one container: the layout of its fields, then its slices of reads.
pub(super) fn decode(mut blocks: &[u8], detail: &Detail<'_>, batch: &mut Batch) -> Decoded<()> {
    if blocks.is_empty() {
        return Ok(());
    }
    let mut budget = Budget::new(detail.pileup.is_some());
    let mut decode_all = || {
        let layout = Layout::parse(&Block::parse(&mut blocks)?.content(&mut budget)?, detail)?;
        while !blocks.is_empty() {
            let slice = read_slice(&mut blocks, &layout, detail.pileup.is_some(), &mut budget)?;
            let wanted = slice.decode(detail, batch, &mut budget)?;
            bases::observe(&slice, &wanted, detail.header, &mut batch.observations, &mut budget)?;
        }
        Ok(())
    };
    // The container is whole, so data that runs out is wrong and not cut off.
    decode_all().map_err(|fault| match fault {
        Fault::Truncated => Fault::malformed("a container holds less than it declares"),
        other => other,
    })
}

fn read_slice<'a, 'b: 'a>(
    blocks: &mut &'b [u8],
    layout: &'a Layout,
    has_bases: bool,
    budget: &mut Budget,
) -> Decoded<Slice<'a>> {
    let content = Block::parse(blocks)?.content(budget)?;
    let fields = &mut &content[..];
    let (contig, start, _span, reads) = (itf8(fields)?, itf8(fields)?, itf8(fields)?, length(fields)?);
    skip_ltf8(fields)?;
    let block_count = length(fields)?;
    for _ in 0..length(fields)? {
        itf8(fields)?;
    }
    let header_start = content[..content.len() - fields.len()].to_vec();
    let reference_block = itf8(fields)?;
    let needs_reference = layout.needs_reference && reference_block < 0;
    let mut own_reference = None;

    let mut sources = vec![Default::default(); layout.sources.len()];
    budget.spend(size_of_val(&sources[..]))?;
    for _ in 0..block_count {
        let block = Block::parse(blocks)?;
        if let Some(index) = layout.index_if_needed(block.source) {
            sources[index] = block.content(budget)?;
        } else if has_bases && block.source == Source::External(reference_block) {
            own_reference = Some(block.content(budget)?);
        }
    }
    Ok(Slice { layout, sources, header_start, own_reference, contig, start, reads, needs_reference })
}
