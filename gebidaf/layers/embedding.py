"""Word representations. They run on a batch's distinct words; `spread` puts them in place."""

from typing import Any

import keras
from keras import ops

from gebidaf.backend import Tensor
from gebidaf.layers.base import Block, dense
from gebidaf.layers.mixtures import join
from gebidaf.vectors.vocabulary import ALPHABET_SIZE, TAG_SIZES

_CHARACTER_KERNEL = 5


def spread(words: Tensor, tokens: Tensor) -> Tensor:
    """(words, width) and (batch, time) indices to (batch, time, width)."""
    return ops.take(words, tokens, axis=0)


def embedding(entries: int, width: int, name: str) -> keras.layers.Embedding:
    initializer = keras.initializers.RandomNormal(stddev=0.3)
    return keras.layers.Embedding(entries, width, initializer, name=name)


class CharacterCNN(Block):
    """max over positions of ReLU(Conv1D(embedded characters)), with a kernel of 5.

    The convolution is one dense layer over each run of five characters, and ReLU follows the max.
    """

    def __init__(self, character_width: int, filters: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.embedding = embedding(ALPHABET_SIZE, character_width, "characters")
        self.filters = dense(filters, "filters")
        # The maxima are all positive, and at full size would make all words look alike at first.
        self.filters.kernel_initializer.scale /= 10

    def call(self, characters: Tensor) -> Tensor:
        embedded = self.embedding(characters)  # (words, characters, width)
        positions = characters.shape[1] - _CHARACTER_KERNEL + 1
        # As one matrix product the convolution is quicker under XLA, above all its gradient.
        patches = join(*(embedded[:, i : i + positions] for i in range(_CHARACTER_KERNEL)))
        return ops.relu(ops.max(self.filters(patches), 1))


class TaggedWords(Block):
    """A word's frozen vector beside learned ones for its shape, its suffix and its identity."""

    def __init__(self, width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        tags = zip(TAG_SIZES, (16, 16, 32), ("shape", "suffix", "common"), strict=True)
        self.tags = [embedding(*tag) for tag in tags]
        self.projection = dense(width, "projection")

    def call(self, vectors: Tensor, tags: Tensor) -> Tensor:
        embedded = (table(tags[:, i]) for i, table in enumerate(self.tags))
        return self.projection(join(vectors, *embedded))


class Highway(Block):
    """g * ReLU(W x + b) + (1 - g) * x, where the gate g = sigmoid(W_g x + b_g)."""

    def __init__(self, width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.gate = dense(width, "gate", "sigmoid")
        self.gate.bias_initializer = keras.initializers.Constant(-2)  # At first x passes through.
        self.transform = dense(width, "transform", "relu")

    def call(self, inputs: Tensor) -> Tensor:
        return inputs + self.gate(inputs) * (self.transform(inputs) - inputs)
