//! The reads of a slice, field by field in the order of the specification.

use std::borrow::Cow;

use noodles_sam::alignment::record::cigar::op::Kind;

use super::codec::Values;
use super::layout::Field::*;
use super::layout::Layout;
use super::sizes::Budget;
use crate::alignments::alleles::Overlap;
use crate::alignments::bam::label;
use crate::alignments::batch::{Batch, Detail, Flags, Read};
use crate::alignments::labels::MAX_LABEL_BYTES;
use crate::stream::fault::{Decoded, Fault};

pub const MANY_CONTIGS: i32 = -2;

const HAS_QUALITIES: i32 = 0x1;
const HAS_MATE_FIELDS: i32 = 0x2;
const HAS_MATE_LATER: i32 = 0x4;
const HAS_NO_BASES: i32 = 0x8;

/// The bytes that a read takes once decoded, without its bases and with them.
const READ_BYTES: [usize; 2] = [64, 400];
/// Likewise for each of its features or tags. Without bases it takes no memory, but it still takes time.
const PART_BYTES: [usize; 2] = [1, 48];
/// The bytes of the two operations that a feature may add to a CIGAR.
const OPERATION_BYTES: usize = 32;
/// The bytes of the block that a deletion starts.
const BLOCK_BYTES: usize = 16;

/// A read whose bases are wanted.
pub struct Wanted<'a> {
    /// Its place in the slice.
    pub index: usize,
    pub overlap: Overlap<'a>,
    pub has_qualities: bool,
}

pub struct Slice<'a> {
    pub layout: &'a Layout,
    /// The content of each of the layout's sources that is needed.
    pub sources: Vec<Cow<'a, [u8]>>,
    /// The slice's header as it is stored, up to the number of its reference's block.
    pub header_start: Vec<u8>,
    /// The reference that the slice holds itself, where bases are wanted.
    pub own_reference: Option<Cow<'a, [u8]>>,
    pub contig: i32,
    pub start: i32,
    pub reads: usize,
    pub needs_reference: bool,
}

impl Slice<'_> {
    /// Adds the reads to `batch`, and returns those whose bases are wanted.
    pub fn decode<'d>(
        &self,
        detail: &Detail<'d>,
        batch: &mut Batch,
        budget: &mut Budget,
    ) -> Decoded<Vec<Wanted<'d>>> {
        let (layout, header, has_bases) = (self.layout, detail.header, detail.pileup.is_some());
        let values = Values::new(self.sources.iter().map(AsRef::as_ref).collect());
        budget.spend(self.reads * READ_BYTES[usize::from(has_bases)])?;
        let part_bytes = PART_BYTES[usize::from(has_bases)];
        let mut fields = Fields { layout, values, budget, part_bytes, most_features: 0, cigar: Vec::new() };
        let mut wanted = Vec::new();
        let mut position = i64::from(self.start);
        for index in 0..self.reads {
            let values = &mut fields.values;
            let flags = Flags::from(values.integer(layout.field(BamFlags))? as u16);
            let stored = values.integer(layout.field(CramFlags))?;
            let contig =
                if self.contig == MANY_CONTIGS { values.integer(layout.field(Contig))? } else { self.contig };
            let contig = header.check(contig.try_into().ok())?;
            let bases = values.length(layout.field(ReadLength))?;
            let step = i64::from(values.integer(layout.field(Position))?);
            position = if layout.has_position_deltas { position + step } else { step };
            let read_group = values.integer(layout.field(ReadGroup))?;
            fields.skip_name_and_mate(stored)?;
            let mut barcode = fields.read_tags(detail.tag)?;
            let group = || header.read_groups.get(read_group as usize).map_or(&[][..], |id| id);
            if detail.tag == Some(*b"RG") && barcode.is_empty() {
                barcode = group().into();
            }
            let mapq = fields.read_alignment(flags, stored, bases)?;

            let start = u64::try_from(position - 1).ok();
            let mut read =
                Read::new(flags, mapq, contig, start, if stored & HAS_NO_BASES == 0 { bases } else { 0 });
            if header.has_several_samples() {
                read.sample = header.sample_of(group());
                if !detail.keeps(&read) {
                    continue;
                }
            }
            if self.needs_reference && !read.flags.is_unmapped() {
                header.require_reference(read.contig)?;
            }
            if detail.has_blocks {
                batch.push_blocks(&read, fields.cigar.iter().copied().map(Decoded::Ok))?;
            }
            if detail.tag.is_some() {
                let sample =
                    header.samples.get_index(read.sample as usize).filter(|_| header.has_several_samples());
                fields.budget.spend(barcode.len() + sample.map_or(0, |name| name.len()))?;
                batch.push_label(&read, &barcode, detail);
            }
            if let Some(overlap) = batch.push(read, detail) {
                wanted.push(Wanted { index, overlap, has_qualities: stored & HAS_QUALITIES != 0 });
            }
        }
        if has_bases {
            fields.budget.spend(fields.values.implied_bytes)?;
        }
        Ok(wanted)
    }
}

