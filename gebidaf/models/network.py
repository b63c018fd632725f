"""What all models share: a batch goes in, logits come out."""

import dataclasses
import pkgutil
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gebidaf.backend import Tensor, fresh_layers, keras, ops
from gebidaf.config import Architecture
from gebidaf.data.batchers import blank_batch
from gebidaf.data.tokens import PAD
from gebidaf.errors import InputError
from gebidaf.layers.base import mask_logits
from gebidaf.layers.dropout import Dropout
from gebidaf.models.registry import architecture_of, spec_of
from gebidaf.quantisation import in_float32


class Network(keras.Model):
    """A model makes its layers in `__init__`, and says in `read` how they are used."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__(name=architecture.model_name)
        self.architecture = architecture
        self.dropout_units = 0

    def read(
        self,
        batch: dict[str, Tensor],
        context_mask: Tensor,
        question_mask: Tensor,
        drop: Dropout,
        training: bool,
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Start and end logits (batch, context), and attention (batch, context, question).

        The masks are true at real tokens. `drop(x)` is dropout at the run's own rate.
        """
        raise NotImplementedError

    def build(self, input_shape: object) -> None:
        """The layers size their weights at the first call."""

    def call(
        self, batch: dict[str, Tensor], drop: Dropout | None = None, training: bool = False
    ) -> dict[str, Tensor]:
        context_mask, question_mask = batch["context"] != PAD, batch["question"] != PAD
        outputs = self.read(batch, context_mask, question_mask, drop or Dropout(), training)
        start, end, attention = (ops.cast(output, "float32") for output in outputs)
        return {
            "start_logits": mask_logits(start, context_mask),
            "end_logits": mask_logits(end, context_mask),
            "attention": attention,
        }

    def get_config(self) -> dict[str, Any]:
        return dataclasses.asdict(self.architecture)

    @classmethod
    def from_config(cls, config: Mapping[str, Any], custom_objects: object = None) -> "Network":
        return build_network(architecture_of(config))

    def named_variables(self) -> dict[str, Any]:
        """The trainable weights and then the others, under the names they are saved by."""
        names = {}

        def collect(layer: Any, prefix: str) -> None:
            for variable in layer._trainable_variables + layer._non_trainable_variables:
                names[id(variable)] = prefix + variable.name
            for child in layer._layers:
                collect(child, f"{prefix}{child.name}/")

        collect(self, "")
        variables = self.trainable_weights + self.non_trainable_weights
        named = {names[id(variable)]: variable for variable in variables}
        if len(named) < len(variables):
            twice = next(n for n in named if list(names.values()).count(n) > 1)
            raise InputError(f"two weights are named {twice}; give their layers different names")
        return named

    def seed_variables(self) -> list[Any]:
        """The states of Keras's own random layers, such as `keras.layers.Dropout`."""
        weights = {id(weight) for weight in self.weights}
        return [variable for variable in self.variables if id(variable) not in weights]

    def ordered(self, weights: Mapping[str, np.ndarray]) -> list[Tensor]:
        """Saved weights as tensors in the order of `named_variables`."""
        weights = in_float32(weights)
        expected = {name: tuple(v.shape) for name, v in self.named_variables().items()}
        found = {name: weight.shape for name, weight in weights.items()}
        if differences := expected.items() ^ found.items():
            raise InputError(f"the saved weights do not fit the model, at {min(differences)[0]}")
        return [ops.convert_to_tensor(weights[name]) for name in expected]

    def assign(self, weights: Sequence[Tensor]) -> None:
        for variable, weight in zip(self.named_variables().values(), weights, strict=True):
            variable.assign(weight)

    def apply(
        self,
        weights: Sequence[Tensor],
        batch: dict[str, Tensor],
        seeds: Sequence[Tensor] = (),
        **kwargs: Any,
    ) -> tuple[dict[str, Tensor], list[Tensor]]:
        """The outputs under `weights`, and the new values of those that are not trainable."""
        state = list(zip(self.named_variables().values(), weights, strict=True))
        state += zip(self.seed_variables(), seeds, strict=False)
        with keras.StatelessScope(state) as scope:
            outputs = self(batch, **kwargs)
        return outputs, [scope.get_current_value(weight) for weight in self.non_trainable_weights]


def build_network(
    architecture: Architecture, mixed_precision: bool = False, seed: int = 0
) -> Network:
    """The named model's network, with fresh weights."""
    network_class = spec_of(architecture.model_name).network
    make = pkgutil.resolve_name(network_class) if isinstance(network_class, str) else network_class
    drop = Dropout()
    with fresh_layers("mixed_bfloat16" if mixed_precision else "float32", seed):
        network: Network = make(architecture)
        network(blank_batch(architecture), drop=drop)
    network.dropout_units = drop.units_used
    return network
