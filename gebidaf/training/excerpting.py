"""A second stage's training examples: the very excerpts that its first stage would hand it."""

import dataclasses
from collections.abc import Sequence

from gebidaf.data.corpus import NO_TOKEN, LabelledCorpus
from gebidaf.formats.examples import Example
from gebidaf.inference.excerpts import LEAST_PRIORITY, SEPARATOR, choose_runs, run_texts
from gebidaf.inference.predictor import Predictor

_QUESTIONS_AT_ONCE = 20_000


def excerpted(examples: Sequence[Example], fast: Predictor, budget: int) -> list[Example]:
    """Where the first stage would miss the answer, its sentence is put in all the same."""
    results = []
    for first in range(0, len(examples), _QUESTIONS_AT_ONCE):
        corpus = LabelledCorpus(examples[first : first + _QUESTIONS_AT_ONCE])
        for question, evidence in enumerate(fast.read(corpus, progress=True)):
            example = corpus.examples[question]
            passage_start = corpus.passages.firsts[corpus.passage[question]]
            start, end = (corpus.labels[question] - passage_start).tolist()
            is_answered = corpus.labels[question, 0] != NO_TOKEN
            # The first stage is surer of questions that it was trained on than of new ones, so
            # every second excerpt fills the budget.
            least_priority = LEAST_PRIORITY * (question % 2)
            needed = (start, end + 1) if is_answered else None
            runs = choose_runs(corpus, question, evidence, budget, least_priority, needed)
            texts = run_texts(corpus, question, runs)
            example = dataclasses.replace(example, context=SEPARATOR.join(texts))
            if is_answered:
                run = next(index for index, (_, after) in enumerate(runs) if start < after)
                offsets = corpus.passages.offsets[passage_start:]
                before = sum(len(text) + len(SEPARATOR) for text in texts[:run])
                shift = before - offsets[runs[run][0], 0]
                span = slice(int(offsets[start, 0] + shift), int(offsets[end, 1] + shift))
                example = dataclasses.replace(
                    example, answers=(example.context[span],), starts=(span.start,)
                )
            results.append(example)
    return results
