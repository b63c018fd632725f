"""Our answers through Python, HTTP and the command line."""

import dataclasses
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.timing import Figures, command, document, median_ms, peak_gb, seconds
from gebidaf import Reader
from gebidaf.evaluation.metrics import score
from gebidaf.formats.examples import Example
from gebidaf.inference.loading import load_model
from gebidaf.inference.saved import TrainedModel
from gebidaf.models.registry import configure

GEBIDAF = [sys.executable, "-m", "gebidaf"]


def python(
    source: str | Path, xla: bool, sample: Sequence[Example], dev: Sequence[Example]
) -> tuple[Figures, list[tuple[int, int]]]:
    """The figures, and each dev answer's offsets. `sample` is what the peers read."""
    reader = Reader.load(source, xla=xla)
    pairs = [(example.question, example.context) for example in dev]
    found: dict[tuple[str, str], Any] = {}

    def ask_many(pairs: list[tuple[str, str]]) -> None:
        found.update(zip(pairs, reader.answer_many(pairs, min_score=0), strict=True))

    def f1(examples: Sequence[Example]) -> float:
        return score(examples, [found[e.question, e.context][0].text for e in examples], False)[
            "f1"
        ]

    sampled = [(example.question, example.context) for example in sample]
    reader.answer(*pairs[0])
    figures = {"warm_up_seconds": seconds(reader.warm_up)} if xla else {}
    figures["questions_per_second"] = len(sampled) / seconds(ask_many, sampled)
    figures["dev_questions_per_second"] = len(pairs) / seconds(ask_many, pairs)
    offsets = [(found[pair][0].start, found[pair][0].end) for pair in pairs]
    # The peers' questions, five times over, since one round is too short to average out noise.
    figures["one_warm_ms"] = median_ms(reader.answer, [*sample[::5]] * 5)
    return figures | {"f1": f1(sample), "dev_f1": f1(dev), "peak_gb": peak_gb()}, offsets


def long_document(source: str | Path, dev: Sequence[Example]) -> Figures:
    reader, question = Reader.load(source), dev[0].question
    figures = {"first_answer_seconds": seconds(reader.answer, question, dev[0].context)}
    for words in (10_000, 100_000):
        figures[f"{words}_words_seconds"] = seconds(reader.answer, question, document(dev, words))
    return figures | {"peak_gb": peak_gb()}


def untrained(name: str, sample: Sequence[Example], text: str, folder: Path) -> Figures:
    """Any model's speed, which does not depend on its weights' values."""
    from gebidaf.models.network import build_network

    model = load_model("bundled:fast")
    assert isinstance(model, TrainedModel)
    config = configure({"model_name": name, "embedding_size": model.vocabulary.table.width})
    variables = build_network(config.architecture).named_variables()
    weights = {name: variable.numpy() for name, variable in variables.items()}
    dataclasses.replace(
        model, architecture=config.architecture, reading=config.reading, weights=weights
    ).save(folder / name)
    reader, first = Reader.load(folder / name), sample[0]
    pairs = [(example.question, example.context) for example in sample]
    figures = {
        "first_answer_seconds": seconds(reader.answer, first.question, first.context),
        "questions_per_second": len(pairs) / seconds(reader.answer_many, pairs),
        "10000_words_seconds": seconds(reader.answer, first.question, text),
    }
    return figures | {"one_warm_ms": median_ms(reader.answer, [first] * 20)}


def command_line(dev_path: str, dev: Sequence[Example], onnx: Path) -> dict[str, Figures]:
    text = onnx.with_name("document.txt")
    text.write_text(document(dev, 100_000), encoding="utf-8")
    ask = [*GEBIDAF, "--mode=answer", f"--question={dev[0].question}"]
    short, exported = f"--context={dev[0].context}", f"--ckpt_load_dir={onnx}"
    predict = [*GEBIDAF, "--mode=official_eval", f"--json_in_path={dev_path}"]
    predict += [f"--json_out_path={onnx.with_name('predictions.json')}"]
    return {
        "import tensorflow": command([sys.executable, "-c", "import tensorflow"], 3),
        "answer": command([*ask, short], 3),
        "answer, ONNX": command([*ask, short, exported], 3),
        "answer, 100,000 words": command([*ask, f"--context_path={text}"]),
        "official_eval": command([*predict, "--ckpt_load_dir=bundled"]),
        "--help": command([*GEBIDAF, "--help"], 3),
        "check_data": command([*GEBIDAF, "--mode=check_data", "--json_in_path=sample"], 3),
    }
