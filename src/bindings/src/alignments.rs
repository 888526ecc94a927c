//! Files of reads, as streams of counted reads or as depth; and depth as bedGraph.

use std::fs::File;
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;

use depthcall_readers::Watch;
use depthcall_readers::alignments::{self, CountedReads, FATES, MIN_MAPQ, Tally};
use numpy::{IntoPyArray, PyArray1};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::error::Result;
use crate::job;
use crate::track::Track;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("FATES", FATES)?;
    module.add("MIN_MAPQ", MIN_MAPQ)?;
    module.add_class::<Alignments>()?;
    module.add_class::<ReadStream>()?;
    module.add_function(wrap_pyfunction!(fasta_checksums, module)?)?;
    module.add_function(wrap_pyfunction!(write_bedgraph, module)?)?;
    module.add_function(wrap_pyfunction!(thread_count, module)?)
}

type Array<'py, T> = Bound<'py, PyArray1<T>>;
type Contigs = (Vec<String>, Vec<u64>, Vec<Option<String>>);
type Depth = (Track, Vec<(usize, u64, u64)>, [u64; 4]);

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

    fn set_reference_faults(&mut self, faults: Vec<Option<String>>) -> Result<()> {
        self.file.as_mut().ok_or_else(already_read)?.header.reference_faults = faults;
        Ok(())
    }

    fn depth(&mut self, past_ends: bool, advance: &Bound<'_, PyAny>) -> Result<Depth> {
        let file = self.file.take().ok_or_else(already_read)?;
        let read = move |watch: &Watch| Ok(alignments::read_depth(&file, past_ends, watch)?);
        let depth = job::run(advance.py(), Some(advance), read)?;
        let ambiguous = depth.ambiguous.into_iter().map(|(contig, bases)| (contig, bases.start, bases.end));
        Ok((Track(Arc::new(depth.track)), ambiguous.collect(), depth.skipped))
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
            drop(sender.send(Event::End(alignments::count_reads(&file, tag, workers, &watch, emit))));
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
    End(depthcall_readers::Result<(Vec<String>, Vec<Tally>)>),
}

#[pyclass(module = "depthcall._core")]
struct ReadStream {
    events: Mutex<Receiver<Event>>,
    watch: Arc<Watch>,
    tallied: Option<(Vec<String>, Vec<Tally>)>,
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
                self.tallied = Some(tallied?);
                Ok(None)
            }
        }
    }

    fn tallies<'py>(&mut self, py: Python<'py>) -> Result<(Vec<String>, Array<'py, u64>)> {
        let (barcodes, tallies) = self.tallied.take().ok_or_else(already_read)?;
        let rows = tallies.iter().flat_map(|tally| tally.reads.into_iter().chain([tally.bases]));
        Ok((barcodes, PyArray1::from_iter(py, rows)))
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
