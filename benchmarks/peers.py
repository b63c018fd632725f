"""SQuAD transformers from text to answers, under PyTorch and under ONNX Runtime in int8."""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.timing import Figures, median_ms, seconds
from gebidaf.evaluation.metrics import score
from gebidaf.formats.examples import Example
from gebidaf.inference.decoding import Evidence, WindowLogits, decode

NAMES = {
    "DistilBERT": "distilbert/distilbert-base-cased-distilled-squad",
    "tinyroberta": "deepset/tinyroberta-squad2",
    "roberta-base": "deepset/roberta-base-squad2",
}
_BATCH = 8
Forward = Callable[[np.ndarray, np.ndarray], Sequence[np.ndarray]]


def figures(name: str, examples: Sequence[Example], int8: bool = False) -> Figures:
    from transformers import AutoModelForQuestionAnswering, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModelForQuestionAnswering.from_pretrained(name, return_dict=False).eval()
    forward = _quantised(model) if int8 else _eager(model)
    texts: dict[tuple[str, str], str] = {}

    def ask_many(pairs: Sequence[tuple[str, str]]) -> None:
        pairs = sorted(pairs, key=lambda pair: len(pair[0]) + len(pair[1]))  # for little padding
        for first in range(0, len(pairs), _BATCH):
            batch = pairs[first : first + _BATCH]
            texts.update(zip(batch, _answers(tokenizer, forward, batch), strict=True))

    pairs = [(example.question, example.context) for example in examples]
    ask_many(pairs[:_BATCH])
    one = median_ms(lambda question, context: ask_many([(question, context)]), examples[::5])
    return {
        "questions_per_second": len(pairs) / seconds(ask_many, pairs),
        "one_ms": one,
        "f1": score(examples, [texts[pair] for pair in pairs], False)["f1"],
    }


def _answers(tokenizer: Any, forward: Forward, pairs: Sequence[tuple[str, str]]) -> list[str]:
    encoded = tokenizer(
        *map(list, zip(*pairs, strict=True)),
        padding=True,
        truncation="only_second",
        max_length=512,
        return_offsets_mapping=True,
        return_tensors="np",
    )
    logits = np.stack(forward(encoded["input_ids"], encoded["attention_mask"]), 1)
    texts = []
    for row, (_, context) in enumerate(pairs):
        tokens = [index for index, side in enumerate(encoded.sequence_ids(row)) if side == 1]
        [span] = decode(Evidence([WindowLogits(0, logits[row][:, tokens])], False), 1, 30, 0)
        offsets = encoded["offset_mapping"][row][tokens]
        texts.append(context[offsets[span.start_position, 0] : offsets[span.end_position, 1]])
    return texts


def _eager(model: Any) -> Forward:
    import torch

    def forward(ids: np.ndarray, mask: np.ndarray) -> list[np.ndarray]:
        with torch.inference_mode():
            return [logits.numpy() for logits in model(torch.tensor(ids), torch.tensor(mask))]

    return forward


def _quantised(model: Any) -> Forward:
    import onnxruntime
    import torch
    from onnxruntime.quantization import quantize_dynamic

    names = ["ids", "mask"]
    example = torch.ones(2, 8, dtype=torch.int64), torch.ones(2, 8, dtype=torch.int64).tril(6)
    model.set_attn_implementation("eager")
    with tempfile.TemporaryDirectory() as folder:
        full, small = Path(folder, "full.onnx"), Path(folder, "small.onnx")
        axes = {name: {0: "batch", 1: "tokens"} for name in names}
        torch.onnx.export(model, example, full, input_names=names, dynamic_axes=axes, dynamo=False)
        # Without VNNI, products of full-range weights saturate, which costs nine points of F1.
        quantize_dynamic(full, small, per_channel=True, reduce_range=True)
        session = onnxruntime.InferenceSession(small)
    return lambda *inputs: session.run(None, dict(zip(names, inputs, strict=True)))
