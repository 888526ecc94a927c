//! Files of reads, as streams of counted reads, as counts on targets or as depth; and depth as bedGraph.

use std::fs::File;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;

use depthcall_readers::Watch;
use depthcall_readers::alignments::{
    self, AlleleCounts, CellCounts, CountedReads, FATES, FRAGMENT_BASES, Intervals, MIN_MAPQ, Tally,
};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;

use crate::error::Result;
use crate::job;
use crate::track::Track;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("FATES", FATES)?;
    module.add("MIN_MAPQ", MIN_MAPQ)?;
    module.add("FRAGMENT_BASES", FRAGMENT_BASES)?;
    module.add_class::<Sites>()?;
    module.add_class::<Alignments>()?;
    module.add_class::<ReadStream>()?;
    module.add_function(wrap_pyfunction!(fasta_checksums, module)?)?;
    module.add_function(wrap_pyfunction!(write_bedgraph, module)?)?;
    module.add_function(wrap_pyfunction!(thread_count, module)?)
}

type Array<'py, T> = Bound<'py, PyArray1<T>>;
type Contigs = (Vec<String>, Vec<u64>, Vec<Option<String>>);
type Alleles<'py> = (Array<'py, u32>, Array<'py, u32>, [Array<'py, u32>; 2], Array<'py, i8>, bool);
type Depth<'py> = (Track, Vec<(usize, u64, u64)>, [u64; 4], [u64; 2], Option<u32>, Alleles<'py>);
/// The first row of each of a header's contigs, and the one past its last.
type Rows = Vec<(usize, usize)>;
type Bins<'py> = (PyReadonlyArray1<'py, u64>, PyReadonlyArray1<'py, u64>, Rows);
type SampleCounts<'py> = (u32, [Array<'py, u32>; 2], Vec<u64>);

#[pyclass(frozen, module = "depthcall._core")]
struct Sites(Arc<alignments::Sites>);

#[pymethods]
impl Sites {
    #[new]
    fn new(
        positions: PyReadonlyArray1<'_, u32>,
        bases: [PyReadonlyArray1<'_, u8>; 2],
        rows: Rows,
    ) -> Result<Self> {
        let bases = [bases[0].as_slice()?.to_vec(), bases[1].as_slice()?.to_vec()];
        let sites = alignments::Sites::new(positions.as_slice()?.to_vec(), bases, ranges(rows));
        Ok(Self(Arc::new(sites.ok_or_else(|| PyValueError::new_err("the sites are out of order"))?)))
    }
}

fn ranges(rows: Rows) -> Vec<Range<usize>> {
    rows.into_iter().map(|(first, past)| first..past).collect()
}

fn intervals((starts, ends, rows): Bins<'_>) -> Result<Intervals> {
    let spans = starts.as_slice()?.iter().zip(ends.as_slice()?).map(|(&start, &end)| start..end).collect();
    Ok(Intervals::new(spans, ranges(rows))
        .ok_or_else(|| PyValueError::new_err("a contig's rows are missing"))?)
}

fn allele_arrays(py: Python<'_>, counts: AlleleCounts) -> Alleles<'_> {
    let AlleleCounts { sites, groups, reads, phase, is_scattered } = counts;
    let reads = reads.map(|reads| reads.into_pyarray(py));
    (sites.into_pyarray(py), groups.into_pyarray(py), reads, phase.into_pyarray(py), is_scattered)
}

fn tally_row(tally: &Tally) -> impl Iterator<Item = u64> + use<> {
    tally.reads.into_iter().chain([tally.bases])
}

#[pyclass(module = "depthcall._core")]
struct Alignments {
    #[pyo3(get)]
    format: String,
    file: Option<alignments::Alignments>,
}

#[pymethods]
impl Alignments {
    #[new]
    fn open(py: Python<'_>, path: PathBuf) -> Result<Self> {
        let file = job::run(py, None, move |_| Ok(alignments::Alignments::open(&path)?))?;
        Ok(Self { format: format!("{:?}", file.format).to_uppercase(), file: Some(file) })
    }

    fn contigs(&self) -> Result<Contigs> {
        let header = &self.file.as_ref().ok_or_else(already_read)?.header;
        Ok((header.names(), header.lengths.clone(), header.checksums.clone()))
    }

    fn samples(&self) -> Result<Vec<String>> {
        Ok(self.file.as_ref().ok_or_else(already_read)?.header.samples())
    }

    fn select(&mut self, sample: Option<u32>, min_mapq: Option<u8>) -> Result<()> {
        let file = self.file.as_mut().ok_or_else(already_read)?;
        (file.sample, file.min_mapq) = (sample, min_mapq);
        Ok(())
    }

    fn set_sites(&mut self, sites: &Sites) -> Result<()> {
        self.file.as_mut().ok_or_else(already_read)?.sites = Some(Arc::clone(&sites.0));
        Ok(())
    }

    fn set_reference_faults(&mut self, faults: Vec<Option<String>>) -> Result<()> {
        self.file.as_mut().ok_or_else(already_read)?.header.reference_faults = faults;
        Ok(())
    }

    fn depth<'py>(&mut self, past_ends: bool, advance: &Bound<'py, PyAny>) -> Result<Depth<'py>> {
        let file = self.file.take().ok_or_else(already_read)?;
        let read = move |watch: &Watch| Ok(alignments::read_depth(&file, past_ends, watch)?);
        let depth = job::run(advance.py(), Some(advance), read)?;
        let ambiguous = depth.ambiguous.into_iter().map(|(contig, bases)| (contig, bases.start, bases.end));
        let alleles = allele_arrays(advance.py(), depth.alleles);
        Ok((
            Track(Arc::new(depth.track)),
            ambiguous.collect(),
            depth.skipped,
            depth.reads,
            depth.sample,
            alleles,
        ))
    }

