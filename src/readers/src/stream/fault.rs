//! What can be wrong with a file, before the file's name is known.

use std::io;
use std::path::Path;

use crate::Error;

/// The result of decoding.
pub(crate) type Decoded<T> = Result<T, Fault>;

#[derive(Debug)]
pub(crate) enum Fault {
    Io(io::Error),
    /// The file ends early.
    Truncated,
    /// Bytes that break the format's rules.
    Malformed(String),
    /// A well-formed file that cannot be used, with the cause and a hint.
    Refused(String, &'static str),
}

impl Fault {
    pub fn malformed(cause: impl ToString) -> Self {
        Self::Malformed(cause.to_string())
    }

    pub fn past_limit(what: &str, limit: impl ToString) -> Self {
        let cause = format!("{what} is past the limit of {}", limit.to_string());
        Self::Refused(cause, "real files stay far below this, so the file is probably corrupt")
    }

    /// Describes the fault for the user. Text formats know its `line`.
    pub fn locate(self, path: &Path, line: Option<u64>) -> Error {
        match (self, line) {
            (Self::Io(error), _) => Error::io(path, &error),
            (Self::Truncated, _) => Error::in_file(
                path,
                "the file is truncated: it stops within a record, or lacks its end-of-file marker",
                "copy or make the file again; what is missing would look like deletions",
            ),
            (Self::Malformed(cause), Some(line)) => {
                Error::on_line(path, line, cause, "mend the line, or make the file again")
            }
            (Self::Malformed(cause), None) => {
                Error::in_file(path, format!("the file is corrupt ({cause})"), "copy or make the file again")
            }
            (Self::Refused(cause, hint), _) => Error::in_file(path, cause, hint),
        }
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::UnexpectedEof => Self::Truncated,
            io::ErrorKind::InvalidData | io::ErrorKind::InvalidInput => Self::malformed(error),
            _ => Self::Io(error),
        }
    }
}
