"""What all models share: a batch goes in, logits come out."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from keras import ops

from gebidaf.backend import Tensor
from gebidaf.config import Architecture
from gebidaf.data.tokens import PAD
from gebidaf.errors import InputError
from gebidaf.layers.base import Block, mask_logits
from gebidaf.layers.dropout import Dropout


class Network(Block):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__(name="network")
        self.architecture = architecture
        self.dropout_units = 0

    def read(
        self, batch: dict[str, Tensor], in_context: Tensor, in_question: Tensor, drop: Dropout
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Start and end logits (batch, context), and attention (batch, context, question)."""
        raise NotImplementedError

    def call(
        self, batch: dict[str, Tensor], drop: Dropout | None = None, training: bool = False
    ) -> dict[str, Tensor]:
        in_context, in_question = batch["context"] != PAD, batch["question"] != PAD
        outputs = self.read(batch, in_context, in_question, drop or Dropout())
        start, end, attention = (ops.cast(output, "float32") for output in outputs)
        return {
            "start_logits": mask_logits(start, in_context),
            "end_logits": mask_logits(end, in_context),
            "attention": attention,
        }

    def named_variables(self) -> dict[str, Any]:
        """The trainable variables and then the others, under the names they are saved by."""
        variables = self.trainable_variables + self.non_trainable_variables
        names = {}

        def collect(layer: Any, prefix: str) -> None:
            for variable in layer._trainable_variables + layer._non_trainable_variables:
                names[id(variable)] = prefix + variable.name
            for child in layer._layers:
                collect(child, f"{prefix}{child.name}/")

        collect(self, "")
        return {names[id(variable)]: variable for variable in variables}

    def ordered(self, weights: Mapping[str, np.ndarray]) -> list[Tensor]:
        """Saved weights as tensors in the order of `named_variables`."""
        expected = {name: tuple(v.shape) for name, v in self.named_variables().items()}
        found = {name: weight.shape for name, weight in weights.items()}
        if differences := expected.items() ^ found.items():
            raise InputError(f"the saved weights do not fit the model, at {min(differences)[0]}")
        return [ops.convert_to_tensor(weights[name].astype(np.float32)) for name in expected]

    def assign(self, weights: Sequence[Tensor]) -> None:
        for variable, weight in zip(self.named_variables().values(), weights, strict=True):
            variable.assign(weight)

    def apply(
        self, weights: list[Tensor], batch: dict[str, Tensor], **kwargs: Any
    ) -> tuple[dict[str, Tensor], list[Tensor]]:
        """The outputs under `weights`, and the new values of those that are not trainable."""
        trainable = len(self.trainable_variables)
        return self.stateless_call(weights[:trainable], weights[trainable:], batch, **kwargs)
