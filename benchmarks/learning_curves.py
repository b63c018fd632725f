"""python -m benchmarks.learning_curves out.png RUN ...: loss and dev F1 from runs' folders."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure


def plot(runs: Sequence[Path], path: Path) -> None:
    figure = Figure((8, 3), layout="constrained")
    panels = dict(zip(("loss", "dev_f1"), figure.subplots(1, 2), strict=True))
    for run in runs:
        rows = [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]
        logged = [row for row in rows if "examples" in row]
        thousands_a_step = logged[-1]["examples"] / logged[-1]["step"] / 1000
        for key, axes in panels.items():
            points = [(row["step"] * thousands_a_step, row[key]) for row in rows if key in row]
            axes.plot(*zip(*points, strict=True), marker="." * (key == "dev_f1"), label=run.name)
    for axes, label in zip(panels.values(), ("training loss", "dev F1"), strict=True):
        axes.set(xlabel="thousands of examples seen", ylabel=label, xlim=0)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    panels["loss"].legend(framealpha=1)
    figure.savefig(path, dpi=130)


if __name__ == "__main__":
    plot([Path(run) for run in sys.argv[2:]], Path(sys.argv[1]))
