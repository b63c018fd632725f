"""A Hugging Face model here against the same model under PyTorch: logits, F1 and training speed.

python -m benchmarks.transformer_parity data/dev-v1.1.json [--model NAME] [--questions 500]
"""

import argparse
from collections.abc import Sequence
from statistics import median
from typing import Any

import numpy as np

from benchmarks import peers, training
from benchmarks.timing import isolated, seconds
from gebidaf import Reader, read_dataset
from gebidaf.data.corpus import Corpus
from gebidaf.evaluation.metrics import score
from gebidaf.formats.examples import Example
from gebidaf.training.training_data import evenly

_QUESTION, _CONTEXT = "When was the ferry retired?", "The old ferry was retired in 1974"
_ROWS, _PIECES = 16, 128


def ours(name: str, examples: Sequence[Example]) -> tuple[np.ndarray, float]:
    reader = Reader.load(f"hf://{name}")
    [evidence] = reader.predictor.read(Corpus([(_QUESTION, [_CONTEXT])]))
    found = reader.answer_many([(one.question, one.context) for one in examples], min_score=0)
    return evidence.token_logits(), score(examples, [one[0].text for one in found], False)["f1"]


def _torch_model(name: str) -> Any:
    from transformers import AutoModelForQuestionAnswering

    return AutoModelForQuestionAnswering.from_pretrained(name)


def torch_logits(name: str) -> np.ndarray:
    """Over the null's, for a context in which each word is one piece."""
    from transformers import AutoTokenizer

    encoded = AutoTokenizer.from_pretrained(name)(_QUESTION, _CONTEXT, return_tensors="pt")
    outputs = _torch_model(name).eval()(**encoded)
    logits = np.stack([one[0].detach().numpy() for one in outputs.to_tuple()])
    return logits[:, np.array(encoded.sequence_ids()) == 1] - logits[:, :1]


def torch_step_seconds(name: str) -> float:
    """With the word table frozen, as ours is."""
    import torch

    model = _torch_model(name).train()
    model.get_input_embeddings().requires_grad_(False)
    optimizer = torch.optim.AdamW([one for one in model.parameters() if one.requires_grad], 5e-5)
    ids, labels = torch.randint(1000, 9000, (_ROWS, _PIECES)), torch.full((_ROWS,), 20)

    def step() -> None:
        model(ids, start_positions=labels, end_positions=labels).loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()

    return median([seconds(step) for _ in range(5)][1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dev_path")
    parser.add_argument("--model", default="deepset/tinyroberta-squad2")
    parser.add_argument("--questions", type=int, default=500)
    options = parser.parse_args()
    name, examples = (
        options.model,
        evenly(read_dataset(options.dev_path).examples, options.questions),
    )
    logits, f1 = isolated(ours, name, examples)
    print(f"largest gap in logits: {np.abs(logits - isolated(torch_logits, name)).max():.1e}")
    print(f"F1: {f1:.2f} here, {isolated(peers.figures, name, examples)['f1']:.2f} under PyTorch")
    settings = {"init_from": f"hf://{name}", "train_path": options.dev_path, "batch_size": _ROWS}
    here = isolated(training.step_seconds, settings | {"context_len": 48}, _PIECES)
    there = isolated(torch_step_seconds, name)
    print(f"windows/s in training: {_ROWS / here:.1f} here, {_ROWS / there:.1f} under PyTorch")


if __name__ == "__main__":
    main()
