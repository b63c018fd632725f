"""Attention between a context (batch, n, width) and a question (batch, m, width), or itself."""

from typing import Any

import keras
from keras import ops

from gebidaf.backend import Tensor
from gebidaf.layers.base import Block, dense, mask_logits, masked_softmax
from gebidaf.layers.dropout import Dropout
from gebidaf.layers.mixtures import Mixture, Wide, bilinear_products, dot_products, mix, multiplied


def attend(similarity: Tensor, values: Tensor, real: Tensor) -> Mixture:
    """Each row's weighted mean of the real values."""
    return Mixture(masked_softmax(similarity, real[:, None, :]), values)


def second_level(weights: Tensor, similarity: Tensor, context: Tensor, real: Tensor) -> Mixture:
    """softmax_q(S) softmax_c(S)^T c, multiplied from the right, which is the cheap way round."""
    return Mixture(weights, multiplied(attend(ops.swapaxes(similarity, 1, 2), context, real)))


class TrilinearSimilarity(keras.layers.Layer):
    """S_ij = w . [c_i; q_j; c_i * q_j], without building that concatenation."""

    def build(self, context_shape: tuple[int, ...]) -> None:
        shape = (context_shape[-1],)
        self.context_weight = self.add_weight(shape, name="context_weight")
        self.question_weight = self.add_weight(shape, name="question_weight")
        # As a dot product it attends to equal words at once. Random signs are slow to find them.
        self.product_weight = self.add_weight(shape, "ones", name="product_weight")

    def call(self, context: Tensor, question: Tensor) -> Tensor:
        keys = question * self.product_weight + self.context_weight
        question_term = ops.sum(question * self.question_weight, -1)
        return dot_products(context, keys) + question_term[:, None, :]


class BidirectionalAttention(Block):
    """BiDAF's [c; a; c * a; c * b], and the context-to-question weights.

    b is one summary of the context by its best matches (`by_max`, the first paper), or
    second-level attention for each token (the second paper). `drop` acts only on what the
    similarity sees.
    """

    def __init__(self, by_max: bool, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.by_max = by_max
        self.similarity = TrilinearSimilarity(name="similarity")

    def call(
        self,
        context: Tensor,
        question: Tensor,
        context_mask: Tensor,
        question_mask: Tensor,
        drop: Dropout | None = None,
    ) -> tuple[list[Wide], Tensor]:
        drop = drop or Dropout()
        similarity = self.similarity(drop(context), drop(question))
        attended = attend(similarity, question, question_mask)
        if self.by_max:
            best = ops.max(mask_logits(similarity, question_mask[:, None, :]), 2)
            summary = attend(best[:, None, :], context, context_mask)  # (batch, 1, width)
        else:
            summary = second_level(attended.weights, similarity, context, context_mask)
        products = [context * multiplied(mixture) for mixture in (attended, summary)]
        return [context, attended, *products], attended.weights


class CoAttention(Block):
    """The Dynamic Coattention Network's second-level attention, without sentinels."""

    def __init__(self, width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.projection = dense(width, "projection", "tanh")

    def call(
        self, context: Tensor, question: Tensor, context_mask: Tensor, question_mask: Tensor
    ) -> Mixture:
        affinity = dot_products(context, self.projection(question))
        weights = masked_softmax(affinity, question_mask[:, None, :])
        return second_level(weights, affinity, context, context_mask)


class MultiplicativeSelfAttention(Block):
    """softmax(a W a^T / sqrt(width)) a."""

    def __init__(self, width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.bilinear = dense(width, "bilinear", bias=False)
        self.bilinear.build((width,))

    def call(self, inputs: Wide, real: Tensor) -> Wide:
        kernel = ops.cast(self.bilinear.kernel, self.compute_dtype)
        similarity = bilinear_products(inputs, kernel * self.bilinear.units**-0.5)
        return mix(masked_softmax(similarity, real[:, None, :]), inputs)


class MultiHeadSelfAttention(Block):
    def __init__(self, width: int, heads: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.heads = heads
        self.projections = [dense(width, name, bias=False) for name in ("query", "key", "value")]
        self.merge = dense(width, "merge")

    def call(self, inputs: Tensor, real: Tensor) -> Tensor:
        rows, length, width = ops.shape(inputs)
        head_width = width // self.heads
        queries, keys, values = (  # (batch, heads, time, head width)
            ops.swapaxes(ops.reshape(project(inputs), (rows, length, self.heads, head_width)), 1, 2)
            for project in self.projections
        )
        similarity = dot_products(queries * head_width**-0.5, keys)
        attended = ops.matmul(masked_softmax(similarity, real[:, None, None, :]), values)
        return self.merge(ops.reshape(ops.swapaxes(attended, 1, 2), (rows, length, width)))


class Pooling(Block):
    """A learned weighted mean over time: (batch, 1, width)."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.score = dense(1, "score", bias=False)

    def call(self, inputs: Tensor, real: Tensor) -> Tensor:
        return multiplied(attend(ops.swapaxes(self.score(inputs), 1, 2), inputs, real))
