//! Writes depth as bedGraph, formatted and compressed on all cores.

use std::io::{self, Write};
use std::sync::{Mutex, PoisonError};

use depthcall_track::{Contig, PAGE_BASES, Track};
use noodles_bgzf::io::writer::{Builder, CompressionLevel};

use crate::Watch;
use crate::stream::relay::{Relay, run_workers};

/// A piece's text stays in a core's own cache.
const PIECE_PAGES: usize = 4;

/// Writes one row for each run of equal depth, zeros included. `watch` advances by bases.
///
/// # Errors
/// If `output` fails.
pub fn write_bedgraph(
    track: &Track,
    output: &mut (impl Write + Send),
    is_bgzf: bool,
    watch: &Watch,
) -> io::Result<()> {
    let pieces = track.contigs.iter().flat_map(|contig| {
        (0..contig.depth.len().div_ceil(PAGE_BASES)).step_by(PIECE_PAGES).map(move |page| (contig, page))
    });
    let queue = Mutex::new((pieces, Relay::new(&mut *output)));
    run_workers(rayon::current_num_threads(), || {
        let (mut text, mut compressed) = (Vec::new(), Vec::new());
        while !watch.is_cancelled() {
            let mut locked = queue.lock().unwrap_or_else(PoisonError::into_inner);
            let Some((contig, page)) = locked.0.next() else { break };
            let turn = locked.1.next_turn();
            drop(locked);
            format_piece(contig, page, &mut text);
            if is_bgzf {
                compress(&text, &mut compressed)?;
            }
            let bytes = if is_bgzf { &compressed } else { &text };
            if turn.take(|output| output.write_all(bytes))?.is_none() {
                break;
            }
            watch.advance((contig.depth.len() - page * PAGE_BASES).min(PIECE_PAGES * PAGE_BASES) as u64);
        }
        io::Result::Ok(())
    })?;
    drop(queue);
    if is_bgzf {
        Builder::default().build_from_writer(output).finish()?;
    }
    Ok(())
}

/// Replaces `blocks` with the BGZF blocks of `text`, with no end-of-file marker.
fn compress(text: &[u8], blocks: &mut Vec<u8>) -> io::Result<()> {
    blocks.clear();
    let mut writer =
        Builder::default().set_compression_level(CompressionLevel::FAST).build_from_writer(blocks);
    writer.write_all(text)?;
    writer.flush()?;
    writer.into_inner();
    Ok(())
}

/// Replaces `text` with the rows of the runs that start in the piece. The last may end in a later piece.
fn format_piece(contig: &Contig, first_page: usize, text: &mut Vec<u8>) {
    text.clear();
    let (mut buffer, mut changes) = ([0; PAGE_BASES], [0; PAGE_BASES]);
    let before = first_page.checked_sub(1).map(|page| contig.depth.unpack_page(page, &mut buffer));
    let mut level = before.and_then(<[u32]>::last).copied();
    let mut rows = Rows { chrom: Field::new(&contig.name), name: &contig.name, start: None, text };
    for page in first_page.. {
        let is_past_piece = page >= first_page + PIECE_PAGES;
        let depth = contig.depth.unpack_page(page, &mut buffer);
        if depth.is_empty() || (is_past_piece && rows.start.is_none()) {
            break;
        }
        for &offset in find_changes(level, depth, &mut changes) {
            rows.end_run(contig.start + (page * PAGE_BASES + usize::from(offset)) as u64, level);
            if is_past_piece {
                return;
            }
            level = Some(depth[usize::from(offset)]);
        }
    }
    rows.end_run(contig.start + contig.depth.len() as u64, level);
}

struct Rows<'a> {
    name: &'a str,
    /// The name, if it is short.
    chrom: Option<Field>,
    /// Where the current run starts. It is the last row's end, so each number is spelled once.
    start: Option<Field>,
    text: &'a mut Vec<u8>,
}

impl Rows<'_> {
    #[inline(always)]
    fn end_run(&mut self, end: u64, depth: Option<u32>) {
        let end = Field::number(end);
        if let Some((start, depth)) = self.start.replace(end).zip(depth) {
            match &self.chrom {
                Some(chrom) => chrom.write(self.text, b'\t'),
                None => self.text.extend(self.name.bytes().chain([b'\t'])),
            }
            start.write(self.text, b'\t');
            end.write(self.text, b'\t');
            Field::number(depth.into()).write(self.text, b'\n');
        }
    }
}

/// Up to 15 characters, the first in the lowest byte. It lives in registers, and is written with one store.
#[derive(Clone, Copy)]
struct Field {
    bytes: u128,
    len: usize,
}

impl Field {
    fn new(text: &str) -> Option<Self> {
        let bytes = text.bytes().rev().fold(0, |bytes, byte| bytes << 8 | u128::from(byte));
        (text.len() < 16).then_some(Self { bytes, len: text.len() })
    }

    /// Spells a number below 10¹⁵, which no position in a track reaches.
    #[inline(always)]
    fn number(mut value: u64) -> Self {
        let len = value.checked_ilog10().unwrap_or(0) as usize + 1;
        let mut bytes = 0;
        for _ in 0..len / 2 {
            let pair = value % 100;
            bytes = bytes << 16 | u128::from(0x3030 | (pair % 10) << 8 | (pair / 10));
            value /= 100;
        }
        Self { bytes: if len % 2 == 1 { bytes << 8 | u128::from(0x30 | value) } else { bytes }, len }
    }

    #[inline(always)]
    fn write(&self, text: &mut Vec<u8>, separator: u8) {
        let start = text.len();
        text.extend_from_slice(&self.bytes.to_le_bytes());
        text[start + self.len] = separator;
        text.truncate(start + self.len + 1);
    }
}

/// The offsets at which `depth` differs from the base before, found without a branch.
fn find_changes<'a>(before: Option<u32>, depth: &[u32], changes: &'a mut [u16; PAGE_BASES]) -> &'a [u16] {
    let (mut previous, mut count) = (before.unwrap_or(!depth[0]), 0);
    for (offset, &value) in depth.iter().enumerate() {
        changes[count % PAGE_BASES] = offset as u16;
        count += usize::from(value != previous);
        previous = value;
    }
    &changes[..count]
}
