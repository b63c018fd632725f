"""The `answer` mode: loads the documents, and prints the answers to each question."""

import json
import logging
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from gebidaf.cli import runs
from gebidaf.cli.flags import Command
from gebidaf.cli.terminal import DIM, GREEN, YELLOW, marked, paint, printable
from gebidaf.config import BUNDLED
from gebidaf.documents.collection import Collection
from gebidaf.environment import one_thread_for_each_operation
from gebidaf.errors import InputError
from gebidaf.inference.answer import Answer
from gebidaf.inference.reader import Reader, check_question, check_request

logger = logging.getLogger(__name__)

_STANDARD_INPUT = "-"
_LEAST_SHOWN = 0.005
"""A further answer with less would be printed with a score of 0.00."""


def answer_questions(command: Command, given: dict[str, Any]) -> None:
    min_score = 0 if command.abstain is False and command.min_score is None else command.min_score
    check_request(command.top_k, min_score)
    if command.question is not None:
        check_question(command.question)
    elif command.context_path == _STANDARD_INPUT:
        raise InputError("--context_path=- takes up standard input, so pass --question too")
    collection = collection_of(command)
    one_thread_for_each_operation()
    reader = Reader.load(runs.named_models(command) or BUNDLED, command.weigh_by_f1, **given)
    ask = partial(reader.answer, context=collection, read_all=command.read_all)
    for question in _typed_questions() if command.question is None else [command.question]:
        try:
            answers = ask(question, top_k=command.top_k, min_score=min_score)
            closest = [] if answers else ask(question, min_score=0)
        except InputError as error:
            logger.warning("%s", error)
            continue
        if command.json:
            reply: dict[str, Any] = {"question": question, "answers": list(map(vars, answers))}
            print(json.dumps(reply | {"closest": vars(closest[0])} if closest else reply))
        else:
            least = _LEAST_SHOWN if min_score is None else 0
            shown = answers[:1] + [one for one in answers[1:] if one.score >= least]
            _print_answers(shown, closest, collection)
        sys.stdout.flush()


def collection_of(command: Command) -> Collection:
    if (command.context is None) != bool(command.context_path):
        raise InputError("pass either --context or --context_path")
    if command.index_dir and command.context_path in ("", _STANDARD_INPUT):
        raise InputError("--index_dir needs a file or a folder as --context_path")
    if command.context is not None:
        return Collection(command.context)
    if command.context_path == _STANDARD_INPUT:
        from gebidaf.documents.kinds import MAX_FILE_BYTES
        from gebidaf.documents.loaders import load_document

        content = sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
        return Collection.from_documents([load_document("standard input", content)])
    return Collection.from_path(command.context_path, command.index_dir or None, progress=True)


def _print_answers(
    answers: Sequence[Answer], closest: Sequence[Answer], collection: Collection
) -> None:
    for rank, answer in enumerate(answers, 1):
        details = paint(f"(score {answer.score:.2f}; {_place(answer)})", DIM)
        print(f"{rank}. {paint(answer.text, GREEN)}  {details}")
        print(f"   {marked(collection.texts[answer.passage], answer.start, answer.end, GREEN)}")
    if not answers:
        print("No answer found.")
    for answer in closest:
        print(paint("The closest passage:", YELLOW), paint(f"({_place(answer)})", DIM))
        print(f"   {printable(answer.sentence)}")


def _place(answer: Answer) -> str:
    if answer.source is None:
        return f"{answer.start}-{answer.end}"
    return f"{answer.source}, " + (f"page {answer.page}" if answer.page else f"line {answer.line}")


def _typed_questions() -> Iterator[str]:
    while True:
        if sys.stdin.isatty():
            print("question (Ctrl-D ends)> ", end="", file=sys.stderr, flush=True)
        if not (line := sys.stdin.readline()):
            return
        if line.strip():
            yield line.strip()
