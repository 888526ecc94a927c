//! Writes depth as bedGraph, formatted and compressed on all cores.

use std::io::{self, Write};
use std::sync::{Mutex, PoisonError};

use depthcall_track::{Contig, PAGE_BASES, Track};
use noodles_bgzf::io::writer::{Builder, CompressionLevel};

use crate::Watch;
use crate::stream::relay::{Relay, run_workers};

/// A piece's text stays in a core's own cache.
const PIECE_PAGES: usize = 8;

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
        let (mut rows, mut compressed) = (Rows::default(), Vec::new());
        while !watch.is_cancelled() {
            let mut locked = queue.lock().unwrap_or_else(PoisonError::into_inner);
            let Some((contig, page)) = locked.0.next() else { break };
            let turn = locked.1.next_turn();
            drop(locked);
            let mut bytes = rows.format_piece(contig, page);
            if is_bgzf {
                compress(bytes, &mut compressed)?;
                bytes = &compressed;
            }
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

#[derive(Default)]
struct Rows {
    text: Vec<u8>,
}

impl Rows {
    /// The rows of the runs that start in the piece. The last one may end in a later piece.
    fn format_piece(&mut self, contig: &Contig, first_page: usize) -> &[u8] {
        self.text.clear();
        let (mut buffer, mut changes) = ([0; PAGE_BASES], [0; PAGE_BASES]);
        let mut level = first_page
            .checked_sub(1)
            .and_then(|page| contig.depth.unpack_page(page, &mut buffer).last().copied());
        let mut run_start = None;
        for page in first_page.. {
            let is_past_piece = page >= first_page + PIECE_PAGES;
            let depth = contig.depth.unpack_page(page, &mut buffer);
            if depth.is_empty() || (is_past_piece && run_start.is_none()) {
                break;
            }
            for &offset in find_changes(level, depth, &mut changes) {
                let at = contig.start + (page * PAGE_BASES + usize::from(offset)) as u64;
                if let Some((start, level)) = run_start.zip(level) {
                    self.push_row(&contig.name, start, at, level);
                }
                if is_past_piece {
                    return &self.text;
                }
                (run_start, level) = (Some(at), Some(depth[usize::from(offset)]));
            }
        }
        if let Some((start, level)) = run_start.zip(level) {
            self.push_row(&contig.name, start, contig.start + contig.depth.len() as u64, level);
        }
        &self.text
    }

    #[inline]
    fn push_row(&mut self, chrom: &str, start: u64, end: u64, depth: u32) {
        let mut digits = itoa::Buffer::new();
        self.text.extend_from_slice(chrom.as_bytes());
        for number in [start, end, depth.into()] {
            self.text.push(b'\t');
            self.text.extend_from_slice(digits.format(number).as_bytes());
        }
        self.text.push(b'\n');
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
