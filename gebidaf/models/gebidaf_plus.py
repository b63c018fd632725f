"""Our model, built for F1 per CPU second: one residual stream, 2H wide, that attends to the
question three times. Work on the question is cheap: it is a tenth as long as the context."""

from keras import ops

from gebidaf.backend import Tensor
from gebidaf.data.tokens import GAP_KINDS
from gebidaf.layers.alignment import QuestionAlignment, Rereading, SelfAlignment
from gebidaf.layers.attention import Pooling, attend
from gebidaf.layers.base import dense, layer_norm, mask_logits
from gebidaf.layers.dropout import Dropout
from gebidaf.layers.embedding import CharacterCNN, TaggedWords, embedding, spread
from gebidaf.layers.heads import BilinearHead
from gebidaf.layers.mixtures import dot_products, join, multiplied
from gebidaf.layers.recurrent import ResidualBiRNN
from gebidaf.models.network import Network
from gebidaf.models.presets import GEBiDAFPlusSettings

_FEATURE_GAIN = 3  # Ten features would otherwise weigh little beside a whole word vector.


class GEBiDAFPlus(Network):
    architecture: GEBiDAFPlusSettings

    def __init__(self, architecture: GEBiDAFPlusSettings) -> None:
        super().__init__(architecture)
        width = 2 * architecture.hidden_size

        def rnn(name: str) -> ResidualBiRNN:
            return ResidualBiRNN(architecture.hidden_size, architecture.rnn, name=name)

        if architecture.char_cnn:
            self.characters = CharacterCNN(20, 64, name="char_cnn")
        self.words = TaggedWords(width, name="words")
        if architecture.layout:
            self.gaps = embedding(GAP_KINDS**2, width, "gaps")
        self.word_value = dense(width, "word_value")
        self.context_features = dense(width, "context_features")
        self.question_features = dense(width, "question_features")
        self.encoder = rnn("encoder")
        self.question_rnn = rnn("question_rnn")
        self.question_norm = layer_norm("question_norm")
        self.poolings = [Pooling(name=f"pooling_{i}") for i in range(2)]
        self.alignments = [QuestionAlignment(width, name=f"alignment_{i}") for i in range(2)]
        self.rereading = Rereading(width, name="rereading")
        self.self_alignment = SelfAlignment(width, name="self_alignment")
        self.rnns = [rnn(f"rnn_{i}") for i in range(3)]
        self.start_head = BilinearHead(width, name="start_head")
        self.end_head = BilinearHead(width, name="end_head")

    def read(
        self,
        batch: dict[str, Tensor],
        context_mask: Tensor,
        question_mask: Tensor,
        drop: Dropout,
        training: bool,
    ) -> tuple[Tensor, Tensor, Tensor]:
        vectors = batch["word_vectors"]
        if self.architecture.char_cnn:
            vectors = join(vectors, self.characters(batch["word_characters"]))
        words = self.words(vectors, batch["word_tags"])
        context, question = spread(words, batch["context"]), spread(words, batch["question"])
        # How alike the bare words are. Each attention between the two sides adds it.
        likeness = dot_products(context, question) / words.shape[-1]

        # The question is read first, so that the context is read knowing it.
        features = _FEATURE_GAIN * batch["question_features"]
        question = drop(question) + self.question_features(features)
        question = self.encoder(question, question_mask, drop=drop, training=training)
        question = drop(
            self.question_norm(
                self.question_rnn(question, question_mask, drop=drop, training=training)
            )
        )

        # First attention: each context word takes in the question words that are like it.
        aligned = multiplied(attend(4 * likeness, self.word_value(question), question_mask))
        closest = ops.max(mask_logits(likeness, question_mask[:, None, :]), 2, keepdims=True)
        features = _FEATURE_GAIN * join(batch["context_features"], ops.tanh(closest))
        context = drop(context) + aligned + self.context_features(features)
        if self.architecture.layout:
            gaps = batch["context_gaps"]
            context += self.gaps(gaps[:, :, 0] * GAP_KINDS + gaps[:, :, 1])
        context = self.encoder(context, context_mask, drop=drop, training=training)

        # Second attention: between the encoded words.
        summary = self.poolings[0](question, question_mask)  # (batch, 1, width)
        context, attention = self.alignments[0](
            context, question, summary, likeness, question_mask, drop=drop
        )
        context = self.rnns[0](context, context_mask, drop=drop, training=training)

        # Third attention: to a question that has first attended to the context.
        question = self.rereading(question, context, likeness, context_mask)
        summary = self.poolings[1](question, question_mask)
        context, _ = self.alignments[1](
            context, question, summary, likeness, question_mask, drop=drop
        )
        context = self.self_alignment(context, context_mask, drop=drop)
        for rnn in self.rnns[1:]:
            context = rnn(context, context_mask, drop=drop, training=training)

        start = self.start_head(context, summary, drop=drop)
        return start, self.end_head(context, summary, drop=drop), attention
