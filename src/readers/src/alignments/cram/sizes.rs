//! Bounds what a container may take to decode, as a few bytes can declare billions of values.

use crate::stream::fault::{Decoded, Fault};

/// The needed fields of a container take about a megabyte, and some hundreds for 10,000 ultra-long reads.
const MAX_FIELD_BYTES: usize = 1 << 30;
/// With their bases and qualities, such reads take a few gigabytes.
const MAX_RECORD_BYTES: usize = 3 << 30;
/// A fuzzer has little memory.
const FUZZED_BYTES: usize = 1 << 27;

/// The bytes that a container has decoded to so far.
pub struct Budget {
    spent: usize,
    limit: usize,
}

impl Budget {
    pub fn new(has_bases: bool) -> Self {
        let limit = if has_bases { MAX_RECORD_BYTES } else { MAX_FIELD_BYTES };
        Self { spent: 0, limit: if cfg!(fuzzing) { FUZZED_BYTES } else { limit } }
    }

    #[inline]
    pub fn spend(&mut self, bytes: usize) -> Decoded<()> {
        self.spent = self.spent.saturating_add(bytes);
        if self.spent > self.limit {
            let cause = format!("a container's decoded size in bytes is past the limit of {}", self.limit);
            let hint = "unless the file is corrupt, write it again with `samtools view -C`, whose slices are smaller";
            return Err(Fault::Refused(cause, hint));
        }
        Ok(())
    }
}
