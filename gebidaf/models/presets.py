"""The built-in models' own settings and defaults. This file loads no backend."""

from dataclasses import dataclass
from typing import Any

from gebidaf.config import BUNDLED, Architecture, ModelSpec, setting


@dataclass(frozen=True)
class RecurrentSettings(Architecture):
    """The recurrent models: baseline, gebidaf, bidaf, charbidaf and their kin."""

    hidden_size: int = setting(100, "Width of each direction of a recurrent layer.", 2, 4096)
    rnn: str = setting("gru", "The recurrent cell.", choices=("gru", "lstm"))
    char_cnn: bool = setting(True, "Embed words by their characters too.")
    word_len: int = setting(18, "Characters per word that the character CNN reads.", 5, 64)

    def inputs(self) -> set[str]:
        return {"characters"} if self.char_cnn else set()


@dataclass(frozen=True)
class GEBiDAFSettings(RecurrentSettings):
    """The parts of gebidaf that the paper's Table 2 switches off."""

    batch_norm: bool = setting(True, "Batch norm on BiDAF's condensed output.")
    co_attention: bool = setting(True, "The co-attention branch.")
    self_attention: bool = setting(True, "The self-attention branch.")
    gate: bool = setting(True, "The gate on the modeling layer.")


@dataclass(frozen=True)
class GEBiDAFPlusSettings(RecurrentSettings):
    """gebidaf_plus."""

    layout: bool = setting(False, "See the blanks and line breaks between tokens.")

    def inputs(self) -> set[str]:
        return super().inputs() | {"tags", "match_features"} | ({"gaps"} if self.layout else set())


@dataclass(frozen=True)
class TransformerSettings(Architecture):
    """transformer, which is embedding_size wide. A pretrained model sets all of these."""

    transformer_layers: int = setting(4, "Layers of self-attention.", 1, 128)
    transformer_heads: int = setting(4, "Attention heads in each layer.", 1, 128)
    feed_forward_size: int = setting(1024, "Inner width of the feed-forward layers.", 1, 65536)
    layer_norm_epsilon: float = setting(1e-12, "Layer norm's epsilon.")
    max_pieces: int = setting(512, "Positions for word pieces.", 16, 65536)
    cls_piece: int = setting(101, "The id of the piece that leads the input.")
    sep_piece: int = setting(102, "The id of the piece that ends the question and the context.")
    separators: int = setting(1, "How many of those follow the question.", 1, 2)

    def inputs(self) -> set[str]:
        return {"pieces"}


_SECOND_PAPER: dict[str, Any] = {
    "embedding_size": 300,
    "rnn": "lstm",
    "word_len": 16,
    "question_len": 50,
    "beam_search_size": 0,
    "optimizer": "adadelta",
    "batch_size": 64,
    "num_epochs": 30,
    "average_decay": 0.999,
    "squad_version": "2.0",
    "glove_corpus": "840B",
}
_GEBIDAF_PLUS: dict[str, Any] = {
    "hidden_size": 64,
    "embedding_size": 256,
    "char_cnn": False,
    "context_len": 256,
    "question_len": 32,
    "beam_search_size": 0,
    "max_ans_len": 20,
    "word_pieces": BUNDLED,
    "optimizer": "muon",
    "learning_rate": 0.004,
    "weight_decay": 0.1,
    "batch_size": 64,
    "dropout": 0.1,
    "num_epochs": 3,
    "warmup_steps": 100,
    "decay_fraction": 0.6,
    "crop_fraction": 0.8,
    "average_decay": 0.995,
    "eval_every": 2000,
}
FINE_TUNING: dict[str, Any] = {
    "optimizer": "muon",
    "learning_rate": 0.001,
    "weight_decay": 0.0,
    "batch_size": 16,
    "num_epochs": 4,
    "warmup_steps": 10,
    "decay_fraction": 0.8,
    "crop_fraction": 0.0,
    "negatives": 1.0,
    "average_decay": 0.0,
    "eval_every": 200,
    "print_every": 10,
}
_TRANSFORMER_FINE_TUNING = FINE_TUNING | {
    "optimizer": "adam",
    "learning_rate": 5e-5,
    "weight_decay": 0.01,
    "max_gradient_norm": 1.0,
    "dropout": 0.1,
    "num_epochs": 2,
    "negatives": 0.25,
}
_TRANSFORMER = _TRANSFORMER_FINE_TUNING | {
    "embedding_size": 256,
    "word_pieces": BUNDLED,
    "context_len": 320,
    "question_len": 64,
    "beam_search_size": 0,
    "max_ans_len": 30,
    "learning_rate": 3e-4,
    "negatives": 0.0,
}


def _second_paper(network: str, **preset: Any) -> ModelSpec:
    path = f"gebidaf.models.charbidaf:{network}"
    return ModelSpec(path, RecurrentSettings, _SECOND_PAPER | preset, FINE_TUNING)


# The settings' own defaults are the first paper's.
BUILT_IN = {
    "baseline": ModelSpec(
        "gebidaf.models.baseline:Baseline",
        RecurrentSettings,
        {"hidden_size": 200, "char_cnn": False, "beam_search_size": 1},
        FINE_TUNING,
    ),
    "gebidaf": ModelSpec("gebidaf.models.gebidaf:GEBiDAF", GEBiDAFSettings, {}, FINE_TUNING),
    "bidaf": _second_paper("CharBiDAF", char_cnn=False, learning_rate=0.5, dropout=0.2),
    "charbidaf": _second_paper("CharBiDAF", learning_rate=0.9, dropout=0.3),
    "charbidaf_attention": _second_paper("CharBiDAFAttention", learning_rate=0.99, dropout=0.1),
    "gebidaf_plus": ModelSpec(
        "gebidaf.models.gebidaf_plus:GEBiDAFPlus", GEBiDAFPlusSettings, _GEBIDAF_PLUS, FINE_TUNING
    ),
    "transformer": ModelSpec(
        "gebidaf.models.transformer:Transformer",
        TransformerSettings,
        _TRANSFORMER,
        _TRANSFORMER_FINE_TUNING,
    ),
}
