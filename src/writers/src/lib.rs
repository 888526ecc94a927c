//! The compression and indexes behind the exports. Python decides what the files say.

mod hdf5;
mod tabix;

pub use hdf5::pack_chunk;
pub use tabix::{Row, write_indexed};
