"""The two plots in the docs. As a script: F1 against training time, for runs' folders."""

import json
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import ScalarFormatter

from benchmarks.timing import Figures


def _axes(xlabel: str, ylabel: str) -> Any:
    axes = Figure((7, 3.4), layout="constrained").add_subplot(xlabel=xlabel, ylabel=ylabel)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    return axes


def speed_against_f1(points: Mapping[str, Figures], questions: int, path: Path) -> None:
    axes = _axes("questions per second, text to answers", f"F1 on {questions} dev questions")
    for (name, figures), marker in zip(points.items(), "osD^v", strict=False):
        colour = "#1f5fbf" if name.startswith("gebidaf") else "#888888"
        axes.scatter(figures["questions_per_second"], figures["f1"], 60, colour, marker, label=name)
    axes.set(xscale="log", ylim=(70, 92))
    axes.xaxis.set_major_formatter(ScalarFormatter())
    axes.legend(framealpha=1, loc="lower left")
    axes.figure.savefig(path, dpi=130)


def f1_against_time(runs: Mapping[str, Path], path: Path) -> None:
    axes = _axes("minutes of training", "dev F1 during training")
    for name, folder in runs.items():
        rows = [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]
        minutes = {row["step"]: row["seconds"] / 60 for row in rows if "seconds" in row}
        points = [(minutes[row["step"]], row["dev_f1"]) for row in rows if "dev_f1" in row]
        axes.plot(*zip(*points, strict=True), marker="o", label=name)
    axes.axhline(76.6, color="#888888", linestyle=":", label="GE-BiDAF as published")
    axes.set_xlim(left=0)
    axes.legend(framealpha=1, loc="lower right")
    axes.figure.savefig(path, dpi=130)


if __name__ == "__main__":  # python -m benchmarks.plots out.png label=experiments/run ...
    labelled = (argument.partition("=") for argument in sys.argv[2:])
    f1_against_time({label: Path(folder) for label, _, folder in labelled}, Path(sys.argv[1]))
