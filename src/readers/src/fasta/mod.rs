//! Reads a FASTA, plain or gzipped, into two bits a base. It needs no index and writes none.

mod packing;
mod parser;
#[cfg(test)]
mod tests;

use std::io::BufRead;
use std::ops::Range;
use std::path::Path;

use crate::{Error, Result, Watch, open_text};

/// The contigs of a FASTA, laid end to end.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Fasta {
    /// The name and length of each contig that has bases.
    pub contigs: Vec<(String, u64)>,
    /// For each 64 bases, first in the lowest bit: which are G or C, and which are G or T.
    pub words: Vec<[u64; 2]>,
    /// The runs of bases other than A, C, G and T, which `words` holds as A. None crosses a contig's end.
    pub unknown: Vec<Range<u64>>,
}

/// Reads the FASTA at `path`.
///
/// # Errors
/// If it cannot be read, is not nucleotide FASTA, repeats a name, or is past a limit of size.
pub fn read(path: &Path, watch: &Watch) -> Result<Fasta> {
    parse(path, open_text(path, watch)?)
}

/// Like [`read`], for text that is already open. `path` names it in errors.
///
/// # Errors
/// As for [`read`].
pub fn parse(path: &Path, mut text: impl BufRead) -> Result<Fasta> {
    let mut parser = parser::Parser::new(path);
    loop {
        let chunk = text.fill_buf().map_err(|error| Error::io(path, &error))?;
        if chunk.is_empty() {
            return parser.finish();
        }
        let taken = parser.take(chunk)?;
        text.consume(taken);
    }
}
