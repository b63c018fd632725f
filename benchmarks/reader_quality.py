"""A reader's scores on everyday documents, on SQuAD and on other public sets.

python -m benchmarks.reader_quality data bundled [--limit 1000]

The folder holds dev-v1.1.json, dev-v2.0.json and a folder `elsewhere` of more files.
"""

import argparse
import dataclasses
import json
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

from everyday.bundle import HELD_OUT, halves
from gebidaf import Reader, read_dataset
from gebidaf.data.corpus import LabelledCorpus
from gebidaf.evaluation.assessment import Assessment
from gebidaf.evaluation.metrics import mark
from gebidaf.formats.examples import Example
from gebidaf.inference.predictor import Predictor
from gebidaf.training.training_data import evenly

Rows = Iterator[tuple[str, float]]


def _examples(folder: Path, name: str, limit: int) -> list[Example]:
    examples = read_dataset(min(folder.glob(f"{name}.json*"))).examples
    return evenly(examples, limit or len(examples))


def _read(predictor: Predictor, examples: list[Example]) -> Assessment:
    return Assessment(predictor, LabelledCorpus(examples), any(e.unanswerable for e in examples))


def everyday(predictor: Predictor, name: str) -> Rows:
    read = _read(predictor, _examples(HELD_OUT, name, 0))
    pairs = list(zip(read.corpus.examples, read.answers(True), strict=True))
    yield f"everyday {name}, F1", read.scores(True)["f1"]
    yield f"everyday {name}, F1 on the answerable, forced", read.scores(False)["HasAns_f1"]
    for kind, is_miss in (("answerable", False), ("near misses", True)):
        share = fmean(not found for one, found in pairs if one.unanswerable == is_miss)
        yield f"everyday {name}, abstains on {kind}", 100 * share
    sure = [(one, found.text) for one, found in pairs if found and found.score >= 0.5]
    right = fmean(mark(text, one.answers or (), True).f1 >= 0.5 for one, text in sure)
    yield f"everyday {name}, right among scores of 0.5", 100 * right
    yield f"everyday {name}, calibration error", read.calibration_error()


def squad(predictor: Predictor, folder: Path, limit: int) -> Rows:
    examples = _examples(folder, "dev-v1.1", limit)
    read = _read(predictor, examples)
    yield "SQuAD 1.1, F1", read.scores(False)["f1"]
    yield "SQuAD 1.1, EM", read.scores(False)["exact_match"]
    yield "SQuAD 1.1, abstains", 100 * fmean(not found for found in read.answers(True))
    typed = [dataclasses.replace(e, question=e.question.lower().rstrip("? ")) for e in examples]
    yield "SQuAD 1.1 in lower case, F1", _read(predictor, typed).scores(False)["f1"]

    examples = _examples(folder, "dev-v2.0", limit)
    read, fitted = _read(predictor, examples), predictor.calibration
    yield "SQuAD 2.0, F1", read.scores(True)["f1"]
    yield "SQuAD 2.0, calibration error", read.calibration_error()
    threshold = _read(predictor, halves(examples)[0]).tuned_threshold()
    predictor.calibration = dataclasses.replace(fitted, threshold=threshold)
    yield "SQuAD 2.0, F1 with a threshold tuned on half", read.scores(True)["f1"]
    predictor.calibration = fitted


def elsewhere(predictor: Predictor, folder: Path, limit: int) -> Rows:
    scores = {}
    for name in sorted(path.name.partition(".")[0] for path in folder.iterdir()):
        scores[name] = _read(predictor, _examples(folder, name, limit)).scores(False)["f1"]
        yield f"{name}, F1", scores[name]
    yield "elsewhere, mean F1", fmean(scores.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("model")
    parser.add_argument("--limit", type=int, default=0, help="questions of each SQuAD file")
    parser.add_argument("--everyday", nargs="*", default=["dev", "long"])
    options = parser.parse_args()
    predictor = Reader.load(options.model).predictor
    for rows in (
        *(everyday(predictor, name) for name in options.everyday),
        squad(predictor, options.folder, options.limit),
        elsewhere(predictor, options.folder / "elsewhere", options.limit // 4),
    ):
        for name, value in rows:
            print(f"{name}: {json.dumps(round(value, 3))}", flush=True)


if __name__ == "__main__":
    main()
