//! Streams text through workers, which each read, inflate and parse a chunk while it is in their cache.

use std::io::{self, BufRead, Read};
use std::mem;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use memchr::{memchr, memchr_iter, memrchr};

use super::Options;
use super::collector::Collector;
use super::layout::{self, Layout};
use super::lines::{Batch, Cursor};
use crate::stream::chunks::{Chunk, Chunks};
use crate::stream::fault::{Decoded, Fault};
use crate::stream::relay::{Relay, run_workers};
use crate::{Error, Result, Watch};

/// Room for the depth of 100,000 samples.
const MAX_LINE_BYTES: usize = 1 << 20;
/// The text in which the first row must be. The fuzzer's short inputs have to reach past it.
const HEAD_BYTES: u64 = if cfg!(fuzzing) { 64 } else { 1 << 18 };

pub(super) fn read(
    mut chunks: Chunks,
    path: &Path,
    options: &Options,
    watch: &Watch,
    collector: &mut Collector,
) -> Result<()> {
    let head = read_head(&mut chunks).map_err(|fault| fault.locate(path, None))?;
    let head = head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&head);
    let (layout, skipped) = layout::detect(head, options).map_err(|flaw| flaw.in_file(path))?;
    let rows = &head[memchr_iter(b'\n', head).take(skipped).last().map_or(0, |last| last + 1)..];
    let (mut batch, mut cursor) = (Batch::default(), Cursor::new(collector, skipped as u64));
    batch.parse(rows, &layout, false);
    batch.collect(&mut cursor, path)?;
    if chunks.fill_buf().map_err(|error| Error::io(path, &error))?.is_empty() {
        return Ok(());
    }
    read_rest(chunks, &layout, cursor, path, watch)
}

/// Reads the first whole lines.
fn read_head(chunks: &mut Chunks) -> Decoded<Vec<u8>> {
    let mut head = Vec::new();
    chunks.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
    let last_line = chunks.by_ref().take(MAX_LINE_BYTES as u64).read_until(b'\n', &mut head)?;
    // Binary files and lone carriage returns get their own message later.
    if last_line == MAX_LINE_BYTES && !head.iter().any(|byte| b"\0\r".contains(byte)) {
        return Err(long_line());
    }
    Ok(head)
}

fn read_rest(chunks: Chunks, layout: &Layout, cursor: Cursor<'_>, path: &Path, watch: &Watch) -> Result<()> {
    let packs = AtomicBool::new(cursor.collector.packs());
    // One relay hands on the line that a chunk ends within, and the other the right to collect.
    let shared = Mutex::new(Some((chunks, Relay::new(Vec::new()), Relay::new(cursor))));
    run_workers(rayon::current_num_threads(), || {
        let (mut chunk, mut content, mut batch) = (Chunk::default(), Vec::new(), Batch::default());
        loop {
            let mut locked = shared.lock().unwrap_or_else(PoisonError::into_inner);
            let Some((chunks, cuts, collections)) = locked.as_mut() else { return Ok(()) };
            let (cut_turn, collect_turn) = (cuts.next_turn(), collections.next_turn());
            let read = if watch.is_cancelled() {
                Err(io::Error::other("cancelled").into())
            } else {
                chunks.next(&mut chunk)
            };
            watch.advance(chunks.stored.take_progress());
            let is_last = chunk.stored.is_empty();
            if is_last || read.is_err() {
                *locked = None;
            }
            drop(locked);

            let cut = (read.and_then(|()| chunk.inflate(&mut content)))
                .and_then(|()| cut_turn.take(|partial| cut_at_lines(partial, &content, is_last)));
            batch.clear();
            if let Ok(Some((straddling, whole))) = &cut {
                batch.parse(straddling, layout, false);
                batch.parse(whole, layout, packs.load(Relaxed));
            }
            // A fault waits for its turn too, so that the one reported is the first in the file.
            let collected = collect_turn.take(|cursor| {
                cut.map_err(|fault| fault.locate(path, None))?;
                batch.collect(cursor, path)?;
                packs.store(cursor.collector.packs(), Relaxed);
                Ok(())
            })?;
            if collected.is_none() {
                return Ok(());
            }
        }
    })
}

/// Returns the line that began in earlier chunks and the whole lines after it, and leaves the rest in `partial`.
fn cut_at_lines<'a>(partial: &mut Vec<u8>, content: &'a [u8], is_last: bool) -> Decoded<(Vec<u8>, &'a [u8])> {
    let first = memchr(b'\n', content).map_or(content.len(), |end| end + 1);
    partial.extend_from_slice(&content[..first]);
    if partial.len() > MAX_LINE_BYTES {
        return Err(long_line());
    }
    Ok(match memrchr(b'\n', content) {
        Some(last) => (mem::replace(partial, content[last + 1..].to_vec()), &content[first..=last]),
        None if is_last => (mem::take(partial), &[]),
        None => (Vec::new(), &[]),
    })
}

fn long_line() -> Fault {
    Fault::past_limit("a line's length in bytes", MAX_LINE_BYTES)
}
