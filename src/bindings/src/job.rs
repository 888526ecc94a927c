//! Runs a long job off the main thread, so that Ctrl-C and progress stay alive.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;
use std::{env, panic, thread};

use depthcall_readers::Watch;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::error::Result;

pub const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Runs `job` without the GIL, and calls `advance(bytes)` as it reads.
///
/// On Ctrl-C it cancels the job and returns at once, since a job may be blocked on a pipe.
pub fn run<T: Send + 'static>(
    py: Python<'_>,
    advance: Option<&Bound<'_, PyAny>>,
    job: impl FnOnce(&Watch) -> Result<T> + Send + 'static,
) -> Result<T> {
    let watch = CancelOnDrop(Arc::default());
    let (sender, receiver) = mpsc::channel();
    let receiver = Mutex::new(receiver);
    let job_watch = Arc::clone(&watch.0);
    thread::spawn(move || drop(sender.send(job(&job_watch))));
    loop {
        let outcome =
            py.detach(|| receiver.lock().unwrap_or_else(PoisonError::into_inner).recv_timeout(POLL_INTERVAL));
        py.check_signals()?;
        if let Some(advance) = advance {
            advance.call1((watch.0.take_progress(),))?;
        }
        match outcome {
            Ok(result) => return result,
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => {
                let message = "a worker thread failed";
                return Err(PyRuntimeError::new_err(message).into());
            }
        }
    }
}

/// Keeps panics off standard error. The readers turn a library's panic on a corrupt file into an error.
pub fn silence_panics() {
    if env::var_os("DEPTHCALL_DEBUG").is_none() {
        panic::set_hook(Box::new(|_| {}));
    }
}

struct CancelOnDrop(Arc<Watch>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}
