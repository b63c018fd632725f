"""One training step, as two compiled pure functions: the gradients, and the update."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from keras import ops

from gebidaf.backend import Tensor, compiled, compiled_for_batches, differentiate
from gebidaf.config import Recipe
from gebidaf.layers.dropout import Dropout
from gebidaf.layers.recurrent import GATES
from gebidaf.models.network import Network
from gebidaf.training.optimizers import bias_correction, descend, is_matrix, rule_for


class State(NamedTuple):
    weights: list[Tensor]
    """In the order of `Network.named_variables`."""
    average: list[Tensor]
    """Likewise; empty without weight averaging."""
    slots: list[list[Tensor]]
    """The optimizer's, for each trainable weight."""


class Gradients(NamedTuple):
    """A part's share of each: summed over a batch's parts, they are the batch's own."""

    loss: Tensor
    gradients: list[Tensor]
    statistics: list[Tensor]
    """Batch norm's new moving mean and variance."""


class Step:
    def __init__(self, network: Network, recipe: Recipe, xla: bool) -> None:
        self.network = network
        self.recipe = recipe
        variables = network.named_variables()
        self.names = list(variables)
        trainable = [(name, tuple(v.shape)) for name, v in variables.items() if v.trainable]
        gates = GATES[getattr(network.architecture, "rnn", "gru")]
        self._rules = [rule_for(recipe.optimizer, *weight, gates) for weight in trainable]
        self._decays = [recipe.weight_decay * is_matrix(*weight) for weight in trainable]
        self.gradients = compiled_for_batches(self._gradients, xla)
        self.update = compiled(self._update, xla)

    def first_state(self, weights: list[Tensor]) -> State:
        slots = [
            [ops.zeros_like(weight) for _ in range(rule.slots)]
            for weight, rule in zip(weights, self._rules, strict=False)
        ]
        return State(weights, list(weights) if self.recipe.average_decay else [], slots)

    def pack(self, state: State) -> dict[str, np.ndarray]:
        tensors: dict[str, Tensor] = {}
        for kind, values in (("weights", state.weights), ("average", state.average)):
            tensors |= {f"{kind}/{name}": v for name, v in zip(self.names, values, strict=False)}
        for name, slots in zip(self.names, state.slots, strict=False):
            tensors |= {f"slot_{index}/{name}": slot for index, slot in enumerate(slots)}
        return {name: np.asarray(tensor) for name, tensor in tensors.items()}

    def unpack(self, tensors: Mapping[str, np.ndarray]) -> State:
        def get(kind: str, name: str) -> Tensor:
            return ops.convert_to_tensor(tensors[f"{kind}/{name}"])

        return State(
            [get("weights", name) for name in self.names],
            [get("average", name) for name in self.names if self.recipe.average_decay],
            [
                [get(f"slot_{index}", name) for index in range(rule.slots)]
                for name, rule in zip(self.names, self._rules, strict=False)
            ],
        )

    def _gradients(self, batch: dict[str, Tensor], weights: list[Tensor]) -> Gradients:
        inputs = dict(batch)
        targets, shares, masks, seed = (
            inputs.pop(name) for name in ("context_targets", "shares", "dropout", "seed")
        )
        # Keras's own random layers each take a seed and a counter.
        seeds = [
            ops.cast(ops.stack([seed[0] + index, 0]), variable.dtype)
            for index, variable in enumerate(self.network.seed_variables())
        ]
        statistics = weights[len(self._rules) :]

        def loss(trainable: Sequence[Tensor]) -> tuple[Tensor, list[Tensor]]:
            outputs, new_statistics = self.network.apply(
                [*trainable, *statistics], inputs, seeds, drop=Dropout(masks), training=True
            )
            logits = ops.stack([outputs["start_logits"], outputs["end_logits"]], 1)
            cross_entropies = -ops.swapaxes(targets, 1, 2) * ops.log_softmax(logits)
            return ops.sum(cross_entropies * shares[:, None, None]), new_statistics

        value, statistics, gradients = differentiate(loss, weights[: len(self._rules)])
        return Gradients(value, gradients, [ops.sum(shares) * new for new in statistics])

    def rates(self, step: int, learning_rate: float) -> np.ndarray:
        """The numbers that `update` needs at a step counted from 1."""
        keep = min(self.recipe.average_decay, (1 + step) / (10 + step))
        return np.array([learning_rate, bias_correction(step), keep], np.float32)

    def _update(self, state: State, total: Gradients, rates: Tensor) -> tuple[State, Tensor]:
        """The next state, and the gradient's norm before clipping."""
        learning_rate, correction, keep = ops.unstack(rates)
        norm = ops.sqrt(sum(ops.sum(gradient * gradient) for gradient in total.gradients))
        clip = self.recipe.max_gradient_norm / ops.maximum(norm, self.recipe.max_gradient_norm)
        clipped = [gradient * clip for gradient in total.gradients]
        directions, slots = descend(self._rules, clipped, state.slots, correction)
        weights = [
            weight - learning_rate * (direction + decay * weight)
            for weight, direction, decay in zip(
                state.weights, directions, self._decays, strict=False
            )
        ]
        weights += total.statistics
        average = [
            new + keep * (old - new) for old, new in zip(state.average, weights, strict=False)
        ]
        return State(weights, average, slots), norm
