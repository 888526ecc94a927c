//! BED with one read a row: `chrom start end`, and optionally the read's name and MAPQ.

use super::batch::{Batch, Detail, Flags, Read};
use super::header::{text, whole_number};
use crate::stream::fault::{Decoded, Fault};
use crate::stream::records::for_each_line;

/// In bases. The UMI that ends some reads' names is shorter.
const SHORTEST_BARCODE: usize = 14;

pub(super) fn decode(bytes: &[u8], detail: &Detail<'_>, batch: &mut Batch) -> Decoded<()> {
    for_each_line(bytes, batch, |line, batch| {
        // Some programs pad the columns with spaces. With tabs, a name may hold spaces or be empty.
        let has_tabs = line.contains(&b'\t');
        let separator = if has_tabs { b'\t' } else { b' ' };
        let mut fields = (line.split(|&byte| byte == separator))
            .filter(|field| has_tabs || !field.is_empty())
            .map(<[u8]>::trim_ascii);
        let chrom = fields.next().unwrap_or_default();
        let mut position = || fields.next().and_then(whole_number);
        let span = position().zip(position()).filter(|(start, end)| start <= end && !chrom.is_empty());
        let Some((start, end)) = span.filter(|_| !chrom.starts_with(b"#")) else {
            return if is_comment(line) { Ok(()) } else { Err(not_a_read(line)) };
        };
        // `bedtools bamtobed` gives each mate a row, and marks the second like this.
        let name = fields.next().unwrap_or_default();
        let is_second = name.ends_with(b"/2");
        let flags = if is_second { Flags::SEGMENTED | Flags::LAST_SEGMENT } else { Flags::empty() };
        // A fragments file has its number of duplicates there, after a barcode and with no strand.
        let score = fields.next().filter(|_| fields.next().is_some() || !is_barcode(name));
        let mapq = score.and_then(whole_number).and_then(|mapq| mapq.try_into().ok());
        let read = Read::new(flags, mapq.unwrap_or(u8::MAX), Some(0), Some(start), (end - start) as usize);
        batch.push_label(&read, chrom, detail);
        batch.push(read, detail);
        Ok(())
    })
}

/// Whether a name is a cell's barcode, such as `AAACGAAAGATTAGAC-1` or `library#AAACGAAAGATTAGAC`.
fn is_barcode(name: &[u8]) -> bool {
    name.split(|byte| b"#-+_".contains(byte))
        .any(|part| part.len() >= SHORTEST_BARCODE && part.iter().all(|base| b"ACGTN".contains(base)))
}

/// Whether a line without a read is a comment, or names the columns.
fn is_comment(line: &[u8]) -> bool {
    let has_start = line.windows(5).any(|word| word.eq_ignore_ascii_case(b"start"));
    [&b"#"[..], b"track", b"browser"].iter().any(|start| line.starts_with(start)) || has_start
}

fn not_a_read(line: &[u8]) -> Fault {
    let start = text(&line[..line.len().min(60)]);
    Fault::malformed(format!(
        "expected a BAM, CRAM or SAM, or a BED row `chrom start end`, but found {start:?}"
    ))
}
