//! A container's compression header: how each field is stored, and which of them have to be read.

use std::collections::HashMap;
use std::mem;

use super::block::Source;
use super::codec::{Codec, Sources};
use super::numbers::{byte, counted, itf8, length, take};
use crate::alignments::batch::Detail;
use crate::stream::fault::{Decoded, Fault};

/// The fields of a read, in the order of `KEYS`.
#[derive(Clone, Copy)]
#[rustfmt::skip]
pub enum Field {
    BamFlags, CramFlags, Contig, ReadLength, Position, ReadGroup, Name, TagList, Mapq,
    MateFlags, MateContig, MatePosition, TemplateLength, MateDistance,
    FeatureCount, FeatureCode, FeaturePosition, Insertion, Deletion, ReferenceSkip, SoftClip, HardClip, Padding,
    Substitution, Base, Bases, Quality, Qualities,
}

/// What the specification calls each field's data series.
const KEYS: &str = "BF CF RI RL AP RG RN TL MQ MF NS NP TS NF FN FC FP IN DL RS SC HC PD BS BA BB QS QQ";

/// Real files use some dozens of tags, and a few kilobytes.
const MAX_TAGS: usize = 4096;
const MAX_BYTES: usize = 1 << 20;

pub struct Tag {
    pub name: [u8; 2],
    pub kind: u8,
    codec: usize,
}

pub struct Layout {
    /// The header as it is stored.
    pub stored: Vec<u8>,
    pub has_names: bool,
    pub has_position_deltas: bool,
    pub needs_reference: bool,
    /// The combinations of tags that reads have, less the tags that are skipped.
    pub tag_lists: Vec<Vec<Tag>>,
    pub sources: Sources,
    is_source_needed: Vec<bool>,
    /// One for each field, then one for each tag.
    codecs: Vec<Codec>,
}

impl Layout {
    pub fn parse(mut bytes: &[u8], detail: &Detail<'_>) -> Decoded<Self> {
        if bytes.len() > MAX_BYTES {
            return Err(Fault::past_limit("the size of a compression header", MAX_BYTES));
        }
        let mut layout = Self {
            stored: bytes.to_vec(),
            has_names: true,
            has_position_deltas: true,
            needs_reference: true,
            tag_lists: Vec::new(),
            sources: Sources::from_iter([Source::Core]),
            is_source_needed: Vec::new(),
            codecs: KEYS.split(' ').map(|_| Codec::Absent).collect(),
        };
        let dictionary = layout.parse_settings(&mut counted(&mut bytes)?)?;
        layout.parse_fields(&mut counted(&mut bytes)?)?;
        layout.parse_tags(&mut counted(&mut bytes)?, dictionary)?;
        layout.skip_unneeded(detail);
        Ok(layout)
    }

    #[inline(always)]
    pub fn field(&self, field: Field) -> &Codec {
        &self.codecs[field as usize]
    }

    pub fn tag(&self, tag: &Tag) -> &Codec {
        &self.codecs[tag.codec]
    }

    pub fn index_if_needed(&self, source: Source) -> Option<usize> {
        self.sources.get_index_of(&source).filter(|&index| self.is_source_needed[index])
    }

    /// Returns the dictionary of tag lists.
    fn parse_settings<'a>(&mut self, map: &mut &'a [u8]) -> Decoded<&'a [u8]> {
        let mut dictionary = &[][..];
        for _ in 0..length(map)? {
            match take(map, 2)? {
                b"RN" => self.has_names = byte(map)? != 0,
                b"AP" => self.has_position_deltas = byte(map)? != 0,
                b"RR" => self.needs_reference = byte(map)? != 0,
                b"TD" => dictionary = counted(map)?,
                other => take(map, if other == b"SM" { 5 } else { 1 }).map(drop)?,
            }
        }
        Ok(dictionary)
    }

    fn parse_fields(&mut self, map: &mut &[u8]) -> Decoded<()> {
        for _ in 0..length(map)? {
            let (key, codec) = (take(map, 2)?, Codec::parse(map, &mut self.sources, true)?);
            if let Some(field) = KEYS.split(' ').position(|known| known.as_bytes() == key) {
                self.codecs[field] = codec;
            }
        }
        Ok(())
    }

    fn parse_tags(&mut self, map: &mut &[u8], dictionary: &[u8]) -> Decoded<()> {
        let (count, mut codecs) = (length(map)?, HashMap::new());
        if count > MAX_TAGS {
            return Err(Fault::past_limit("the number of tags", MAX_TAGS));
        }
        for _ in 0..count {
            let [_, key @ ..] = itf8(map)?.to_be_bytes();
            codecs.insert(key, self.codecs.len());
            self.codecs.push(Codec::parse(map, &mut self.sources, true)?);
        }
        let tag = |key: &[u8; 3]| {
            let codec = *codecs.get(key).ok_or_else(|| Fault::malformed("a tag has no encoding"))?;
            Ok(Tag { name: [key[0], key[1]], kind: key[2], codec })
        };
        let lists =
            dictionary.split(|&byte| byte == 0).map(|list| list.as_chunks().0.iter().map(tag).collect());
        self.tag_lists = lists.collect::<Decoded<_>>()?;
        Ok(())
    }

    /// A field has to be read if it is wanted, or if its values lie between those of a field that is read.
    /// Where noodles is to take the bases, all are, so that their sizes have been checked.
    fn skip_unneeded(&mut self, detail: &Detail<'_>) {
        use Field::*;
        let always =
            [BamFlags, CramFlags, Contig, ReadLength, Position, Mapq, TagList, FeatureCount, FeatureCode];
        let blocks = [FeaturePosition, Deletion, ReferenceSkip, Insertion, SoftClip];
        let has_group = detail.tag == Some(*b"RG") || detail.header.has_several_samples();
        let extra = blocks.into_iter().filter(|_| detail.has_blocks).chain(has_group.then_some(ReadGroup));
        let mut is_read = vec![detail.pileup.is_some(); self.codecs.len()];
        for field in always.into_iter().chain(extra) {
            is_read[field as usize] = true;
        }
        for tag in self.tag_lists.iter().flatten().filter(|tag| detail.tag == Some(tag.name)) {
            is_read[tag.codec] = true;
        }
        let sources: Vec<_> = self.codecs.iter().map(Codec::sources).collect();
        let mut is_needed = vec![false; self.sources.len()];
        let mut has_grown = true;
        while mem::take(&mut has_grown) {
            for (is_read, sources) in is_read.iter_mut().zip(&sources) {
                *is_read |= sources.iter().any(|&source| is_needed[source]);
                for &source in sources.iter().filter(|_| *is_read) {
                    has_grown |= !mem::replace(&mut is_needed[source], true);
                }
            }
        }
        for (codec, _) in self.codecs.iter_mut().zip(&is_read).filter(|(_, is_read)| !**is_read) {
            *codec = Codec::Constant(0);
        }
        self.tag_lists.iter_mut().for_each(|list| list.retain(|tag| is_read[tag.codec]));
        self.is_source_needed = is_needed;
    }
}
