"""gebidaf_plus's attention layers. Each adds its result to its input.

`likeness` is the dot product of the bare word vectors of each context and question token.
"""

from typing import Any

from keras import ops

from gebidaf.backend import Tensor
from gebidaf.layers.attention import attend
from gebidaf.layers.base import Block, dense, layer_norm
from gebidaf.layers.dropout import Dropout
from gebidaf.layers.mixtures import dot_products, join, multiplied


class QuestionAlignment(Block):
    """Attends from context to question, and adds what it finds and how that compares.

    With x = LayerNorm(c), the question's summary u, and A = softmax_q(x key(q)^T + w likeness):
    c + ReLU(W [x * A q; x * (1 + W u)]) + A W [q; q * u].
    The keys and the last term are projected on the question's side, which is a tenth as long.
    """

    def __init__(self, width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.norm = layer_norm("norm")
        self.key = dense(width, "key")
        self.match = self.add_weight((width,), "ones", name="match")
        self.likeness_weight = self.add_weight((1,), "ones", name="likeness_weight")
        self.scale = dense(width, "scale")
        self.shift = dense(width, "shift")
        self.fuse = dense(width, "fuse", "relu")

    def call(
        self,
        context: Tensor,
        question: Tensor,
        summary: Tensor,
        likeness: Tensor,
        question_mask: Tensor,
        drop: Dropout,
    ) -> tuple[Tensor, Tensor]:
        normed = drop(self.norm(context))
        keys = (question * self.match + self.key(question)) * (0.5 * context.shape[-1] ** -0.5)
        similarity = dot_products(normed, keys) + self.likeness_weight * likeness
        attended = attend(similarity, question, question_mask)
        compared = join(normed * multiplied(attended), normed * (1 + self.scale(summary)))
        shifted = ops.matmul(attended.weights, self.shift(join(question, question * summary)))
        return context + self.fuse(compared) + shifted, attended.weights


class Rereading(Block):
    """Attends from question to context, and returns the question with what it found there.

    With x = LayerNorm(c) and f = softmax_c(W q x^T + 2 likeness) x:
    LayerNorm(q + ReLU(W [f; f * q])).
    """

    def __init__(self, width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.context_norm = layer_norm("context_norm")
        self.query = dense(width, "query")
        self.fuse = dense(width, "fuse", "relu")
        self.norm = layer_norm("norm")

    def call(
        self, question: Tensor, context: Tensor, likeness: Tensor, context_mask: Tensor
    ) -> Tensor:
        normed = self.context_norm(context)
        similarity = dot_products(self.query(question) * context.shape[-1] ** -0.5, normed)
        similarity += 2 * ops.swapaxes(likeness, 1, 2)
        found = multiplied(attend(similarity, normed, context_mask))
        return self.norm(question + self.fuse(join(found, found * question)))


class SelfAlignment(Block):
    """Attends from each context token to the others, and adds what it finds.

    With x = LayerNorm(c) and a = softmax(W x x^T) x: c + ReLU(W [a; x * a]).
    """

    def __init__(self, width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.norm = layer_norm("norm")
        self.query = dense(width, "query")
        self.fuse = dense(width, "fuse", "relu")

    def call(self, context: Tensor, mask: Tensor, drop: Dropout) -> Tensor:
        normed = drop(self.norm(context))
        similarity = dot_products(self.query(normed) * context.shape[-1] ** -0.5, normed)
        positions = ops.arange(ops.shape(context)[1])
        # A token does not attend to itself. Padding's penalty is larger, so a lone token does.
        own = ops.cast(positions[:, None] == positions[None, :], similarity.dtype) * 1e4
        attended = multiplied(attend(similarity - own, normed, mask))
        return context + self.fuse(join(attended, normed * attended))
