"""Writes the bundled readers' training files.

python -m everyday.prepare data/train-v2.0.json data/more data/reader
"""

import dataclasses
import random
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from zlib import crc32

from everyday import by_rule
from everyday.values import Values
from gebidaf import read_dataset
from gebidaf.files import write_json
from gebidaf.formats.examples import Dataset, Example
from gebidaf.formats.inspection import as_squad

WRITTEN = Path(__file__).parent / "train"
# How much of a set is kept, where all of it would teach too much of one kind of question.
_SHARES = {"qamr": 0.3, "cuad": 0.3, "tweetqa": 0.5, "molweni": 0.5}
_WRAPPED_SHARE = 0.2


def _read(paths: Iterable[Path], rng: random.Random) -> list[Example]:
    examples = []
    for path in sorted(paths):
        name = path.name.partition(".")[0]
        examples += [
            dataclasses.replace(example, title=f"{name}/{example.title}")
            for example in read_dataset(path).trainable
            if rng.random() < _SHARES.get(name, 1)
        ]
    return examples


def _some_wrapped(examples: Sequence[Example]) -> list[Example]:
    """A passage is wrapped for all of its questions or for none."""
    draws = (random.Random(crc32(example.context.encode())) for example in examples)
    return [
        by_rule.hard_wrapped(example, rng.randint(55, 100))
        if rng.random() < _WRAPPED_SHARE
        else example
        for example, rng in zip(examples, draws, strict=True)
    ]


def _made_by_rule(
    squad: Sequence[Example], written: Sequence[Example], rng: random.Random
) -> list[Example]:
    prose = " ".join(example.context for example in squad[::40])
    names, words = (
        sorted(set(re.findall(pattern, prose)))
        for pattern in (r"(?<=[a-z] )[A-Z][a-z]{3,9}\b", r"\b[a-z]{4,8}\b")
    )
    answered, written = ([one for one in some if one.span] for some in (squad, written))
    made: list[Example | None] = []
    for _ in range(1500):
        values = Values(rng, names, words)
        made += [*by_rule.form_questions(values), *by_rule.table_questions(values)]
        made.append(
            by_rule.name_question(values, rng.choice(squad).context.partition(". ")[0] + ".")
        )
    for some in (answered, [one for one in written if len(one.question) < 90]):
        for _ in range(2000):
            nearby = some[(first := rng.randrange(len(some) - 60)) : first + 60]
            entries = {one.answers: one for one in rng.sample(nearby, rng.randint(2, 6))}
            made.append(by_rule.faq_question(list(entries.values()), rng))
    made += [by_rule.without_its_answer(one) for one in written if rng.random() < 0.3]
    made += [by_rule.about_something_else(one, rng.choice(squad)) for one in answered[::5]]
    return [dataclasses.replace(one, title="by rule") for one in made if one]


def _other_subjects(examples: Sequence[Example], rng: random.Random) -> list[Example]:
    chosen = [one for one in examples if one.span and len(one.question) < 70]
    strangers = [subject for one in chosen for subject in by_rule.subjects(one)]
    pairs = (by_rule.with_another_subject(one, rng.choice(strangers), rng) for one in chosen)
    return [one for pair in pairs for one in pair]


def main(squad_path: str, more_folder: str, out_folder: str) -> None:
    rng = random.Random(0)
    squad, written = _read([Path(squad_path)], rng), _read(WRITTEN.glob("*.json"), rng)
    files = {
        "squad": _some_wrapped(squad),
        "more": _some_wrapped(_read(Path(more_folder).glob("*.json*"), rng)),
        "everyday": written,
        "by_rule": _made_by_rule(squad, written, rng),
        "subjects": _other_subjects([*squad, *written], rng),
    }
    for name, examples in files.items():
        numbered = [dataclasses.replace(one, id=f"{name}-{n}") for n, one in enumerate(examples)]
        path = Path(out_folder, f"{name}.json")
        write_json(path, as_squad(Dataset(path, "v2.0", numbered)))
        print(f"{path}: {len(numbered):,} questions")


if __name__ == "__main__":
    main(*sys.argv[1:])
