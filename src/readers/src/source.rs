//! Opens a file or standard input as a stream that reports progress and can be cancelled.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;

use crate::{Error, Result, Watch};

const BUFFER_BYTES: usize = 1 << 16;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// The bytes of `path` as stored, or of standard input for `-`. Reading fails once `watch` is cancelled.
///
/// # Errors
/// If the file cannot be opened.
pub fn open<'a>(path: &Path, watch: &'a Watch) -> Result<impl BufRead + Send + use<'a>> {
    Ok(BufReader::with_capacity(BUFFER_BYTES, Watched { inner: open_unwatched(path)?, watch }))
}

/// Like [`open`], for a reader that outlives one job and so minds each job's watch itself.
pub(crate) fn open_unwatched(path: &Path) -> Result<Box<dyn Read + Send>> {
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
