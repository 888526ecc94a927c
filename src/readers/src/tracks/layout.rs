//! Tells from the first lines of a text which column holds what.

use super::fields::{BLANKS, float, has_decimal_comma, is_ignored, position, shown, split};
use super::{Checked, Options, flaw, wig};

/// The rows that show what the columns are.
const SAMPLE_ROWS: usize = 1000;
const SEPARATORS: [u8; 5] = [b'\t', b';', b'|', b',', BLANKS];
const CONTIG_HEADINGS: [&str; 5] = ["chrom", "chr", "chromosome", "seqnames", "contig"];
const FORMAT_HINT: &str = "give `samtools depth` text, bedGraph, WIG or bigWig, saved as UTF-8; \
                           for alignments in a pipe, give --input-format alignments";

/// A format that content alone may not tell from the others.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    /// `chrom position depth...`, with positions from 1.
    SamtoolsDepth,
    /// The same with positions from 0.
    GenomecovDz,
    /// `chrom start end depth`.
    BedGraph,
    /// Any format, with rows that are means over bins.
    Binned,
    /// Any format, with values that need not be depths. The rows are kept as they are.
    AnyValues,
}

/// How to read the lines from the first row on.
#[derive(Debug)]
pub(super) enum Layout {
    Wig,
    Columns(Columns),
}

/// Where the parts of a row are, counted in fields from 0.
#[derive(Debug)]
pub(super) struct Columns {
    pub separator: u8,
    pub fields: usize,
    pub contig: usize,
    pub start: usize,
    /// Without an end, each row is one base.
    pub end: Option<usize>,
    pub value: usize,
    /// What the file calls a contig's first base.
    pub origin: u64,
    pub has_decimal_commas: bool,
}

/// Returns the layout of the text that starts with `head`, and the number of lines above its first row.
pub(super) fn detect(head: &[u8], options: &Options) -> Checked<(Layout, usize)> {
    if head.contains(&0) {
        return flaw("this is not plain text", FORMAT_HINT);
    }
    let lines: Vec<&[u8]> = head.split(|&byte| byte == b'\n').collect();
    if lines[0].trim_ascii_end().contains(&b'\r') {
        return flaw("its lines end in a carriage return alone", "convert it with `tr '\\r' '\\n'`");
    }
    for (index, line) in lines.iter().enumerate().filter(|(_, line)| !is_ignored(line)) {
        if wig::is_declaration(line) {
            return Ok((Layout::Wig, index));
        }
        if let Some(separator) = SEPARATORS.into_iter().find(|&separator| is_row(line, separator)) {
            let rows = lines[index..].iter().filter(|line| !is_ignored(line)).take(SAMPLE_ROWS);
            let rows: Vec<Vec<&[u8]>> = rows.map(|line| split(line, separator).collect()).collect();
            let mut widths: Vec<usize> = rows.iter().map(Vec::len).collect();
            let fields = *widths.select_nth_unstable(rows.len() / 2).1;
            let header = lines[..index].iter().rev().find_map(|line| headings(line, separator, fields));
            return Ok((
                Layout::Columns(columns(&rows, fields, header.as_deref(), separator, options)?),
                index,
            ));
        }
    }
    match lines.iter().find(|line| !is_ignored(line)) {
        Some(line) => flaw(format!("no row of depth follows {}", shown(line.trim_ascii())), FORMAT_HINT),
        None => flaw("there are no rows of data", "check that the command that made it ran well"),
    }
}

/// A title has words where a row has numbers. One number will do, so that a flawed first row is not skipped.
fn is_row(line: &[u8], separator: u8) -> bool {
    let fields: Vec<_> = split(line, separator).take(5).collect();
    let numbers = fields.iter().skip(1).filter(|field| float(field).is_some()).count();
    let is_header = fields.iter().take(2).any(|field| CONTIG_HEADINGS.contains(&&*heading(field)))
        && numbers + 1 < fields.len();
    fields.len() >= 3 && !is_header && numbers >= if matches!(separator, BLANKS | b',') { 2 } else { 1 }
}

/// The names in a header line, lined up with a row of `width` fields.
fn headings(line: &[u8], separator: u8, width: usize) -> Option<Vec<&[u8]>> {
    let mut names: Vec<_> = split(line, separator).collect();
    // R writes row names with no heading of their own.
    if names.len() + 1 == width {
        names.insert(0, b"");
    }
    let has_contig = names.iter().any(|name| CONTIG_HEADINGS.contains(&&*heading(name)));
    (names.len() == width && has_contig).then_some(names)
}

