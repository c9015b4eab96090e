"""Reads flat-file exports where they lie, as Arrow or into files.

Every option of the command is a keyword here: `--skip-lines 2` is `skip_lines=2`, and `--no-header` is
`header=False`. Warnings go to the `flatwater` logger.
"""

import datetime
import json
import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias, TypedDict, TypeVar, cast

from . import _native
from ._native import Batch, __version__
from .errors import BadDataError, Error, TransientError, UsageError

__all__ = [
    "BadDataError",
    "Batch",
    "Error",
    "OutputFile",
    "Reader",
    "Summary",
    "TransientError",
    "UsageError",
    "__version__",
    "commit",
    "convert",
    "count",
    "plan",
    "read",
    "split",
]

Path: TypeAlias = str | os.PathLike[str]
Source: TypeAlias = Path | Iterable[Path]
_Consumer = TypeVar("_Consumer")


class OutputFile(TypedDict):
    """A file that a job published."""

    name: str
    rows: int
    bytes: int


class Summary(TypedDict):
    """What a job read and wrote, as `--summary` gives it."""

    files_read: int
    files_passed_over: int
    files_failed: int
    files_written: int
    files_remaining: int
    files_pruned: int
    rows_read: int
    rows_written: int
    rows_rejected: int
    rows_repaired: int
    rows_skipped: int
    rows_filtered: int
    footer_lines: int
    dialects: list[dict[str, Any]]
    notes: list[dict[str, Any]]
    outputs: list[OutputFile]


def _plain(value: object) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, datetime.date):
        return value.isoformat()
    if hasattr(value, "read"):
        raise TypeError("a source or option cannot be an open file: pass its path")
    if isinstance(value, Iterable) and not isinstance(value, bytes):
        return list(value)
    raise TypeError(f"an option cannot be a {type(value).__name__}")


def _encoded(source: Source | None, options: dict[str, Any]) -> str:
    sources = [source] if isinstance(source, str | os.PathLike) else source
    return json.dumps({"sources": sources, **options}, default=_plain)


def _summary(text: str) -> Summary:
    return cast(Summary, json.loads(text))


class Reader:
    """A job's rows as an Arrow stream, which pyarrow, Polars, DuckDB and pandas take with no copy.

    Each consumer after the first reads the sources again. Iterating over it gives its batches, and raises this
    package's exceptions; a consumer raises its own, with the same message.
    """

    def __init__(self, options: str) -> None:
        self._options = options
        self._stream = _native.Stream(options)

    def _take(self, take: Callable[[_native.Stream], _Consumer | None]) -> _Consumer:
        """Takes the started stream, or a new one if that has a consumer or belongs to the parent process."""
        while (consumer := take(self._stream)) is None:
            if not self._stream.is_repeatable:
                raise UsageError("standard input or a pipe can be read only once, by the process that opened it")
            self._stream = _native.Stream(self._options)
        return consumer

    def __arrow_c_schema__(self) -> object:
        return self._stream.export_schema()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._take(_native.Stream.take_capsule)

    def __iter__(self) -> Iterator[Batch]:
        return self._take(_native.Stream.take_iterator)

    @property
    def summary(self) -> Summary | None:
        """The job's account, once its last batch has been taken."""
        text = self._stream.summary()
        return None if text is None else _summary(text)


def read(source: Source | None = None, **options: Any) -> Reader:
    """Starts to read, and waits for the first rows. Types that `columns` does not give are inferred."""
    return Reader(_encoded(source, options))


def convert(source: Source | None = None, output: Path | None = None, **options: Any) -> Summary:
    """Writes all rows to one file, whose extension picks the format."""
    return _summary(_native.run("convert", _encoded(source, {"output": output, **options})))


def split(source: Source | None = None, output: Path | None = None, **options: Any) -> Summary:
    """Writes one file for each value of the columns that the output names, as in `out/{region}.csv`."""
    return _summary(_native.run("split", _encoded(source, {"output": output, **options})))


def count(source: Source | None = None, **options: Any) -> int:
    """Checks every record, and returns the number of rows."""
    return _summary(_native.run("count", _encoded(source, options)))["rows_written"]


def plan(source: Source | None = None, output: Path | None = None, **options: Any) -> str:
    """Cuts a job into `shards`, and returns the plan as JSON. That text, or `output`, is the option `plan`."""
    return _native.run("plan", _encoded(source, {"output": output, **options}))


def commit(plan: Path, **options: Any) -> Summary:
    """Checks that every shard of a plan has written its files, and writes their manifest."""
    return _summary(_native.run("commit", _encoded(None, {"plan": plan, **options})))
