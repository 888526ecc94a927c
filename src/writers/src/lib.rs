//! The compression, indexes and long tables behind the exports. Python decides what the files say.

mod bin_rows;
mod deflate;
mod hdf5;
mod tabix;

pub use bin_rows::{BinRows, Stretch};
pub use hdf5::pack_rows;
pub use tabix::{Row, write_indexed};
