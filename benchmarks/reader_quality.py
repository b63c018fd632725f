"""Abstention, long contexts and calibration of a reader, on the dev articles it was not fitted on.

python -m benchmarks.reader_quality data/dev-v1.1.json [model]
"""

import random
import sys
from collections.abc import Sequence
from statistics import fmean

from gebidaf import Answer, Reader, read_dataset
from gebidaf.config import BUNDLED
from gebidaf.evaluation.calibration import calibration_error
from gebidaf.evaluation.metrics import mark, score
from gebidaf.formats.examples import Example

_PASSAGES = 12
_LONG_QUESTIONS = 600


def halves(examples: Sequence[Example]) -> tuple[list[Example], list[Example]]:
    """Every second article, to fit on, and the others, to check on."""
    fitted = set(list(dict.fromkeys(example.title for example in examples))[::2])
    return [e for e in examples if e.title in fitted], [
        e for e in examples if e.title not in fitted
    ]


def f1(examples: Sequence[Example], found: Sequence[list[Answer]]) -> float:
    return score(examples, [answers[0].text if answers else "" for answers in found], False)["f1"]


def main(dev_path: str, source: str = BUNDLED) -> None:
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

    own = [example.context for example in examples]
    best = [answers[0] for answers in ask(examples, own, True)]
    right = [
        mark(a.text, e.answers or (), False).exact for a, e in zip(best, examples, strict=True)
    ]
    print(f"calibration error: {calibration_error([a.score for a in best], right):.3f}")
    report("answerable questions", ask(examples, own, False))
    some = rng.sample(examples, _LONG_QUESTIONS)
    report("another article's passage", ask(some * 3, [elsewhere(e, 1) for e in some * 3], False))
    report("twelve such passages", ask(some, [elsewhere(e, _PASSAGES) for e in some], False))
    report("a hundred such passages", ask(some[:50], [elsewhere(e, 100) for e in some[:50]], False))
    short = f1(some, ask(some, [example.context for example in some], True))
    long = f1(some, ask(some, [surrounded(example) for example in some], True))
    print(f"F1 of {len(some)} questions: {short:.1f} on one paragraph, {long:.1f} on twelve")


if __name__ == "__main__":
    main(*sys.argv[1:])
