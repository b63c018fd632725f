"""BERT (Devlin et al. 2019), RoBERTa and DistilBERT, which differ only in their settings.

The input is word pieces: [CLS] question [SEP] context [SEP]. A token starts where its first piece
does and ends where its last one does, and [CLS] is the null token.
"""

from typing import Any

from gebidaf.backend import Tensor, keras, ops
from gebidaf.data.tokens import GAP_KINDS, PAD
from gebidaf.layers.base import Block, LayerNorm, dense, masked_softmax
from gebidaf.layers.dropout import Dropout
from gebidaf.layers.embedding import spread
from gebidaf.layers.mixtures import dot_products
from gebidaf.models.network import Network
from gebidaf.models.presets import TransformerSettings


class SelfAttention(Block):
    """softmax(Q K^T / sqrt(d)) V for each head, from Q, K and V side by side."""

    def __init__(self, heads: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.heads = heads

    def call(self, projected: Tensor, piece_mask: Tensor) -> Tensor:
        (rows, length, _), width = ops.shape(projected), projected.shape[-1] // 3
        by_head = ops.reshape(projected, (rows, length, 3, self.heads, width // self.heads))
        queries, keys, values = ops.unstack(ops.transpose(by_head, (2, 0, 3, 1, 4)), 3)
        similarity = dot_products(queries * (width // self.heads) ** -0.5, keys)
        weights = masked_softmax(ops.cast(similarity, "float32"), piece_mask[:, None, None, :])
        attended = ops.matmul(ops.cast(weights, values.dtype), values)
        return ops.reshape(ops.swapaxes(attended, 1, 2), (rows, length, width))


class TransformerLayer(Block):
    """x = LayerNorm(x + MultiHead(x)), then x = LayerNorm(x + W2 GELU(W1 x))."""

    def __init__(self, settings: TransformerSettings, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        width, epsilon = settings.embedding_size, settings.layer_norm_epsilon
        self.query_key_value = dense(3 * width, "query_key_value")
        self.attend = SelfAttention(settings.transformer_heads, name="attention")
        self.merge = dense(width, "merge")
        self.attention_norm = LayerNorm(epsilon=epsilon, name="attention_norm")
        self.expand = dense(settings.feed_forward_size, "expand", "gelu")
        self.contract = dense(width, "contract")
        self.output_norm = LayerNorm(epsilon=epsilon, name="output_norm")

    def call(self, states: Tensor, piece_mask: Tensor, drop: Dropout) -> Tensor:
        attended = self.attend(self.query_key_value(states), piece_mask)
        states = self.attention_norm(states + drop(self.merge(attended)))
        return self.output_norm(states + drop(self.contract(self.expand(states))))


class Transformer(Network):
    def __init__(self, architecture: TransformerSettings) -> None:
        super().__init__(architecture)
        width = architecture.embedding_size
        self.positions = keras.layers.Embedding(architecture.max_pieces, width, name="positions")
        self.segments = keras.layers.Embedding(2, width, name="segments")
        # Ours: the blanks or line break before a piece. At zero it leaves BERT as it was.
        self.gaps = keras.layers.Embedding(GAP_KINDS, width, "zeros", name="gaps")
        self.norm = LayerNorm(epsilon=architecture.layer_norm_epsilon, name="norm")
        self.encoder = [
            TransformerLayer(architecture, name=f"layer_{index}")
            for index in range(architecture.transformer_layers)
        ]
        self.head = dense(2, "head")

    def read(
        self,
        batch: dict[str, Tensor],
        context_mask: Tensor,
        question_mask: Tensor,
        drop: Dropout,
        training: bool,
    ) -> tuple[Tensor, Tensor, Tensor]:
        pieces = batch["pieces"]
        states = spread(batch["word_vectors"], pieces)  # (batch, pieces, width)
        states += self.positions(ops.arange(ops.shape(pieces)[1], dtype="int32"))
        states += self.segments(batch["piece_segments"]) + self.gaps(batch["piece_gaps"])
        states = drop(self.norm(states))
        for layer in self.encoder:
            states = layer(states, pieces != PAD, drop=drop)
        logits = self.head(states)

        # The model has no one attention between the two sides, so its last states stand in.
        context, question = _at(states, batch["context"]), _at(states, batch["question"])
        similarity = dot_products(context, question) * states.shape[-1] ** -0.5
        attention = masked_softmax(similarity, question_mask[:, None, :])
        start, end = _at(logits, batch["context"]), _at(logits, batch["context_ends"])
        return start[:, :, 0], end[:, :, 1], attention


def _at(values: Tensor, places: Tensor) -> Tensor:
    """The (batch, pieces, width) values at (batch, tokens) places, which count from 1."""
    rows, length = ops.shape(values)[:2]
    row_starts = ops.arange(rows, dtype="int32")[:, None] * length
    return spread(
        ops.reshape(values, (-1, values.shape[-1])), row_starts + ops.maximum(places - 1, 0)
    )
