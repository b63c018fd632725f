"""A reader on long and on unrelated text, on the dev articles that it was not fitted on.

python -m benchmarks.long_text data/dev-v1.1.json [model] [more files of long documents ...]
"""

import random
import sys
from collections.abc import Sequence
from statistics import fmean

from everyday.bundle import halves
from gebidaf import Answer, Reader, read_dataset
from gebidaf.config import BUNDLED, Staging
from gebidaf.data.corpus import LabelledCorpus
from gebidaf.evaluation.metrics import score
from gebidaf.formats.examples import Example
from gebidaf.inference.excerpts import choose_runs

_PASSAGES = 12
_LONG_QUESTIONS = 600


def f1(examples: Sequence[Example], found: Sequence[list[Answer]]) -> float:
    return score(examples, [answers[0].text if answers else "" for answers in found], False)["f1"]


def excerpt_recall(examples: Sequence[Example]) -> float:
    """How often the fast reader's best 100 words or so hold the whole answer."""
    corpus = LabelledCorpus([example for example in examples if example.span])
    labels = corpus.labels - corpus.passages.firsts[corpus.passage, None]
    return fmean(
        any(
            start <= labels[question, 0] and labels[question, 1] < end
            for start, end in choose_runs(corpus, question, evidence, Staging.excerpt_len)
        )
        for question, evidence in enumerate(Reader.load(f"{BUNDLED}:fast").predictor.read(corpus))
    )


def main(dev_path: str, source: str = BUNDLED, *long_paths: str) -> None:
    reader, rng = Reader.load(source), random.Random(0)
    examples = halves(read_dataset(dev_path).examples)[1]
    articles: dict[str, list[str]] = {}
    for context, title in {example.context: example.title for example in examples}.items():
        articles.setdefault(title, []).append(context)

    def ask(some: Sequence[Example], texts: Sequence[str], always: bool) -> list[list[Answer]]:
        pairs = zip((example.question for example in some), texts, strict=True)
        return reader.answer_many(pairs, min_score=0 if always else None)

    def elsewhere(example: Example, count: int) -> str:
        titles = rng.choices([title for title in articles if title != example.title], k=count)
        return "\n\n".join(rng.choice(articles[title]) for title in titles)

    def surrounded(example: Example) -> str:
        passages = articles[example.title]
        first = passages.index(example.context) - rng.randrange(_PASSAGES)
        first = max(min(first, len(passages) - _PASSAGES), 0)
        return "\n\n".join(passages[first : first + _PASSAGES])

    def report(name: str, found: Sequence[list[Answer]]) -> None:
        print(f"abstains on {name}: {fmean(not one for one in found):.1%} of {len(found)}")

    some = rng.sample(examples, _LONG_QUESTIONS)
    report("another article's passage", ask(some * 3, [elsewhere(e, 1) for e in some * 3], False))
    report("twelve such passages", ask(some, [elsewhere(e, _PASSAGES) for e in some], False))
    report("a hundred such passages", ask(some[:50], [elsewhere(e, 100) for e in some[:50]], False))
    short = f1(some, ask(some, [example.context for example in some], True))
    long = f1(some, ask(some, [surrounded(example) for example in some], True))
    print(f"F1 of {len(some)} questions: {short:.1f} on one paragraph, {long:.1f} on twelve")
    for path in long_paths:
        recall = excerpt_recall(read_dataset(path).examples)
        print(f"{path}: the answer is in the excerpt for {recall:.1%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
