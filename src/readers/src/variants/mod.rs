//! The biallelic SNVs of a VCF or BCF, with the genotypes and allele counts of chosen samples.

mod bcf;
mod columns;
mod header;
mod vcf;

use std::io::Read;
use std::path::{Path, PathBuf};

pub use self::columns::{Calls, Sites};
use self::header::Header;
use crate::source::open_unwatched;
use crate::stream::chunks::Chunks;
use crate::stream::fault::Fault;
use crate::stream::records::{Framing, Pass};
use crate::{Error, Result, Watch};

/// A VCF or BCF whose header has been read. It is read once, so it may be a pipe.
pub struct Variants {
    header: Header,
    path: PathBuf,
    chunks: Chunks,
}

impl Variants {
    /// Opens `path`, or standard input for `-`.
    ///
    /// # Errors
    /// If the file or its header cannot be read.
    pub fn open(path: &Path) -> Result<Self> {
        Self::from_stream(open_unwatched(path)?, path)
    }

    /// Like [`Self::open`], for bytes that go by the name of `path`.
    ///
    /// # Errors
    /// If the header cannot be read.
    pub fn from_stream(stream: Box<dyn Read + Send>, path: &Path) -> Result<Self> {
        let mut chunks = Chunks::new(stream).map_err(|error| Error::io(path, &error))?;
        let header = Header::read(&mut chunks).map_err(|fault| fault.locate(path, None))?;
        Ok(Self { header, path: path.into(), chunks })
    }

    /// The samples' names.
    pub fn samples(&self) -> &[String] {
        &self.header.samples
    }

    /// The contigs that the header declares, each with its length if that is given.
    pub fn contigs(&self) -> Vec<(String, Option<usize>)> {
        self.header.parsed.contigs().iter().map(|(name, contig)| (name.clone(), contig.length())).collect()
    }

    /// Reads the biallelic SNVs in the file's order, with the calls of the `samples` at those indices.
    ///
    /// # Errors
    /// If the file is truncated or corrupt, or has too many sites.
    pub fn read(mut self, samples: &[usize], watch: &Watch) -> Result<Sites> {
        let Header { ref parsed, is_binary, lines, .. } = self.header;
        let framing = if is_binary { Framing::Sized(bcf::take_record) } else { Framing::Lines };
        let locate = &|fault: Fault, done| fault.locate(&self.path, (!is_binary).then_some(lines + done + 1));
        let decode = |bytes: &[u8], batch: &mut Sites| {
            batch.calls.resize_with(samples.len(), Calls::default);
            if is_binary {
                bcf::decode(bytes, parsed, samples, batch)
            } else {
                vcf::decode(bytes, samples, batch)
            }
        };
        let mut sites = Sites::default();
        sites.calls.resize_with(samples.len(), Calls::default);
        let workers = rayon::current_num_threads();
        let pass = Pass { chunks: &mut self.chunks, framing, workers, watch, locate };
        pass.run(decode, |batch| sites.append(batch), |()| {})?;
        Ok(sites)
    }
}
