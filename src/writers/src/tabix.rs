//! Writes sorted rows of text as BGZF, with the index that tabix would make.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use noodles_bgzf as bgzf;
use noodles_core::Position;
use noodles_csi::binning_index::index::reference_sequence::{self, bin::Chunk, index::BinnedIndex};
use noodles_csi::binning_index::index::{ReferenceSequence, header};
use noodles_csi::binning_index::{Index, Indexer, ReferenceSequence as _};

const MIN_SHIFT: u8 = 14;
const TBI_DEPTH: u8 = 5;

/// A line with no newline, the number of its contig, and the 0-based, half-open interval that it covers.
pub type Row = (String, usize, usize, usize);

/// Writes `preamble` and `rows` to `path`. The index beside it is a `.tbi`, or a `.csi` past 2^29 bases.
///
/// # Errors
/// If a file cannot be written, or the rows are not sorted by contig and start.
pub fn write_indexed(
    path: &Path,
    preamble: &str,
    rows: &[Row],
    contigs: &[String],
    is_vcf: bool,
) -> io::Result<()> {
    let mut writer = bgzf::io::Writer::new(File::create(path)?);
    writer.write_all(preamble.as_bytes())?;
    let mut chunks = Vec::with_capacity(rows.len());
    for (line, ..) in rows {
        let start = writer.virtual_position();
        writeln!(writer, "{line}")?;
        chunks.push(Chunk::new(start, writer.virtual_position()));
    }
    writer.finish()?;

    let preset = if is_vcf { header::Builder::vcf() } else { header::Builder::bed() };
    let names = contigs.iter().map(|name| name.as_str().into()).collect();
    let header = preset.set_reference_sequence_names(names).build();
    let last_end = rows.iter().map(|&(.., end)| end).max().unwrap_or(0);
    let depth = (last_end.max(1).ilog2() as u8 + 1).saturating_sub(MIN_SHIFT).div_ceil(3);
    if depth <= TBI_DEPTH {
        let mut writer = noodles_tabix::io::Writer::new(File::create(path.with_added_extension("tbi"))?);
        writer.write_index(&index(rows, &chunks, header, TBI_DEPTH)?)?;
        writer.try_finish()
    } else {
        let mut writer = noodles_csi::io::Writer::new(File::create(path.with_added_extension("csi"))?);
        writer.write_index(&without_offsets(&index(rows, &chunks, header.clone(), depth)?, header, depth))?;
        writer.into_inner().finish().map(drop)
    }
}

fn index<I: reference_sequence::Index + Default>(
    rows: &[Row],
    chunks: &[Chunk],
    header: header::Header,
    depth: u8,
) -> io::Result<Index<I>> {
    let contigs = header.reference_sequence_names().len();
    let indexer = Indexer::new(MIN_SHIFT, depth).ok_or_else(|| io::Error::other("too long to index"))?;
    let mut indexer = indexer.set_header(header);
    for (&(_, contig, start, end), &chunk) in rows.iter().zip(chunks) {
        let span = Position::new(start + 1).zip(Position::new(end));
        let place = span.map(|(first, last)| (contig, first, last, true));
        indexer.add_record(place, chunk).map_err(io::Error::other)?;
    }
    Ok(indexer.build(contigs))
}

/// noodles starts a bin's search at the first row inside it, which hides a long row that reaches into it.
fn without_offsets(index: &noodles_csi::Index, header: header::Header, depth: u8) -> noodles_csi::Index {
    let contigs = index.reference_sequences().iter().map(|contig| {
        ReferenceSequence::new(contig.bins().clone(), BinnedIndex::new(), contig.metadata().cloned())
    });
    Index::builder()
        .set_min_shift(MIN_SHIFT)
        .set_depth(depth)
        .set_header(header)
        .set_reference_sequences(contigs.collect())
        .build()
}
