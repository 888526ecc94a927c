//! Streams text through workers, cut at its lines.

use std::io::{BufRead, Read};
use std::mem;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use memchr::{memchr, memchr_iter, memrchr};

use super::Options;
use super::collector::Collector;
use super::layout::{self, Layout};
use super::lines::{Batch, Cursor};
use crate::stream::chunks::Chunks;
use crate::stream::fault::{Decoded, Fault};
use crate::stream::sharing::share_out;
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

fn read_rest(
    mut chunks: Chunks,
    layout: &Layout,
    cursor: Cursor<'_>,
    path: &Path,
    watch: &Watch,
) -> Result<()> {
    let packs = AtomicBool::new(cursor.collector.packs());
    share_out(
        &mut chunks,
        Chunks::next,
        cursor,
        rayon::current_num_threads(),
        watch,
        |share, batch: &mut Batch| {
            let cut = share.content.and_then(|content| {
                let content = &content[..];
                share.cut.take(|partial| cut_at_lines(partial, content, share.is_last))
            });
            batch.clear();
            if let Ok(Some((straddling, whole))) = &cut {
                batch.parse(straddling, layout, false);
                batch.parse(whole, layout, packs.load(Relaxed));
            }
            share.merge.take(|cursor| {
                cut.map_err(|fault| fault.locate(path, None))?;
                batch.collect(cursor, path)?;
                packs.store(cursor.collector.packs(), Relaxed);
                Ok(())
            })
        },
    )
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
