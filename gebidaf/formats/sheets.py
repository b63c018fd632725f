"""CSV, TSV and workbooks, as people type them and as spreadsheets save them."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

from gebidaf.errors import InputError
from gebidaf.formats.fields import FieldNames, plain

IsHeader = Callable[[list[str]], bool]

# Each delimiter, and a pattern for it that passes over its uses in prose and in numbers.
_DIVIDERS = {",": r",(?! )(?!(?<=\d,)\d{3})", ";": ";(?! )", "\t": "\t", "|": r"\|"}
_ROWS_ABOVE_HEADER = 50
_TOTAL = re.compile(r"\W*(?:(?:grand|sub)\W?)?(?:totals?|sum|count)(?: \w+)?[\W\d]*", re.IGNORECASE)


class SheetRow(dict[str, str]):
    """A row's cells by column. A sheet cannot tell an empty value from one not yet filled in."""

    @property
    def is_total(self) -> bool:
        """Whether it holds only a word such as Total, and numbers."""
        cells = [cell for cell in self.values() if cell.strip()]
        return (
            sum(any(map(str.isalpha, cell)) for cell in cells) == 1
            and _TOTAL.fullmatch(" ".join(cells)) is not None
        )


Rows = Iterator[tuple[str, SheetRow]]


def read_delimited(text: str, is_header: IsHeader) -> Rows | None:
    csv.field_size_limit(max(csv.field_size_limit(), min(len(text), 2**31 - 1)))
    lines = io.StringIO(text, newline="").readlines()
    for number, line in enumerate(lines[:_ROWS_ABOVE_HEADER]):
        for delimiter in _DIVIDERS:
            if is_header(line.split(delimiter)):
                return _below_header(_split(lines[number:], number, delimiter), is_header)
    return None


def _split(lines: list[str], lines_above: int, delimiter: str) -> Iterator[tuple[str, list[str]]]:
    # Typed tab-separated text has no quoting, and a quote in it is just a quote.
    is_typed = delimiter == "\t" and any(
        re.search(r'(?:^|\t)"[^"\t\n]*"[^"\t\r\n]', line) for line in lines
    )
    rows = csv.reader(
        lines,
        delimiter=delimiter,
        quoting=csv.QUOTE_NONE if is_typed else csv.QUOTE_MINIMAL,
        skipinitialspace=delimiter != "\t" and f"{delimiter} " in lines[0],
        strict=True,
    )
    first = 0
    try:
        for cells in rows:
            place = f"line {lines_above + first + 1}"
            if _are_rows_of_their_own(lines[first : rows.line_num], lines[0], delimiter):
                raise InputError(
                    f"{place}: a quote seems to run on into the rows below; "
                    'put quotes round that cell and write each quote in it as ""'
                )
            yield place, cells
            first = rows.line_num
    except csv.Error as error:
        place = f"line {lines_above + first + 1}"
        raise InputError(f"{place}: a quote is not closed ({error})") from None


def _are_rows_of_their_own(lines: list[str], header: str, delimiter: str) -> bool:
    """Whether each of the lines that quotes joined into one row has all the header's columns."""
    if len(lines) < 2:
        return False
    divider = _DIVIDERS[delimiter]
    columns = header.count(delimiter)
    return all(len(re.findall(divider, line)) == columns for line in lines if line.strip())


def read_workbook(content: bytes, is_header: IsHeader, has_merges: bool) -> Rows | None:
    from python_calamine import CalamineError, CalamineWorkbook

    found = {}
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        for name in workbook.sheet_names:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=has_merges)
            values = sheet.to_python(skip_empty_area=False)
            # A context merged down several rows belongs to the question in each of them.
            for (top, column), (bottom, _) in sheet.merged_cell_ranges if has_merges else ():
                for row in values[top + 1 : bottom + 1]:
                    row[column : column + 1] = values[top][column : column + 1]
            rows = [(f"row {n}", list(map(_as_shown, row))) for n, row in enumerate(values, 1)]
            for index, (_, cells) in enumerate(islice(rows, _ROWS_ABOVE_HEADER)):
                if is_header(cells):
                    found[name] = rows[index:]
                    break
    except CalamineError as error:
        raise InputError(f"not a whole workbook ({error})") from None
    if len(found) > 1:
        raise InputError(f"the sheets {', '.join(found)} all hold rows; save one of them alone")
    return _below_header(found.popitem()[1], is_header) if found else None


def _as_shown(value: Any) -> str:
    """A workbook keeps whole numbers as floats."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _below_header(rows: Iterable[tuple[str, list[str]]], is_header: IsHeader) -> Rows:
    rows = iter(rows)
    place, header = next(rows)
    names = [plain(cell) for cell in header]
    for field, (column, *_) in FieldNames().keys_of(header).items():
        if names.count(plain(column)) > 1:
            raise InputError(f"{place}: two columns are named {field}")
    for place, cells in rows:
        is_repeated_header = len(cells) >= len(names) and all(
            plain(cell) == name for cell, name in zip(cells, names, strict=False)
        )
        if not "".join(cells).strip() or is_repeated_header:
            continue
        row = SheetRow(zip(header, cells + [""] * len(header), strict=False))
        if "".join(cells[len(header) :]).strip():
            raise InputError(
                f"{place} has {len(cells)} cells under {len(header)} columns; "
                "put quotes round text that holds the separator"
            )
        if not is_header(header[: len(cells)]) and not row.is_total:
            raise InputError(f"{place} has {len(cells)} cells under {len(header)} columns")
        yield place, row
