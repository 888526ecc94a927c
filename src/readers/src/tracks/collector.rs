//! Takes rows in the order of the file, checks them, and keeps them in the form that suits them.

use std::collections::HashSet;
use std::mem;

use depthcall_track::{Contig, PackedDepth, Packer, Track};

use super::fields::shown;
use super::intervals::{Intervals, Shape};
use super::{Checked, Kind, Values, flaw};
use crate::limits::{MAX_CONTIGS, MAX_DEPTH_BASES};

const MAX_NAME_BYTES: usize = 1000;
/// Bins of 10 bases over a mammal's genome fit.
const MAX_ROWS: usize = 400_000_000;
/// The rows that tell runs from bins.
const SAMPLE_ROWS: usize = if cfg!(fuzzing) { 2 } else { 10_000 };
/// Scaled depth cannot be packed, so it is averaged over about a short read, within which it hardly changes.
const SCALED_BIN_BASES: u64 = 100;
/// The bases that are unpacked at once.
const UNPACKED_BASES: usize = 1 << 16;

const SORT_HINT: &str =
    "each contig's rows must be together, sorted and apart; `sort -k1,1 -k2,2n` sorts them";

pub(super) struct Collector {
    names: Vec<String>,
    known: HashSet<Vec<u8>>,
    current: Vec<u8>,
    /// Where the current contig's last row ends.
    end: Option<u64>,
    bases: u64,
    is_depth: bool,
    store: Store,
}

/// The rows so far. Until their shape is known, they wait in `rows`.
#[derive(Default)]
struct Store {
    shape: Option<Shape>,
    /// Whether the first rows were too narrow to be bins.
    is_narrow: bool,
    rows: Intervals,
    /// The first position and the depth of each contig. Only the last is still open.
    packed: Vec<(u64, PackedDepth)>,
    open: Option<(u32, u64, Packer)>,
}

impl Collector {
    pub fn new(kind: Kind) -> Self {
        let shape = (kind != Kind::Depth).then_some(Shape::Bins);
        Self {
            names: Vec::new(),
            known: HashSet::new(),
            current: Vec::new(),
            end: None,
            bases: 0,
            is_depth: kind != Kind::AnyValues,
            store: Store { shape, ..Store::default() },
        }
    }

    /// Whether [`Self::extend`] is quick.
    pub fn packs(&self) -> bool {
        self.store.shape == Some(Shape::Runs)
    }

    /// Says which contig the next rows are on. At least one must follow.
    pub fn enter_contig(&mut self, name: &[u8]) -> Checked<()> {
        if name.is_empty() || name.len() > MAX_NAME_BYTES {
            return flaw(format!("a contig's name must have 1 to {MAX_NAME_BYTES} bytes"), "mend the row");
        }
        if name == self.current {
            return Ok(());
        }
        if name.eq_ignore_ascii_case(b"total") {
            return flaw("the row is a total, not part of a contig", "remove it");
        }
        if !self.known.insert(name.to_vec()) {
            return flaw(
                format!("contig {} comes again after {}", shown(name), shown(&self.current)),
                SORT_HINT,
            );
        }
        if self.names.len() == MAX_CONTIGS {
            return flaw(format!("there are over {MAX_CONTIGS} contigs"), "leave out the smallest contigs");
        }
        let Ok(text) = str::from_utf8(name) else {
            return flaw(
                format!("the contig name {} is not UTF-8 text", shown(name)),
                "save the file as UTF-8",
            );
        };
        self.names.push(text.to_owned());
        name.clone_into(&mut self.current);
        self.end = None;
        Ok(())
    }

    /// Adds a row, 0-based and half-open.
    pub fn push(&mut self, start: u64, end: u64, value: f64) -> Checked<()> {
        if !value.is_finite() || (self.is_depth && !(0.0..=f64::from(u32::MAX)).contains(&value)) {
            let cause = format!("the value {value:e} is not a depth from 0 to {}", u32::MAX);
            let cause =
                if value < 0.0 && value > -1e9 { format!("the depth {value} is negative") } else { cause };
            let hint = if value < 0.0 {
                "give the depth itself, not a ratio or its logarithm"
            } else {
                "check that this column is the depth"
            };
            return flaw(cause, hint);
        }
        self.advance(start, end)?;
        self.store.push(self.names.len() as u32 - 1, start, end, value)?;
        if self.store.shape.is_none() && self.store.rows.len() == SAMPLE_ROWS {
            self.store.settle()?;
        }
        Ok(())
    }

    /// Adds one base for each depth, right after the last row.
    pub fn extend(&mut self, depths: &[u32]) -> Checked<()> {
        let start = self.end.unwrap_or(0);
        self.advance(start, start + depths.len() as u64)?;
        let Some((_, _, packer)) = &mut self.store.open else {
            return self.store.push_bases(self.names.len() as u32 - 1, start, depths);
        };
        packer.extend(depths);
        Ok(())
    }

