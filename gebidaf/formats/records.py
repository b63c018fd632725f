"""A question as its file states it, before its labels are checked against its context."""

import re
from itertools import zip_longest
from typing import Any, NamedTuple

from gebidaf.errors import InputError
from gebidaf.formats.fields import ADVICE, FieldNames, plain
from gebidaf.formats.printed import looks_printed, parse_printed
from gebidaf.formats.sheets import SheetRow

Label = tuple[str, int | None]
"""An answer's text, and its offset if the file gives one."""

_TRUTH = dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), True) | dict.fromkeys(
    ("false", "f", "no", "n", "0", "0.0"), False
)
_MISSING = ("", "none", "nan", "null", "na", "n/a", "<na>")
_APPENDED_MARKERS = ("CANNOTANSWER", "ANSWERNOTFOUND")
"""QuAC and SubjQA append these to the context, and point at them to say that it has no answer."""
_WRITTEN_MARKER = re.compile(r"\W*(?:no[ _]?answer|unanswerable|cannot[ _]?answer)\W*", re.I)
_NAMES = FieldNames()


class Record(NamedTuple):
    place: str
    id: str
    question: str
    context: str
    labels: list[Label] | None
    title: str = ""
    marked_impossible: bool = False
    has_blank_cell: bool = False
    """Whether its answer is a sheet's blank cell, which may just have been forgotten."""
    detected: tuple[int, int] | None = None
    """MRQA's span for training, which need not be one of the answers that it scores against."""


def make_record(fields: dict[str, Any], place: str, row: dict[str, Any]) -> Record:
    """A record from the fields of one `row`."""
    if "context" not in fields:
        raise InputError(f"{place} has no context (its keys: {', '.join(row)}); {ADVICE}".lstrip())
    try:
        question, context = _text(fields["question"], "question"), _context(fields["context"])
        labels = _labels(fields.get("answer"), fields.get("answer_start"), context)
        is_blank_cell = isinstance(row, SheetRow) and labels == [] and _is_blank(fields["answer"])
        impossible = _is_impossible(fields)
        spans = [label for label in labels or () if not _is_marker(label[0], context)]
        if impossible or (labels and not spans):
            labels, impossible = [], True
        elif is_blank_cell and (impossible is False or not (question.strip() and context.strip())):
            labels = None
        elif labels:
            labels = spans
        return Record(
            place,
            _text(fields.get("id"), "id").strip(),
            question,
            context,
            labels,
            str(fields.get("title") or ""),
            bool(impossible),
            is_blank_cell and not impossible,
            _detected_span(fields.get("detected_answers"), context) if labels else None,
        )
    except InputError as error:
        raise InputError(f"{place or 'the top level'}: {error}") from None


def _text(value: Any, name: str) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, dict) and "text" in value:
        return _text(value["text"], name)
    if isinstance(value, list | dict | bool | bytes):
        raise InputError(f"the {name} should be text, not {value!r:.40}")
    return "" if value is None or value != value else str(value)  # pandas has NaN for no value


def _context(value: Any) -> str:
    """Several passages are joined into one context."""
    if isinstance(value, list):
        return "\n\n".join(map(_context, value))
    if isinstance(value, dict):
        fields = _NAMES.read(value)
        if "context" in fields or "text" in fields:
            return _context(fields.get("context", fields.get("text")))
    return _text(value, "context")


def _is_blank(cells: Any) -> bool:
    return not "".join(cells).strip()


def _is_marker(text: str, context: str) -> bool:
    if text.strip() in _APPENDED_MARKERS:
        return True
    return _WRITTEN_MARKER.fullmatch(text) is not None and text.lower() not in context.lower()


def _is_impossible(fields: dict[str, Any]) -> bool | None:
    for name in ("is_impossible", "is_answerable"):
        spelling = str(fields.get(name)).strip().lower()
        if spelling in _TRUTH:
            return _TRUTH[spelling] == (name == "is_impossible")
        if spelling not in _MISSING:
            raise InputError(f"{name} should be true or false, not {fields[name]!r:.40}")
    return None


def _unpacked(value: Any, context: str) -> Any:
    """What a cell holds, if a list or dictionary was printed into it."""
    if not looks_printed(value) or (value != "[]" and value.strip() in context):
        return value
    if (parsed := parse_printed(value)) is not None:
        return parsed
    if re.match(r"\s*\[\s*-?\d", value):  # It is text that opens with a footnote's mark.
        return value
    raise InputError(f"cannot read the list or dictionary {value!r:.60}; is it cut short?")


def _labels(answer: Any, start: Any, context: str) -> list[Label] | None:
    """`answer` is a text, an object with a text and an offset, or a list of either."""
    if answer is None:
        return None
    answer, start = _unpacked(answer, context), _unpacked(start, "")
    if isinstance(answer, dict):
        return _labels_of_object(answer, context)
    starts = start if isinstance(start, list) else [start]
    if isinstance(answer, list):
        pairs = zip_longest(answer, starts[: len(answer)])
        return [label for pair in pairs for label in _labels(*pair, context) or ()]
    text = _text(answer, "answer")
    return [(text, _offset(starts[0] if starts else None))] if text.strip() else []


def _labels_of_object(answer: dict[str, Any], context: str) -> list[Label]:
    fields = _NAMES.read(answer)
    start = fields.get("answer_start", answer.get("start"))
    if "text" in fields or "answer" in fields:
        return _labels(fields.get("text", fields.get("answer")), start, context) or []
    # Label Studio leaves the text out if the context came from a file.
    first, end = _offset(start), _offset(answer.get("end"))
    if first is None or end is None or not 0 <= first < end <= len(context):
        raise InputError(f"an answer has no text (its keys: {', '.join(map(plain, answer))})")
    return [(context[first:end], first)]


def _detected_span(answers: Any, context: str) -> tuple[int, int] | None:
    """The first of MRQA's spans, whose ends are inclusive."""
    if not (answers := _unpacked(answers, "")):
        return None
    try:
        spans = (answers if isinstance(answers, dict) else answers[0])["char_spans"]
        if not spans:
            return None
        span = spans[0]
        if isinstance(span, dict):  # Hugging Face's copy lists the starts and the ends apart.
            span = span["start"][0], span["end"][0]
        start, last = map(int, span)
    except (LookupError, TypeError, ValueError, OverflowError):
        raise InputError("detected_answers needs char_spans of [start, end]") from None
    return (start, last + 1) if 0 <= start <= last < len(context) else None


def _offset(value: Any) -> int | None:
    if str(value).strip().lower() in _MISSING:
        return None
    try:
        if float(value).is_integer():
            return int(float(value))
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"answer_start should be a whole number, not {value!r:.40}")
