//! The bases of a slice's reads at sites, through noodles' own records.
//!
//! A CRAM stores a base as its difference from the reference. A site gives its own reference base, and no other
//! is looked at. So noodles gets a blank reference with just those bases in it, and the FASTA is never read.

use std::borrow::Cow;
use std::io;
use std::num::NonZero;
use std::panic::{self, AssertUnwindSafe};

use noodles_fasta::record::Definition;
use noodles_fasta::repository::Adapter;
use noodles_fasta::{self as fasta, Repository};
use noodles_sam as sam;
use noodles_sam::alignment::Record as _;
use noodles_sam::header::record::value::Map;
use noodles_sam::header::record::value::map::ReferenceSequence;

use super::block::{COMPRESSION_HEADER, SLICE_HEADER, Source, container_of, raw_block};
use super::numbers::{counted, length, spell_itf8};
use super::records::{MANY_CONTIGS, Slice, Wanted};
use super::sizes::Budget;
use crate::alignments::alleles::{HAPLOTYPE_TAG, Observations, Sites};
use crate::alignments::header::Header;
use crate::stream::fault::{Decoded, Fault};

/// The number under which noodles finds the reference among a slice's blocks. Writers use those below 2²⁴.
const REFERENCE_BLOCK: i32 = i32::MAX;
/// The bases by which a read may overhang the end of its contig, as on a circular one.
const OVERHANG_BASES: u64 = 1000;
/// The bases that a read may reach past a contig's last site: twice the longest nanopore read.
const READ_REACH_BASES: u64 = 1 << 23;

/// Notes the bases of the `wanted` reads. The slice has been decoded once, which checked the sizes that it declares.
pub fn observe(
    slice: &Slice<'_>,
    wanted: &[Wanted<'_>],
    header: &Header,
    observations: &mut Observations,
    budget: &mut Budget,
) -> Decoded<()> {
    let Some(Wanted { overlap: first, .. }) = wanted.first() else { return Ok(()) };
    let is_mixed = slice.contig == MANY_CONTIGS;
    let (contigs, reference) = if is_mixed {
        (BlankContigs::shared(first.sites, header), Cow::default())
    } else {
        let own = slice.own_reference.as_deref().map(|bases| Ok(bases.into()));
        (Repository::default(), own.unwrap_or_else(|| blank_window(slice, wanted, budget).map(Cow::from))?)
    };
    let numbered =
        slice.layout.sources.iter().zip(&slice.sources).filter_map(|(source, content)| match source {
            Source::External(number) => Some((*number, Cow::from(&content[..]))),
            Source::Core => None,
        });
    let blocks: Vec<_> = numbered.chain([(REFERENCE_BLOCK, reference)]).collect();
    let container = container_of(&compression_header(&slice.layout.stored)?, &slice_header(slice))?;

    let mut decode = || {
        let (codecs, names) =
            (container.compression_header()?, header.for_noodles.get_or_init(|| numbered_contigs(header)));
        let stored = container.slices().next().ok_or(io::ErrorKind::InvalidData)??;
        let records = stored.records(contigs.clone(), names, &codecs, &slice.sources[0], &blocks)?;
        for Wanted { index, overlap, has_qualities } in wanted {
            if is_mixed && overlap.span.end > reach(overlap.sites, header, overlap.contig as usize) {
                continue;
            }
            let record = &records[*index];
            let (sequence, scores) = (record.sequence(), record.quality_scores());
            let (mut bases, mut qualities, mut next) = (sequence.iter(), scores.iter(), 0);
            let base_at = |offset: usize| {
                let skipped = offset.checked_sub(next)?;
                next = offset + 1;
                let quality = if *has_qualities { qualities.nth(skipped).and_then(Result::ok) } else { None };
                Some((bases.nth(skipped)?, quality))
            };
            let haplotype = record.data().get(&HAPLOTYPE_TAG.into()).and_then(|value| value.ok()?.as_int());
            let haplotype = haplotype.map(|number| number.to_string()).unwrap_or_default();
            let name = record.name().map(|name| &**name);
            observations.add(overlap, name, haplotype.as_bytes(), record.cigar().iter(), base_at)?;
        }
        io::Result::Ok(())
    };
    match panic::catch_unwind(AssertUnwindSafe(&mut decode)) {
        Ok(decoded) => decoded.map_err(|error| Fault::malformed(format!("its bases do not decode: {error}"))),
        Err(_) => Err(Fault::malformed("a read's bases do not fit its features")),
    }
}

/// The reference from the slice's start to the end of its wanted reads. Pages without a site take no memory.
fn blank_window(slice: &Slice<'_>, wanted: &[Wanted<'_>], budget: &mut Budget) -> Decoded<Vec<u8>> {
    let origin = u64::try_from(slice.start).unwrap_or_default().saturating_sub(1);
    let end = wanted.iter().map(|read| read.overlap.span.end).fold(origin, u64::max);
    budget.spend((end - origin) as usize)?;
    let mut window = vec![0; (end - origin) as usize];
    for Wanted { overlap, .. } in wanted {
        for site in overlap.rows.clone() {
            let offset = u64::from(overlap.sites.positions[site]).checked_sub(origin);
            let offset = offset.ok_or_else(|| Fault::malformed("a read starts before its slice"))?;
            window[offset as usize] = overlap.sites.bases[0][site];
        }
    }
    Ok(window)
}

