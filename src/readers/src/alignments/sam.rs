//! SAM records.

use std::io;

use noodles_sam as sam;

use super::alleles::HAPLOTYPE_TAG;
use super::batch::{Batch, Detail, Flags, Read};
use super::header::{Header, text};
use crate::stream::fault::{Decoded, Fault};
use crate::stream::records::for_each_line;

/// The letter of a quality of 0.
const LOWEST_QUALITY: u8 = b'!';

/// Whether text that starts like this is SAM. Without a header, it shows by its 11 fields and its CIGAR.
pub(super) fn is_sam(start: &[u8]) -> bool {
    let first = start.split(|&byte| byte == b'\n').next().unwrap_or_default();
    let mut fields = first.split(|&byte| byte == b'\t');
    let is_cigar = |field: &[u8]| field.last().is_some_and(|last| b"MIDNSHP=X*".contains(last));
    start.starts_with(b"@") || (fields.nth(5).is_some_and(is_cigar) && fields.count() >= 5)
}

pub(super) fn decode(bytes: &[u8], detail: &Detail<'_>, batch: &mut Batch) -> Decoded<()> {
    let mut record = sam::Record::default();
    for_each_line(bytes, batch, |line, batch| {
        sam::io::Reader::new(line).read_record(&mut record).map_err(|_| {
            Fault::malformed("expected the 11 fields of a SAM record, with a tab between each")
        })?;
        let (mut read, tags, cigar) = (parse(&record, detail.header)?, record.data(), record.cigar());
        let invalid_cigar = |_| Fault::malformed("the CIGAR is not valid");
        if detail.header.has_several_samples() {
            read.sample = detail.header.sample_of(find_tag(tags.as_ref(), *b"RG"));
            if !detail.keeps(&read) {
                return Ok(());
            }
        }
        if detail.has_blocks {
            let operations = cigar.iter().map(|op| op.map(|op| (op.kind(), op.len())));
            batch.push_blocks(&read, operations).map_err(invalid_cigar)?;
        }
        if let Some(tag) = detail.tag {
            batch.push_label(&read, find_tag(tags.as_ref(), tag), detail);
        }
        if let Some(overlap) = batch.push(read, detail) {
            let (bases, qualities) = (record.sequence(), record.quality_scores());
            let base_at = |offset: usize| {
                let quality =
                    qualities.as_ref().get(offset).map(|letter| letter.saturating_sub(LOWEST_QUALITY));
                Some((*bases.as_ref().get(offset)?, quality))
            };
            let (name, haplotype) =
                (record.name().map(|name| &**name), find_tag(tags.as_ref(), HAPLOTYPE_TAG));
            batch
                .observations
                .add(&overlap, name, haplotype, cigar.iter(), base_at)
                .map_err(invalid_cigar)?;
        }
        Ok(())
    })
}

fn parse(record: &sam::Record, header: &Header) -> Decoded<Read> {
    let invalid = |field: &'static str| move |_: io::Error| Fault::malformed(format!("{field} is not valid"));
    let mut flags = record.flags().map_err(invalid("FLAG"))?;
    // As in samtools, a read with no CIGAR is unmapped.
    if record.cigar().is_empty() {
        flags |= Flags::UNMAPPED;
    }
    let contig = record.reference_sequence_name().map(|name| {
        header.names.get_index_of::<[u8]>(name).ok_or_else(|| {
            let cause =
                format!("a read lies on contig {:?}, which has no @SQ line in the header", text(name));
            Fault::Refused(cause, "keep the header, as `samtools view -h` does")
        })
    });
    let start = record.alignment_start().transpose().map_err(invalid("POS"))?;
    let mapq = record.mapping_quality().transpose().map_err(invalid("MAPQ"))?;
    let (bases, qualities) = (record.sequence().len(), record.quality_scores().as_ref().len());
    if qualities != 0 && qualities != bases {
        return Err(Fault::malformed("SEQ and QUAL differ in length"));
    }
    let start = start.map(|position| position.get() as u64 - 1);
    Ok(Read::new(flags, mapq.map_or(u8::MAX, u8::from), contig.transpose()?, start, bases))
}

/// The text of a tag that may name a cell, or an empty label.
fn find_tag(tags: &[u8], tag: [u8; 2]) -> &[u8] {
    match tags.split(|&byte| byte == b'\t').find_map(|field| field.strip_prefix(&tag)) {
        Some([b':', b'Z' | b'H' | b'A' | b'i', b':', value @ ..]) => value,
        _ => &[],
    }
}
