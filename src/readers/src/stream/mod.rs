//! What the threaded readers share: a file in chunks that inflate on their own, and workers that take turns.

pub(crate) mod chunks;
pub(crate) mod fault;
pub(crate) mod records;
pub(crate) mod relay;
pub(crate) mod sharing;

/// Some editors start a text file with this.
pub(crate) const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
/// Ten million scaffolds with their checksums fit in this.
pub(crate) const MAX_HEADER_BYTES: u64 = 1 << 30;
