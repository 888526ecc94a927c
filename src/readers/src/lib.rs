//! Alignments, variants, depth tracks and FASTA, streamed into arrays. No statistics.

pub mod alignments;
mod error;
pub mod fasta;
mod limits;
mod source;
mod stream;
pub mod tracks;
pub mod variants;
mod watch;

pub use error::{Error, Result};
pub use source::{forget_peeked, open, open_text, peek};
pub use watch::Watch;
