"""Our answers through Python and the command line."""

import dataclasses
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.timing import Figures, command, median_ms, peak_gb, seconds
from gebidaf import Reader
from gebidaf.evaluation.metrics import score
from gebidaf.formats.examples import Example
from gebidaf.inference.loading import load_model
from gebidaf.inference.saved import TrainedModel
from gebidaf.models.registry import configure

GEBIDAF = [sys.executable, "-m", "gebidaf"]


def python(source: str, examples: Sequence[Example], settings: dict[str, Any]) -> Figures:
    """With no warm-up. Single answers come from a second reader, which has met none of the text."""
    reader, found = Reader.load(source, **settings), []
    pairs = [(example.question, example.context) for example in examples]
    took = seconds(lambda: found.extend(reader.answer_many(pairs, min_score=0)))
    return {
        "questions_per_second": len(pairs) / took,
        "one_ms": median_ms(Reader.load(source, **settings).answer, examples[::5]),
        "f1": score(examples, [answers[0].text for answers in found], False)["f1"],
        "peak_gb": peak_gb(),
    }


def untrained(name: str, examples: Sequence[Example], folder: Path) -> Figures:
    """Any model's speed in Keras, which does not depend on its weights' values."""
    from gebidaf.models.network import build_network

    model = load_model("bundled:fast")
    assert isinstance(model, TrainedModel)
    config = configure({"model_name": name, "embedding_size": model.vocabulary.table.width})
    variables = build_network(config.architecture).named_variables()
    weights = {name: variable.numpy() for name, variable in variables.items()}
    dataclasses.replace(
        model, architecture=config.architecture, reading=config.reading, weights=weights
    ).save(folder / name)
    reader, first = Reader.load(folder / name), examples[0]
    pairs = [(example.question, example.context) for example in examples]
    return {
        "first_answer_seconds": seconds(reader.answer, first.question, first.context),
        "questions_per_second": len(pairs) / seconds(reader.answer_many, pairs),
        "one_ms": median_ms(reader.answer, examples[::5]),
    }


def command_line(dev_path: str, first: Example, folder: Path) -> dict[str, Figures]:
    ask = [*GEBIDAF, "--mode=answer", f"--question={first.question}", f"--context={first.context}"]
    predict = [*GEBIDAF, "--mode=official_eval", f"--json_in_path={dev_path}"]
    predict += [f"--json_out_path={folder / 'predictions.json'}"]
    return {
        "answer": command(ask, 5),
        "answer, bundled:fast": command([*ask, "--ckpt_load_dir=bundled:fast"], 5),
        "official_eval": command([*predict, "--ckpt_load_dir=bundled"]),
        "--help": command([*GEBIDAF, "--help"], 3),
    }
