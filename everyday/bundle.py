"""Puts two trained stages into the package, and fits their scores and thresholds.

python -m everyday.bundle experiments/fast CAREFUL_FOLDER data/dev-v2.0.json
"""

import dataclasses
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from gebidaf import Reader, read_dataset
from gebidaf.config import BUNDLED, BUNDLED_DIR, Reading, Staging
from gebidaf.data.corpus import LabelledCorpus
from gebidaf.evaluation.assessment import Assessment, refit
from gebidaf.formats.examples import Example
from gebidaf.inference.calibration import Calibration
from gebidaf.inference.loading import load_model
from gebidaf.inference.onnx_engine import GRAPH_FILE
from gebidaf.inference.saved import TrainedModel, TwoStageModel, networks_of
from gebidaf.quantisation import SCALE, in_float32, quantised
from gebidaf.training.training_data import evenly
from gebidaf.vectors.vocabulary import Vocabulary

HELD_OUT = Path(__file__).parent / "held_out"
STAGING = Staging(excerpt_len=120, fast_weight=0.35, sure_score=0.95)
_SQUAD_QUESTIONS = 1200
_ANSWERABLE_ABSTENTIONS = 0.05


def halves(examples: Sequence[Example]) -> tuple[list[Example], list[Example]]:
    """Every second article in the alphabet, to fit on, and the others, to check on."""
    fitted = set(sorted({example.title for example in examples})[::2])
    return (
        [example for example in examples if example.title in fitted],
        [example for example in examples if example.title not in fitted],
    )


def _stage(source: str, is_careful: bool) -> TrainedModel:
    model = load_model(source).with_settings(
        {
            "fix_typos": True,
            "context_len": 160 if is_careful else 256,
            "batch_tokens": Reading.batch_tokens,
        }
    )
    assert isinstance(model, TrainedModel)
    weights = in_float32(model.weights)
    weights = quantised(weights) if is_careful else weights
    model.weights = {
        name: weight
        if weight.dtype == np.int8 or name.endswith(SCALE)
        else weight.astype(np.float16)
        for name, weight in weights.items()
    }
    if is_careful:  # A transformer uses only the table.
        model.vocabulary = Vocabulary(model.vocabulary.table, [], {})
    return model


def pack(fast: str, careful: str) -> None:
    from gebidaf.inference.onnx_export import to_onnx, without_weights

    model = TwoStageModel(_stage(fast, False), _stage(careful, True), STAGING, Calibration())
    for subfolder in networks_of(model):
        shutil.rmtree(BUNDLED_DIR / subfolder, ignore_errors=True)
    model.save(BUNDLED_DIR)
    for subfolder, network in networks_of(model).items():
        graph = without_weights(to_onnx(network), network.weights)
        (BUNDLED_DIR / subfolder / GRAPH_FILE).write_bytes(graph.SerializeToString())


def calibrate(source: str, squad: Sequence[Example]) -> None:
    """The scores are fitted on everyday questions and on SQuAD 2.0 with half of its unanswerable
    ones, since people mostly ask what can be answered.

    Under the threshold fall a few of the answerable everyday questions.
    """
    predictor = Reader.load(source).predictor
    everyday = read_dataset(HELD_OUT / "calibration.json").examples
    mix = everyday, [one for index, one in enumerate(squad) if index % 2 or not one.unanswerable]
    read = [Assessment(predictor, LabelledCorpus(some), True) for some in mix]
    margins = [
        predictor.spans(evidence)[0].margin
        for example, evidence in zip(everyday, read[0].evidence, strict=True)
        if not example.unanswerable
    ]
    threshold = float(np.quantile(margins, _ANSWERABLE_ABSTENTIONS))
    fitted = dataclasses.replace(refit(read, False), threshold=threshold)
    predictor.calibration = fitted
    model = predictor.model
    assert model and model.folder
    model.calibration = dataclasses.replace(fitted, dev_f1=read[0].scores(True)["f1"])
    model.save_calibration(model.folder)
    print(source, model.calibration)


def main(fast: str, careful: str, squad_dev_path: str) -> None:
    pack(fast, careful)
    squad = evenly(halves(read_dataset(squad_dev_path).examples)[0], _SQUAD_QUESTIONS)
    for source in (f"{BUNDLED}:fast", f"{BUNDLED}:careful", BUNDLED):
        calibrate(source, squad)


if __name__ == "__main__":
    main(*sys.argv[1:])