/// The container's compression header, with a last setting that no outside reference is needed.
fn compression_header(mut stored: &[u8]) -> Decoded<Vec<u8>> {
    let mut settings = counted(&mut stored)?;
    let settings = [&spell_itf8(length(&mut settings)? + 1), settings, b"RR\0"].concat();
    Ok(raw_block(COMPRESSION_HEADER, &[&spell_itf8(settings.len()), &settings[..], stored].concat()))
}

/// The slice's header, with a reference of its own and no checksum of it.
fn slice_header(slice: &Slice<'_>) -> Vec<u8> {
    raw_block(
        SLICE_HEADER,
        &[&slice.header_start[..], &spell_itf8(REFERENCE_BLOCK as usize), &[0; 16]].concat(),
    )
}

/// A header whose contigs are named by their indices.
fn numbered_contigs(header: &Header) -> sam::Header {
    let contig =
        |index: usize| (index.to_string().into(), Map::<ReferenceSequence>::new(NonZero::<usize>::MAX));
    sam::Header::builder().set_reference_sequences((0..header.lengths.len()).map(contig).collect()).build()
}

/// How far a blank contig has to go.
fn reach(sites: &Sites, header: &Header, contig: usize) -> u64 {
    let last = sites.rows.get(contig).and_then(|rows| sites.positions[rows.clone()].last());
    let end = header.lengths[contig].saturating_add(OVERHANG_BASES);
    last.map_or(0, |&last| end.min(u64::from(last) + READ_REACH_BASES))
}

/// For a slice of several contigs noodles needs each one whole. This holds their lengths and their sites.
struct BlankContigs(Vec<(u64, Vec<(u32, u8)>)>);

impl BlankContigs {
    fn shared(sites: &Sites, header: &Header) -> Repository {
        let contig = |contig: usize| {
            let rows = sites.rows.get(contig).cloned().unwrap_or_default();
            (
                reach(sites, header, contig),
                rows.map(|row| (sites.positions[row], sites.bases[0][row])).collect(),
            )
        };
        let all = || Repository::new(Self((0..header.lengths.len()).map(contig).collect()));
        sites.cram_contigs.get_or_init(all).clone()
    }
}

impl Adapter for BlankContigs {
    fn get(&mut self, name: &[u8]) -> Option<io::Result<fasta::Record>> {
        let (length, sites) = self.0.get(str::from_utf8(name).ok()?.parse::<usize>().ok()?)?;
        let mut bases = vec![0; *length as usize];
        for &(position, base) in sites.iter().take_while(|(position, _)| u64::from(*position) < *length) {
            bases[position as usize] = base;
        }
        Some(Ok(fasta::Record::new(Definition::new(name, None), bases.into())))
    }
}
