"""Two runs on the same questions: how they differ, and whether the gap in F1 may be chance."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gebidaf.evaluation.metrics import mark, score
from gebidaf.evaluation.scoring import check_labelled, keyed_dataset, predict, predictions_in_order
from gebidaf.files import read_json
from gebidaf.formats.examples import Dataset
from gebidaf.inference.reader import Reader
from gebidaf.inference.saved import BEST_FOLDER, Model, TrainedModel

System = Reader | Mapping[str, str] | str | Path

_RESAMPLES = 10_000


def compare(
    first: System,
    second: System,
    data: str | Path | Dataset,
    abstain: bool | None = None,
    **settings: Any,
) -> dict[str, Any]:
    """The settings that differ, each one's scores and wins, and the gap in F1 with its interval.

    Each of the two is a reader, a run or model that `Reader.load` takes with `settings`,
    predictions by id, or a predictions file. The gap is the second's F1 minus the first's.
    """
    dataset = keyed_dataset(data)
    check_labelled(dataset)
    examples, version_2 = dataset.examples, dataset.allows_no_answer
    # Both are loaded before either reads, so that a wrong name is reported at once.
    systems = [_loaded(system, settings) for system in (first, second)]
    predictions = [
        predictions_in_order(
            predict(system, dataset, abstain) if isinstance(system, Reader) else system, dataset
        )
        for system in systems
    ]
    questions = [
        {
            "id": example.id,
            "question": example.question,
            "gold": list(dict.fromkeys(example.answers or ())),
            "predictions": pair,
            "f1": [100.0 * mark(text, example.answers or (), version_2).f1 for text in pair],
        }
        for example, *pair in zip(examples, *predictions, strict=True)
    ]
    gaps = np.diff([question["f1"] for question in questions])[:, 0]
    wins = [
        [questions[index] for index in np.argsort(-lead, kind="stable") if lead[index] > 0]
        for lead in (-gaps, gaps)
    ]
    return {
        "settings": _differences(*map(_settings_of, systems)),
        "scores": [score(examples, texts, version_2) for texts in predictions],
        "f1_gap": float(gaps.mean()),
        "f1_gap_interval": bootstrap_interval(gaps),
        "wins": wins,
    }


def bootstrap_interval(gaps: Sequence[float] | np.ndarray) -> list[float]:
    """The middle 95% of the mean gap, over samples of the questions drawn with replacement."""
    # A sample is told by how often it draws each distinct gap, and those are few.
    values, counts = np.unique(gaps, return_counts=True)
    shares, generator = counts / len(gaps), np.random.default_rng(0)
    sums = [generator.multinomial(len(gaps), shares) @ values for _ in range(_RESAMPLES)]
    return (np.percentile(sums, (2.5, 97.5)) / len(gaps)).tolist()


def _loaded(system: System, settings: Mapping[str, Any]) -> System:
    is_model_name = isinstance(system, str | Path) and not Path(system).is_file()
    return Reader.load(system, **settings) if is_model_name else system  # type: ignore[arg-type]


def _settings_of(system: System) -> dict[str, Any]:
    """A saved model's settings, with those of its training if it lies in its run's folder."""
    model = system.predictor.model if isinstance(system, Reader) else None
    if model is None:
        return {}
    folder = model.folder.resolve() if model.folder else Path()
    flags = folder.with_name("flags.json") if folder.name == BEST_FOLDER else None
    return (read_json(flags) if flags and flags.is_file() else {}) | _model_settings(model)


def _model_settings(model: Model) -> dict[str, Any]:
    if isinstance(model, TrainedModel):
        return dataclasses.asdict(model.architecture) | dataclasses.asdict(model.reading)
    settings = {"model_name": model.name} | dataclasses.asdict(model.staging)
    for stage, network in (("fast", model.fast), ("careful", model.careful)):
        settings |= {f"{stage} {name}": value for name, value in _model_settings(network).items()}
    return settings


def _differences(first: Mapping[str, Any], second: Mapping[str, Any]) -> dict[str, list[Any]]:
    """A setting that only one has, such as a model's own, has nothing to be compared with."""
    shared = (name for name in first if name in second)
    return {name: [first[name], second[name]] for name in shared if first[name] != second[name]}