struct Fields<'a> {
    layout: &'a Layout,
    values: Values<'a>,
    budget: &'a mut Budget,
    part_bytes: usize,
    /// The features of the read with the most, for which `cigar` has grown.
    most_features: usize,
    /// The last read's operations on the reference.
    cigar: Vec<(Kind, usize)>,
}

impl<'a> Fields<'a> {
    #[inline]
    fn skip_name_and_mate(&mut self, stored: i32) -> Decoded<()> {
        let (layout, values) = (self.layout, &mut self.values);
        if layout.has_names {
            values.skip_array(layout.field(Name))?;
        }
        if stored & HAS_MATE_FIELDS != 0 {
            values.integer(layout.field(MateFlags))?;
            if !layout.has_names {
                values.skip_array(layout.field(Name))?;
            }
            for field in [MateContig, MatePosition, TemplateLength] {
                values.integer(layout.field(field))?;
            }
        } else if stored & HAS_MATE_LATER != 0 {
            values.integer(layout.field(MateDistance))?;
        }
        Ok(())
    }

    /// Returns the label in the wanted tag.
    #[inline]
    fn read_tags(&mut self, wanted: Option<[u8; 2]>) -> Decoded<Cow<'a, [u8]>> {
        let list = self.layout.tag_lists.get(self.values.length(self.layout.field(TagList))?);
        let mut barcode = Cow::default();
        for tag in list.ok_or_else(|| Fault::malformed("a read has an unknown list of tags"))? {
            self.budget.spend(self.part_bytes)?;
            if wanted != Some(tag.name) {
                self.values.skip_array(self.layout.tag(tag))?;
                continue;
            }
            barcode = match self.values.array(self.layout.tag(tag), MAX_LABEL_BYTES)? {
                Cow::Borrowed(value) => label(tag.kind, value),
                Cow::Owned(value) => {
                    self.budget.spend(value.len())?;
                    label(tag.kind, &value).into_owned().into()
                }
            };
        }
        Ok(barcode)
    }

    /// Fills `cigar`, and returns the mapping quality.
    #[inline]
    fn read_alignment(&mut self, flags: Flags, stored: i32, bases: usize) -> Decoded<u8> {
        self.cigar.clear();
        let mut mapq = 0;
        if !flags.is_unmapped() {
            self.read_features(bases)?;
            mapq = self.values.integer(self.layout.field(Mapq))? as u8;
        } else if stored & HAS_NO_BASES == 0 {
            self.values.skip_bytes(self.layout.field(Base), bases)?;
        }
        if stored & HAS_QUALITIES != 0 {
            self.values.skip_bytes(self.layout.field(Quality), bases)?;
        }
        Ok(mapq)
    }

    /// A read matches the reference except at its features, of which only indels, skips and clips move it.
    #[inline]
    fn read_features(&mut self, bases: usize) -> Decoded<()> {
        let (layout, values) = (self.layout, &mut self.values);
        let features = values.length(layout.field(FeatureCount))?;
        let growth = features.saturating_sub(self.most_features);
        self.budget.spend(features * self.part_bytes + growth * OPERATION_BYTES)?;
        self.most_features += growth;
        // htsjdk gives a read with no bases a length of 0, and a substitution for each base that it aligns.
        let mut bases = bases;
        // Both count the read's bases from 1.
        let (mut feature_at, mut done_before) = (0, 1);
        for _ in 0..features {
            let code = values.byte(layout.field(FeatureCode))?;
            feature_at += values.length(layout.field(FeaturePosition))?;
            let (inserted, deleted) = match code {
                b'I' => (values.skip_array(layout.field(Insertion))?, 0),
                b'S' => (values.skip_array(layout.field(SoftClip))?, 0),
                b'i' => values.byte(layout.field(Base)).map(|_| (1, 0))?,
                b'D' => (0, values.length(layout.field(Deletion))?),
                b'N' => (0, values.length(layout.field(ReferenceSkip))?),
                _ => {
                    skip_feature(code, layout, values)?;
                    bases = if matches!(code, b'X' | b'B') { bases.max(feature_at) } else { bases };
                    continue;
                }
            };
            self.cigar.push((Kind::Match, feature_at.saturating_sub(done_before)));
            if deleted > 0 {
                self.budget.spend(BLOCK_BYTES)?;
                self.cigar.push((Kind::Deletion, deleted));
            }
            done_before = done_before.max(feature_at) + inserted;
        }
        self.cigar.push((Kind::Match, (bases + 1).saturating_sub(done_before)));
        Ok(())
    }
}

#[inline]
fn skip_feature(code: u8, layout: &Layout, values: &mut Values<'_>) -> Decoded<()> {
    match code {
        b'X' => values.skip_bytes(layout.field(Substitution), 1),
        b'B' => [Base, Quality].into_iter().try_for_each(|field| values.skip_bytes(layout.field(field), 1)),
        b'Q' => values.skip_bytes(layout.field(Quality), 1),
        b'b' => values.skip_array(layout.field(Bases)).map(drop),
        b'q' => values.skip_array(layout.field(Qualities)).map(drop),
        b'H' => values.integer(layout.field(HardClip)).map(drop),
        b'P' => values.integer(layout.field(Padding)).map(drop),
        _ => Err(Fault::malformed("a read has a feature of an unknown kind")),
    }
}
