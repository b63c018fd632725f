"""The first paper's error analysis (section 4.3), as one self-contained HTML page."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from statistics import fmean

from jinja2 import Environment, PackageLoader

from gebidaf.data.tokens import split_words
from gebidaf.evaluation import figures
from gebidaf.evaluation.metrics import Mark, mark
from gebidaf.files import write_text
from gebidaf.formats.examples import Dataset, Example
from gebidaf.formats.labels import locate

QUESTION_TYPES = ("what", "which", "when", "who", "where", "how", "why", "other")
_ERRORS_OF_A_KIND = 30
_CHARS_AROUND = 500
_SCORE_MEANINGS = {
    "exact_match": "% of predictions equal to a gold answer but for case, punctuation and articles",
    "f1": "mean overlap in words with the best-matching gold answer, from 0 to 100",
    "total": "questions scored",
    "avna": "% of questions where answering, or abstaining, was the right choice",
    "HasAns_exact": "exact match on the answerable questions",
    "HasAns_f1": "F1 on the answerable questions",
    "HasAns_total": "answerable questions",
    "NoAns_exact": "% of the unanswerable questions that got no answer",
    "NoAns_f1": "equals NoAns_exact, since these have no partial credit",
    "NoAns_total": "unanswerable questions",
    "nll": "negative log-likelihood of the labelled start and end; lower is better",
    "calibration_error": "mean gap between the model's scores and how often it is right; 0 is best",
    "threshold": "the tuned margin by which a span has to beat no answer",
    "missing": "questions without a prediction, which score 0",
    "answer_not_in_context": "questions whose gold answer is not in their context",
}


@dataclass
class _Row:
    example: Example
    prediction: str
    start_char: int | None
    """Of the prediction, if it comes from a model. A predictions file has no offsets."""
    mark: Mark

    @property
    def kind(self) -> str:
        if self.example.unanswerable:
            return "should abstain"
        return "abstained" if not self.prediction else "partial" if self.mark.f1 else "wrong span"

    @property
    def gold_span(self) -> tuple[int, int] | None:
        """That of the gold answer which the prediction matches best, and of equals the nearest."""

        def rank(gold: tuple[str, int]) -> tuple[float, int]:
            distance = 0 if self.start_char is None else abs(gold[1] - self.start_char)
            return -mark(self.prediction, [gold[0]], False).f1, distance

        golds = zip(self.example.answers or (), self.example.starts, strict=False)
        if not (placed := [(text, start) for text, start in golds if start is not None]):
            return None
        text, start = min(placed, key=rank)
        return start, start + len(text)

    @property
    def pieces(self) -> list[tuple[str, str]]:
        """The passage near the two spans, as (CSS classes, text)."""
        context, gold = self.example.context, self.gold_span
        predicted = None
        if text := self.prediction.strip():
            near = gold[0] if gold and self.start_char is None else self.start_char
            predicted = locate(text, near, context, self.example.question)
        spans = {name: span for name, span in (("gold", gold), ("predicted", predicted)) if span}
        cuts = sorted({0, len(context), *(edge for span in spans.values() for edge in span)})
        pieces = []
        for start, end in pairwise(cuts):
            names = " ".join(name for name, span in spans.items() if span[0] <= start < span[1])
            text = context[start:end]
            if not names and len(text) > 2 * _CHARS_AROUND + 10:
                text = f"{text[:_CHARS_AROUND]} [\u2026] {text[-_CHARS_AROUND:]}"
            pieces.append((names, text))
        return pieces


def question_type(question: str) -> str:
    """By the first word, as in the paper's Table 3, where "which" and "why" count as other."""
    first = "".join(split_words(question.lower())[:1])
    first = "who" if first in ("whom", "whose") else first
    return first if first in QUESTION_TYPES else "other"


def write_report(
    path: Path,
    dataset: Dataset,
    predictions: Sequence[str | None],
    start_chars: Sequence[int | None],
    scores: Mapping[str, float],
) -> None:
    by_type: dict[str, list[_Row]] = {name: [] for name in QUESTION_TYPES}
    for example, prediction, start in zip(dataset.examples, predictions, start_chars, strict=True):
        given = mark(prediction, example.answers or (), dataset.allows_no_answer)
        row = _Row(example, prediction or "", start, given)
        by_type[question_type(example.question)].append(row)
    by_type = {name: rows for name, rows in by_type.items() if rows}

    table = {
        name: (
            *(100 * fmean(column) for column in zip(*(r.mark for r in rows), strict=True)),
            len(rows),
        )
        for name, rows in by_type.items()
    }
    answer_lengths = {
        name: {
            "gold": [_length((row.example.answers or [""])[0]) for row in rows],
            "predicted": [_length(row.prediction) for row in rows],
        }
        for name, rows in by_type.items()
    }
    examples = dataset.examples
    lengths = {
        "answer": [_length(example.answers[0]) for example in examples if example.answers],
        "question": [_length(example.question) for example in examples],
        "context": [_length(context) for context in {example.context for example in examples}],
    }
    errors = [(name, row) for name, rows in by_type.items() for row in _worst(rows)]
    templates = Environment(loader=PackageLoader("gebidaf.evaluation"), autoescape=True)
    page = templates.get_template("report.html").render(
        name=dataset.path.name,
        scores=scores,
        meanings=_SCORE_MEANINGS,
        has_offsets=any(start is not None for start in start_chars),
        table=table,
        answer_lengths=figures.paired_histograms(answer_lengths),
        lengths=figures.histograms(lengths),
        errors=sorted(errors, key=lambda error: error[1].mark.f1),
        errors_of_a_kind=_ERRORS_OF_A_KIND,
    )
    write_text(path, page)


def _length(text: str) -> int:
    return len(split_words(text))


def _worst(rows: list[_Row]) -> list[_Row]:
    """Ties go by id, so that they come from all over the file and not from its first article."""
    kinds: dict[str, list[_Row]] = {}
    for row in sorted(rows, key=lambda row: (row.mark.f1, row.example.id[::-1])):
        if not row.mark.exact:
            kinds.setdefault(row.kind, []).append(row)
    return [row for ranked in kinds.values() for row in ranked[:_ERRORS_OF_A_KIND]]
