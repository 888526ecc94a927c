//! The contigs and samples of a file.
//!
//! Only contigs and read groups are parsed, so a flaw elsewhere in a header never stops a run.

use std::collections::HashMap;
use std::io::{BufRead, Read};
use std::sync::OnceLock;

use foldhash::fast::RandomState;
use indexmap::IndexSet;

use crate::stream::MAX_HEADER_BYTES;
use crate::stream::fault::{Decoded, Fault};

/// The sample of a read whose group names none.
const NO_SAMPLE: u32 = u32::MAX;

/// The contigs and samples in a file's header.
#[derive(Debug, Default)]
pub struct Header {
    pub(super) names: IndexSet<Box<[u8]>, RandomState>,
    /// The length of each contig.
    pub lengths: Vec<u64>,
    /// The MD5 of each contig's sequence in hexadecimal, where the header's text gives it.
    pub checksums: Vec<Option<String>>,
    /// Why each contig's reads in a CRAM may not be read, where the user's FASTA does not bear it out.
    pub reference_faults: Vec<Option<String>>,
    pub(super) read_groups: Vec<Box<[u8]>>,
    pub(super) samples: IndexSet<Box<[u8]>, RandomState>,
    group_samples: HashMap<Box<[u8]>, u32, RandomState>,
    /// The contigs as noodles' CRAM records need them.
    pub(super) for_noodles: OnceLock<noodles_sam::Header>,
    /// The lines of text that the header took.
    pub(super) lines: u64,
}

impl Header {
    /// The name of each contig.
    pub fn names(&self) -> Vec<String> {
        self.names.iter().map(|name| text(name)).collect()
    }

    /// The distinct `SM` of the read groups.
    pub fn samples(&self) -> Vec<String> {
        self.samples.iter().map(|name| text(name)).collect()
    }

    #[inline]
    pub(super) fn has_several_samples(&self) -> bool {
        self.samples.len() > 1
    }

    /// The index of a read group's sample, or one past all samples if it has none.
    #[inline]
    pub(super) fn sample_of(&self, group: &[u8]) -> u32 {
        self.group_samples.get(group).copied().unwrap_or(NO_SAMPLE)
    }

    /// Takes the read group from a line of the header's text, if it has one.
    pub(super) fn note_read_group(&mut self, line: &[u8]) {
        if line.starts_with(b"@RG\t") {
            let group = field(line, b"ID:").unwrap_or_default();
            self.read_groups.push(group.into());
            if let Some(sample) = field(line, b"SM:").filter(|sample| !sample.is_empty()) {
                let index = self.samples.insert_full(sample.into()).0 as u32;
                self.group_samples.entry(group.into()).or_insert(index);
            }
        }
    }

    pub(super) fn name(&self, contig: u32) -> String {
        text(&self.names[contig as usize])
    }

    pub(super) fn push(&mut self, name: &[u8], length: u64, checksum: Option<&[u8]>) -> Decoded<()> {
        if !self.names.insert(name.into()) {
            let cause = format!("the header lists contig {:?} twice", text(name));
            return Err(Fault::Refused(cause, "mend the header with `samtools reheader`"));
        }
        self.lengths.push(length);
        self.checksums.push(checksum.map(|digits| text(digits).to_lowercase()));
        Ok(())
    }

    /// Checks a record's index of a contig.
    #[inline]
    pub(super) fn check(&self, contig: Option<usize>) -> Decoded<Option<usize>> {
        match contig {
            Some(index) if index >= self.lengths.len() => {
                Err(Fault::malformed("a read lies on a contig that the header lacks"))
            }
            _ => Ok(contig),
        }
    }

    /// Refuses a CRAM's read that was stored against a sequence which the user has not given.
    #[inline]
    pub(super) fn require_reference(&self, contig: u32) -> Decoded<()> {
        let Some(Some(cause)) = self.reference_faults.get(contig as usize) else { return Ok(()) };
        Err(Fault::Refused(cause.clone(), "give the FASTA that the CRAM was written with as --reference"))
    }

    /// Reads the lines that start with `@`, and no further.
    pub(super) fn read_text(&mut self, stream: &mut impl BufRead) -> Decoded<()> {
        let mut stream = stream.take(MAX_HEADER_BYTES);
        let mut line = Vec::new();
        while stream.fill_buf()?.starts_with(b"@") {
            line.clear();
            stream.read_until(b'\n', &mut line)?;
            self.note_read_group(&line);
            if self.lines == 0 && !matches!(line[..], [_, _, _, b'\t', ..]) {
                let cause = "this looks like FASTQ, whose reads are not aligned".to_owned();
                return Err(Fault::Refused(cause, "align them first, with bwa or minimap2"));
            } else if line.starts_with(b"@SQ\t") {
                let length = field(&line, b"LN:").and_then(whole_number);
                let (name, length) = field(&line, b"SN:")
                    .zip(length)
                    .ok_or_else(|| Fault::malformed("an @SQ line needs SN and LN"))?;
                self.push(name, length, field(&line, b"M5:"))?;
            }
            self.lines += 1;
        }
        if stream.limit() == 0 {
            Err(Fault::past_limit("the header's size", MAX_HEADER_BYTES))
        } else {
            Ok(())
        }
    }
}

fn field<'a>(line: &'a [u8], key: &[u8]) -> Option<&'a [u8]> {
    line.trim_ascii_end().split(|&byte| b"\t\0".contains(&byte)).find_map(|field| field.strip_prefix(key))
}

/// A number that fits the signed 64 bits of a table's column.
pub(super) fn whole_number(digits: &[u8]) -> Option<u64> {
    str::from_utf8(digits).ok()?.parse::<i64>().ok()?.try_into().ok()
}

pub(super) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
