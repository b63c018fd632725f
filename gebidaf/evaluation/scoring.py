"""Predicting for a data file, and scoring a model or ready predictions on one."""

import dataclasses
import logging
from collections.abc import Mapping
from pathlib import Path

from gebidaf.config import BUNDLED_DIR
from gebidaf.data.corpus import Corpus, LabelledCorpus
from gebidaf.documents.collection import Collection
from gebidaf.errors import InputError
from gebidaf.evaluation.assessment import Assessment, best_answers
from gebidaf.evaluation.metrics import score
from gebidaf.evaluation.prediction_files import read_predictions
from gebidaf.formats.datasets import read_dataset
from gebidaf.formats.examples import Dataset
from gebidaf.inference.predictor import Predictor
from gebidaf.inference.reader import Reader, check_question
from gebidaf.outputs import check_output

logger = logging.getLogger(__name__)


def keyed_dataset(data: str | Path | Dataset) -> Dataset:
    dataset = data if isinstance(data, Dataset) else read_dataset(data)
    dataset.check_unique_ids()
    return dataset


def check_askable(dataset: Dataset) -> None:
    for example in dataset.examples:
        try:
            check_question(example.question)
            Collection([example.context])
        except InputError as error:
            raise InputError(
                f"{dataset.path}, {example.place} (id {example.id!r}): {error}"
            ) from None


def check_labelled(dataset: Dataset) -> None:
    for example in dataset.examples:
        if example.answers is None:
            raise InputError(
                f"{dataset.path}, {example.place} (id {example.id!r}) has no answers to score "
                "against; official_eval predicts without them, and --fields=answer=NAME "
                "names an unusual field"
            )


def should_abstain(predictor: Predictor, dataset: Dataset, abstain: bool | None) -> bool:
    if abstain and not predictor.can_abstain:
        raise InputError("this model was not trained on text without answers, and cannot abstain")
    if abstain is not None:
        why = "the abstain flag says so"
    elif not predictor.can_abstain:
        abstain, why = False, "it was not trained on text without answers"
    elif predictor.trained_on_unanswerable:
        abstain, why = True, "it was trained on unanswerable questions"
    else:
        abstain = dataset.allows_no_answer
        why = dataset.why_no_answer or f"{dataset.path} has no unanswerable question"
    logger.info("the model %s abstain: %s", "may" if abstain else "may not", why)
    return abstain


def predict(
    reader: Reader, data: str | Path | Dataset, abstain: bool | None = None
) -> dict[str, str]:
    """Each question's id and answer, which is empty where the model abstains.

    By default it may if it was trained on unanswerable questions, or if the file is SQuAD 2.0.
    """
    dataset, predictor = keyed_dataset(data), reader.predictor
    check_askable(dataset)
    abstain = should_abstain(predictor, dataset, abstain)
    corpus = Corpus((example.question, [example.context]) for example in dataset.examples)
    answers = best_answers(predictor, corpus, predictor.read(corpus, progress=True), abstain)
    pairs = zip(dataset.examples, answers, strict=True)
    return {example.id: answer.text if answer else "" for example, answer in pairs}


def evaluate(
    system: Reader | Mapping[str, str] | str | Path,
    data: str | Path | Dataset,
    abstain: bool | None = None,
    tune_threshold: bool = False,
    report_path: str | Path | None = None,
) -> dict[str, float]:
    """The official scores of a reader, of predictions by id, or of a predictions file.

    `tune_threshold` first sets the no-answer threshold that scores best here, and saves it.
    """
    dataset = keyed_dataset(data)
    check_labelled(dataset)
    if report_path:
        check_output(Path(report_path), "a report")
    examples, extras = dataset.examples, _doubtful_labels(dataset)
    predictions: list[str | None]
    start_chars: list[int | None] = [None] * len(examples)
    if isinstance(system, Reader):
        check_askable(dataset)
        abstain = should_abstain(system.predictor, dataset, abstain)
        if tune_threshold:
            _check_tunable(system.predictor, dataset)
        assessment = Assessment(
            system.predictor, LabelledCorpus(examples), dataset.allows_no_answer
        )
        if tune_threshold:
            extras["threshold"] = _save_threshold(system.predictor, assessment.tuned_threshold())
        answers = assessment.answers(abstain)
        predictions = [answer.text if answer else "" for answer in answers]
        start_chars = [answer.start if answer else None for answer in answers]
        extras |= {"nll": assessment.loss(), "calibration_error": assessment.calibration_error()}
    else:
        predictions = predictions_in_order(system, dataset)
        if missing := predictions.count(None):
            extras["missing"] = missing
    scores = score(examples, predictions, dataset.allows_no_answer) | extras
    if report_path:
        from gebidaf.evaluation.report import write_report

        write_report(Path(report_path), dataset, predictions, start_chars, scores)
    return scores


def predictions_in_order(
    source: Mapping[str, str] | str | Path, dataset: Dataset
) -> list[str | None]:
    """Each question's prediction, or None, from predictions by id or from a predictions file."""
    by_id = source if isinstance(source, Mapping) else read_predictions(Path(source))
    predictions = [by_id.get(example.id) for example in dataset.examples]
    if (missing := predictions.count(None)) == len(predictions):
        example = dataset.examples[0]
        raise InputError(f"no prediction has an id of {dataset.path}, such as {example.id!r}")
    if missing:
        logger.warning("%d questions have no prediction, and score 0", missing)
    return predictions


def _doubtful_labels(dataset: Dataset) -> dict[str, float]:
    """Warns of answers that no span can match, which may not have been read as they were meant."""
    absent = [example for example in dataset.examples if example.answers and not example.span]
    if not absent:
        return {}
    logger.warning(
        "%d of %d questions are scored against answers that are not in their contexts, such as "
        "%.60r at %s (id %r); --mode=check_data lists them",
        len(absent),
        len(dataset.examples),
        next(iter(absent[0].answers or ())),
        absent[0].place,
        absent[0].id,
    )
    return {"answer_not_in_context": len(absent)}


def _check_tunable(predictor: Predictor, dataset: Dataset) -> None:
    folder = predictor.model.folder if predictor.model else None
    if not folder or folder.resolve().is_relative_to(BUNDLED_DIR.resolve()):
        raise InputError("a threshold is tuned for one model of your own; export makes a copy")
    if not predictor.can_abstain or not any(example.unanswerable for example in dataset.examples):
        raise InputError("tuning needs a model that can abstain, and unanswerable questions")


def _save_threshold(predictor: Predictor, threshold: float) -> float:
    model = predictor.model
    assert model and model.folder
    predictor.calibration = dataclasses.replace(predictor.calibration, threshold=threshold)
    model.calibration = predictor.calibration
    model.save_calibration(model.folder)
    logger.info("saved the threshold %.3f in %s", threshold, model.folder)
    return threshold
