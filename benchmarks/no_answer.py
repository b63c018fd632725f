"""python -m benchmarks.no_answer dev-v2.0.json RUN ...: SQuAD 2.0 scores from one reading each.

The second paper's rule abstains when the null beats the best span. The tuned threshold comes from
the articles outside the class half, so the half's score is held out and the whole set's is not.
Runs joined by commas are an ensemble.
"""

import dataclasses
import sys

from gebidaf import Reader, read_dataset
from gebidaf.data.corpus import LabelledCorpus
from gebidaf.evaluation.assessment import Assessment
from gebidaf.evaluation.metrics import score
from gebidaf.formats.examples import CLASS_HALF


def main(dev_path: str, *runs: str) -> None:
    dev = read_dataset(dev_path)
    half = dev.class_half().examples
    rest = [example for example in dev.examples if example.title not in CLASS_HALF]
    for run in runs:
        predictor = Reader.load(run.split(",")).predictor
        on_half, on_rest = (Assessment(predictor, LabelledCorpus(e), True) for e in (half, rest))
        for rule, threshold in (("paper's rule", 0.0), ("tuned", on_rest.tuned_threshold())):
            predictor.calibration = dataclasses.replace(predictor.calibration, threshold=threshold)
            predictions = on_half.predictions(True) + on_rest.predictions(True)
            for name, examples in (("class half", half), ("whole", half + rest)):
                scores = score(examples, predictions[: len(examples)], True)
                figures = " / ".join(f"{scores[key]:.1f}" for key in ("f1", "exact_match", "avna"))
                print(f"{run}, {rule}, {name}: {figures}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
