"""The one reader of data files, which every mode uses."""

import hashlib
import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from gebidaf.config import SAMPLE, SAMPLE_DIR
from gebidaf.data.tokens import has_words
from gebidaf.errors import InputError
from gebidaf.formats import starter_files
from gebidaf.formats.examples import Dataset, Example
from gebidaf.formats.fields import ADVICE, FieldNames, plain
from gebidaf.formats.labels import locate
from gebidaf.formats.layouts import find_records
from gebidaf.formats.records import Label, Record
from gebidaf.formats.sheets import SheetRow
from gebidaf.formats.tables import read_rows

logger = logging.getLogger(__name__)


def read_dataset(path: str | Path, fields: str = "") -> Dataset:
    """Reads any supported format, and checks each label against its context.

    The word `sample` names the dev half of the packaged sample. `fields` gives the file's own
    names for fields, where they are unusual: `"context=body,answer=reply"`.
    """
    dataset = Dataset(SAMPLE_DIR / "dev.json" if path == SAMPLE else Path(path))
    names = FieldNames(fields)
    try:
        records = list(_with_ids(_read_records(dataset, names)))
    except RecursionError:
        raise InputError(f"{path} is nested too deeply") from None
    except InputError as error:
        if str(dataset.path) in str(error):
            raise
        raise InputError(f"{path}: {error}") from None
    if not records:
        raise InputError(f"{path} holds no questions")
    for name in set(names.given.values()) - names.found:
        logger.warning("%s has no field named %s", path, name)
    # A test set whose answers are held back has empty ones, just as unanswerable questions do.
    if not any(record.labels or record.marked_impossible for record in records):
        records = [record._replace(labels=None) for record in records]
    for record in records:
        _add(record, dataset)
    if blank := [record.place for record in records if _is_blank_answer(record)]:
        logger.warning(
            "%s: a blank answer makes a question unanswerable, so a model trained or scored on "
            "this file may abstain (%d in all: %s)",
            path,
            len(blank),
            ", ".join(blank[:5]),
        )
    return dataset


def _read_records(dataset: Dataset, names: FieldNames) -> Iterator[Record]:
    """Also notes in `dataset` the file's version, and any row of totals."""
    if dataset.path.suffix in starter_files.SUFFIXES:
        yield from starter_files.read_starter_records(dataset.path)
        return

    def is_header(cells: list[str]) -> bool:
        fields = names.keys_of(cells).keys()
        return bool(fields & {"question", "rows"} and fields & {"context", "text"})

    rows = read_rows(dataset.path, is_header)
    if rows is None:
        raise InputError(f"no header row with question and context columns was found; {ADVICE}")
    for place, row in rows:
        if isinstance(row, SheetRow) and row.is_total:
            logger.warning("%s, %s is a row of totals, and is left out", dataset.path, place)
            dataset.skips.append((Example("", "", "", place=place), "it is a row of totals"))
            continue
        if not place and isinstance(row, dict):
            dataset.version = next((str(row[key]) for key in row if plain(key) == "version"), "")
        yield from find_records(row, place, names, {})


def _is_blank_answer(record: Record) -> bool:
    return record.has_blank_cell and record.labels == []


def _with_ids(records: Iterable[Record]) -> Iterator[Record]:
    """Gives an id made of its text to each record that has none, and shares equal contexts."""
    generated: Counter[str] = Counter()
    contexts: dict[str, str] = {}
    for record in records:
        name = record.id
        if not name:
            content = f"{record.question}\0{record.context}".encode("utf-8", "surrogatepass")
            name = hashlib.sha256(content).hexdigest()[:24]
            generated[name] += 1
            name += f"-{generated[name]}" if generated[name] > 1 else ""
        yield record._replace(id=name, context=contexts.setdefault(record.context, record.context))


def _add(record: Record, dataset: Dataset) -> None:
    labels, repairs, notes = _checked_labels(record)
    example = Example(
        record.id,
        record.question,
        record.context,
        None if record.labels is None else tuple(text for text, _ in labels),
        tuple(start for _, start in labels),
        record.title,
        record.place,
        record.detected,
    )
    dataset.examples.append(example)
    if _is_blank_answer(record):
        notes.append("the answer is blank, so the question counts as unanswerable")
    if repairs:
        dataset.repairs.append((example, "; ".join(dict.fromkeys(repairs))))
    if notes:
        dataset.notes.append((example, "; ".join(notes)))
    if reason := _reason_to_skip(example):
        dataset.skips.append((example, reason))


def _checked_labels(record: Record) -> tuple[list[Label], list[str], list[str]]:
    """Each distinct answer with its true offset, the repairs made, and the guesses made."""
    labels: dict[Label, None] = {}
    repairs, guesses = [], []
    for raw_text, stated in record.labels or ():
        text = raw_text.strip()
        if stated is None and any(text == known for known, _ in labels):
            continue
        if record.detected:  # MRQA's answers are scored as they are written.
            is_detected = record.context[slice(*record.detected)] == text
            labels[text, record.detected[0] if is_detected else None] = None
            continue
        if stated is not None and record.context.startswith(raw_text.rstrip(), stated):
            stated += raw_text.index(text)
        at = locate(text, stated, record.context, record.question) if has_words(text) else None
        if at is None:
            labels[text, None] = None
            continue
        found = record.context[at.start : at.end]
        labels[found, at.start] = None
        if found != text:
            repairs.append(f"{text!r} is written {found!r} at {at.start}")
        elif stated not in (None, at.start):
            repairs.append(f"{text!r} moved from {stated} to {at.start}")
        if at.rivals:
            guesses.append(
                f"{text!r} is ambiguous: it stands {at.rivals + 1} times, and the one at "
                f"{at.start} is nearest to the question's words"
            )
    return list(labels), repairs, guesses


def _reason_to_skip(example: Example) -> str:
    if not has_words(example.question):
        return "the question is empty"
    if not has_words(example.context):
        return "the context is empty"
    if example.answers is None:
        return "it has no label"
    if example.answers and not example.span:
        return f"the answer {example.answers[0]!r} is not in the context"
    return ""
