//! bigWig, read from start to end with its blocks inflated on all cores.
//!
//! The `bigtools` crate sizes buffers and follows pointers as a file tells it, so a damaged file can exhaust memory
//! or the stack. Here everything read is charged against the file's size, which bounds both time and memory.

use std::collections::HashMap;
use std::io::{self, Read, Seek, SeekFrom};

use flate2::bufread::ZlibDecoder;
use rayon::prelude::*;

use super::collector::Collector;
use crate::Watch;
use crate::stream::fault::{Decoded, Fault};

const BLOCK_HEADER_BYTES: usize = 24;
const MAX_BLOCK_BYTES: u64 = BLOCK_HEADER_BYTES as u64 + 12 * u16::MAX as u64;
const BLOCKS_AT_ONCE: usize = 128;

/// Gives every row to `collector`, and returns each contig's length.
pub(super) fn read(
    mut file: impl Read + Seek,
    watch: &Watch,
    collector: &mut Collector,
) -> Decoded<Vec<(String, u64)>> {
    let mut file = Budgeted { unread: file.seek(SeekFrom::End(0))?, file, watch };
    let header = file.read(0, 64)?;
    let (contig_tree, block_tree, is_compressed) =
        (long(&header, 8), long(&header, 24), word(&header, 52) > 0);

    let name_bytes = word(&file.read(contig_tree, 32)?, 8) as usize;
    let mut contigs: Vec<(u32, String, u64)> = Vec::new();
    file.for_each_leaf(contig_tree.saturating_add(32), name_bytes, 8, |name, value| {
        let name = name.split(|&byte| byte == 0).next().unwrap_or_default();
        contigs.push((word(value, 0), String::from_utf8_lossy(name).into_owned(), word(value, 4).into()));
    })?;
    contigs.sort();
    let by_id: HashMap<u32, (&str, u64)> =
        contigs.iter().map(|(id, name, length)| (*id, (&**name, *length))).collect();

    let mut blocks = Vec::new();
    file.for_each_leaf(block_tree.saturating_add(48), 16, 16, |_, place| {
        blocks.push((long(place, 0), long(place, 8)))
    })?;
    for places in blocks.chunks(BLOCKS_AT_ONCE) {
        let stored: Vec<Vec<u8>> =
            places.iter().map(|&(offset, bytes)| file.read(offset, bytes)).collect::<Decoded<_>>()?;
        let decoded: Vec<_> = stored.into_par_iter().map(|block| decode(block, is_compressed)).collect();
        for block in decoded {
            let (id, rows) = block?;
            let &(name, length) =
                by_id.get(&id).ok_or_else(|| Fault::malformed("a block is on no contig"))?;
            if !rows.is_empty() {
                collector.enter_contig(name.as_bytes())?;
            }
            for (start, end, value) in rows {
                // Some writers let the last bin overhang its contig.
                collector.push(start, end.min(length), value.into())?;
            }
        }
    }
    Ok(contigs.into_iter().map(|(_, name, length)| (name, length)).collect())
}

type Row = (u64, u64, f32);

/// Returns a block's contig and its rows. NaN stands for no data.
fn decode(mut block: Vec<u8>, is_compressed: bool) -> Decoded<(u32, Vec<Row>)> {
    if is_compressed {
        let mut inflated = Vec::with_capacity(1 << 15);
        ZlibDecoder::new(&block[..])
            .take(MAX_BLOCK_BYTES + 1)
            .read_to_end(&mut inflated)
            .map_err(Fault::malformed)?;
        block = inflated;
    }
    let malformed = || Fault::malformed("a block does not hold what its header says");
    let (header, items) = block.split_at_checked(BLOCK_HEADER_BYTES).ok_or_else(malformed)?;
    let [first, step, span] = [4, 12, 16].map(|at| u64::from(word(header, at)));
    let (kind @ 1..=3, count) = (header[20], word(header, 20) as usize >> 16) else {
        return Err(malformed());
    };
    let item_bytes = 4 * (4 - usize::from(kind));
    let items = items.get(..count * item_bytes).ok_or_else(malformed)?.chunks_exact(item_bytes);
    let rows = items.zip(0..).map(|(item, index)| {
        let start = if kind == 3 { first + index * step } else { word(item, 0).into() };
        let end = if kind == 1 { word(item, 4).into() } else { start + span };
        (start, end, f32::from_bits(word(item, item_bytes - 4)))
    });
    Ok((word(header, 0), rows.filter(|row| !row.2.is_nan()).collect()))
}

/// A file that gives no more bytes than it has, however its pointers loop.
struct Budgeted<'a, R> {
    file: R,
    unread: u64,
    watch: &'a Watch,
}

impl<R: Read + Seek> Budgeted<'_, R> {
    fn read(&mut self, offset: u64, bytes: u64) -> Decoded<Vec<u8>> {
        if self.watch.is_cancelled() {
            return Err(io::Error::other("cancelled").into());
        }
        self.unread =
            self.unread.checked_sub(bytes).ok_or_else(|| Fault::malformed("it points past its own size"))?;
        self.watch.advance(bytes);
        let mut buffer = vec![0; bytes as usize];
        self.file.seek(SeekFrom::Start(offset))?;
        self.file.read_exact(&mut buffer)?;
        Ok(buffer)
    }

    /// Visits each key and value of a tree, in order. The tree of contigs and that of blocks have the same nodes.
    fn for_each_leaf(
        &mut self,
        root: u64,
        key_bytes: usize,
        value_bytes: usize,
        mut visit: impl FnMut(&[u8], &[u8]),
    ) -> Decoded<()> {
        let mut waiting = vec![root];
        while let Some(offset) = waiting.pop() {
            let node = self.read(offset, 4)?;
            let (is_leaf, count) = (node[0] != 0, u64::from(word(&node, 0) >> 16));
            let item_bytes = key_bytes + if is_leaf { value_bytes } else { 8 };
            let items = self.read(offset + 4, count * item_bytes as u64)?;
            let items = items.chunks_exact(item_bytes).map(|item| item.split_at(key_bytes));
            if is_leaf {
                items.for_each(|(key, value)| visit(key, value));
            } else {
                waiting.extend(items.rev().map(|(_, child)| long(child, 0)));
            }
        }
        Ok(())
    }
}

fn word(bytes: &[u8], at: usize) -> u32 {
    u32::from_le_bytes([bytes[at], bytes[at + 1], bytes[at + 2], bytes[at + 3]])
}

fn long(bytes: &[u8], at: usize) -> u64 {
    u64::from(word(bytes, at)) | u64::from(word(bytes, at + 4)) << 32
}
