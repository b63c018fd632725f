"""A picture of attention, for TensorBoard."""

import io
import warnings
from collections.abc import Sequence

_LONGEST_LABEL = 14


def heat_map(
    rows: Sequence[str], columns: Sequence[str], weights: Sequence[Sequence[float]]
) -> bytes:
    """A PNG file."""
    from matplotlib.figure import Figure

    figure = Figure((1.5 + 0.2 * len(columns), 1.5 + 0.2 * len(rows)))
    axes = figure.subplots()
    axes.imshow(weights, cmap="Blues", vmin=0)
    for axis, words, rotation in ((axes.xaxis, columns, 90), (axes.yaxis, rows, 0)):
        labels = [word[:_LONGEST_LABEL].encode(errors="replace").decode() for word in words]
        axis.set_ticks(range(len(words)), labels, rotation=rotation, parse_math=False)
    image = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # The font lacks the letters of some scripts.
        figure.savefig(image, format="png", dpi=80, bbox_inches="tight")
    return image.getvalue()
