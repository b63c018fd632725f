"""One function for each mode. Each imports what it needs, so that the light ones start at once."""

import json
import logging
import random
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gebidaf
from gebidaf.cli import runs
from gebidaf.cli.flags import Command
from gebidaf.cli.terminal import GREEN, YELLOW, marked, paint, printable
from gebidaf.config import BUNDLED, Architecture, Sources, pick
from gebidaf.errors import InputError, require
from gebidaf.files import read_json, write_json
from gebidaf.outputs import check_output

if TYPE_CHECKING:
    from gebidaf.formats.examples import Dataset

logger = logging.getLogger(__name__)
Given = dict[str, Any]


def train(command: Command, given: Given) -> None:
    """train, or resume the run that is in the folder"""
    if command.ckpt_load_dir:
        raise InputError("training does not read ckpt_load_dir; to fine-tune, pass --init_from")
    name = (
        "fine_tuned" if given.get("init_from") else given.get("model_name", Architecture.model_name)
    )
    print(gebidaf.train(runs.named_run(command) or runs.EXPERIMENTS / name, **given))


def official_eval(command: Command, given: Given) -> None:
    """write an answer for each question of json_in_path to json_out_path"""
    from gebidaf.evaluation.prediction_files import write_predictions
    from gebidaf.evaluation.scoring import check_askable

    path = Path(command.json_out_path or "predictions.json")
    dataset = _dataset(command, given)
    check_askable(dataset)
    check_output(path, "predictions", dataset.path)
    reader = gebidaf.Reader.load(runs.models_to_score(command), command.weigh_by_f1, **given)
    write_predictions(path, gebidaf.predict(reader, dataset, command.abstain))
    logger.info("wrote %d answers to %s", len(dataset.examples), path)


def evaluate(command: Command, given: Given) -> None:
    """score a model, or predictions_path, on json_in_path"""
    from gebidaf.evaluation.scoring import check_labelled

    dataset, tune = _dataset(command, given), given.get("tune_threshold", False)
    check_labelled(dataset)
    if command.report_path:
        check_output(Path(command.report_path), "a report")
    if command.predictions_path and (runs.named_models(command) or tune):
        raise InputError("eval scores either predictions_path or a model, not both")
    system = command.predictions_path or gebidaf.Reader.load(
        runs.models_to_score(command), command.weigh_by_f1, **given
    )
    print(json.dumps(gebidaf.evaluate(system, dataset, command.abstain, tune, command.report_path)))


def compare(command: Command, given: Given) -> None:
    """compare two runs on json_in_path: settings, F1 with an interval, and wins"""
    from gebidaf.cli.compare import print_comparison, two_systems

    first, second = two_systems(command)
    comparison = gebidaf.compare(first, second, _dataset(command, given), command.abstain, **given)
    print_comparison(comparison, [str(first), str(second)], command.json)


def show_examples(command: Command, given: Given) -> None:
    """show ten dev examples with their gold and predicted spans"""
    from gebidaf.evaluation.metrics import mark
    from gebidaf.inference.loading import model_folder
    from gebidaf.training.training_data import dev_examples

    models = runs.models_to_score(command)
    if command.json_in_path:
        examples = _dataset(command, given).trainable
    else:
        flags = model_folder(models[0]).parent / "flags.json"
        usual = (
            read_json(flags)
            if flags.exists()
            else {"dev_path": "sample"}
            if models == [BUNDLED]
            else {}
        )
        if "data_dir" in given:
            usual |= {"train_path": "", "dev_path": ""}
        examples = dev_examples(pick(Sources, usual | given))
    examples = random.Random(given.get("seed")).sample(examples, min(10, len(examples)))
    reader = gebidaf.Reader.load(models, command.weigh_by_f1, **given)
    may_abstain = reader.predictor.trained_on_unanswerable or any(e.unanswerable for e in examples)
    pairs = [(example.question, example.context) for example in examples]
    found = reader.answer_many(pairs, min_score=None if may_abstain else 0)
    for example, answers in zip(examples, found, strict=True):
        context, span = example.context, example.span
        prediction = answers[0].text if answers else ""
        exact, f1 = mark(prediction, example.answers or (), may_abstain)
        whole = len(context) < 3000
        print(
            "CONTEXT:  ",
            marked(context, *span, GREEN, whole) if span else printable(context[:3000]),
        )
        print("QUESTION: ", printable(example.question))
        print("GOLD:     ", paint(" | ".join(example.answers or ["(no answer)"]), GREEN))
        for best in answers:
            print("PREDICTED:", marked(context, best.start, best.end, YELLOW))
        score = f"score {answers[0].score:.2f}" if answers else "(no answer predicted)"
        print(f"SCORES:    F1 {f1:.2f}, EM {exact:.0f}, {score}\n")


def answer(command: Command, given: Given) -> None:
    """answer a question from context or context_path"""
    from gebidaf.cli.answer import answer_questions

    answer_questions(command, given)


def check_data(command: Command, given: Given) -> None:
    """read json_in_path as training would, and report repairs and skips"""
    from gebidaf.formats.inspection import as_squad, summarise

    dataset = _dataset(command, given)
    if command.json_out_path:
        check_output(Path(command.json_out_path), "clean data", dataset.path)
        write_json(Path(command.json_out_path), as_squad(dataset))
    print(json.dumps(summarise(dataset), indent=2))


def serve(command: Command, given: Given) -> None:
    """serve the HTTP API and a web page"""
    require("serve", "cachetools", "fastapi", "uvicorn")
    from gebidaf.serving.server import listening, run
    from gebidaf.serving.store import DocumentSet

    with listening(command.host, command.port) as socket:
        served = DocumentSet({})
        if command.context_path or command.context is not None:
            from gebidaf.cli.answer import collection_of

            served = DocumentSet.from_collection(collection_of(command), Path(command.context_path))
        allowed_hosts = command.allowed_hosts.replace(",", " ").split()
        run(_reader(command, given), socket, served, allowed_hosts)


def export(command: Command, given: Given) -> None:
    """write a SavedModel or an ONNX model to export_dir"""
    source, *others = runs.named_models(command) or [BUNDLED]
    if others:
        raise InputError("export takes one model; export each member, and name them all to load")
    logger.info("model: %s", source)
    print(
        gebidaf.export(command.export_dir, source, command.export_format, command.quantise, **given)
    )


def _dataset(command: Command, given: Given) -> "Dataset":
    from gebidaf.formats.datasets import read_dataset

    if not command.json_in_path:
        raise InputError(f"--mode={command.mode} needs --json_in_path")
    dataset = read_dataset(command.json_in_path, given.get("fields", ""))
    dataset.check_unique_ids()
    return dataset.class_half() if command.class_half else dataset


def _reader(command: Command, given: Given) -> "gebidaf.Reader":
    return gebidaf.Reader.load(runs.named_models(command) or BUNDLED, command.weigh_by_f1, **given)


MODES: dict[str, Callable[[Command, Given], None]] = {
    "train": train,
    "official_eval": official_eval,
    "eval": evaluate,
    "compare": compare,
    "show_examples": show_examples,
    "answer": answer,
    "check_data": check_data,
    "serve": serve,
    "export": export,
}
