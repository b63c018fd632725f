"""GE-BiDAF (Xiong and Wang), by the paper's equations. H is `hidden_size`."""

from keras import ops

from gebidaf.backend import Tensor
from gebidaf.config import Architecture
from gebidaf.layers.attention import (
    BidirectionalAttention,
    CoAttention,
    MultiplicativeSelfAttention,
)
from gebidaf.layers.base import BatchNorm, dense
from gebidaf.layers.dropout import Dropout
from gebidaf.layers.heads import Concatenated
from gebidaf.layers.mixtures import Wide, join
from gebidaf.layers.recurrent import BiRNN
from gebidaf.models.first_encoder import SharedEncoder
from gebidaf.models.network import Network


class GEBiDAF(Network):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__(architecture)
        hidden = architecture.hidden_size
        branches = 1 + architecture.co_attention

        def rnn(name: str) -> BiRNN:
            return BiRNN(hidden, architecture.rnn, name=name)

        self.encoder = SharedEncoder(architecture, name="encoder")
        self.bidaf = BidirectionalAttention(by_max=True, name="bidaf")
        self.condense = Concatenated(2 * hidden, 4, name="condense")
        if architecture.batch_norm:
            self.batch_norm = BatchNorm(momentum=0.9, name="batch_norm")
        if architecture.co_attention:
            self.co_attention = CoAttention(2 * hidden, name="co_attention")
        self.model_rnn = rnn("model_rnn")
        if architecture.self_attention:
            self.self_attention = MultiplicativeSelfAttention(
                2 * hidden * branches, name="self_attention"
            )
            self.self_attention_rnn = rnn("self_attention_rnn")
        if architecture.gate:
            self.gate = dense(2 * hidden, "gate", "sigmoid")
        self.merge_rnn = rnn("merge_rnn")
        self.end_rnn = rnn("end_rnn")
        self.start_hidden = Concatenated(hidden, 2, name="start_hidden")
        self.end_hidden = Concatenated(hidden, 2, name="end_hidden")
        self.start_logit = dense(1, "start_logit")
        self.end_logit = dense(1, "end_logit")

    def read(
        self, batch: dict[str, Tensor], in_context: Tensor, in_question: Tensor, drop: Dropout
    ) -> tuple[Tensor, Tensor, Tensor]:
        def recur(rnn: BiRNN, inputs: Wide) -> Tensor:
            return drop(rnn(drop(inputs), in_context))

        # 3.1: embeddings, and the encoder that only figure 1 shows.
        context, question = self.encoder(batch, in_context, in_question, drop=drop)

        # 3.2: a = [b; s], 4H wide.
        flow, attention = self.bidaf(context, question, in_context, in_question)
        condensed = ops.relu(self.condense(flow))
        if self.architecture.batch_norm:
            condensed = self.batch_norm(condensed, mask=in_context)
        aware = [condensed]
        if self.architecture.co_attention:
            aware.append(self.co_attention(context, question, in_context, in_question))

        # 3.3: o = g * biGRU([r; e~]). The paper divides the scores by D; we take its root.
        modelled = merged = recur(self.model_rnn, aware)
        if self.architecture.self_attention:
            matched = recur(self.self_attention_rnn, self.self_attention(aware, in_context))
            merged = join(modelled, matched)
        output = recur(self.merge_rnn, merged)
        if self.architecture.gate:
            output *= self.gate(modelled)

        # 3.4: the end reads o through one more biGRU, as the text says and the formula omits.
        start = self.start_hidden([aware, output])
        end = self.end_hidden([aware, recur(self.end_rnn, output)])
        start, end = self.start_logit(ops.relu(start)), self.end_logit(ops.relu(end))
        return start[:, :, 0], end[:, :, 0], attention
