"""What check_data reports, and the clean file that it writes."""

from typing import Any

import numpy as np

from gebidaf.data.corpus import NO_TOKEN, LabelledCorpus
from gebidaf.formats.examples import Dataset, Example
from gebidaf.outputs import CLEAN_DATA_MARK


def summarise(dataset: Dataset) -> dict[str, Any]:
    corpus = LabelledCorpus(dataset.examples)
    start, end = corpus.labels[corpus.labels[:, 0] != NO_TOKEN].T
    return {
        "questions": len(dataset.examples),
        "passages": len(corpus.passage_texts),
        "unanswerable": sum(example.unanswerable for example in dataset.examples),
        "repaired": len(dataset.repairs),
        "skipped": len(dataset.skips),
        "lengths": {
            "context": _spread(corpus.passages.lengths),
            "question": _spread(corpus.questions.lengths),
            "answer": _spread(end - start + 1),
        },
        "repairs": _listed(dataset.repairs),
        "skips": _listed(dataset.skips),
        "notes": _listed(dataset.notes),
    }


def _spread(tokens: np.ndarray) -> dict[str, int]:
    if not len(tokens):
        return {}
    values = np.quantile(tokens, [0, 0.5, 0.95, 1], method="nearest").tolist()
    return dict(zip(("min", "median", "p95", "max"), values, strict=True))


def _listed(notes: list[tuple[Example, str]]) -> list[dict[str, str]]:
    return [{"id": example.id, "place": example.place, "why": why} for example, why in notes]


def as_squad(dataset: Dataset) -> dict[str, Any]:
    """The examples that are fit for training, with their repaired offsets."""
    version_2 = dataset.allows_no_answer
    articles: dict[str, dict[str, list[Any]]] = {}
    for example in dataset.trainable:
        labels = list(zip(example.answers or (), example.starts, strict=True))
        if span := example.span:  # The span to train on goes first.
            labels = list(dict.fromkeys([(example.context[slice(*span)], span[0]), *labels]))
        entry: dict[str, Any] = {
            "id": example.id,
            "question": example.question,
            "answers": [{"text": t, "answer_start": at} for t, at in labels if at is not None],
        }
        if version_2:
            entry["is_impossible"] = example.unanswerable
        articles.setdefault(example.title, {}).setdefault(example.context, []).append(entry)
    data = [
        {"title": title, "paragraphs": [{"context": c, "qas": qas} for c, qas in passages.items()]}
        for title, passages in articles.items()
    ]
    return {"written_by": CLEAN_DATA_MARK, "version": "v2.0" if version_2 else "1.1", "data": data}
