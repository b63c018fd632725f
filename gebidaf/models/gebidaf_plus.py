"""Our model, built for F1 per CPU second: one residual stream, 2H wide, that meets the question
at the level of words and twice more in context."""

from keras import ops

from gebidaf.backend import Tensor
from gebidaf.config import Architecture
from gebidaf.layers.alignment import QuestionAlignment, SelfAlignment
from gebidaf.layers.attention import Pooling, attend
from gebidaf.layers.base import dense, dot_products, join, layer_norm, mask_logits
from gebidaf.layers.dropout import Dropout
from gebidaf.layers.embedding import CharacterCNN, TaggedWords, spread
from gebidaf.layers.heads import BilinearHead
from gebidaf.layers.recurrent import ResidualBiRNN
from gebidaf.models.network import Network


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
        self.pooling = Pooling(name="pooling")
        self.alignments = [QuestionAlignment(width, name=f"alignment_{i}") for i in range(2)]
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

        # Each context word finds the question words like it. How alike is a feature too.
        width = words.shape[-1]
        likeness = dot_products(context, question) / width
        closest = ops.max(mask_logits(likeness, in_question[:, None, :]), 2, keepdims=True)
        question = drop(question) + self.question_features(batch["question_features"])
        aligned, _ = attend(4 * likeness, self.word_value(question), in_question)
        features = join(batch["context_features"], ops.tanh(closest))
        context = drop(context) + aligned + self.context_features(features)

        context = self.encoder(context, in_context, drop=drop)
        question = self.encoder(question, in_question, drop=drop)
        question = drop(self.question_norm(self.question_rnn(question, in_question, drop=drop)))
        summary = self.pooling(question, in_question)  # (batch, 1, width)

        context, attention = self.alignments[0](context, question, in_question, summary, drop=drop)
        context = self.rnns[0](context, in_context, drop=drop)
        context, _ = self.alignments[1](context, question, in_question, summary, drop=drop)
        context = self.self_alignment(context, in_context, drop=drop)
        context = self.rnns[1](context, in_context, drop=drop)
        context = self.rnns[2](context, in_context, drop=drop)
        start = self.start_head(context, summary, drop=drop)
        return start, self.end_head(context, summary, drop=drop), attention
