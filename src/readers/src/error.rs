//! The one error of the readers: where, what was found, and what to try.

use std::io;
use std::path::Path;

/// A reader's result.
pub type Result<T> = std::result::Result<T, Error>;

/// A file that cannot be read, described for the user.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// The file, the place in it and the cause.
    pub message: String,
    /// What to try.
    pub hint: String,
}

impl Error {
    /// A fault of the file as a whole.
    pub fn in_file(path: &Path, cause: impl ToString, hint: impl ToString) -> Self {
        Self { message: format!("{}: {}", name(path), cause.to_string()), hint: hint.to_string() }
    }

    /// A fault on one line, counted from 1.
    pub fn on_line(path: &Path, line: u64, cause: impl ToString, hint: impl ToString) -> Self {
        Self {
            message: format!("{}, line {line}: {}", name(path), cause.to_string()),
            hint: hint.to_string(),
        }
    }

    /// A failure to open, read or inflate the file.
    pub fn io(path: &Path, error: &io::Error) -> Self {
        let hint = match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::IsADirectory => "check the path",
            io::ErrorKind::PermissionDenied => "check the file's permissions",
            _ => "the file may be truncated or corrupt; copy or make it again",
        };
        Self::in_file(path, error, hint)
    }
}

fn name(path: &Path) -> String {
    if path == Path::new("-") { "standard input".to_owned() } else { path.display().to_string() }
}
