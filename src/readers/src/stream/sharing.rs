//! Shares a file's chunks out among workers, which each inflate and decode one while it is in their cache.

use std::io;
use std::sync::{Mutex, PoisonError};

use super::chunks::{Chunk, Chunks};
use super::fault::Decoded;
use super::relay::{Relay, Turn, run_workers};
use crate::{Result, Watch};

/// One chunk, with its two places in the file's order.
pub(crate) struct Share<'a, M> {
    /// The inflated bytes. A fault should wait for `merge` too, so that the first in the file is reported.
    pub content: Decoded<&'a mut Vec<u8>>,
    /// Whether this is the empty chunk that ends the file.
    pub is_last: bool,
    /// Hands on the record that a chunk ends within.
    pub cut: Turn<Vec<u8>>,
    /// Hands on what the results are merged into.
    pub merge: Turn<M>,
}

/// Calls `work` on each chunk that `read` takes, with its worker's own scratch space.
///
/// `work` returns `None` if an earlier turn failed, which stops its worker.
pub(crate) fn share_out<M: Send, Scratch: Default>(
    chunks: &mut Chunks,
    read: impl Fn(&mut Chunks, &mut Chunk) -> Decoded<()> + Sync,
    merged: M,
    workers: usize,
    watch: &Watch,
    work: impl Fn(Share<'_, M>, &mut Scratch) -> Result<Option<()>> + Sync,
) -> Result<()> {
    let source = Mutex::new(Some((chunks, Relay::new(Vec::new()), Relay::new(merged))));
    run_workers(workers, || {
        let (mut chunk, mut content, mut scratch) = (Chunk::default(), Vec::new(), Scratch::default());
        loop {
            let mut locked = source.lock().unwrap_or_else(PoisonError::into_inner);
            let Some((chunks, cuts, merges)) = locked.as_mut() else { return Ok(()) };
            let (cut, merge) = (cuts.next_turn(), merges.next_turn());
            let outcome = if watch.is_cancelled() {
                Err(io::Error::other("cancelled").into())
            } else {
                read(chunks, &mut chunk)
            };
            watch.advance(chunks.stored.take_progress());
            let is_last = chunk.stored.is_empty();
            if is_last || outcome.is_err() {
                *locked = None;
            }
            drop(locked);

            let content = outcome.and_then(|()| chunk.inflate(&mut content)).map(|()| &mut content);
            if work(Share { content, is_last, cut, merge }, &mut scratch)?.is_none() {
                return Ok(());
            }
        }
    })
}
