//! What the threaded readers share: a file in chunks that inflate on their own, and workers that take turns.

pub(crate) mod chunks;
pub(crate) mod fault;
pub(crate) mod relay;
pub(crate) mod sharing;
