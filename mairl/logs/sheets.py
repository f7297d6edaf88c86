"""Tables as people save them: find the header and the separator, and say where a row stands.

Polars reads the cells. The standard library reads only the top of the file, and the way to a row
that a message must point at.
"""

from __future__ import annotations

import csv
import gzip
import io
import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, Any, TextIO

import polars as pl

from verify.errors import InputError, quoted
from verify.integers import Integers, Mask
from verify.names import tidy

SURPLUS = "surplus"  # the first cell beyond the header's last
MISSING = {"NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"}
_SEPARATORS = ",;\t|"
_TOP_ROWS = 100  # the header must be among them
_BATCH_ROWS = 60_000
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")


@dataclass(frozen=True, eq=False)
class Sheet:
    """`cells` has the columns "0", "1", ... that `header` names, and then SURPLUS."""

    name: str
    header: tuple[str, ...]
    cells: pl.LazyFrame
    file: _TextFile | None = None

    def batches(self, query: pl.LazyFrame) -> Iterator[pl.DataFrame]:
        """The rows of a query on `cells`, of which there must be some."""
        is_empty = True
        with self._reading():
            for batch in query.collect_batches(chunk_size=_BATCH_ROWS, engine="streaming"):
                is_empty &= batch.is_empty()
                yield batch
        if is_empty:
            raise self.no_steps()

    def collect(self, query: pl.LazyFrame) -> pl.DataFrame:
        with self._reading():
            return query.collect(engine="streaming")

    def no_steps(self) -> InputError:
        return InputError(f"{self.name}: the log has a header, but no steps")

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (pl.exceptions.PolarsError, OSError) as error:
            cause = self.file and self.file.first_fault()
            raise InputError(
                f"{self.name}, {cause}" if cause else _unreadable(self.name, error)
            ) from None


@dataclass(frozen=True, eq=False)
class Places:
    """Where some rows stand in a sheet. Without `origins`, a fault names the sheet alone."""

    sheet: Sheet
    origins: Integers | None

    def take(self, rows: Integers | Mask) -> Places:
        return self if self.origins is None else Places(self.sheet, self.origins[rows])

    def refuse(self, faulty: Mask, cause: Callable[[int], str]) -> None:
        if faulty.any():
            row, place, file = int(faulty.argmax()), self.sheet.name, self.sheet.file
            if self.origins is not None:
                origin = int(self.origins[row])
                place += f", line {file.line_of(origin)}" if file else f", row {origin}"
            raise InputError(f"{place}: {cause(row)}")


def heading(name: str) -> str:
    """One form for headings that differ only in case and punctuation, as `Next state`."""
    return re.sub(r"[\s_.-]+", "_", tidy(name).strip('"').casefold())


def holds_names(kind: pl.DataType) -> bool:
    """Whether cells of this type can be read as text."""
    return not (kind.is_nested() or kind in (pl.Object, pl.Binary, pl.Duration))


def refuse_workbook(path: Path, advice: str) -> None:
    if path.suffix.lower() in _WORKBOOKS:
        raise InputError(f"{path}: this is a workbook; {advice}")


def unguarded(text: str) -> str:
    """A cell without its padding, or the apostrophe that keeps it from being a formula."""
    name = tidy(text)
    if text[:1].isspace() and len(name) > 1 and name[0] == name[-1] == '"':
        name = tidy(name[1:-1].replace('""', '"'))
    return name[1:] if re.match(r"'+[=+@-]", name) else name


def guarded(name: str) -> str:
    """A name that a spreadsheet will not run as a formula."""
    is_risky = re.match(r"'*[=+@-]", name) and not re.fullmatch(r"-\d+(\.\d+)?", name)
    return f"'{name}" if is_risky else name


def open_sheet(source: Any, expected: Collection[str]) -> Sheet:
    """The table in a file or a data frame. Its header is the row with most `expected` names."""
    if not isinstance(source, str | os.PathLike):
        return _from_frame("log", _as_frame(source))
    path = Path(source)
    refuse_workbook(path, "save its sheet as CSV (UTF-8)")
    try:
        content: Path | bytes = path.resolve() if path.is_file() else path.read_bytes()
        if path.suffix.lower() == ".parquet":
            return _from_frame(str(path), pl.scan_parquet(content, glob=False))
        return _TextFile(content, path.suffix.lower() == ".gz").sheet(str(path), expected)
    except (pl.exceptions.PolarsError, OSError, EOFError, csv.Error) as error:
        raise InputError(_unreadable(str(path), error)) from None


def _unreadable(name: str, error: Exception) -> str:
    cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
    return f"{name}: cannot read it: {cause}"


