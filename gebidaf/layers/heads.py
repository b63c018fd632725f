"""From each token's state to its logit."""

from typing import Any

from gebidaf.backend import Tensor
from gebidaf.layers.base import Block, dense, layer_norm
from gebidaf.layers.dropout import Dropout
from gebidaf.layers.mixtures import Wide, dot_products


class Concatenated(Block):
    """W [x_1; ...; x_k] + b, computed as W_1 x_1 + ... + W_k x_k + b to save the copy."""

    def __init__(self, units: int, parts: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.parts = [dense(units, f"part_{i}", bias=i == 0) for i in range(parts)]
        for part in self.parts:
            part.kernel_initializer.scale /= parts

    def call(self, parts: list[Wide]) -> Tensor:
        products = [layer(part) for layer, part in zip(self.parts, parts, strict=True)]
        return sum(products[1:], products[0])


class BilinearHead(Block):
    """logit_t = LayerNorm(c_t) . (W u + b) / sqrt(width), for the question's summary u."""

    def __init__(self, width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.norm = layer_norm("norm")
        self.query = dense(width, "query")

    def call(self, context: Tensor, summary: Tensor, drop: Dropout) -> Tensor:
        query = drop(self.query(summary)) * context.shape[-1] ** -0.5
        return dot_products(query, self.norm(context))[:, 0]
