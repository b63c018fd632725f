"""Tables as text, with a line for each row."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from statistics import multimode

_DELIMITERS = ",;\t|"
_ROWS_SAMPLED = 50
# Typed tab-separated text has no quoting, and a lone quote in it must not swallow its rows.
_LITERAL_QUOTE = re.compile(r'(?:^|\t)"[^"\t]*(?:\t|"[^"\t\r\n])', re.MULTILINE)
_COLUMN_NAME = re.compile(r".{0,40}[^\W\d].{0,40}|(?:19|20)\d\d", re.DOTALL)


def row_line(cells: Iterable[str]) -> str:
    words = [" ".join(cell.split()) for cell in cells]
    filled = list(filter(None, words))
    return f"| {' | '.join(words)} |" if len(filled) > 1 else "".join(filled)


def csv_lines(text: str) -> Iterator[str]:
    csv.field_size_limit(len(text) + 1)

    def rows(delimiter: str) -> Iterator[list[str]]:
        is_typed = delimiter == "\t" and _LITERAL_QUOTE.search(text)
        return csv.reader(
            io.StringIO(text, newline=""),
            delimiter=delimiter,
            quoting=csv.QUOTE_NONE if is_typed else csv.QUOTE_MINIMAL,
            skipinitialspace=True,
        )

    def evenness(delimiter: str) -> tuple[int, int]:
        """How many rows have the commonest number of cells, and that number."""
        widths = [len(row) for row in islice(rows(delimiter), _ROWS_SAMPLED) if len(row) > 1]
        return max(((widths.count(width), width) for width in widths), default=(0, 0))

    return _sheet_lines(rows(max(_DELIMITERS, key=evenness)))


def workbook_lines(content: bytes) -> Iterator[str]:
    from python_calamine import CalamineWorkbook

    workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
    for name in workbook.sheet_names:
        if rows := workbook.get_sheet_by_name(name).to_python():
            yield f"{name}\n"
            yield from _sheet_lines([_cell_text(cell) for cell in row] for row in rows)
            yield "\n"


def _cell_text(value: object) -> str:
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def _sheet_lines(rows: Iterator[Sequence[str]]) -> Iterator[str]:
    """Puts its column's name before each cell, since the header is out of sight of most rows."""
    first_rows = list(islice(rows, _ROWS_SAMPLED))
    header_row = _header_row(first_rows)
    for number, row in enumerate(chain(first_rows, rows)):
        if header_row is None or number <= header_row:
            cells = [cell for cell in row if cell.strip()]
        else:
            named = zip_longest(map(str.strip, first_rows[header_row]), row, fillvalue="")
            cells = [f"{name}: {cell}" if name else cell for name, cell in named if cell.strip()]
        yield f"{row_line(cells)}\n"


def _header_row(rows: Sequence[Sequence[str]]) -> int | None:
    """The first row that is as full as most, if it holds names. Two columns are keys and values."""
    filled = [[cell.strip() for cell in row if cell.strip()] for row in rows]
    width = max(multimode(len(cells) for cells in filled if len(cells) > 2), default=None)
    for number, cells in enumerate(filled):
        # The column of the rows' labels often has no name.
        if width and cells and len(cells) + (not rows[number][0]) >= width:
            return number if all(map(_COLUMN_NAME.fullmatch, cells)) else None
    return None
