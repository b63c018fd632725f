"""The settings that all models share, and their defaults. The flags are made from these."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from gebidaf.errors import InputError

BUNDLED = "bundled"
BUNDLED_DIR = Path(__file__).parent / "bundled"
SAMPLE = "sample"
SAMPLE_DIR = Path(__file__).parent / "sample"
# An install copies the checkout's flag files into the package.
RECIPES_DIR = Path(__file__).parent / "recipes"
if not RECIPES_DIR.is_dir():
    RECIPES_DIR = Path(__file__).parents[1] / "experiments"
EXPORT_FORMATS = ("saved_model", "onnx")

MAX_DOCUMENT_CHARS = 10_000_000
MAX_COLLECTION_CHARS = 200_000_000
MAX_QUESTION_CHARS = 10_000
MAX_TOP_K = 1_000
MAX_REQUEST_BYTES = 32 * 2**20


def setting(
    default: Any,
    help: str,
    low: float = 0,
    high: float = math.inf,
    choices: tuple[str, ...] = (),
) -> Any:
    """A dataclass field with what its flag needs: a help text and the legal values."""
    metadata = {"help": help, "low": low, "high": high, "choices": choices}
    return dataclasses.field(default=default, metadata=metadata)


@dataclass(frozen=True)
class Settings:
    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value, rule = getattr(self, field.name), field.metadata
            kind: Any = int | float if field.type is float else field.type
            if not isinstance(value, kind):
                raise InputError(f"{field.name} cannot be {value!r}")
            if not rule:  # a plain field of a user's own model
                continue
            if rule["choices"] and value not in rule["choices"]:
                choices = ", ".join(rule["choices"])
                raise InputError(f"{field.name} must be one of {choices}, not {value!r}")
            if isinstance(value, int | float) and not rule["low"] <= value <= rule["high"]:
                upper = "up" if rule["high"] == math.inf else f"to {rule['high']}"
                raise InputError(f"{field.name} must be from {rule['low']} {upper}, not {value}")


@dataclass(frozen=True)
class Architecture(Settings):
    """What a saved model's weights depend on. Each model adds its own settings in a subclass."""

    model_name: str = setting("gebidaf", "The model.")
    embedding_size: int = setting(100, "Width of the word vectors; a GloVe file sets it.", 1)

    def inputs(self) -> set[str]:
        """What the network wants in a batch beside the tokens and `word_vectors`.

        Any of "characters", "tags", "match_features" and "gaps", or else "pieces" alone.
        """
        return set()


@dataclass(frozen=True)
class Reading(Settings):
    """Windows, decoding and batching. Saved with a model, and free to change afterwards."""

    context_len: int = setting(400, "Tokens per window; longer texts get more windows.", 8, 4096)
    question_len: int = setting(27, "Tokens per question; longer ones lose their middle.", 2, 512)
    beam_search_size: int = setting(5, "Beam; 0 is exact, 1 is two free argmaxes.", 0, 1000)
    max_ans_len: int = setting(15, "Most tokens from an answer's first to its last.", 0, 1024)
    batch_tokens: int = setting(8192, "The most context tokens in a batch, in prediction.", 1)
    fix_typos: bool = setting(False, "Respell unknown question words as the passage has them.")


@dataclass(frozen=True)
class Staging(Settings):
    """How a reader in two stages shares the work. Saved with it, and free to change afterwards."""

    excerpt_len: int = setting(120, "Most tokens that the fast stage hands the careful one.", 8)
    fast_weight: float = setting(0.3, "The fast stage's share in the logits of both.", 0, 1)
    sure_score: float = setting(1.0, "A fast answer with this share of the top score stands.", 0, 1)


@dataclass(frozen=True)
class Runtime(Settings):
    """How this process computes. Not saved with a model."""

    engine: str = setting(
        "auto",
        "What answers; auto is ONNX Runtime for bundled and exported models, else Keras.",
        choices=("auto", "keras"),
    )
    xla: bool = setting(True, "Compile with XLA in training, and in answering on a GPU or JAX.")
    mixed_precision: bool = setting(False, "Train in bfloat16, with float32 weights.")
    strategy: str = setting(
        "auto",
        "Devices to train on; auto is multi_worker if TF_CONFIG is set, else single.",
        choices=("auto", "single", "mirrored", "multi_worker"),
    )
    cpu_replicas: int = setting(1, "Logical CPU devices for the mirrored strategy.", 1, 256)
    part_tokens: int = setting(4096, "On a CPU, the most tokens in one part of a batch.", 1)