def _as_frame(source: Any) -> pl.LazyFrame:
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return source.lazy()
    is_table = isinstance(source, Mapping | list) or hasattr(source, "__arrow_c_stream__")
    try:
        if hasattr(source, "iloc") and hasattr(source, "columns"):
            return _from_pandas(source)
        if is_table:
            return pl.DataFrame(source, strict=False, infer_schema_length=None).lazy()
    except (pl.exceptions.PolarsError, TypeError, ValueError) as error:
        raise InputError(_unreadable("log", error)) from None
    raise InputError(f"log: expected a path or a data frame, got a {type(source).__name__}")


def _from_pandas(frame: Any) -> pl.LazyFrame:
    """Factorising works for every dtype, and needs no PyArrow."""
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    columns = []
    for name, column in frame.items():
        codes, values = column.factorize()
        spellings = pl.Series(str(name), [*map(str, values), None], dtype=pl.String)
        columns.append(spellings.gather(codes))
    return pl.LazyFrame(columns)


def _from_frame(name: str, frame: pl.LazyFrame) -> Sheet:
    header = tuple(frame.collect_schema())
    cells = [pl.nth(position).alias(str(position)) for position in range(len(header))]
    return Sheet(name, header, frame.select(*cells, pl.lit(None, pl.String).alias(SURPLUS)))


class _TextFile:
    def __init__(self, content: Path | bytes, is_zipped: bool) -> None:
        self.content, self.is_zipped = content, is_zipped
        self.separator, self.skipped = ",", 0

    def _open(self) -> TextIO:
        source = io.BytesIO(self.content) if isinstance(self.content, bytes) else self.content
        opener: Any = gzip.open if self.is_zipped else _plain
        return io.TextIOWrapper(opener(source), "utf-8-sig", "surrogateescape", newline="")

    def sheet(self, name: str, expected: Collection[str]) -> Sheet:
        with self._open() as text:
            top = [text.readline(2**20) for _ in range(_TOP_ROWS)]
        for fault in islice(_encoding_faults(top), 1):
            raise InputError(f"{name}, {fault}")
        if not "".join(top).strip():
            raise InputError(f"{name}: the file is empty")
        header = self._find_header(top, {heading(each) for each in expected})
        columns = [*map(str, range(len(header))), SURPLUS]
        cells = pl.scan_csv(
            self.content,
            has_header=False,
            skip_lines=self.skipped,
            separator=self.separator,
            eol_char="\r" if top[0].endswith("\r") else "\n",
            schema=dict.fromkeys(columns, pl.String),
            missing_columns="insert",
            extra_columns="ignore",
            truncate_ragged_lines=True,
            raise_if_empty=False,
            glob=False,
        )
        return Sheet(name, tuple(map(unguarded, header)), cells, self)

    def _find_header(self, top: list[str], expected: set[str]) -> list[str]:
        best, header = (-1, False), [""]
        for number, line in enumerate(top):
            for separator in sorted(_SEPARATORS, key=line.count, reverse=True):
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
                names = {heading(unguarded(cell)) for cell in cells} - {""}
                merit = (len(names & expected), len(names) > 1)
                if names and merit > best:
                    best, header, self.separator, self.skipped = merit, cells, separator, number + 1
        return header

    def line_of(self, row: int) -> int:
        with self._open() as text:
            records = csv.reader(islice(text, self.skipped, None), delimiter=self.separator)
            try:
                next(islice(records, row, row), None)
            except csv.Error:  # a cell too long for it; such files have a row to a line
                return self.skipped + row + 1
            return self.skipped + records.line_num + 1

    def first_fault(self) -> str | None:
        """The line and cause of what stopped Polars, which names neither."""
        try:
            with self._open() as text:
                fault = next(_encoding_faults(text), None)
            with self._open() as text:
                return fault or next(self._quoting_faults(text), None)
        except (OSError, EOFError):
            return None

    def _quoting_faults(self, text: TextIO) -> Iterator[str]:
        cell = rf'(?:"(?:[^"]|"")*"|[^"{re.escape(self.separator)}]*)'
        record = re.compile(rf"{cell}(?:{re.escape(self.separator)}{cell})*")
        lines = islice(enumerate(text, 1), self.skipped, None)
        for number, line in ((number, line) for number, line in lines if '"' in line):
            whole = line
            for _ in range(100):  # a quoted cell may hold line breaks
                whole += next(lines, (0, ""))[1] if whole.count('"') % 2 else ""
            if not record.fullmatch(whole.rstrip("\r\n")):
                yield (
                    f"line {number}: a stray or unclosed quotation mark in {quoted(line.strip())};"
                    ' put the whole cell in quotes, and write a mark inside it as ""'
                )


def _plain(source: Path | io.BytesIO) -> IO[Any]:
    return source if isinstance(source, io.BytesIO) else source.open("rb")


def _encoding_faults(lines: Any) -> Iterator[str]:
    undecoded = re.compile("[\x00\udc80-\udcff]")
    for number, line in enumerate(lines, 1):
        if undecoded.search(line):
            yield f"line {number} is not UTF-8 text; save the file as CSV (UTF-8)"
