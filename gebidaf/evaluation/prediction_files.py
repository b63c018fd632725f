"""Predictions as the official JSON object, or as the class's Id,Predicted CSV."""

import csv
import io
from collections.abc import Mapping
from pathlib import Path

from gebidaf.errors import InputError
from gebidaf.files import read_json, read_text, write_json, write_text
from gebidaf.formats.sheets import read_rows


def write_predictions(path: Path, predictions: Mapping[str, str]) -> None:
    if path.suffix.lower() != ".csv":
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
    if Path(path.name.lower().removesuffix(".gz")).suffix == ".csv":
        return _read_csv(path)
    predictions = read_json(path)
    if not isinstance(predictions, dict):
        raise InputError(f"{path} should hold one object, from ids to answers")
    for name, answer in predictions.items():
        if not isinstance(answer, str):
            raise InputError(f"{path}: the answer to {name!r} should be text, not {answer!r:.40}")
    return predictions


def _read_csv(path: Path) -> dict[str, str]:
    predictions: dict[str, str] = {}
    try:
        for place, fields in read_rows(read_text(path), ("id", "predicted")):
            name = _from_text(fields["id"].strip())
            if name in predictions:
                raise InputError(f"{place}: the id {name!r} stands twice")
            predictions[name] = _from_text(fields["predicted"])
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return predictions