    pub fn finish(mut self) -> Checked<Values> {
        if self.names.is_empty() {
            return flaw("there are no rows of data", "check that the command that made it ran well");
        }
        if self.store.shape.is_none() {
            self.store.settle()?;
        }
        if !self.packs() {
            return Ok(Values::Bins(Intervals { names: self.names, ..self.store.rows }));
        }
        self.store.close_contig();
        let contigs = self.names.into_iter().zip(self.store.packed);
        let contigs = contigs.map(|(name, (start, depth))| Contig { name, start, depth }).collect();
        Ok(Values::Bases(Track { contigs }))
    }

    fn advance(&mut self, start: u64, end: u64) -> Checked<()> {
        if end <= start {
            let hint = "bedGraph rows are 0-based and half-open; for several samples' depth, give --sample";
            return flaw(format!("the end {end} is not after the start {start}"), hint);
        }
        let reached = self.end.unwrap_or(0);
        if start < reached {
            let (contig, first) = (shown(&self.current), start + 1);
            let cause =
                format!("rows are unsorted or overlap: base {first} of {contig} follows base {reached}");
            return flaw(cause, SORT_HINT);
        }
        self.bases = self.bases.saturating_add(end - reached);
        if self.bases > MAX_DEPTH_BASES {
            return flaw(
                format!("the contigs reach past the limit of {MAX_DEPTH_BASES} bases"),
                "check the positions",
            );
        }
        self.end = Some(end);
        Ok(())
    }
}

impl Store {
    fn push(&mut self, contig: u32, start: u64, end: u64, value: f64) -> Checked<()> {
        match self.shape {
            Some(Shape::Runs) => return self.pack(contig, start, end, value),
            Some(Shape::ScaledRuns) => {
                self.make_room((end - self.open_end(contig).unwrap_or(start)) / SCALED_BIN_BASES)?;
                self.average(contig, self.open_end(contig).unwrap_or(start), start, 0.0);
                self.average(contig, start, end, value);
            }
            Some(Shape::Bins) | None => {
                self.make_room(1)?;
                self.rows.push(contig, start, end, value);
            }
        }
        Ok(())
    }

    /// Decides the shape, and stores anew the rows that waited.
    fn settle(&mut self) -> Checked<()> {
        let rows = mem::take(&mut self.rows);
        (self.shape, self.is_narrow) = (Some(rows.shape()), rows.is_narrow());
        (0..rows.len()).try_for_each(|row| {
            self.push(rows.contigs[row], rows.starts[row], rows.ends[row], rows.values[row])
        })
    }

    fn pack(&mut self, contig: u32, start: u64, end: u64, value: f64) -> Checked<()> {
        if f64::from(value as u32) != value {
            if self.is_narrow {
                self.unpack()?;
                return self.push(contig, start, end, value);
            }
            let cause =
                format!("the depth {value} is fractional, though the first rows were depth for each base");
            return flaw(cause, "if the rows are means over bins, give --input-format binned");
        }
        if self.open.as_ref().is_some_and(|(open, ..)| *open != contig) {
            self.close_contig();
        }
        let (_, first, packer) = self.open.get_or_insert_with(|| (contig, start, Packer::default()));
        packer.push_run(0, (start - *first) as usize - packer.len());
        packer.push_run(value as u32, (end - start) as usize);
        Ok(())
    }

    /// Turns the packed depth into scaled runs, whose first values may all have been whole, as zeros are.
    fn unpack(&mut self) -> Checked<()> {
        self.close_contig();
        self.shape = Some(Shape::ScaledRuns);
        for (contig, (first, depth)) in (0..).zip(mem::take(&mut self.packed)) {
            self.make_room(depth.len() as u64 / SCALED_BIN_BASES)?;
            for start in (0..depth.len()).step_by(UNPACKED_BASES) {
                self.push_bases(contig, first + start as u64, &depth.unpack(start..start + UNPACKED_BASES))?;
            }
        }
        Ok(())
    }

    fn push_bases(&mut self, contig: u32, mut start: u64, depths: &[u32]) -> Checked<()> {
        depths.chunk_by(u32::eq).try_for_each(|run| {
            start += run.len() as u64;
            self.push(contig, start - run.len() as u64, start, run[0].into())
        })
    }

    fn close_contig(&mut self) {
        self.packed.extend(self.open.take().map(|(_, first, packer)| (first, packer.finish())));
    }

    fn open_end(&self, contig: u32) -> Option<u64> {
        self.rows.ends.last().copied().filter(|_| self.rows.contigs.last() == Some(&contig))
    }

    fn average(&mut self, contig: u32, mut start: u64, end: u64, value: f64) {
        while start < end {
            let stop = end.min((start + 1).next_multiple_of(SCALED_BIN_BASES));
            self.rows.average_in(contig, start, stop, value, SCALED_BIN_BASES);
            start = stop;
        }
    }

    fn make_room(&self, rows: u64) -> Checked<()> {
        // Averaging makes rows that the file does not hold, so a short file could ask for many.
        let limit = if self.shape == Some(Shape::ScaledRuns) { MAX_ROWS / 10 } else { MAX_ROWS };
        if self.rows.len() as u64 + rows > limit as u64 {
            return flaw(
                format!("there are over {limit} bins"),
                "give whole depths for each base, or larger bins",
            );
        }
        Ok(())
    }
}
