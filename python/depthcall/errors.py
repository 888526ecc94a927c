"""The errors that depthcall raises on purpose."""


class DepthcallError(Exception):
    """A fault that the user can mend. `message` says where and what, and `hint` what to try."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message, hint)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message}\nhint: {self.hint}" if self.hint else self.message


class InputError(DepthcallError):
    """Data that cannot be read or called, or an output that cannot be written."""


class UsageError(DepthcallError, ValueError):
    """An option that is out of range, or that does not fit the others."""
