"""An output may replace only an earlier output of its own kind."""

import json
from pathlib import Path

from gebidaf.errors import InputError
from gebidaf.files import read_bytes

CLEAN_DATA_MARK = "gebidaf check_data"


def check_output(path: Path, kind: str, *inputs: Path) -> None:
    """Refuses a path that holds something else. `kind` is predictions, clean data or a report."""
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file to write")
    if not path.is_file():
        return
    if any(other.exists() and path.samefile(other) for other in inputs):
        raise InputError(f"{path} is an input; name another file to write")
    if path.stat().st_size and not _RECOGNISERS[kind](read_bytes(path)):
        raise InputError(
            f"{path} exists, and is not {kind} that gebidaf wrote; delete it or name another file"
        )


def _is_predictions(content: bytes) -> bool:
    if content.startswith((b"Id,Predicted\r", b"Id,Predicted\n")):
        return True
    try:
        answers = json.loads(content)
    except (ValueError, RecursionError):
        return False
    return (
        isinstance(answers, dict)
        and all(isinstance(answer, str) for answer in answers.values())
        and "question" not in map(str.lower, answers)  # That is a data file of one row.
    )


def _is_clean_data(content: bytes) -> bool:
    return content.startswith(f'{{"written_by": "{CLEAN_DATA_MARK}"'.encode())


def _is_report(content: bytes) -> bool:
    return content.startswith(b"<!doctype html>") and b"<title>Error analysis: " in content[:1000]


_RECOGNISERS = {
    "predictions": _is_predictions,
    "clean data": _is_clean_data,
    "a report": _is_report,
}
