"""CSV and TSV, as spreadsheets save them."""

import ast
import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from gebidaf.errors import InputError
from gebidaf.formats.json_formats import make_record
from gebidaf.formats.records import Record

_DELIMITERS = ",;\t|"
_ROWS_ABOVE_HEADER = 50
_COLUMNS = {
    "id": ("id", "qid", "questionid"),
    "title": ("title",),
    "question": ("question", "questions", "questiontext"),
    "context": ("context", "contexts", "passage", "paragraph"),
    "answer": ("answer", "answers", "answertext", "answerstext"),
    "answer_start": ("answerstart", "answersanswerstart"),
    "predicted": ("predicted", "prediction"),
    "is_impossible": ("isimpossible",),
}
_FIELD_OF = {alias: name for name, aliases in _COLUMNS.items() for alias in aliases}


def read_sheet_records(text: str) -> Iterator[Record]:
    rows = list(read_rows(text, ("question", "context")))
    # A blank cell says that there is no answer; a blank column is waiting to be filled in.
    is_labelled = any(fields.get("answer", "").strip() for _, fields in rows)
    for place, fields in rows:
        fields["answer"] = (
            _answer_cell(fields["answer"], fields["context"]) if is_labelled else None
        )
        yield make_record(fields, place)


def read_rows(text: str, required: tuple[str, str]) -> Iterator[tuple[str, dict[str, Any]]]:
    """The place and the named cells of each row below the header that has those columns."""
    csv.field_size_limit(max(csv.field_size_limit(), min(len(text), 2**31 - 1)))
    rows, header = _find_header(text, required)
    named = [name for name in header if name]
    if twice := {name for name in named if named.count(name) > 1}:
        raise InputError(f"line {rows.line_num}: two columns are named {twice.pop()}")
    rows_end = rows.line_num
    try:
        for row in rows:
            place, rows_end = f"line {rows_end + 1}", rows.line_num
            if not "".join(row).strip() or _field_names(row) == header:
                continue
            if "".join(row[len(header) :]).strip():
                raise InputError(
                    f"{place} has {len(row)} cells under {len(header)} columns; "
                    f"put quotes round text that holds {rows.dialect.delimiter!r}"
                )
            if any(name in required for name in header[len(row) :]):
                raise InputError(f"{place} has {len(row)} cells under {len(header)} columns")
            yield place, dict(zip(header, row + [""] * len(header), strict=False))
    except csv.Error as error:
        raise InputError(f"line {rows_end + 1}: a quote is not closed ({error})") from None


def _field_names(row: list[str]) -> list[str]:
    return [_FIELD_OF.get(re.sub("[^a-z0-9]", "", cell.lower()), "") for cell in row]


def _find_header(text: str, required: tuple[str, str]) -> tuple[Any, list[str]]:
    """The rows below the header, and the field that each column holds."""
    for delimiter in _DELIMITERS:
        lines = io.StringIO(text, newline="")
        for number, line in enumerate(islice(lines, _ROWS_ABOVE_HEADER)):
            header = _field_names(line.split(delimiter))
            if set(required) <= set(header):
                # Blank stand-ins for the title rows keep the line numbers right.
                lines = io.StringIO("\n" * number + line + lines.read(), newline="")
                rows = _reader(lines, delimiter, text)
                return rows, _field_names(next(islice(rows, number, None)))
    raise InputError(f"no header row with {required[0]} and {required[1]} columns was found")


def _reader(lines: io.StringIO, delimiter: str, text: str) -> Any:
    # Typed tab-separated text has no quoting, and a quote in it is just a quote.
    quoting: Any = csv.QUOTE_MINIMAL
    if delimiter == "\t" and re.search(r'(?:^|\t)"[^"\t\n]*"[^"\t\r\n]', text, re.MULTILINE):
        quoting = csv.QUOTE_NONE
    spaced = delimiter != "\t" and f"{delimiter} " in lines.getvalue().lstrip().partition("\n")[0]
    return csv.reader(
        lines, delimiter=delimiter, quoting=quoting, skipinitialspace=spaced, strict=True
    )


def _answer_cell(cell: str, context: str) -> Any:
    """The cell's text, or the list or dictionary that pandas or Hugging Face printed into it."""
    if cell[:1] in ("{", "[") and (cell == "[]" or cell not in context):
        try:
            return ast.literal_eval(re.sub(r"array\((\[.*?\])(?:,\s*dtype=\w+)?\)", r"\1", cell))
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            pass
    return cell
