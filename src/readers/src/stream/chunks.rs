//! Cuts a stream into chunks that inflate on their own.

use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::mem;
use std::sync::Arc;

use flate2::bufread::MultiGzDecoder;
use noodles_bgzf as bgzf;

use super::fault::{Decoded, Fault};
use crate::Watch;

/// A chunk stays in a core's own cache from inflating to decoding, and is still long beside a lock's cost.
const CHUNK_BYTES: usize = 1 << 19;
/// Three blocks. Their content shares the cache with the stored bytes and what is decoded from it.
const BGZF_CHUNK_BYTES: usize = 180_000;
const READ_BYTES: usize = 1 << 16;
const BGZF_HEADER_BYTES: usize = 18;
const BGZF_MIN_BYTES: usize = BGZF_HEADER_BYTES + 8;
const BGZF_MAX_BYTES: usize = 1 << 16;

/// A file's bytes in chunks. As a [`BufRead`] it gives them inflated, for the header.
pub(crate) struct Chunks {
    stream: BufReader<Box<dyn Read + Send>>,
    is_bgzf: bool,
    /// Counts the stored bytes that were read.
    pub stored: Arc<Watch>,
    is_at_marker: bool,
    /// Inflated bytes that the header has not taken.
    unread: Cursor<Vec<u8>>,
}

/// A piece of a file, as stored.
#[derive(Default)]
pub(crate) struct Chunk {
    pub stored: Vec<u8>,
    /// The size of the content, if `stored` holds BGZF blocks.
    inflated_bytes: Option<usize>,
}

impl Chunks {
    pub fn new(mut stream: Box<dyn Read + Send>) -> io::Result<Self> {
        let mut start = Vec::new();
        stream.by_ref().take(BGZF_HEADER_BYTES as u64).read_to_end(&mut start)?;
        let (is_gzip, is_bgzf) = (start.starts_with(b"\x1f\x8b"), bgzf_block_bytes(&start).is_some());
        let stored = Arc::<Watch>::default();
        let whole = Counted(Cursor::new(start).chain(stream), Arc::clone(&stored));
        let stream: Box<dyn Read + Send> = if is_gzip && !is_bgzf {
            Box::new(MultiGzDecoder::new(BufReader::with_capacity(READ_BYTES, whole)))
        } else {
            Box::new(whole)
        };
        let stream = BufReader::with_capacity(READ_BYTES, stream);
        Ok(Self { stream, is_bgzf, stored, is_at_marker: false, unread: Cursor::default() })
    }

    /// Fills `chunk`, which is empty only at the end of the file.
    pub fn next(&mut self, chunk: &mut Chunk) -> Decoded<()> {
        chunk.stored.clear();
        chunk.inflated_bytes = None;
        if self.unread.read_to_end(&mut chunk.stored)? > 0 {
            Ok(())
        } else if self.is_bgzf {
            self.next_blocks(chunk)
        } else {
            Ok(self.append(&mut chunk.stored, CHUNK_BYTES).map(drop)?)
        }
    }

    fn next_blocks(&mut self, chunk: &mut Chunk) -> Decoded<()> {
        let mut inflated_bytes = 0;
        while inflated_bytes < BGZF_CHUNK_BYTES && chunk.stored.len() < BGZF_CHUNK_BYTES {
            // A file that was cut between blocks differs from a whole one only by the empty last block.
            if self.stream.fill_buf()?.is_empty() && self.is_at_marker {
                break;
            }
            let start = chunk.stored.len();
            self.append_exactly(&mut chunk.stored, BGZF_HEADER_BYTES)?;
            let size = bgzf_block_bytes(&chunk.stored[start..])
                .ok_or_else(|| Fault::malformed("a BGZF block has no header"))?;
            self.append_exactly(&mut chunk.stored, size - BGZF_HEADER_BYTES)?;
            let content = u32::from_le_bytes(*chunk.stored.last_chunk().ok_or(Fault::Truncated)?) as usize;
            if content > BGZF_MAX_BYTES {
                return Err(Fault::malformed("a BGZF block is too large"));
            }
            self.is_at_marker = content == 0;
            inflated_bytes += content;
        }
        chunk.inflated_bytes = Some(inflated_bytes);
        Ok(())
    }

    fn append_exactly(&mut self, bytes: &mut Vec<u8>, count: usize) -> Decoded<()> {
        if self.append(bytes, count)? == count { Ok(()) } else { Err(Fault::Truncated) }
    }

    fn append(&mut self, bytes: &mut Vec<u8>, count: usize) -> io::Result<usize> {
        let start = bytes.len();
        bytes.resize(start + count, 0);
        let mut end = start;
        while end < bytes.len() {
            match self.stream.read(&mut bytes[end..]) {
                Ok(0) => break,
                Ok(read) => end += read,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        bytes.truncate(end);
        Ok(end - start)
    }

    /// The next inflated bytes, which stay unread. There are none only at the end of the file.
    pub fn peek(&mut self) -> Decoded<&[u8]> {
        while self.unread.fill_buf()?.is_empty() {
            let mut chunk = Chunk::default();
            self.next(&mut chunk)?;
            if chunk.stored.is_empty() {
                break;
            }
            chunk.inflate(self.unread.get_mut())?;
            self.unread.set_position(0);
        }
        Ok(self.unread.fill_buf()?)
    }
}

impl Chunk {
    /// Replaces `content` with the chunk's. Each block's checksum is verified.
    pub fn inflate(&mut self, content: &mut Vec<u8>) -> Decoded<()> {
        let Some(inflated_bytes) = self.inflated_bytes else {
            mem::swap(content, &mut self.stored);
            return Ok(());
        };
        // With a block's room to spare, noodles inflates in place and not through its own buffer.
        content.resize(inflated_bytes + BGZF_MAX_BYTES, 0);
        let (mut blocks, mut end) = (bgzf::io::Reader::new(&self.stored[..]), 0);
        while let read @ 1.. = blocks.read(&mut content[end..]).map_err(Fault::malformed)? {
            end += read;
        }
        content.truncate(end);
        Ok(())
    }
}

impl Read for Chunks {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.fill_buf()?;
        self.unread.read(buffer)
    }
}

impl BufRead for Chunks {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.peek().map_err(|fault| match fault {
            Fault::Io(error) => error,
            Fault::Truncated => io::ErrorKind::UnexpectedEof.into(),
            Fault::Malformed(cause) | Fault::Refused(cause, _) => {
                io::Error::new(io::ErrorKind::InvalidData, cause)
            }
        })
    }

    fn consume(&mut self, bytes: usize) {
        self.unread.consume(bytes);
    }
}

/// The stored size of the block that starts with `header`, if it is a BGZF block.
fn bgzf_block_bytes(header: &[u8]) -> Option<usize> {
    match *header {
        [0x1f, 0x8b, 8, 4, _, _, _, _, _, _, 6, 0, b'B', b'C', 2, 0, low, high] => {
            Some(usize::from(u16::from_le_bytes([low, high])) + 1).filter(|&size| size >= BGZF_MIN_BYTES)
        }
        _ => None,
    }
}

struct Counted<R>(R, Arc<Watch>);

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&bytes| self.1.advance(bytes as u64))
    }
}
