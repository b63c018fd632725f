"""The one reader of data files, which every mode uses."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from gebidaf.config import SAMPLE, SAMPLE_DIR
from gebidaf.data.tokens import has_words
from gebidaf.errors import InputError
from gebidaf.files import read_text
from gebidaf.formats import starter_files
from gebidaf.formats.examples import Dataset, Example
from gebidaf.formats.json_formats import read_json_records
from gebidaf.formats.labels import locate
from gebidaf.formats.records import Record
from gebidaf.formats.sheets import read_sheet_records


def read_dataset(path: str | Path) -> Dataset:
    """Reads any supported format, and checks each label against its context.

    The word `sample` names the dev half of the packaged sample.
    """
    dataset = Dataset(SAMPLE_DIR / "dev.json" if path == SAMPLE else Path(path))
    try:
        dataset.version, records = _read_records(dataset.path)
        for record in _with_ids(records):
            _add(record, dataset)
    except InputError as error:
        if str(dataset.path) in str(error):
            raise
        raise InputError(f"{path}: {error}") from None
    if not dataset.examples:
        raise InputError(f"{path} holds no questions")
    return dataset


def _read_records(path: Path) -> tuple[str, Iterable[Record]]:
    if path.suffix in starter_files.SUFFIXES:
        return "", starter_files.read_starter_records(path)
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in (".xlsx", ".xls", ".ods", ".parquet", ".zip"):
        raise InputError(f"{suffix} files are not read; save it as CSV or JSON")
    text = read_text(path)
    if not text.strip():
        return "", ()
    if suffix in (".csv", ".tsv") or ("json" not in suffix and text.lstrip()[0] not in "[{"):
        return "", read_sheet_records(text)
    return read_json_records(text, path)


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
    labels: dict[tuple[str, int | None], None] = {}
    repairs = []
    for raw_text, stated in record.labels or ():
        text = raw_text.strip()
        if not text or (stated is None and any(text == known for known, _ in labels)):
            continue
        if stated is not None and record.context.startswith(raw_text.rstrip(), stated):
            stated += raw_text.index(text)
        span = locate(text, stated, record.context, record.question) if has_words(text) else None
        if span is None:
            labels[text, None] = None
            continue
        found = record.context[span[0] : span[1]]
        labels[found, span[0]] = None
        if found != text:
            repairs.append(f"{text!r} is written {found!r} at {span[0]}")
        elif stated not in (None, span[0]):
            repairs.append(f"{text!r} moved from {stated} to {span[0]}")
    answers = None if record.labels is None else tuple(text for text, _ in labels)
    starts = tuple(start for _, start in labels)
    example = Example(
        record.id, record.question, record.context, answers, starts, record.title, record.place
    )
    dataset.examples.append(example)
    if repairs:
        dataset.repairs.append((example, "; ".join(dict.fromkeys(repairs))))
    if reason := _reason_to_skip(example):
        dataset.skips.append((example, reason))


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
