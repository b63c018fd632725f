"""The second paper's models (Phan and Abdullah, section 3.2), and the BiDAF that they extend."""

from gebidaf.backend import Tensor
from gebidaf.layers.attention import BidirectionalAttention
from gebidaf.layers.base import dense
from gebidaf.layers.dropout import Dropout
from gebidaf.layers.embedding import CharacterCNN, Highway, spread
from gebidaf.layers.encoder_block import EncoderBlock
from gebidaf.layers.mixtures import join
from gebidaf.layers.recurrent import BiRNN
from gebidaf.models.network import Network
from gebidaf.models.presets import RecurrentSettings


class CharBiDAF(Network):
    architecture: RecurrentSettings
    has_blocks = False

    def __init__(self, architecture: RecurrentSettings) -> None:
        super().__init__(architecture)
        hidden = architecture.hidden_size
        character_width = hidden // 2 if architecture.char_cnn else 0

        def rnn(name: str) -> BiRNN:
            return BiRNN(hidden, architecture.rnn, name=name)

        self.word_projection = dense(hidden - character_width, "word_projection", bias=False)
        if architecture.char_cnn:
            self.characters = CharacterCNN(64, character_width, name="char_cnn")
        self.highways = [Highway(hidden, name=f"highway_{i}") for i in range(2)]
        self.encoder = BiRNN(hidden, architecture.rnn, wordwise=True, name="encoder")
        if self.has_blocks:
            self.encoder_block = EncoderBlock(2 * hidden, 4, 7, name="encoder_block")
            self.model_block = EncoderBlock(2 * hidden, 2, 5, name="model_block")
        self.bidaf = BidirectionalAttention(by_max=False, name="bidaf")
        self.model_rnns = [rnn(f"model_rnn_{i}") for i in range(2)]
        self.end_rnn = rnn("end_rnn")
        self.flow_logits = dense(2, "flow_logits")
        self.start_logit = dense(1, "start_logit", bias=False)
        self.end_logit = dense(1, "end_logit", bias=False)

    def read(
        self,
        batch: dict[str, Tensor],
        context_mask: Tensor,
        question_mask: Tensor,
        drop: Dropout,
        training: bool,
    ) -> tuple[Tensor, Tensor, Tensor]:
        if self.architecture.char_cnn:
            spellings = self.characters(batch["word_characters"])

        def encode(tokens: Tensor, mask: Tensor) -> Tensor:
            # Embedding layer: H wide. Dropout follows the character CNN, which runs once per word.
            embedded = self.word_projection(drop(spread(batch["word_vectors"], tokens)))
            if self.architecture.char_cnn:
                embedded = join(embedded, drop(spread(spellings, tokens)))
            for highway in self.highways:
                embedded = highway(embedded)
            # Encoder layer and first self-attention block: 2H wide.
            encoded = drop(self.encoder(embedded, mask, training=training))
            return self.encoder_block(encoded, mask, drop=drop) if self.has_blocks else encoded

        context = encode(batch["context"], context_mask)
        question = encode(batch["question"], question_mask)

        # Context-query attention layer: 8H wide. The similarity has a dropout of its own.
        flow, attention = self.bidaf(context, question, context_mask, question_mask, drop=drop)
        modelled = flow

        # Modeling layer, then one block three times over.
        for rnn in self.model_rnns:
            modelled = drop(rnn(modelled, context_mask, training=training))
        for _ in range(3 if self.has_blocks else 0):
            modelled = self.model_block(modelled, context_mask, drop=drop)

        # Output layer.
        of_flow = self.flow_logits(flow)
        start = self.start_logit(modelled)
        end = self.end_logit(drop(self.end_rnn(modelled, context_mask, training=training)))
        return of_flow[:, :, 0] + start[:, :, 0], of_flow[:, :, 1] + end[:, :, 0], attention


class CharBiDAFAttention(CharBiDAF):
    """With QANet's encoder blocks after the encoder and after the modeling layer."""

    has_blocks = True
