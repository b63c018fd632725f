"""Extractive question answering on TensorFlow 2 and Keras 3.

Names are imported at their first use, so that `import gebidaf` loads no backend.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gebidaf.config import Architecture, setting
    from gebidaf.documents.collection import Collection
    from gebidaf.errors import InputError
    from gebidaf.evaluation.comparison import compare
    from gebidaf.evaluation.scoring import evaluate, predict
    from gebidaf.formats.datasets import read_dataset
    from gebidaf.inference.answer import Answer
    from gebidaf.inference.export import export
    from gebidaf.inference.reader import Reader
    from gebidaf.integrations.transformers_pipeline import pipeline
    from gebidaf.models.network import Network
    from gebidaf.models.registry import register_model
    from gebidaf.training.session import train

# These libraries report their use to their makers unless told otherwise before they load.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

__version__ = "0.4.0"
__all__ = [
    "Answer",
    "Architecture",
    "Collection",
    "InputError",
    "Network",
    "Reader",
    "compare",
    "evaluate",
    "export",
    "pipeline",
    "predict",
    "read_dataset",
    "register_model",
    "setting",
    "train",
]
_HOMES = {
    "Answer": "inference.answer",
    "Architecture": "config",
    "Network": "models.network",
    "register_model": "models.registry",
    "setting": "config",
    "Collection": "documents.collection",
    "InputError": "errors",
    "Reader": "inference.reader",
    "compare": "evaluation.comparison",
    "evaluate": "evaluation.scoring",
    "export": "inference.export",
    "pipeline": "integrations.transformers_pipeline",
    "predict": "evaluation.scoring",
    "read_dataset": "formats.datasets",
    "train": "training.session",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'gebidaf' has no attribute {name!r}")
    return getattr(import_module(f"gebidaf.{_HOMES[name]}"), name)
