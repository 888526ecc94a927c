//! The checksums by which a CRAM's header names the sequences that its reads were stored against.

use std::path::Path;

use md5::{Digest, Md5};
use rayon::prelude::*;

use super::header::text;
use crate::{Error, Result, Watch, open_text};

const STEP_BYTES: usize = 1 << 14;

/// The name, length and MD5 of each contig in a FASTA, in no particular order.
///
/// # Errors
/// If the file cannot be read as FASTA.
pub fn fasta_checksums(path: &Path, watch: &Watch) -> Result<Vec<(String, u64, String)>> {
    let mut reader = noodles_fasta::io::Reader::new(open_text(path, watch)?);
    let describe = |record: noodles_fasta::Record| {
        let (bases, mut digest) = (record.sequence().as_ref(), Md5::new());
        let mut length = 0;
        for step in bases.chunks(STEP_BYTES) {
            let mut letters = step.to_ascii_uppercase();
            if !letters.iter().fold(true, |all, letter| all & letter.is_ascii_graphic()) {
                letters.retain(u8::is_ascii_graphic);
            }
            digest.update(&letters);
            length += letters.len() as u64;
        }
        (text(record.name()), length, format!("{:032x}", u128::from_be_bytes(digest.finalize().into())))
    };
    let described = reader.records().par_bridge().map(|record| record.map(describe));
    described.collect::<std::io::Result<_>>().map_err(|error| {
        Error::in_file(
            path,
            format!("cannot be read as FASTA ({error})"),
            "give the CRAM's reference as FASTA",
        )
    })
}
