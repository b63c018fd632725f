"""Our model, built for F1 per CPU second: one residual stream, 2H wide, that meets the question
three times. Work on the question is cheap, since it is a tenth as long as the context."""

from keras import ops

from gebidaf.backend import Tensor
from gebidaf.config import Architecture
from gebidaf.layers.alignment import QuestionAlignment, Rereading, SelfAlignment
from gebidaf.layers.attention import Pooling, attend
from gebidaf.layers.base import dense, layer_norm, mask_logits
from gebidaf.layers.dropout import Dropout
from gebidaf.layers.embedding import CharacterCNN, TaggedWords, spread
from gebidaf.layers.heads import BilinearHead
from gebidaf.layers.mixtures import dot_products, join, multiplied
from gebidaf.layers.recurrent import ResidualBiRNN
from gebidaf.models.network import Network

_FEATURE_GAIN = 3  # ten features have to be heard beside a whole word vector


class GEBiDAFPlus(Network):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__(architecture)
        width = 2 * architecture.hidden_size

        def rnn(name: str) -> ResidualBiRNN:
            return ResidualBiRNN(architecture.hidden_size, architecture.rnn, name=name)

        if architecture.char_cnn:
            self.characters = CharacterCNN(20, 64, name="char_cnn")
        self.words = TaggedWords(width, name="words")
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
        self, batch: dict[str, Tensor], in_context: Tensor, in_question: Tensor, drop: Dropout
    ) -> tuple[Tensor, Tensor, Tensor]:
        vectors = batch["word_vectors"]
        if self.architecture.char_cnn:
            vectors = join(vectors, self.characters(batch["word_characters"]))
        words = self.words(vectors, batch["word_tags"])
        context, question = spread(words, batch["context"]), spread(words, batch["question"])
        # How alike the bare words are. Every attention between the two sides leans on it.
        likeness = dot_products(context, question) / words.shape[-1]

        # The question is read first, so that the context is read knowing it.
        features = _FEATURE_GAIN * batch["question_features"]
        question = drop(question) + self.question_features(features)
        question = self.encoder(question, in_question, drop=drop)
        question = drop(self.question_norm(self.question_rnn(question, in_question, drop=drop)))

        # First meeting: each context word takes in the question words that are like it.
        aligned = multiplied(attend(4 * likeness, self.word_value(question), in_question))
        closest = ops.max(mask_logits(likeness, in_question[:, None, :]), 2, keepdims=True)
        features = _FEATURE_GAIN * join(batch["context_features"], ops.tanh(closest))
        context = drop(context) + aligned + self.context_features(features)
        context = self.encoder(context, in_context, drop=drop)

        # Second meeting: in context.
        summary = self.poolings[0](question, in_question)  # (batch, 1, width)
        context, attention = self.alignments[0](
            context, question, summary, likeness, in_question, drop=drop
        )
        context = self.rnns[0](context, in_context, drop=drop)

        # Third meeting: with a question that has seen what the context offers.
        question = self.rereading(question, context, likeness, in_context)
        summary = self.poolings[1](question, in_question)
        context, _ = self.alignments[1](
            context, question, summary, likeness, in_question, drop=drop
        )
        context = self.self_alignment(context, in_context, drop=drop)
        for rnn in self.rnns[1:]:
            context = rnn(context, in_context, drop=drop)

        start = self.start_head(context, summary, drop=drop)
        return start, self.end_head(context, summary, drop=drop), attention
