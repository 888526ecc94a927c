//! Maps the errors of the Rust crates to the exceptions of `depthcall.errors`.

use pyo3::prelude::*;

pyo3::import_exception!(depthcall.errors, InputError);
pyo3::import_exception!(depthcall.errors, UsageError);

/// The result of a bound function. `?` takes an error of the readers, the kernels or PyO3.
pub type Result<T> = std::result::Result<T, Error>;

/// An exception on its way to Python.
pub struct Error(PyErr);

impl From<depthcall_readers::Error> for Error {
    fn from(error: depthcall_readers::Error) -> Self {
        Self(InputError::new_err((error.message, error.hint)))
    }
}

impl From<depthcall_kernels::Error> for Error {
    fn from(error: depthcall_kernels::Error) -> Self {
        Self(UsageError::new_err(error.0))
    }
}

impl From<numpy::AsSliceError> for Error {
    fn from(error: numpy::AsSliceError) -> Self {
        Self(error.into())
    }
}

impl From<PyErr> for Error {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        error.0
    }
}
