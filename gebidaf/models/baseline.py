"""The 2018 CS224N baseline: row BL of the first paper's Table 2."""

from keras import ops

from gebidaf.backend import Tensor
from gebidaf.layers.attention import attend
from gebidaf.layers.base import dense
from gebidaf.layers.dropout import Dropout
from gebidaf.layers.heads import Concatenated
from gebidaf.layers.mixtures import dot_products
from gebidaf.models.first_encoder import SharedEncoder
from gebidaf.models.network import Network
from gebidaf.models.presets import RecurrentSettings


class Baseline(Network):
    def __init__(self, architecture: RecurrentSettings) -> None:
        super().__init__(architecture)
        self.encoder = SharedEncoder(architecture, name="encoder")
        self.blend = Concatenated(architecture.hidden_size, 2, name="blend")
        self.heads = dense(2, "heads")

    def read(
        self,
        batch: dict[str, Tensor],
        context_mask: Tensor,
        question_mask: Tensor,
        drop: Dropout,
        training: bool,
    ) -> tuple[Tensor, Tensor, Tensor]:
        context, question = self.encoder(
            batch, context_mask, question_mask, drop=drop, training=training
        )
        attended = attend(dot_products(context, question), question, question_mask)
        logits = self.heads(ops.relu(self.blend([context, drop(attended)])))
        return logits[:, :, 0], logits[:, :, 1], attended.weights
