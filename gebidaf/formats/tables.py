"""Opening a data file of any format as rows, each with its place in the file."""

import io
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from gebidaf.errors import InputError
from gebidaf.files import parse_json, read_bytes, read_text
from gebidaf.formats.sheets import IsHeader, read_delimited, read_workbook

Row = tuple[str, Any]
"""A place and what stands there. A JSON document is one row, with no place."""

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_rows(path: Path, is_header: IsHeader) -> Iterable[Row] | None:
    """The file's rows, or None if it is a sheet in which `is_header` accepts no row."""
    suffix = suffix_of(path)
    if suffix == ".zip":
        raise InputError("a zip file is not read; unpack it first")
    if suffix in (".parquet", ".pq"):
        return _read_parquet(read_bytes(path))
    if suffix in _WORKBOOKS:
        return read_workbook(read_bytes(path), is_header, has_merges=suffix != ".ods")
    text = read_text(path)
    if not text.strip():
        return []
    if suffix in (".csv", ".tsv") or ("json" not in suffix and text.lstrip()[0] not in "[{"):
        return read_delimited(text, is_header)
    if _is_json_lines(text):
        return (
            (f"line {number}", parse_json(line.rstrip(), path, number))
            for number, line in enumerate(io.StringIO(text, newline=None), 1)
            if line.strip()
        )
    return [("", parse_json(text, path))]


def _is_json_lines(text: str) -> bool:
    first_line = re.match(r"\s*([^\r\n]*)\s*", text)
    if not first_line or first_line.end() == len(text):
        return False
    try:
        return isinstance(json.loads(first_line[1], strict=False), dict)
    except (ValueError, RecursionError):
        return False


def _read_parquet(content: bytes) -> Iterator[Row]:
    import pyarrow
    from pyarrow.parquet import ParquetFile

    try:
        batches = ParquetFile(pyarrow.BufferReader(content)).iter_batches(1024, use_threads=False)
        rows = (row for batch in batches for row in batch.to_pylist())
        yield from ((f"row {number}", row) for number, row in enumerate(rows, 1))
    except (pyarrow.ArrowException, OSError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"not a whole Parquet file ({reason})") from None