@dataclass(frozen=True)
class Sources(Settings):
    """Where examples, word vectors and first weights come from."""

    data_dir: str = setting("data", "Folder of SQuAD and GloVe; absent files are downloaded.")
    fields: str = setting("", "Unusual field names in data files: question=ask,context=body.")
    train_path: str = setting("", "Training file or 'sample'; a,b:3 reads b thrice an epoch.")
    dev_path: str = setting("", "Dev files; without any, passages of train_path are held out.")
    squad_version: str = setting("1.1", "The SQuAD to download.", choices=("1.1", "2.0"))
    glove_path: str = setting("", "GloVe text file, also .gz or .zip.")
    glove_corpus: str = setting("6B", "The GloVe to download.", choices=("6B", "840B"))
    word_pieces: str = setting(
        "", "Take word vectors from this Hugging Face model's or folder's table, or 'bundled'."
    )
    init_from: str = setting("", "Fine-tune this saved model, hf:// model, or 'bundled'.")
    careful: str = setting("", "Put this reader behind the other, as its second stage.")
    teacher: str = setting("", "Also learn this reader's soft labels, which data_dir keeps.")


@dataclass(frozen=True)
class Recipe(Settings):
    """How a model is trained."""

    seed: int = setting(0, "Seeds the weights, the data order and dropout.", 0, 2**31 - 1)
    optimizer: str = setting("adam", "The optimizer.", choices=("adam", "adadelta", "muon"))
    learning_rate: float = setting(0.001, "Peak learning rate.")
    weight_decay: float = setting(0.0, "Decoupled weight decay on matrices.")
    max_gradient_norm: float = setting(5.0, "Clip the gradient to this norm.", 1e-9)
    dropout: float = setting(0.15, "Share of units dropped.", 0, 0.95)
    word_dropout: float = setting(0.0, "Share of the frozen vectors' entries dropped.", 0, 0.95)
    batch_size: int = setting(100, "Examples per step, over all devices.", 1, 65536)
    num_epochs: int = setting(0, "Passes over the data; 0 is no limit.")
    max_steps: int = setting(0, "Steps to train for; 0 is no limit.")
    minutes: float = setting(0.0, "Time budget that the schedule fits itself to; 0 is none.")
    warmup_steps: int = setting(0, "Steps over which the learning rate rises.")
    decay_fraction: float = setting(0.0, "Last share of the steps, with linear decay.", 0, 1)
    average_decay: float = setting(0.0, "Decay of the weight average; 0 is none.", 0, 1)
    crop_fraction: float = setting(0.0, "First share of the steps, on short crops.", 0, 1)
    crop_len: int = setting(64, "Tokens per crop.", 8, 4096)
    negatives: float = setting(0.0, "Windows that hold no answer, per question.", 0, 16)
    retyping: float = setting(0.0, "Share of questions shown as if typed in a hurry.", 0, 1)
    teacher_weight: float = setting(0.5, "The teacher's share in each label.", 0, 1)
    teacher_files: int = setting(0, "The teacher labels only so many first files; 0 is all.")
    tune_fast_stage: bool = setting(True, "Of two stages, fine-tune the fast one too.")
    bucketing: bool = setting(True, "Batch by length; off pads to context_len and question_len.")
    max_buckets: int = setting(8, "Most batch shapes; each takes a compile.", 1, 64)


@dataclass(frozen=True)
class Monitoring(Settings):
    """Logs, evaluations and saves, none of which changes the weights."""

    print_every: int = setting(20, "Steps between log rows.", 1)
    save_every: int = setting(500, "Steps between checkpoints.", 1)
    eval_every: int = setting(500, "Steps between evaluations.", 1)
    keep: int = setting(1, "Checkpoints to keep; 0 keeps all.")
    dev_limit: int = setting(0, "Evaluate on this many evenly spaced dev questions; 0 is all.")
    tune_threshold: bool = setting(False, "Tune the no-answer threshold for F1 on dev.")


@dataclass(frozen=True)
class Config:
    architecture: Architecture
    reading: Reading
    staging: Staging
    runtime: Runtime
    sources: Sources
    recipe: Recipe
    monitoring: Monitoring

    def flat(self) -> dict[str, Any]:
        groups = dataclasses.asdict(self).values()
        return {name: value for group in groups for name, value in group.items()}


@dataclass(frozen=True)
class ModelSpec:
    """What a model says about itself. Reading it loads no backend."""

    network: type | str
    """Its `Network` class, or "module:Class" for one that is imported only when it is built."""
    settings: type[Architecture]
    preset: Mapping[str, Any]
    """Its own defaults for any settings."""
    fine_tuning: Mapping[str, Any]
    """The recipe's defaults when training starts from a saved model."""


LENGTHS = ("num_epochs", "max_steps", "minutes")
SHARED_GROUPS = (Reading, Staging, Runtime, Sources, Recipe, Monitoring)
Group = TypeVar("Group", bound=Settings)


def names_of(*groups: type[Settings]) -> set[str]:
    return {field.name for group in groups for field in dataclasses.fields(group)}


def pick(group: type[Group], values: Mapping[str, Any]) -> Group:
    """One group of settings, from those of `values` that belong to it."""
    return group(**{name: values[name] for name in names_of(group) & values.keys()})
