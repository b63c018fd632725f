"""SQuAD's exact match and F1, as the official 1.1 and 2.0 scripts define them."""

import re
import string
from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from gebidaf.formats.examples import Example

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLES = re.compile(r"\b(?:an?|the)\b")


class Mark(NamedTuple):
    exact: float
    f1: float


def answer_words(text: str) -> list[str]:
    return _ARTICLES.sub(" ", text.lower().translate(_NO_PUNCTUATION)).split()


def mark(prediction: str | None, answers: Sequence[str], version_2: bool) -> Mark:
    """Each score against the gold answer that suits it best. A missing prediction gets zero."""
    if prediction is None:
        return Mark(0, 0)
    predicted = answer_words(prediction)
    golds = [answer_words(answer) for answer in answers]
    if version_2:  # 2.0 disregards golds without words, and gives F1 for a right abstention
        golds = [gold for gold in golds if gold]
        if not golds:
            return Mark(not predicted, not predicted)
    counts = Counter(predicted)
    f1 = (
        2 * (counts & Counter(gold)).total() / max(len(predicted) + len(gold), 1) for gold in golds
    )
    return Mark(predicted in golds, max(f1, default=0))


def score(
    examples: Sequence[Example], predictions: Sequence[str | None], version_2: bool
) -> dict[str, float]:
    marks = [
        mark(prediction, example.answers or (), version_2)
        for example, prediction in zip(examples, predictions, strict=True)
    ]
    overall = _averages(marks)
    scores = {"exact_match": overall.pop("exact"), **overall}
    if any(example.unanswerable for example in examples):
        scores["avna"] = 100 * fmean(
            prediction is not None and bool(prediction) != example.unanswerable
            for example, prediction in zip(examples, predictions, strict=True)
        )
        for prefix, unanswerable in (("HasAns", False), ("NoAns", True)):
            pairs = zip(examples, marks, strict=True)
            if chosen := [mark for example, mark in pairs if example.unanswerable == unanswerable]:
                scores |= {f"{prefix}_{name}": value for name, value in _averages(chosen).items()}
    return scores


def _averages(marks: Sequence[Mark]) -> dict[str, float]:
    exact, f1 = (100 * fmean(column) for column in zip(*marks, strict=True))
    return {"exact": exact, "f1": f1, "total": len(marks)}
