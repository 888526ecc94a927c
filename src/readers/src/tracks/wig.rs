//! WIG: declarations, each followed by lines that only make sense with it.

use super::fields::{BLANKS, number, position, shown, split};
use super::{Checked, flaw};

const HINT: &str = "a WIG has `fixedStep chrom= start= step=` then values, or `variableStep chrom=` then \
                    positions and values";

/// What a `fixedStep` or `variableStep` line says about the lines after it.
#[derive(Clone, Debug, Default)]
pub(super) struct Declaration {
    pub contig: Vec<u8>,
    /// The next row's start and the step to the one after, if the lines have no positions.
    fixed: Option<(u64, u64)>,
    span: u64,
}

pub(super) fn is_declaration(line: &[u8]) -> bool {
    let line = line.trim_ascii_start();
    line.starts_with(b"fixedStep") || line.starts_with(b"variableStep")
}

/// Returns the position, if there is one, and the value on a line of data.
pub(super) fn parse_value(line: &[u8]) -> Checked<(Option<u64>, f64)> {
    let mut fields = split(line, BLANKS);
    match (fields.next(), fields.next(), fields.next()) {
        (Some(value), None, _) => Ok((None, number(value)?)),
        (Some(start), Some(value), None) => Ok((Some(position(start)?), number(value)?)),
        _ => flaw(format!("{} is not a line of WIG", shown(line.trim_ascii())), HINT),
    }
}

impl Declaration {
    pub fn parse(line: &[u8]) -> Checked<Self> {
        let setting = |key: &[u8]| split(line, BLANKS).find_map(|field| field.strip_prefix(key));
        let size = |key: &[u8]| setting(key).map_or(Ok(1), position);
        let (Some(contig), start) = (setting(b"chrom="), setting(b"start=")) else {
            return flaw("the declaration has no chrom=", HINT);
        };
        let fixed = match (line.trim_ascii_start().starts_with(b"fixed"), start) {
            (false, _) => None,
            // Some tools count from 0, against the rules, and start=0 can mean nothing else.
            (true, Some(start)) => Some((position(start)?.saturating_sub(1), size(b"step=")?)),
            (true, None) => return flaw("the declaration has no start=", HINT),
        };
        Ok(Self { contig: contig.to_vec(), fixed, span: size(b"span=")? })
    }

    /// Returns the start and end of the next row, from the position on its line.
    pub fn next_row(&mut self, position: Option<u64>) -> Checked<(u64, u64)> {
        let start = match (&mut self.fixed, position) {
            (Some((next, step)), None) => std::mem::replace(next, next.saturating_add(*step)),
            (None, Some(position @ 1..)) => position - 1,
            (None, Some(0)) => {
                return flaw("position 0 is before the first base", "positions in a WIG count from 1");
            }
            _ => return flaw("the line does not fit the declaration above it", HINT),
        };
        Ok((start, start.saturating_add(self.span)))
    }
}
