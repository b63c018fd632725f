"""The README's plot: F1 against speed, from what `benchmarks` and `reader_quality` print.

python -m benchmarks.plots docs/speed.png NAME=QUESTIONS_PER_SECOND,EVERYDAY_F1,SQUAD_F1 ...
"""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import ScalarFormatter

_SETS = ("everyday documents", "SQuAD 1.1")


def speed_against_f1(readers: Mapping[str, Sequence[float]], path: Path) -> None:
    figure = Figure((8, 3.3), layout="constrained")
    for index, axes in enumerate(figure.subplots(1, 2, sharey=True)):
        for (name, (speed, *f1)), marker in zip(readers.items(), "osD^v", strict=False):
            colour = "#1f5fbf" if name.startswith("bundled") else "#888888"
            axes.scatter(speed, f1[index], s=55, c=colour, marker=marker, label=name)
        axes.set(xscale="log", title=f"F1 on {_SETS[index]}", xlabel="questions per second")
        axes.xaxis.set_major_formatter(ScalarFormatter())
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    axes.legend(framealpha=1, loc="lower right")
    figure.savefig(path, dpi=130)


if __name__ == "__main__":
    rows = (argument.split("=") for argument in sys.argv[2:])
    figures = {name: [float(one) for one in numbers.split(",")] for name, numbers in rows}
    speed_against_f1(figures, Path(sys.argv[1]))
