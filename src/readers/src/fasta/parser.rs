//! Splits FASTA text into names and bases, from chunks that may end anywhere.

use std::collections::HashSet;
use std::mem;
use std::path::Path;

use memchr::{memchr, memchr_iter, memchr2, memchr2_iter};

use super::Fasta;
use super::packing::Packer;
use crate::limits::MAX_CONTIGS;
use crate::{Error, Result};

/// 137 Gb, above the largest genome yet assembled.
const MAX_BASES: u64 = 1 << 37;
const MAX_HEADER_BYTES: usize = 1 << 16;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
const FORMAT_HINT: &str = "give the genome as nucleotide FASTA, plain or gzipped";

pub struct Parser<'a> {
    path: &'a Path,
    line: u64,
    is_at_line_start: bool,
    /// The header line so far, while inside one.
    header: Option<Vec<u8>>,
    /// Each contig's name, and the bases before it.
    starts: Vec<(String, u64)>,
    names: HashSet<String>,
    packer: Packer,
}

impl<'a> Parser<'a> {
    pub fn new(path: &'a Path) -> Self {
        Self {
            path,
            line: 1,
            is_at_line_start: true,
            header: None,
            starts: Vec::new(),
            names: HashSet::new(),
            packer: Packer::default(),
        }
    }

    /// Parses a leading part of `chunk`, and returns its length.
    pub fn take(&mut self, chunk: &[u8]) -> Result<usize> {
        if let Some(header) = &mut self.header {
            let end = memchr2(b'\n', b'\r', chunk);
            header.extend_from_slice(&chunk[..end.unwrap_or(chunk.len())]);
            if header.len() > MAX_HEADER_BYTES {
                return Err(self.fault(format!("a header is over {MAX_HEADER_BYTES} bytes"), FORMAT_HINT));
            }
            if end.is_some() {
                self.start_contig()?;
            }
            return Ok(end.unwrap_or(chunk.len()));
        }
        if chunk.starts_with(b">") {
            if !self.is_at_line_start {
                let hint = "if files were joined, end each with a line break first";
                return Err(self.fault("a header starts in the middle of a line", hint));
            }
            self.header = Some(Vec::new());
            return Ok(1);
        }
        let text = &chunk[..memchr(b'>', chunk).unwrap_or(chunk.len())];
        if !self.starts.is_empty() && is_plain(text) {
            self.push_plain(text);
        } else {
            text.iter().try_for_each(|&byte| self.push_byte(byte))?;
        }
        if self.packer.len() > MAX_BASES {
            return Err(self.fault(format!("the genome is over the limit of {MAX_BASES} bases"), FORMAT_HINT));
        }
        Ok(text.len())
    }

    pub fn finish(self) -> Result<Fasta> {
        let total = self.packer.len();
        if total == 0 {
            return Err(Error::in_file(self.path, "the file has no sequence", FORMAT_HINT));
        }
        let ends: Vec<u64> = self.starts.iter().skip(1).map(|contig| contig.1).chain([total]).collect();
        let (words, unknown) = self.packer.finish(ends.iter().copied());
        let contigs = self.starts.into_iter().zip(ends).map(|((name, start), end)| (name, end - start));
        Ok(Fasta { contigs: contigs.filter(|contig| contig.1 > 0).collect(), words, unknown })
    }

    fn start_contig(&mut self) -> Result<()> {
        let header = mem::take(&mut self.header).unwrap_or_default();
        let header = String::from_utf8_lossy(&header);
        let Some(name) = header.split_ascii_whitespace().next() else {
            return Err(self.fault("a header has no name", "put the contig's name after the >"));
        };
        if !self.names.insert(name.to_owned()) {
            return Err(self.fault(format!("contig {name:?} appears twice"), "remove or rename one of them"));
        }
        if self.starts.len() == MAX_CONTIGS {
            return Err(self.fault(format!("the limit is {MAX_CONTIGS} contigs"), "give a genome, not reads"));
        }
        self.starts.push((name.to_owned(), self.packer.len()));
        Ok(())
    }

    fn push_plain(&mut self, text: &[u8]) {
        let mut start = 0;
        for end in memchr2_iter(b'\n', b'\r', text) {
            self.packer.push(&text[start..end]);
            start = end + 1;
        }
        self.packer.push(&text[start..]);
        self.line += memchr_iter(b'\n', text).count() as u64;
        self.is_at_line_start = start == text.len();
    }

    fn push_byte(&mut self, byte: u8) -> Result<()> {
        let letter = match byte.to_ascii_uppercase() {
            b'\n' | b'\r' => {
                self.line += u64::from(byte == b'\n');
                self.is_at_line_start = true;
                return Ok(());
            }
            b' ' | b'\t' => return Ok(()),
            _ if self.is_at_line_start && BYTE_ORDER_MARK.contains(&byte) => return Ok(()),
            _ if self.starts.is_empty() => {
                return Err(self.fault("expected a FASTA header, which starts with >", FORMAT_HINT));
            }
            letter @ (b'A' | b'C' | b'G' | b'T') => letter,
            b'U' => b'T',
            letter if b"NRYSWKMBDHVX-.*".contains(&letter) => b'N',
            _ => {
                return Err(self.fault(format!("'{}' is not a nucleotide", byte.escape_ascii()), FORMAT_HINT));
            }
        };
        self.packer.push(&[letter]);
        self.is_at_line_start = false;
        Ok(())
    }

    fn fault(&self, cause: impl ToString, hint: &str) -> Error {
        Error::on_line(self.path, self.line, cause, hint)
    }
}

/// Whether `text` is only `ACGTN` and line breaks, as nearly all of a genome is. It has no branch, so it
/// compiles to vector code.
fn is_plain(text: &[u8]) -> bool {
    let odd = text.iter().fold(0u8, |odd, &byte| {
        let is = |found: u8, wanted: u8| u8::from(found == wanted);
        let letter = byte & 0xdf;
        // A and C differ in one bit.
        let is_base = is(letter & !2, b'A') + is(letter, b'G') + is(letter, b'T') + is(letter, b'N');
        odd | is(is_base + is(byte, b'\n') + is(byte, b'\r'), 0)
    });
    odd == 0
}
