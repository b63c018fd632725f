"""Makes a run the bundled reader: float16 weights, calibrated on every second dev article.

python -m benchmarks.bundle experiments/reader data/dev-v1.1.json
"""

import dataclasses
import sys

import numpy as np

from benchmarks.reader_quality import halves
from gebidaf import Reader, read_dataset
from gebidaf.config import BUNDLED_DIR, Reading
from gebidaf.data.corpus import LabelledCorpus
from gebidaf.evaluation.assessment import Assessment
from gebidaf.inference.saved import SavedModel


def main(run: str, dev_path: str) -> None:
    model = SavedModel.load(run).with_settings({"batch_tokens": Reading.batch_tokens})
    model.weights = {name: weight.astype(np.float16) for name, weight in model.weights.items()}
    model.save(BUNDLED_DIR)
    corpus = LabelledCorpus(halves(read_dataset(dev_path).examples)[0])
    assessment = Assessment(Reader.load().predictor, corpus, version_2=False)
    fit = assessment.refit(model.fit, tune_threshold=False)
    model.fit = dataclasses.replace(fit, dev_f1=assessment.scores(abstain=False)["f1"])
    model.save_fit(BUNDLED_DIR)
    print(model.fit)


if __name__ == "__main__":
    main(*sys.argv[1:])