fn heading(field: &[u8]) -> String {
    field
        .iter()
        .filter(|byte| byte.is_ascii_alphanumeric())
        .map(|byte| byte.to_ascii_lowercase() as char)
        .collect()
}

fn columns(
    rows: &[Vec<&[u8]>],
    fields: usize,
    header: Option<&[&[u8]]>,
    separator: u8,
    options: &Options,
) -> Checked<Columns> {
    let find = |names: &[&str]| header?.iter().position(|name| names.contains(&&*heading(name)));
    let contig = find(&CONTIG_HEADINGS).unwrap_or(0);
    let (named_position, named_end) = (find(&["pos", "position"]), find(&["end", "chromend", "stop"]));
    let start = find(&["start", "chromstart"]).or(named_position).unwrap_or(contig + 1);
    let has_end = match options.format {
        Some(Format::SamtoolsDepth | Format::GenomecovDz) => false,
        Some(Format::BedGraph) => true,
        _ => {
            named_end.is_some()
                || (named_position.is_none() && fields > start + 2 && are_intervals(rows, start))
        }
    };
    let end = has_end.then(|| named_end.unwrap_or(start + 1));
    let is_numeric =
        |column: usize| rows.iter().any(|row| row.get(column).is_some_and(|field| float(field).is_some()));
    let taken = [Some(contig), Some(start), end, find(&["", "index"]), find(&["width"]), find(&["name"])];
    let spare = (0..fields).filter(|&column| !taken.contains(&Some(column)));
    let mut candidates: Vec<usize> = spare.collect();
    if end.unwrap_or(start).max(start) >= fields {
        return flaw("its rows have too few columns", FORMAT_HINT);
    }
    if has_end && rows[0].iter().any(|field| matches!(field, [b'+' | b'-'])) {
        return flaw(
            "these rows are reads, not depth",
            "give the alignments, or make depth with `bedtools genomecov -bga`",
        );
    }
    // mosdepth puts a region's name before its mean.
    if candidates.len() > 1 {
        candidates.retain(|&column| is_numeric(column));
    }
    let value = choose_sample(&candidates, header, options.sample.as_deref())?;
    let has_decimal_commas =
        rows.iter().any(|row| row.get(value).is_some_and(|field| has_decimal_comma(field)));
    let origin = u64::from(!has_end && options.format != Some(Format::GenomecovDz));
    Ok(Columns { separator, fields, contig, start, end, value, origin, has_decimal_commas })
}

/// Tells bedGraph from several samples' depth: an end lies between its own start and the next.
fn are_intervals(rows: &[Vec<&[u8]>], start: usize) -> bool {
    let pair = |row: &[&[u8]]| Some((position(row.get(start)?).ok()?, position(row.get(start + 1)?).ok()?));
    let pairs: Vec<(u64, u64)> = rows.iter().filter_map(|row| pair(row)).collect();
    let next_starts = pairs.iter().skip(1).map(|&(start, _)| Some(start)).chain([None]);
    let is_base = |(&(start, end), next): (&(u64, u64), Option<u64>)| {
        end <= start || (next == Some(start + 1) && end > start + 1)
    };
    2 * pairs.iter().zip(next_starts).map(is_base).filter(|&is_base| is_base).count() <= pairs.len()
}

fn choose_sample(candidates: &[usize], header: Option<&[&[u8]]>, sample: Option<&str>) -> Checked<usize> {
    let name = |column: usize| header.map_or(&b""[..], |names| names[column]);
    let chosen = match (sample, candidates) {
        (_, []) => return flaw("its rows have no column of depth", FORMAT_HINT),
        (None, &[only]) => Some(only),
        (None, _) => None,
        (Some(sample), _) => {
            let by_name = candidates.iter().find(|&&column| name(column) == sample.as_bytes());
            by_name.or_else(|| candidates.get(sample.parse::<usize>().ok()?.checked_sub(1)?)).copied()
        }
    };
    if let Some(column) = chosen {
        return Ok(column);
    }
    let names: Vec<_> = candidates.iter().take(10).map(|&column| shown(name(column))).collect();
    let listed = header.map_or(String::new(), |_| format!(" ({})", names.join(", ")));
    let unknown = sample.map_or(String::new(), |sample| format!("there is no sample \"{sample}\"; "));
    flaw(
        format!("{unknown}columns of depth found: {}{listed}", candidates.len()),
        "choose one with --sample, by its name or its number from 1",
    )
}
