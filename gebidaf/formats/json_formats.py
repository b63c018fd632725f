"""SQuAD, Hugging Face's flat rows, bare paragraphs and MRQA: one walk serves them all."""

import io
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gebidaf.errors import InputError
from gebidaf.files import parse_json
from gebidaf.formats.records import Label, Record


def read_json_records(text: str, path: Path) -> tuple[str, Iterator[Record]]:
    """The file's stated version, if any, and its questions."""
    if _is_json_lines(text):
        lines = enumerate(io.StringIO(text, newline=None), 1)
        return "", (
            record
            for number, line in lines
            if line.strip()
            for record in _walk(parse_json(line.rstrip(), path, number), f"line {number}")
        )
    document = parse_json(text, path)
    version = _fields(document, "").get("version", "") if isinstance(document, dict) else ""
    return str(version), _walk(document, "")


def _is_json_lines(text: str) -> bool:
    first_line = re.match(r"\s*([^\r\n]*)\s*", text)
    if not first_line or first_line.end() == len(text):
        return False
    try:
        return isinstance(json.loads(first_line[1], strict=False), dict)
    except (json.JSONDecodeError, RecursionError):
        return False


def _walk(node: Any, place: str, title: str = "", context: Any = None) -> Iterator[Record]:
    if isinstance(node, list):
        for index, item in enumerate(node):
            yield from _walk(item, f"{place}[{index}]", title, context)
        return
    fields = _fields(node, place)
    title = str(fields.get("title") or title)
    context = fields.get("context", context)
    for key in ("data", "paragraphs", "qas"):
        if key in fields:
            yield from _walk(fields[key], f"{place}.{key}".lstrip("."), title, context)
            return
    if "question" in fields:
        yield make_record(fields | {"context": context, "title": title}, place)
    elif "header" not in fields:  # MRQA's first line
        found = ", ".join(list(fields)[:8]) or "none"
        raise InputError(
            f"{place or 'the top level'} has no data, paragraphs, qas or question key "
            f"(its keys: {found})"
        )


def _fields(node: Any, place: str) -> dict[str, Any]:
    if not isinstance(node, dict):
        raise InputError(f"{place or 'the top level'} should be an object, not {node!r:.40}")
    return {key.strip().lower(): value for key, value in node.items()}


def make_record(fields: dict[str, Any], place: str) -> Record:
    """A record from one question's fields, whether they came from JSON or from a sheet."""
    if fields.get("context") is None:
        raise InputError(f"{place} has no context")
    return Record(
        place,
        _text(fields.get("id", fields.get("qid")), "id", place).strip(),
        _text(fields["question"], "question", place),
        _text(fields["context"], "context", place),
        _labels(fields, place),
        fields.get("title") or "",
    )


def _text(value: Any, name: str, place: str) -> str:
    if isinstance(value, list | dict | bool):
        raise InputError(f"{place}: the {name} should be text, not {value!r:.40}")
    return "" if value is None or value != value else str(value)  # pandas has NaN for no value


def _labels(fields: dict[str, Any], place: str) -> list[Label] | None:
    if str(fields.get("is_impossible")).strip().lower() in ("true", "1"):
        return []
    answers = fields.get("answers", fields.get("answer"))
    if answers is None:
        return None
    labels = _detected_labels(fields, place)
    for answer in _as_list(answers):
        if isinstance(answer, dict):
            answer = _fields(answer, place)
            if "text" not in answer:
                raise InputError(f"{place}: an answer has no text key")
        else:
            answer = {"text": answer, "answer_start": fields.get("answer_start")}
        texts, starts = _as_list(answer["text"]), _as_list(answer.get("answer_start"))
        starts += [None] * (len(texts) - len(starts))
        for text, start in zip(texts, starts, strict=False):
            labels.append((_text(text, "answer", place), _offset(start, place)))
    return labels


def _detected_labels(fields: dict[str, Any], place: str) -> list[Label]:
    """MRQA's spans, whose ends are inclusive."""
    try:
        return [
            (fields["context"][int(start) : int(end) + 1], int(start))
            for answer in fields.get("detected_answers") or ()
            for start, end in answer["char_spans"][:1]
        ]
    except (KeyError, TypeError, ValueError, OverflowError):
        raise InputError(f"{place}: detected_answers needs char_spans of [start, end]") from None


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list) else [value]


def _offset(value: Any, place: str) -> int | None:
    if str(value).strip().lower() in ("", "none", "nan"):
        return None
    try:
        if float(value).is_integer():
            return int(float(value))
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"{place}: answer_start should be a whole number, not {value!r:.40}")
