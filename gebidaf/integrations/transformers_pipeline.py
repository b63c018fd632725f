"""A stand-in for the question-answering pipeline that transformers had until version 4."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from gebidaf.config import BUNDLED
from gebidaf.errors import InputError
from gebidaf.hub import HUB_PREFIX
from gebidaf.inference.answer import Answer
from gebidaf.inference.contexts import rows_of
from gebidaf.inference.loading import Source
from gebidaf.inference.reader import Reader

Result = dict[str, Any] | list[dict[str, Any]]

_TASK = "question-answering"
_OPTIONS = ("top_k", "topk", "max_answer_len", "handle_impossible_answer")
# These set how transformers ran its model. A reader chooses its own windows and batches.
_IGNORED = (
    "align_to_words", "batch_size", "device", "device_map", "doc_stride", "dtype", "framework",
    "max_question_len", "max_seq_len", "num_workers", "padding", "tokenizer", "torch_dtype",
)  # fmt: skip
_ROWS_AT_ONCE = 256
_HUB_NAME = re.compile(r"\w[\w.-]*/[\w.-]+")


class Pipeline:
    def __init__(self, reader: Reader, **defaults: Any) -> None:
        self.reader, self._defaults = reader, _checked(defaults)

    def __call__(self, *inputs: Any, **options: Any) -> Result | list[Result] | Iterator[Result]:
        """One result for one row, a list for several, and an iterator for an iterator."""
        rows = _rows(inputs, options)
        options = self._defaults | _checked(options)
        if isinstance(rows, Iterator):
            batches = iter(lambda: list(islice(rows, _ROWS_AT_ONCE)), [])
            return (result for batch in batches for result in self._results(batch, **options))
        results = self._results(list(rows), **options)
        return results[0] if len(results) == 1 else results

    def _results(
        self,
        rows: list[Any],
        top_k: int = 1,
        max_answer_len: int | None = None,
        handle_impossible_answer: bool = False,
    ) -> list[Result]:
        if max_answer_len is not None and max_answer_len < 1:
            raise InputError(f"max_answer_len must be at least 1, not {max_answer_len}")
        # transformers counts an answer's first token, and a reader only those after it.
        max_ans_len = max_answer_len and max_answer_len - 1

        def ask(some: list[Any], min_score: float | None) -> list[list[Answer]]:
            return self.reader.answer_many(some, top_k, min_score, max_ans_len=max_ans_len)

        found = ask(rows, None if handle_impossible_answer else 0)
        abstained = [number for number, answers in enumerate(found) if not answers]
        closest = dict(zip(abstained, ask([rows[number] for number in abstained], 0), strict=True))
        results: list[Result] = []
        for number, answers in enumerate(found):
            entries = [_entry(answer) for answer in answers or closest[number]]
            if not answers:
                score = 1 - sum(entry["score"] for entry in entries[:1])
                entries = [{"score": score, "start": 0, "end": 0, "answer": ""}, *entries][:top_k]
            results.append(entries[0] if len(entries) == 1 else entries)
        return results


def pipeline(task: Source = _TASK, model: Source | Reader = BUNDLED, **defaults: Any) -> Pipeline:
    """`model` is what `Reader.load` takes, or a Hugging Face name. It may stand for the task."""
    if task != _TASK:
        if model != BUNDLED:
            raise InputError(f"the only task is {_TASK!r}, not {task!r}")
        model = task
    if isinstance(model, str) and _HUB_NAME.fullmatch(model) and not _is_local(model):
        model = HUB_PREFIX + model
    return Pipeline(model if isinstance(model, Reader) else Reader.load(model), **defaults)


def _is_local(name: str) -> bool:
    """A mistyped path below a folder that exists must not be sent to the hub."""
    return Path(name).parent.is_dir()


def _entry(answer: Answer) -> dict[str, Any]:
    return {"score": answer.score, "start": answer.start, "end": answer.end, "answer": answer.text}


def _checked(options: Mapping[str, Any]) -> dict[str, Any]:
    if unknown := options.keys() - {*_OPTIONS, *_IGNORED}:
        raise InputError(f"the pipeline has no option {min(unknown)!r}")
    given = {name: options[name] for name in _OPTIONS if options.get(name) is not None}
    if "topk" in given:
        given.setdefault("top_k", given.pop("topk"))
    return given


def _rows(inputs: tuple[Any, ...], options: dict[str, Any]) -> Iterable[Any]:
    """The rows of any of transformers' call forms. Takes the keywords that held them away."""
    if len(inputs) == 2 and all(isinstance(part, str) for part in inputs):
        return [inputs]
    if not inputs and options.keys() >= {"question", "context"}:
        inputs = ({"question": options.pop("question"), "context": options.pop("context")},)
    elif not inputs:
        inputs = tuple(options.pop(name) for name in ("X", "data") if name in options)
    if not inputs:
        raise InputError("pass a question and a context")
    rows = inputs[0] if len(inputs) == 1 else inputs
    if isinstance(rows, Mapping):
        questions = rows.get("question")
        if not isinstance(questions, list):
            return [rows]
        if isinstance(rows.get("context"), str):
            return [(question, rows["context"]) for question in questions]
    return rows if isinstance(rows, Iterator) else list(rows_of(rows))
