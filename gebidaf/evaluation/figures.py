"""The report's figures, as data URLs."""

import base64
import io
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

_COLOURS = {"gold": "#2a9d6b", "predicted": "#e08a1e"}


def histograms(lengths: Mapping[str, Sequence[int]]) -> str:
    figure, axes = _panels(len(lengths))
    for panel, (name, values) in zip(axes, lengths.items(), strict=False):
        edges = _edges(values)
        panel.hist(np.minimum(values, edges[-1]), edges, color="#3b6fb6")
        panel.set_title(name)
    return _data_url(figure)


def paired_histograms(lengths: Mapping[str, Mapping[str, Sequence[int]]]) -> str:
    figure, axes = _panels(len(lengths))
    edges = _edges([value for pair in lengths.values() for value in pair["gold"]])
    for panel, (name, pair) in zip(axes, lengths.items(), strict=False):
        capped = [np.minimum(pair[side], edges[-1]) for side in _COLOURS]
        panel.hist(capped, edges, color=list(_COLOURS.values()), label=list(_COLOURS))
        panel.set_title(name)
    axes[0].legend(frameon=False)
    return _data_url(figure)


def _edges(values: Sequence[int]) -> np.ndarray:
    """At most 40 bins of whole tokens, up to the 99th percentile."""
    top = math.ceil(np.quantile(values, 0.99)) if len(values) else 1
    width = max(math.ceil(top / 40), 1)
    return np.arange(0, top + 2 * width, width) - 0.5


def _panels(count: int) -> tuple[Figure, list[Any]]:
    rows = math.ceil(count / 3)
    figure = Figure((10, 2.6 * rows), layout="constrained")
    axes = [figure.add_subplot(rows, 3, index + 1, xlabel="tokens") for index in range(count)]
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
        for axis in (panel.xaxis, panel.yaxis):
            axis.set_major_locator(MaxNLocator(5, integer=True))
    return figure, axes


def _data_url(figure: Figure) -> str:
    image = io.BytesIO()
    figure.savefig(image, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"