    fn count_targets<'py>(
        &mut self,
        targets: Bins<'py>,
        between: Bins<'py>,
        advance: &Bound<'py, PyAny>,
    ) -> Result<(Vec<SampleCounts<'py>>, f64, Alleles<'py>)> {
        let (py, file) = (advance.py(), self.file.take().ok_or_else(already_read)?);
        let (targets, between) = (intervals(targets)?, intervals(between)?);
        let count = move |watch: &Watch| Ok(alignments::count_targets(&file, &targets, &between, watch)?);
        let counts = job::run(py, Some(advance), count)?;
        let samples = counts.samples.into_iter().map(|(sample, counts)| {
            (
                sample,
                counts.fragments.map(|counts| counts.into_pyarray(py)),
                tally_row(&counts.tally).collect(),
            )
        });
        Ok((samples.collect(), counts.stacked_share, allele_arrays(py, counts.alleles)))
    }

    fn stream(&mut self, tag: [u8; 2], workers: usize) -> Result<ReadStream> {
        let file = self.file.take().ok_or_else(already_read)?;
        let takes_turns = rayon::current_num_threads() == 1;
        let (sender, receiver) = sync_channel(if takes_turns { 0 } else { QUEUED_BATCHES });
        let stream = ReadStream { events: Mutex::new(receiver), watch: Arc::default(), tallied: None };
        let watch = Arc::clone(&stream.watch);
        thread::spawn(move || {
            let emit = |reads| {
                drop(sender.send(Event::Reads(reads)));
                if takes_turns {
                    drop(sender.send(Event::Waiting));
                }
            };
            drop(sender.send(Event::End(alignments::count_reads(&file, tag, workers, &watch, emit).into())));
        });
        Ok(stream)
    }
}

/// The workers read on this far while Polars bins earlier batches.
const QUEUED_BATCHES: usize = 8;

enum Event {
    Reads(CountedReads),
    /// Holds the reader until the next batch is asked for, so that one thread means one busy core.
    Waiting,
    End(Box<depthcall_readers::Result<CellCounts>>),
}

#[pyclass(module = "depthcall._core")]
struct ReadStream {
    events: Mutex<Receiver<Event>>,
    watch: Arc<Watch>,
    tallied: Option<CellCounts>,
}

type Reads<'py> = (Array<'py, u32>, Array<'py, u32>, Array<'py, i64>, Vec<String>);

#[pymethods]
impl ReadStream {
    fn next_batch<'py>(&mut self, advance: &Bound<'py, PyAny>) -> Result<Option<Reads<'py>>> {
        let (py, events) = (advance.py(), &self.events);
        let event = loop {
            let waited = py.detach(|| {
                events.lock().unwrap_or_else(PoisonError::into_inner).recv_timeout(job::POLL_INTERVAL)
            });
            py.check_signals()?;
            advance.call1((self.watch.take_progress(),))?;
            match waited {
                Ok(event) => break event,
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Err(already_read().into()),
            }
        };
        match event {
            Event::Reads(CountedReads { barcodes, contigs, positions, new_contigs }) => Ok(Some((
                barcodes.into_pyarray(py),
                contigs.into_pyarray(py),
                positions.into_pyarray(py),
                new_contigs,
            ))),
            Event::Waiting => self.next_batch(advance),
            Event::End(tallied) => {
                self.tallied = Some((*tallied)?);
                Ok(None)
            }
        }
    }

    fn finish<'py>(&mut self, py: Python<'py>) -> Result<(Vec<String>, Array<'py, u64>, Alleles<'py>)> {
        let CellCounts { barcodes, tallies, alleles } = self.tallied.take().ok_or_else(already_read)?;
        Ok((
            barcodes,
            PyArray1::from_iter(py, tallies.iter().flat_map(tally_row)),
            allele_arrays(py, alleles),
        ))
    }

    fn close(&self) {
        self.watch.cancel();
    }
}

fn already_read() -> PyErr {
    PyRuntimeError::new_err("the file's reader has stopped")
}

#[pyfunction]
fn fasta_checksums(path: PathBuf, advance: &Bound<'_, PyAny>) -> Result<Vec<(String, u64, String)>> {
    job::run(advance.py(), Some(advance), move |watch| Ok(alignments::fasta_checksums(&path, watch)?))
}

#[pyfunction]
fn write_bedgraph(track: &Track, path: PathBuf, is_bgzf: bool, advance: &Bound<'_, PyAny>) -> Result<()> {
    let (track, mut output) = (Arc::clone(&track.0), File::create(path).map_err(PyErr::from)?);
    job::run(advance.py(), Some(advance), move |watch| {
        Ok(alignments::write_bedgraph(&track, &mut output, is_bgzf, watch).map_err(PyErr::from)?)
    })
}

#[pyfunction]
fn thread_count() -> usize {
    rayon::current_num_threads()
}
