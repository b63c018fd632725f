"""A run's record stays true when its command is repeated with other settings."""

import json
import shutil

import pytest

from gebidaf import InputError, train
from gebidaf.inference.loading import load_model


@pytest.fixture
def run(tiny_run, tmp_path):
    return shutil.copytree(tiny_run, tmp_path / "run")


def record(run):
    return [path.read_bytes() for path in (run / "flags.json", *run.glob("checkpoint-*"))]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"learning_rate": 0.5}, "0.5 would never be used"),
        ({"max_steps": 3}, "3 would never be used"),
        ({"seed": 1, "max_steps": 9}, "seed = 0, not 1"),
        ({"init_from": "bundled"}, "init_from = '', not 'bundled'"),
    ],
)
def test_a_setting_that_would_not_be_used_is_refused(run, change, message):
    before = record(run)
    with pytest.raises(InputError, match=message):
        train(run, xla=False, **change)
    assert record(run) == before


def test_a_finished_run_is_left_as_it_is(run):
    before = record(run)
    assert train(run, print_every=1) == run / "best_checkpoint"
    assert record(run) == before


def test_a_change_is_recorded_with_its_step(run):
    train(run, xla=False, max_steps=7, learning_rate=0.5)
    flags = json.loads((run / "flags.json").read_text())
    assert flags["learning_rate"] == 0.5
    assert {change["setting"] for change in flags["changes"]} == {"max_steps", "learning_rate"}
    assert {"step": 6, "setting": "max_steps", "from": 6, "to": 7} in flags["changes"]


def test_parents_are_told_apart_by_more_than_their_last_name(run, tmp_path):
    other = load_model(run)
    other.weights = {name: weight + 1 for name, weight in other.weights.items()}
    other.save(tmp_path / "other" / "best_checkpoint")
    child, settings = tmp_path / "child", {"train_path": "sample", "max_steps": 1, "xla": False}
    train(child, init_from=run / "best_checkpoint", dev_path="sample", **settings)
    before = record(child)
    for same_parent in (lambda: run, lambda: run.rename(tmp_path / "moved")):
        train(child, init_from=same_parent(), **settings)
        with pytest.raises(InputError, match="init_from"):
            train(child, init_from=tmp_path / "other" / "best_checkpoint", **settings)
    assert record(child) == before
