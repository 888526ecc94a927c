//! Parses a chunk of whole lines on its own, into a batch that is later collected in the file's order.

use std::ops::Range;
use std::path::Path;

use memchr::memchr;

use super::collector::Collector;
use super::fields::{is_ignored, number, position, split};
use super::predictable::{self, Depths};
use super::wig::{self, Declaration};
use super::{Checked, Flaw, flaw};
use crate::Result;

/// How to read the lines from the first row on.
#[derive(Debug)]
#[expect(missing_docs)]
pub enum Layout {
    Wig,
    Columns(Columns),
}

/// Where the parts of a row are, counted in fields from 0.
#[derive(Debug)]
#[expect(missing_docs)]
pub struct Columns {
    /// A space stands for any run of spaces and tabs.
    pub separator: u8,
    pub fields: usize,
    pub contig: usize,
    pub start: usize,
    /// Without an end, each row is one base.
    pub end: Option<usize>,
    pub value: usize,
    /// What the file calls a contig's first base.
    pub origin: u64,
}

/// What some lines hold, each part with the number of its line within the batch.
#[derive(Default)]
pub(super) struct Batch {
    entries: Vec<(u64, Entry)>,
    names: Vec<u8>,
    last_name: Option<Range<usize>>,
    depths: Depths,
    lines: u64,
}

enum Entry {
    Contig(Range<usize>),
    Row {
        start: u64,
        end: u64,
        value: f64,
    },
    /// Bases that follow the last row, as a range of the batch's depths.
    Bases(Range<usize>),
    Declaration(Box<Declaration>),
    WigValue(Option<u64>, f64),
    Flaw(Box<Flaw>),
}

/// What one batch leaves to the next.
pub(super) struct Cursor<'a> {
    pub collector: &'a mut Collector,
    pub lines: u64,
    declaration: Declaration,
}

impl<'a> Cursor<'a> {
    pub fn new(collector: &'a mut Collector, lines: u64) -> Self {
        Self { collector, lines, declaration: Declaration::default() }
    }
}

impl Batch {
    pub fn clear(&mut self) {
        self.entries.clear();
        self.names.clear();
        (self.last_name, self.depths.len, self.lines) = (None, 0, 0);
    }

    /// Adds the lines of `text`, up to the first flaw. `packs` says that the rows are depth for each base.
    pub fn parse(&mut self, mut text: &[u8], layout: &Layout, packs: bool) {
        while !text.is_empty() {
            let end = memchr(b'\n', text).unwrap_or(text.len());
            let line = &text[..end];
            text = text.get(end + 1..).unwrap_or_default();
            self.lines += 1;
            let parsed = match layout {
                _ if is_ignored(line) => Ok(()),
                Layout::Wig => self.parse_wig(line),
                Layout::Columns(columns) => self.parse_row(line, columns).map(|(contig, end)| {
                    if packs {
                        text = self.parse_following(text, columns, contig, end);
                    }
                }),
            };
            if let Err(flaw) = parsed {
                return self.push(Entry::Flaw(Box::new(flaw)));
            }
        }
    }

    pub fn collect(&self, cursor: &mut Cursor<'_>, path: &Path) -> Result<()> {
        let Cursor { collector, declaration, .. } = cursor;
        for (line, entry) in &self.entries {
            let collected = match entry {
                Entry::Contig(name) => collector.enter_contig(&self.names[name.clone()]),
                Entry::Row { start, end, value } => collector.push(*start, *end, *value),
                Entry::Bases(bases) => collector.extend(&self.depths.as_slice()[bases.clone()]),
                Entry::Declaration(new) => {
                    declaration.clone_from(new);
                    Ok(())
                }
                Entry::WigValue(position, value) => {
                    declaration.next_row(*position).and_then(|(start, end)| {
                        collector.enter_contig(&declaration.contig)?;
                        collector.push(start, end, *value)
                    })
                }
                Entry::Flaw(flaw) => Err(Flaw::clone(flaw)),
            };
            collected.map_err(|flaw| flaw.on_line(path, cursor.lines + line))?;
        }
        cursor.lines += self.lines;
        Ok(())
    }

    fn push(&mut self, entry: Entry) {
        self.entries.push((self.lines, entry));
    }

    fn parse_wig(&mut self, line: &[u8]) -> Checked<()> {
        if wig::is_declaration(line) {
            self.push(Entry::Declaration(Box::new(Declaration::parse(line)?)));
        } else {
            let (position, value) = wig::parse_value(line)?;
            self.push(Entry::WigValue(position, value));
        }
        Ok(())
    }

    /// Adds a row, and returns its contig and its end.
    fn parse_row<'a>(&mut self, line: &'a [u8], columns: &Columns) -> Checked<(&'a [u8], u64)> {
        let ([mut contig, mut start, mut end, mut value], mut fields) = ([&line[..0]; 4], 0);
        for field in split(line, columns.separator) {
            match fields {
                index if index == columns.contig => contig = field,
                index if index == columns.start => start = field,
                index if index == columns.value => value = field,
                index if Some(index) == columns.end => end = field,
                _ => {}
            }
            fields += 1;
        }
        if fields != columns.fields {
            let cause = format!("the number of values is {fields}, but most rows have {}", columns.fields);
            return flaw(cause, "mend or remove the line; if it is the last, the file may be truncated");
        }
        let Some(start) = position(start)?.checked_sub(columns.origin) else {
            let hint = "`samtools depth` counts from 1; for `bedtools genomecov -dz`, give --input-format genomecov-dz";
            return flaw("position 0 is before the first base", hint);
        };
        let end = if columns.end.is_some() { position(end)? } else { start + 1 };
        let value = number(value)?;
        if self.last_name.clone().is_none_or(|name| self.names[name] != *contig) {
            let name = self.names.len()..self.names.len() + contig.len();
            self.names.extend_from_slice(contig);
            self.last_name = Some(name.clone());
            self.push(Entry::Contig(name));
        }
        self.push(Entry::Row { start, end, value });
        Ok((contig, end))
    }

    /// Adds the lines that go on from `end` of `contig`, and returns the text after them.
    fn parse_following<'a>(
        &mut self,
        text: &'a [u8],
        columns: &Columns,
        contig: &[u8],
        end: u64,
    ) -> &'a [u8] {
        let first = self.depths.len;
        let (bytes, lines) = predictable::read(text, columns, contig, end, &mut self.depths);
        if lines > 0 {
            self.lines += lines;
            self.push(Entry::Bases(first..self.depths.len));
        }
        &text[bytes..]
    }
}
