"""The embedding layer and shared encoder of the first paper's models (section 3.1, figure 1)."""

from typing import Any

from gebidaf.backend import Tensor
from gebidaf.layers.base import Block
from gebidaf.layers.dropout import Dropout
from gebidaf.layers.embedding import CharacterCNN, spread
from gebidaf.layers.mixtures import join
from gebidaf.layers.recurrent import BiRNN
from gebidaf.models.presets import RecurrentSettings


class SharedEncoder(Block):
    def __init__(self, architecture: RecurrentSettings, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.characters = CharacterCNN(20, 100, name="char_cnn") if architecture.char_cnn else None
        self.rnn = BiRNN(architecture.hidden_size, architecture.rnn, name="rnn")

    def call(
        self,
        batch: dict[str, Tensor],
        context_mask: Tensor,
        question_mask: Tensor,
        drop: Dropout,
        training: bool,
    ) -> list[Tensor]:
        """The encoded context and question, each 2H wide."""
        words = batch["word_vectors"]
        if self.characters:
            words = join(words, self.characters(batch["word_characters"]))
        sides = (batch["context"], context_mask), (batch["question"], question_mask)
        return [
            drop(self.rnn(drop(spread(words, tokens)), mask, training=training))
            for tokens, mask in sides
        ]
