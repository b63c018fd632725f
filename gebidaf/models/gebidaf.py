"""GE-BiDAF (Xiong and Wang), by the paper's equations. H is `hidden_size`."""

from keras import ops

from gebidaf.backend import Tensor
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
from gebidaf.models.presets import GEBiDAFSettings


class GEBiDAF(Network):
    architecture: GEBiDAFSettings

    def __init__(self, architecture: GEBiDAFSettings) -> None:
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
        self,
        batch: dict[str, Tensor],
        context_mask: Tensor,
        question_mask: Tensor,
        drop: Dropout,
        training: bool,
    ) -> tuple[Tensor, Tensor, Tensor]:
        def recur(rnn: BiRNN, inputs: Wide) -> Tensor:
            return drop(rnn(drop(inputs), context_mask, training=training))

        # 3.1: embeddings, and the encoder that only figure 1 shows.
        context, question = self.encoder(
            batch, context_mask, question_mask, drop=drop, training=training
        )

        # 3.2: a = [b; s], 4H wide.
        flow, attention = self.bidaf(context, question, context_mask, question_mask)
        condensed = ops.relu(self.condense(flow))
        if self.architecture.batch_norm:
            condensed = self.batch_norm(condensed, mask=context_mask, training=training)
        aware = [condensed]
        if self.architecture.co_attention:
            aware.append(self.co_attention(context, question, context_mask, question_mask))

        # 3.3: o = g * biGRU([r; e~]). The paper divides the scores by D; we take its root.
        modelled = merged = recur(self.model_rnn, aware)
        if self.architecture.self_attention:
            matched = recur(self.self_attention_rnn, self.self_attention(aware, context_mask))
            merged = join(modelled, matched)
        output = recur(self.merge_rnn, merged)
        if self.architecture.gate:
            output *= self.gate(modelled)

        # 3.4: the end reads o through one more biGRU, as the text says and the formula omits.
        start = self.start_hidden([aware, output])
        end = self.end_hidden([aware, recur(self.end_rnn, output)])
        start, end = self.start_logit(ops.relu(start)), self.end_logit(ops.relu(end))
        return start[:, :, 0], end[:, :, 0], attention
