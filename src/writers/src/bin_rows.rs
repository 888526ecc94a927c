//! Spells a long table, in which each cell has a row for every bin.

use std::io::{self, Write};

use crate::deflate::Deflater;

/// Bytes of text in a member of the gzip file: few enough to be compressed from the cache.
const MEMBER_BYTES: usize = 1 << 18;

/// A stretch of bins in one state: the bin that it ends before, and its text before and after the values.
pub type Stretch = (usize, String, String);

/// The start of each bin's row, which all cells share.
pub struct BinRows {
    places: Vec<String>,
    separator: u8,
    is_gzipped: bool,
}

impl BinRows {
    /// Takes the text that starts each bin's row.
    #[must_use]
    pub fn new(places: Vec<String>, separator: u8, is_gzipped: bool) -> Self {
        Self { places, separator, is_gzipped }
    }

    /// Returns one cell's rows. `values` is columns × bins, and gets three decimals at most, or `NA`.
    ///
    /// # Errors
    /// If the stretches or the values do not cover the bins.
    pub fn spell(&self, stretches: &[Stretch], values: &[f32]) -> io::Result<Vec<u8>> {
        let bins = self.places.len();
        let is_covered =
            stretches.is_sorted_by_key(|it| it.0) && stretches.last().is_some_and(|it| it.0 == bins);
        if !(is_covered && values.len().is_multiple_of(bins)) {
            return Err(io::Error::other("the stretches and the values must cover the bins"));
        }
        let (mut text, mut members, mut deflater) = (Vec::new(), Vec::new(), Deflater::new());
        let (columns, mut first) = (values.chunks(bins.max(1)).collect::<Vec<_>>(), 0);
        for (end, before, after) in stretches {
            for bin in first..*end {
                text.extend_from_slice(self.places[bin].as_bytes());
                text.extend_from_slice(before.as_bytes());
                for column in &columns {
                    text.push(self.separator);
                    push_value(&mut text, column[bin])?;
                }
                text.extend_from_slice(after.as_bytes());
                if self.is_gzipped && (text.len() >= MEMBER_BYTES || bin + 1 == bins) {
                    members.extend_from_slice(deflater.gzip(&text)?);
                    text.clear();
                }
            }
            first = *end;
        }
        Ok(if self.is_gzipped { members } else { text })
    }
}

fn push_value(text: &mut Vec<u8>, value: f32) -> io::Result<()> {
    if !value.is_finite() {
        return text.write_all(b"NA");
    }
    let thousandths = (f64::from(value).abs() * 1000.0 + 0.5) as u64;
    let digit = |unit: u64| b'0' + (thousandths / unit % 10) as u8;
    if value < 0.0 {
        text.push(b'-');
    }
    if thousandths >= 10_000 {
        write!(text, "{}", thousandths / 10_000)?;
    }
    text.extend_from_slice(&[digit(1000), b'.', digit(100), digit(10), digit(1)]);
    let zeros = usize::from(thousandths.is_multiple_of(10)) + usize::from(thousandths.is_multiple_of(100));
    text.truncate(text.len() - zeros);
    Ok(())
}
