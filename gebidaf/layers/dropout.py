"""Dropout whose masks are drawn outside the network.

Drawing random numbers is slow inside XLA on a CPU, and masks that follow from the seed and the
step make a resumed run exact. An example keeps one mask for all of its time steps.
"""

from keras import ops

from gebidaf.backend import Tensor
from gebidaf.layers.mixtures import Wide, map_vectors


class Dropout:
    """x * m, where m is 0 or 1 / (1 - rate) for each example and unit.

    The masks of the whole network are one (batch, units) array, and each call takes its next
    columns.
    """

    def __init__(self, masks: Tensor | None = None) -> None:
        self.masks = masks
        self.units_used = 0

    def __call__(self, inputs: Wide) -> Wide:
        return map_vectors(self._masked, inputs)

    def _masked(self, inputs: Tensor) -> Tensor:
        first = self.units_used
        self.units_used += inputs.shape[-1]
        if self.masks is None:
            return inputs
        return inputs * ops.cast(self.masks[:, None, first : self.units_used], inputs.dtype)
