"""The report's figures, as data URLs. Each is small, so that the page can stack them on a phone."""

import base64
import io
import math
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

_COLOURS = {"gold": "#2a9d6b", "predicted": "#e08a1e", "all": "#3b6fb6"}


def histograms(lengths: Mapping[str, Sequence[int]]) -> dict[str, str]:
    return {name: _histogram({"all": values}, _edges(values)) for name, values in lengths.items()}


def paired_histograms(lengths: Mapping[str, Mapping[str, Sequence[int]]]) -> dict[str, str]:
    """Gold against predicted lengths, all on the same bins."""
    edges = _edges([value for pair in lengths.values() for value in pair["gold"]])
    return {name: _histogram(pair, edges) for name, pair in lengths.items()}


def _edges(values: Sequence[int]) -> np.ndarray:
    """At most 40 bins of whole tokens, up to the 99th percentile."""
    top = math.ceil(np.quantile(values, 0.99)) if len(values) else 1
    width = max(math.ceil(top / 40), 1)
    return np.arange(0, top + 2 * width, width) - 0.5


def _histogram(series: Mapping[str, Sequence[int]], edges: np.ndarray) -> str:
    figure = Figure((3.4, 2.3), layout="constrained")
    panel = figure.add_subplot(xlabel="tokens")
    panel.spines[["top", "right"]].set_visible(False)
    for axis in (panel.xaxis, panel.yaxis):
        axis.set_major_locator(MaxNLocator(5, integer=True))
    capped = [np.minimum(values, edges[-1]) for values in series.values()]
    panel.hist(capped, edges.tolist(), color=[_COLOURS[name] for name in series], label=[*series])
    if len(series) > 1:
        panel.legend(frameon=False)
    image = io.BytesIO()
    figure.savefig(image, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"
