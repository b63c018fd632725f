"""A teacher's soft labels for training files: computed once, and kept in `data_dir`."""

import hashlib
import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from gebidaf.config import Config
from gebidaf.data.corpus import Corpus
from gebidaf.data.soft_labels import SoftLabels
from gebidaf.formats.examples import Example, fingerprint
from gebidaf.inference.loading import load_model, load_predictor
from gebidaf.inference.predictor import Predictor
from gebidaf.inference.saved import Model, TwoStageModel
from gebidaf.tensor_files import read_tensors, write_tensors

logger = logging.getLogger(__name__)

_KEPT_TOKENS = 24
_QUESTIONS_AT_ONCE = 20_000


def soft_labels(config: Config, files: Sequence[Sequence[Example]]) -> SoftLabels:
    """The labels of the files' examples, in their order. Commas make the teacher an ensemble."""
    names = config.sources.teacher.split(",")
    digest = "".join(_digest(load_model(name)) for name in names)
    teacher, parts = None, []
    for examples in files:
        key = hashlib.sha256(f"{digest} {fingerprint(examples)}".encode()).hexdigest()[:24]
        path = Path(config.sources.data_dir, "soft_labels", f"{key}.safetensors")
        if not path.exists():
            logger.info("the teacher reads %d questions, for %s", len(examples), path)
            settings = {"engine": config.runtime.engine, "xla": config.runtime.xla}
            teacher = teacher or load_predictor(names, False, settings)
            write_tensors(path, _label(teacher, examples), {"has_null": teacher.can_abstain})
        parts.append(read_tensors(path))
    positions, logits = (
        np.concatenate([tensors[name] for tensors, _ in parts]) for name in ("positions", "logits")
    )
    return SoftLabels(positions, logits, parts[0][1]["has_null"])


def _digest(model: Model) -> str:
    if isinstance(model, TwoStageModel):
        return f"{model.staging} {_digest(model.fast)} {_digest(model.careful)}"
    digest = hashlib.sha256(f"{model.reading} {model.calibration.token_temperature}".encode())
    for name in sorted(model.weights):
        digest.update(np.ascontiguousarray(model.weights[name]).data)
    return digest.hexdigest()


def _label(teacher: Predictor, examples: Sequence[Example]) -> dict[str, np.ndarray]:
    """Each question's likeliest starts and ends, at the teacher's own temperature."""
    positions = np.zeros((len(examples), 2, _KEPT_TOKENS), np.int32)
    logits = np.zeros(positions.shape, np.float16)
    for first in range(0, len(examples), _QUESTIONS_AT_ONCE):
        some = examples[first : first + _QUESTIONS_AT_ONCE]
        corpus = Corpus((example.question, [example.context]) for example in some)
        for row, evidence in enumerate(teacher.read(corpus, progress=True), first):
            all_logits = evidence.token_logits(_KEPT_TOKENS) / teacher.calibration.token_temperature
            positions[row] = np.argpartition(all_logits, -_KEPT_TOKENS)[:, -_KEPT_TOKENS:]
            logits[row] = all_logits[[[0], [1]], positions[row]]
    return {"positions": positions, "logits": logits}
