"""Predictions: written as the official JSON or the class's CSV, and read in any usual layout."""

import csv
import io
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from gebidaf.errors import InputError
from gebidaf.files import write_json, write_text
from gebidaf.formats.fields import FieldNames
from gebidaf.formats.layouts import rows_of_columns
from gebidaf.formats.sheets import SheetRow
from gebidaf.formats.tables import read_rows, suffix_of
from gebidaf.outputs import check_output

_NAMES = FieldNames()


def write_predictions(path: Path, predictions: Mapping[str, str]) -> None:
    check_output(path, "predictions")
    if suffix_of(path) != ".csv":
        write_json(path, predictions)
        return
    table = io.StringIO()
    rows = ([_as_text(name), _as_text(predictions[name])] for name in sorted(predictions))
    csv.writer(table).writerows([["Id", "Predicted"], *rows])
    write_text(path, table.getvalue())


def _as_text(cell: str) -> str:
    """Keeps a spreadsheet from running the cell. The metrics disregard the added apostrophe."""
    return f"'{cell}" if cell.lstrip("'").startswith(("=", "+", "-", "@")) else cell


def _from_text(cell: str) -> str:
    return cell[1:] if cell == _as_text(cell[1:]) else cell


def read_predictions(path: Path) -> dict[str, str]:
    predictions: dict[str, str] = {}
    try:
        rows = read_rows(path, _is_row)
        if rows is None:
            raise InputError("no header row with Id and Predicted columns was found")
        for place, row in rows:
            for name, answer in _pairs(row):
                if name in predictions:
                    raise InputError(f"{place or 'the list'} repeats the id {name!r}")
                predictions[name] = _answer_text(answer, name)
    except RecursionError:
        raise InputError(f"{path} is nested too deeply") from None
    except InputError as error:
        if str(path) in str(error):
            raise
        raise InputError(f"{path}: {error}") from None
    return predictions


def _answer_key(keys: Any) -> str | None:
    """Beside a context, a field named answer is the gold one and no prediction."""
    fields = _NAMES.keys_of(keys)
    usable = ("predicted",) if "context" in fields else ("predicted", "answer", "text")
    return next((fields[field][0] for field in usable if field in fields), None)


def _is_row(keys: Any) -> bool:
    return "id" in _NAMES.keys_of(keys) and _answer_key(keys) is not None


def _pairs(node: Any) -> Iterator[tuple[str, Any]]:
    """The ids and answers in a row, a list of rows, or an object from ids to answers."""
    if isinstance(node, list):
        for item in node:
            yield from _pairs(item)
    elif not isinstance(node, dict):
        raise InputError(f"predictions should be objects with ids and answers, not {node!r:.40}")
    elif rows := rows_of_columns(node, _NAMES, "id"):
        yield from _pairs(rows)
    elif _is_row(node):
        name, answer = str(_NAMES.read(node)["id"]).strip(), node[_answer_key(node)]
        yield (
            (_from_text(name), _from_text(answer)) if isinstance(node, SheetRow) else (name, answer)
        )
    elif isinstance(node.get("predictions"), list | dict):
        yield from _pairs(node["predictions"])
    elif "id" in _NAMES.keys_of(node):
        raise InputError(f"a row has an id but no prediction (its keys: {', '.join(node)})")
    else:
        yield from node.items()


def _answer_text(answer: Any, name: str) -> str:
    """An answer is its text, an object that holds it, or a list of such objects, best first."""
    if isinstance(answer, list) and all(isinstance(one, dict) for one in answer):
        return _answer_text(answer[0], name) if answer else ""
    if isinstance(answer, dict) and (key := _answer_key(answer)):
        return _answer_text(answer[key], name)
    if not isinstance(answer, str):
        raise InputError(f"the answer to {name!r} should be text, not {answer!r:.40}")
    return answer
