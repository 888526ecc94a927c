//! Opens a file or standard input as a stream that reports progress and can be cancelled.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use flate2::bufread::MultiGzDecoder;

use crate::{Error, Result, Watch};

const BUFFER_BYTES: usize = 1 << 16;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// The bytes taken from a pipe, and the rest of it.
type Peeked = (Vec<u8>, Box<dyn Read + Send>);

static PEEKED: Mutex<BTreeMap<PathBuf, Peeked>> = Mutex::new(BTreeMap::new());

/// The bytes of `path` as stored, or of standard input for `-`. Reading fails once `watch` is cancelled.
///
/// # Errors
/// If the file cannot be opened.
pub fn open<'a>(path: &Path, watch: &'a Watch) -> Result<impl BufRead + Send + use<'a>> {
    Ok(BufReader::with_capacity(BUFFER_BYTES, Watched { inner: open_unwatched(path)?, watch }))
}

/// Like [`open`], for a reader that outlives one job and so minds each job's watch itself.
pub(crate) fn open_unwatched(path: &Path) -> Result<Box<dyn Read + Send>> {
    let known = peeked().remove(path);
    match known {
        Some((start, rest)) => Ok(Box::new(Cursor::new(start).chain(rest))),
        None => open_anew(path),
    }
}

/// Up to `bytes` bytes of a pipe, from `offset`. Whatever opens `path` next still reads it from its start.
///
/// # Errors
/// If the pipe cannot be opened or read.
pub fn peek(path: &Path, offset: usize, bytes: usize) -> Result<Vec<u8>> {
    // The lock is not held while the pipe is waited for.
    let known = peeked().remove(path);
    let (mut start, mut rest) = match known {
        Some(known) => known,
        None => (Vec::new(), open_anew(path)?),
    };
    let missing = offset.saturating_add(bytes).saturating_sub(start.len()) as u64;
    rest.by_ref().take(missing).read_to_end(&mut start).map_err(|error| Error::io(path, &error))?;
    let found = start.iter().skip(offset).take(bytes).copied().collect();
    peeked().insert(path.to_owned(), (start, rest));
    Ok(found)
}

/// Closes a pipe that was peeked at and never read, so that its name may be used again.
pub fn forget_peeked(path: &Path) {
    peeked().remove(path);
}

fn peeked() -> MutexGuard<'static, BTreeMap<PathBuf, Peeked>> {
    PEEKED.lock().unwrap_or_else(PoisonError::into_inner)
}

fn open_anew(path: &Path) -> Result<Box<dyn Read + Send>> {
    if path == Path::new("-") {
        Ok(Box::new(io::stdin()))
    } else {
        Ok(Box::new(File::open(path).map_err(|error| Error::io(path, &error))?))
    }
}

/// Like [`open`], but inflated if the content is gzipped.
///
/// # Errors
/// If the file cannot be opened or read.
pub fn open_text<'a>(path: &Path, watch: &'a Watch) -> Result<Box<dyn BufRead + Send + 'a>> {
    let mut stored = open(path, watch)?;
    if stored.fill_buf().map_err(|error| Error::io(path, &error))?.starts_with(&GZIP_MAGIC) {
        Ok(Box::new(BufReader::with_capacity(BUFFER_BYTES, MultiGzDecoder::new(stored))))
    } else {
        Ok(Box::new(stored))
    }
}

struct Watched<'a> {
    inner: Box<dyn Read + Send>,
    watch: &'a Watch,
}

impl Read for Watched<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.watch.is_cancelled() {
            return Err(io::Error::other("cancelled"));
        }
        let bytes = self.inner.read(buffer)?;
        self.watch.advance(bytes as u64);
        Ok(bytes)
    }
}
