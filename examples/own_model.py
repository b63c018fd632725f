"""A model of your own, made of Keras's stock layers. docs/own_models.md walks through it.

gebidaf --plugin=examples/own_model.py --model_name=own_model --train_path=sample --max_steps=100
"""

import warnings
from dataclasses import dataclass
from typing import Any

import gebidaf
from gebidaf.backend import Tensor, keras, ops

# Keras warns that an LSTM does not hand its mask on. Here each layer is given the mask it needs.
warnings.filterwarnings("ignore", ".*does not support masking")


@dataclass(frozen=True)
class OwnSettings(gebidaf.Architecture):
    """The model in examples/own_model.py."""

    hidden_size: int = gebidaf.setting(32, "Width of each direction of an LSTM.", low=1)
    num_heads: int = gebidaf.setting(2, "Attention heads.", low=1)

    def inputs(self) -> set[str]:
        return {"match_features"}


@gebidaf.register_model(
    "own_model", OwnSettings, preset={"word_pieces": "bundled", "batch_size": 32}
)
class OwnModel(gebidaf.Network):
    def __init__(self, settings: OwnSettings) -> None:
        super().__init__(settings)
        hidden = settings.hidden_size
        self.embed = keras.layers.Dense(2 * hidden)
        self.dropout = keras.layers.Dropout(0.1)
        self.attention = keras.layers.MultiHeadAttention(settings.num_heads, hidden)
        self.lstm = keras.layers.Bidirectional(keras.layers.LSTM(hidden, return_sequences=True))
        self.heads = keras.layers.Dense(2)

    def read(
        self,
        batch: dict[str, Tensor],
        context_mask: Tensor,
        question_mask: Tensor,
        drop: Any,
        training: bool,
    ) -> tuple[Tensor, Tensor, Tensor]:
        # A batch holds each distinct word's vector once, and tokens are indices into those.
        words = self.dropout(self.embed(batch["word_vectors"]), training=training)
        context = ops.take(words, batch["context"], axis=0)  # (batch, context, 2 * hidden)
        question = ops.take(words, batch["question"], axis=0)
        attended, weights = self.attention(
            context,
            question,
            attention_mask=question_mask[:, None, :],
            return_attention_scores=True,
        )
        blended = ops.concatenate([context, attended, batch["context_features"]], -1)
        logits = self.heads(self.lstm(blended, mask=context_mask, training=training))
        return logits[:, :, 0], logits[:, :, 1], ops.mean(weights, 1)
