"""Measures the machine, the peers and gebidaf in one run, and prints the figures and ratios."""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks import answering, peers, serving, training
from benchmarks.timing import Figures, isolated, matrix_product_rate, whole_paragraphs
from gebidaf import read_dataset
from gebidaf.config import BUNDLED
from gebidaf.models.presets import BUILT_IN

Rows = Iterator[tuple[str, Figures]]


def train(options: argparse.Namespace, rate: float, folder: Path) -> Rows:
    data = {"train_path": options.train_path, "dev_path": options.dev_path, "dev_limit": 1}
    for name in options.models:
        settings = data | {"model_name": name, "crop_fraction": 0.0}
        if not BUILT_IN[name].preset.get("word_pieces"):
            settings["glove_path"] = options.glove_path
        figures = isolated(training.rate, settings)
        speed = figures["examples_per_second"]
        yield f"train {name}", figures | {"per_gflops": speed / rate}
        if name == "gebidaf":
            stock = isolated(training.stock_rate, settings)
            yield (
                "train with stock GRUs",
                stock | {"ours_times": speed / stock["examples_per_second"]},
            )


def answer(options: argparse.Namespace, rate: float, folder: Path) -> Rows:
    dev = read_dataset(options.dev_path).examples
    sample = whole_paragraphs(dev, options.questions)
    rows = {
        f"{name}, PyTorch": isolated(peers.figures, source, sample)
        for name, source in peers.NAMES.items()
    }
    rows["DistilBERT, ONNX int8"] = isolated(peers.figures, peers.NAMES["DistilBERT"], sample, True)
    for source in (BUNDLED, f"{BUNDLED}:fast"):
        rows[source] = isolated(answering.python, source, sample, {})
    rows["bundled, Keras"] = isolated(answering.python, BUNDLED, sample, {"engine": "keras"})
    torch = rows["DistilBERT, PyTorch"]
    for name, figures in rows.items():
        many = figures["questions_per_second"] / torch["questions_per_second"]
        yield name, figures | {"many_times": many, "one_times": torch["one_ms"] / figures["one_ms"]}
    yield "HTTP", serving.over_http(sample, dev)
    yield from answering.command_line(options.dev_path, dev[0], folder).items()


def models(options: argparse.Namespace, rate: float, folder: Path) -> Rows:
    dev = read_dataset(options.dev_path).examples
    sample = whole_paragraphs(dev, options.questions)
    for name in options.models:
        yield f"answer with {name}", isolated(answering.untrained, name, sample, folder)


def scale(options: argparse.Namespace, rate: float, folder: Path) -> Rows:
    settings = {"model_name": "gebidaf_plus", "dev_path": options.dev_path, "dev_limit": 1}
    settings |= {"train_path": str(folder / "copies.json"), "crop_fraction": 0.0}
    settings |= {"bucketing": False, "context_len": 128}  # the same single shape for both
    for copies in (1, 10):
        isolated(training.write_copies, options.train_path, copies, folder / "copies.json")
        figures = isolated(training.rate, settings, 15)
        yield (
            f"train on {copies} x SQuAD",
            figures | {"file_gb": (folder / "copies.json").stat().st_size / 1e9},
        )


def main() -> None:
    sections = {section.__name__: section for section in (train, answer, models, scale)}
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("--train_path", default="data/train-v1.1.json")
    parser.add_argument("--dev_path", default="data/dev-v1.1.json")
    parser.add_argument("--glove_path", default="data/glove.6B.zip")
    parser.add_argument("--sections", nargs="+", choices=sections, default=list(sections))
    parser.add_argument("--models", nargs="+", choices=BUILT_IN, default=list(BUILT_IN))
    parser.add_argument("--questions", type=int, default=500, help="how many the peers read")
    options = parser.parse_args()
    rate = isolated(matrix_product_rate)
    print(f"matrix product: {rate:.0f} GFLOP/s", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        for section in options.sections:
            for name, figures in sections[section](options, rate, Path(folder)):
                print(f"{name}:", *(f"{k}={v:.4g}" for k, v in figures.items()), flush=True)


if __name__ == "__main__":
    main()
