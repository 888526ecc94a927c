//! Lets another thread follow a long read, and stop it.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

/// The progress of a job, and a flag that asks it to stop.
#[derive(Debug, Default)]
pub struct Watch {
    bytes_read: AtomicU64,
    is_cancelled: AtomicBool,
}

impl Watch {
    /// Counts bytes of input as done.
    pub fn advance(&self, bytes: u64) {
        self.bytes_read.fetch_add(bytes, Relaxed);
    }

    /// The bytes done since the last call.
    pub fn take_progress(&self) -> u64 {
        self.bytes_read.swap(0, Relaxed)
    }

    /// Asks the job to stop. Whatever it then returns is dropped.
    pub fn cancel(&self) {
        self.is_cancelled.store(true, Relaxed);
    }

    /// Whether the job should stop.
    pub fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Relaxed)
    }
}
