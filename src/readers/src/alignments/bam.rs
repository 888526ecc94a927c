//! BAM records.

use std::borrow::Cow;
use std::io::{self, BufRead, Read as _};

use memchr::memchr;
use noodles_bam::RecordRef;

use super::alleles::HAPLOTYPE_TAG;
use super::batch::{Batch, Detail, Read};
use super::header::Header;
use crate::stream::MAX_HEADER_BYTES;
use crate::stream::fault::{Decoded, Fault};

pub(super) const MAGIC: &[u8] = b"BAM\x01";
const FIXED_BYTES: usize = 32;

/// Reads the read groups in the text, and the binary list of contigs, which is the one that records refer to.
pub(super) fn read_header(stream: &mut impl BufRead) -> Decoded<Header> {
    let stream = &mut stream.take(MAX_HEADER_BYTES);
    read_u32(stream)?;
    let text_bytes = read_u32(stream)?;
    let (mut header, mut name) = (Header::default(), Vec::new());
    for line in stream.take(text_bytes).split(b'\n') {
        header.note_read_group(&line?);
    }
    for _ in 0..read_u32(stream)? {
        let name_bytes = read_u32(stream)?;
        name.clear();
        stream.take(name_bytes).read_to_end(&mut name)?;
        header.push(name.strip_suffix(b"\0").unwrap_or(&name), read_u32(stream)?, None)?;
    }
    Ok(header)
}

fn read_u32(stream: &mut impl io::Read) -> io::Result<u64> {
    let mut bytes = [0; 4];
    stream.read_exact(&mut bytes)?;
    Ok(u32::from_le_bytes(bytes).into())
}

#[inline]
pub(super) fn take_record<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (size, rest) = bytes.split_first_chunk()?;
    let record;
    (record, *bytes) = rest.split_at_checked(u32::from_le_bytes(*size) as usize)?;
    Some(record)
}

pub(super) fn decode(mut bytes: &[u8], detail: &Detail<'_>, batch: &mut Batch) -> Decoded<()> {
    let header = detail.header;
    while let Some(stored) = take_record(&mut bytes) {
        let (record, length, tags) =
            parse(stored).ok_or_else(|| Fault::malformed("a record is shorter than its fields"))?;
        let mut read = Read::new(
            record.flags(),
            record.mapping_quality().map_or(u8::MAX, u8::from),
            header.check(record.reference_sequence_id().transpose()?)?,
            record.alignment_start().transpose()?.map(|position| position.get() as u64 - 1),
            length,
        );
        if header.has_several_samples() {
            read.sample = header.sample_of(&find_tag(tags, *b"RG")?);
            if !detail.keeps(&read) {
                continue;
            }
        }
        if detail.has_blocks {
            // noodles takes a CIGAR of over 65,535 operations from its CG tag.
            let cigar = record.cigar();
            if !cigar.as_bytes().len().is_multiple_of(4) {
                return Err(Fault::malformed("a CG tag holds no CIGAR"));
            }
            batch.push_blocks(&read, cigar.iter().map(|op| op.map(|op| (op.kind(), op.len()))))?;
        }
        if let Some(tag) = detail.tag {
            batch.push_label(&read, &find_tag(tags, tag)?, detail);
        }
        if let Some(overlap) = batch.push(read, detail) {
            let (bases, qualities) = (record.sequence(), record.quality_scores());
            let base_at = |offset| Some((bases.get(offset)?, qualities.as_ref().get(offset).copied()));
            let (name, haplotype) = (record.name().map(|name| &**name), find_tag(tags, HAPLOTYPE_TAG)?);
            batch.observations.add(&overlap, name, &haplotype, record.cigar().iter(), base_at)?;
        }
    }
    if bytes.is_empty() { Ok(()) } else { Err(Fault::Truncated) }
}

/// The record, its bases and its tags. noodles trusts the sizes in a record, so they are checked here.
#[inline]
fn parse(stored: &[u8]) -> Option<(RecordRef<'_>, usize, &[u8])> {
    let fixed: &[u8; FIXED_BYTES] = stored.first_chunk()?;
    let name_bytes = usize::from(fixed[8]);
    let operations = usize::from(u16::from_le_bytes([fixed[12], fixed[13]]));
    let bases = u32::from_le_bytes([fixed[16], fixed[17], fixed[18], fixed[19]]) as usize;
    let tags = stored.get(FIXED_BYTES + name_bytes + 4 * operations + bases.div_ceil(2) + bases..)?;
    Some((RecordRef::new(stored)?, bases, tags))
}

/// The label in `tag`, or an empty one. Unlike noodles' look-up, this skips other tags without decoding them.
#[inline]
fn find_tag(mut tags: &[u8], tag: [u8; 2]) -> Decoded<Cow<'_, [u8]>> {
    while let [first, second, kind, rest @ ..] = tags {
        let value;
        (value, tags) = value_bytes(*kind, rest)
            .and_then(|size| rest.split_at_checked(size))
            .ok_or_else(|| Fault::malformed("a tag has an unknown type, or runs past its record"))?;
        if [*first, *second] == tag {
            return Ok(label(*kind, value));
        }
    }
    Ok(Cow::default())
}

#[inline]
fn value_bytes(kind: u8, value: &[u8]) -> Option<usize> {
    match (kind, value) {
        (b'Z' | b'H', _) => memchr(0, value).map(|end| end + 1),
        (b'B', &[item, a, b, c, d, ..]) => {
            Some(5 + number_bytes(item)? * u32::from_le_bytes([a, b, c, d]) as usize)
        }
        _ => number_bytes(kind),
    }
}

#[inline]
fn number_bytes(kind: u8) -> Option<usize> {
    match kind {
        b'A' | b'c' | b'C' => Some(1),
        b's' | b'S' => Some(2),
        b'i' | b'I' | b'f' => Some(4),
        b'd' => Some(8),
        _ => None,
    }
}

/// A binary tag's value as SAM spells it. Floats and arrays name no cell, so they give an empty label.
#[inline]
pub(super) fn label(kind: u8, value: &[u8]) -> Cow<'_, [u8]> {
    let number: i64 = match (kind, value) {
        (b'Z' | b'H', [text @ .., 0]) | (b'Z' | b'H' | b'A', text) => return text.into(),
        (b'c', &[a]) => (a as i8).into(),
        (b'C', &[a]) => a.into(),
        (b's', &[a, b]) => i16::from_le_bytes([a, b]).into(),
        (b'S', &[a, b]) => u16::from_le_bytes([a, b]).into(),
        (b'i', &[a, b, c, d]) => i32::from_le_bytes([a, b, c, d]).into(),
        (b'I', &[a, b, c, d]) => u32::from_le_bytes([a, b, c, d]).into(),
        _ => return Cow::default(),
    };
    number.to_string().into_bytes().into()
}
