"""Attention between a context (batch, n, width) and a question (batch, m, width), or itself."""

from typing import Any

import keras
from keras import ops

from gebidaf.backend import Tensor
from gebidaf.layers.base import Block, dense, mask_logits, masked_softmax
from gebidaf.layers.dropout import Dropout
from gebidaf.layers.mixtures import Mixture, Wide, bilinear_products, dot_products, mix, multiplied


def attend(similarity: Tensor, values: Tensor, mask: Tensor) -> Mixture:
    """softmax(S) V, with padding left out of the softmax and the product left to `Mixture`."""
    return Mixture(masked_softmax(similarity, mask[:, None, :]), values)


def second_level(weights: Tensor, similarity: Tensor, context: Tensor, mask: Tensor) -> Mixture:
    """softmax_q(S) softmax_c(S)^T c, where `weights` is softmax_q(S).

    Computed as softmax_q(S) (softmax_c(S)^T c), which never makes the n by n matrix.
    """
    return Mixture(weights, multiplied(attend(ops.swapaxes(similarity, 1, 2), context, mask)))


class TrilinearSimilarity(keras.layers.Layer):
    """S_ij = w . [c_i; q_j; c_i * q_j].

    With w = [w_c; w_q; w_p], this is c_i . (q_j * w_p + w_c) + q_j . w_q: one matrix product, and
    no (n, m, 3 width) concatenation.
    """

    def build(self, context_shape: tuple[int, ...]) -> None:
        shape = (context_shape[-1],)
        self.context_weight = self.add_weight(shape, name="context_weight")
        self.question_weight = self.add_weight(shape, name="question_weight")
        # Ones make S start as a dot product, which is largest between equal words.
        self.product_weight = self.add_weight(shape, "ones", name="product_weight")

    def call(self, context: Tensor, question: Tensor) -> Tensor:
        keys = question * self.product_weight + self.context_weight
        question_term = ops.sum(question * self.question_weight, -1)
        return dot_products(context, keys) + question_term[:, None, :]


class BidirectionalAttention(Block):
    """BiDAF's [c; a; c * a; c * b], and the context-to-question weights.

    Context to question: a = softmax_q(S) q.
    Question to context: b = softmax_c(max_q S) c in the first paper (`by_max`), and
    b = softmax_q(S) softmax_c(S)^T c in the second.

    The four parts are returned as a list, which the next layer reads as their concatenation.
    `drop` acts only on what the similarity sees.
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
    """s = softmax_q(L) softmax_c(L)^T c, where L = c tanh(W q + b)^T.

    This is the Dynamic Coattention Network's second-level attention, without its sentinels.
    """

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
    """softmax(a W a^T / sqrt(width)) a.

    Where a part of a is a `Mixture` of question vectors, the products go through those few.
    """

    def __init__(self, width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.bilinear = dense(width, "bilinear", bias=False)
        self.bilinear.build((width,))

    def call(self, inputs: Wide, mask: Tensor) -> Wide:
        kernel = ops.cast(self.bilinear.kernel, self.compute_dtype)
        similarity = bilinear_products(inputs, kernel * self.bilinear.units**-0.5)
        return mix(masked_softmax(similarity, mask[:, None, :]), inputs)


class MultiHeadSelfAttention(Block):
    """W_o [head_1; ...; head_h], where head_i = softmax(x W_q (x W_k)^T / sqrt(d)) x W_v."""

    def __init__(self, width: int, heads: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.heads = heads
        self.projections = [dense(width, name, bias=False) for name in ("query", "key", "value")]
        self.merge = dense(width, "merge")

    def call(self, inputs: Tensor, mask: Tensor) -> Tensor:
        rows, length, width = ops.shape(inputs)
        head_width = width // self.heads
        queries, keys, values = (  # (batch, heads, time, head width)
            ops.swapaxes(ops.reshape(project(inputs), (rows, length, self.heads, head_width)), 1, 2)
            for project in self.projections
        )
        similarity = dot_products(queries * head_width**-0.5, keys)
        attended = ops.matmul(masked_softmax(similarity, mask[:, None, None, :]), values)
        return self.merge(ops.reshape(ops.swapaxes(attended, 1, 2), (rows, length, width)))


class Pooling(Block):
    """softmax(x w) x: a learned weighted mean over time, as (batch, 1, width)."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.score = dense(1, "score", bias=False)

    def call(self, inputs: Tensor, mask: Tensor) -> Tensor:
        return multiplied(attend(ops.swapaxes(self.score(inputs), 1, 2), inputs, mask))
