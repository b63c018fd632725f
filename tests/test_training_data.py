"""Several files with weights, retyped questions, and a teacher's soft labels."""

import random

import numpy as np
import pytest
from conftest import TINY, TOWN, metric_rows, write_rows

from gebidaf import InputError, train
from gebidaf.config import SAMPLE_DIR
from gebidaf.data.batches import Batcher
from gebidaf.data.curriculum import Curriculum
from gebidaf.data.retyping import retyped
from gebidaf.models.registry import configure
from gebidaf.training import teacher
from gebidaf.training.first_model import first_model
from gebidaf.training.training_data import gather

ROW = {"question": "When was the ferry retired?", "context": TOWN, "answer": "1974"}


def curriculum(**settings):
    config = configure(TINY | settings)
    data = gather(config)
    model = first_model(config, data, None)
    batcher = Batcher(data.train, model.vocabulary, model.architecture, 27, model.null_token)
    return Curriculum(data.train, batcher, config, data.soft_labels)


def questions_of_an_epoch(course):
    return np.concatenate([plan.windows["question"] for plan in course.first_epoch(False)])


def test_a_weight_is_how_often_an_epoch_shows_a_file(tmp_path):
    path = write_rows(tmp_path / "own.jsonl", [ROW])
    counts = np.bincount(questions_of_an_epoch(curriculum(train_path=f"sample:0.5,{path}:3")))
    assert counts[-1] == 3
    assert counts[:-1].max() == 1
    assert 0.35 < counts[:-1].mean() < 0.65
    with pytest.raises(InputError, match="weight of sample"):
        curriculum(train_path="sample:0")


def test_each_dev_file_is_scored_and_counts_the_same(tmp_path):
    dev = [SAMPLE_DIR / "dev.json", write_rows(tmp_path / "own,1.jsonl", [ROW])]
    assert len(gather(configure(TINY | {"dev_path": str(dev[1])})).dev) == 1
    dev[1] = dev[1].rename(tmp_path / "own.jsonl")
    train(tmp_path / "run", **TINY | {"dev_path": dev}, max_steps=1)
    [row] = metric_rows(tmp_path / "run", "dev_f1")
    assert row["dev_f1"] == pytest.approx((row["dev_f1/dev.json"] + row["dev_f1/own.jsonl"]) / 2)


def test_retyping_shows_its_share_of_questions_in_a_hurried_form():
    course = curriculum(retyping=0.5)
    assert 0.35 < np.mean(questions_of_an_epoch(course) >= len(course.corpus)) < 0.65
    rng = random.Random(0)
    forms = {retyped("What didn't the Ferry carry?", rng) for _ in range(200)}
    assert {"what didnt the ferry carry?", "didn't ferry carry?"} < forms
    assert all("didn" in form or "n't" in form or "nt" in form or "did" in form for form in forms)


def test_soft_labels_are_computed_once_and_mixed_with_the_gold_ones(tmp_path, monkeypatch):
    path = write_rows(tmp_path / "own.jsonl", [ROW | {"answer": "bronze"}])  # a wrong label
    settings = {"train_path": str(path), "teacher": "bundled:fast", "data_dir": str(tmp_path)}
    curriculum(**settings)
    monkeypatch.setattr(teacher, "load_predictor", None)
    course = curriculum(**settings, teacher_weight=0.75, context_len=16)
    [plan] = course.first_epoch(False)
    targets = course.part(plan, 1, 0, 1, 4)["context_targets"][0, :, 0]
    year, bronze = np.array([6, 13]) - plan.windows["first_token"][0]
    assert targets.sum() == pytest.approx(1, abs=1e-3)
    assert targets[bronze] == pytest.approx(0.25, abs=0.03)
    assert targets[year] > 0.6


def test_files_beyond_the_teachers_keep_their_gold_labels(tmp_path):
    path = write_rows(tmp_path / "own.jsonl", [ROW | {"answer": "bronze"}])
    settings = {"train_path": f"{path},{path}", "teacher": "bundled:fast", "teacher_files": 1}
    course = curriculum(**settings, data_dir=str(tmp_path))
    [plan] = course.first_epoch(False)
    at_bronze = course.part(plan, 1, 0, 1, 4)["context_targets"][:2, 13, 0]
    assert at_bronze[np.argsort(plan.windows["question"])] == pytest.approx([0.5, 1], abs=0.03)
