"""F1 before and after fine-tuning the bundled reader, on articles that training never saw.

python -m benchmarks.fine_tuning covid-qa.json
"""

import dataclasses
import sys
import tempfile
import time
from pathlib import Path

from gebidaf import Reader, evaluate, read_dataset, train
from gebidaf.files import write_json
from gebidaf.formats.inspection import as_squad


def main(path: str) -> None:
    dataset = read_dataset(path)
    tested = set(list(dict.fromkeys(example.context for example in dataset.examples))[::4])
    training, test = (
        dataclasses.replace(
            dataset, examples=[e for e in dataset.examples if (e.context in tested) == in_test]
        )
        for in_test in (False, True)
    )
    print(f"{len(training.examples)} training and {len(test.examples)} test questions")
    print("before:", evaluate(Reader.load(), test))
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "train.json")
        write_json(file, as_squad(training))
        started = time.monotonic()
        best = train(Path(folder, "run"), init_from="bundled", train_path=file)
        print(f"fine-tuned in {time.monotonic() - started:.0f} s")
        tuned = Reader.load(best)
        print("after:", evaluate(tuned, test))


if __name__ == "__main__":
    main(*sys.argv[1:])
