"""What a job raises. The class says what a caller can do about it."""

from dataclasses import dataclass


@dataclass(eq=False)
class Error(Exception):
    """A job failed. Its text is what the command would print, and the fields say where, if that is known."""

    message: str
    code: str | None = None
    file: str | None = None
    line: int | None = None
    offset: int | None = None
    column: str | None = None

    def __str__(self) -> str:
        return self.message


class BadDataError(Error, ValueError):
    """The input breaks the rules that it is read by. The same job will fail again."""


class UsageError(Error, ValueError):
    """The job is wrong: an option, a missing source, denied access or an existing destination."""


class TransientError(Error):
    """A retry may cure it: the network, a full disk, or a file that changed while it was read."""
