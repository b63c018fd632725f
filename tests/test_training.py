import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from conftest import COMMAND, ROOT, TINY, TOWN, as_flags, metric_rows, write_rows
from filelock import FileLock
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from gebidaf import InputError, Reader, train
from gebidaf.config import Recipe
from gebidaf.inference.loading import load_model
from gebidaf.tensor_files import read_tensors
from gebidaf.training.schedule import learning_rate


def last_checkpoint(folder):
    return read_tensors(max(folder.glob("checkpoint-*")))


def contents(folder):
    return {
        p: p.read_bytes()
        for p in folder.rglob("*")
        if p.is_file() and p.name not in ("log.txt", ".lock")
    }


def stop_after(folder, flags, step, number):
    process = subprocess.Popen(
        [*COMMAND, f"--train_dir={folder}", *flags], stderr=subprocess.DEVNULL
    )
    rows = folder / "metrics.jsonl"
    while process.poll() is None and not (rows.exists() and f'"step": {step},' in rows.read_text()):
        time.sleep(0.002)
    process.send_signal(number)
    return process.wait()


def test_a_killed_and_resumed_run_equals_an_unbroken_one(tmp_path):
    settings = TINY | {
        "max_steps": 150,
        "print_every": 4,
        "save_every": 7,
        "eval_every": 60,
    }
    settings |= {"dropout": 0.3, "word_dropout": 0.1, "average_decay": 0.9, "negatives": 0.5}
    settings |= {"crop_fraction": 0.3, "crop_len": 16, "decay_fraction": 0.5}
    broken, whole = tmp_path / "broken", tmp_path / "whole"
    assert stop_after(broken, as_flags(settings), 24, signal.SIGKILL) == -signal.SIGKILL
    assert stop_after(broken, as_flags(settings), 72, signal.SIGTERM) == 128 + signal.SIGTERM
    assert 72 <= last_checkpoint(broken)[1]["progress"]["step"] < 150
    (broken / ".checkpoint-000000999.safetensors.1.partial").write_bytes(b"half")
    train(broken)
    train(whole, **settings)

    # Plain graphs add their terms in no fixed order, so the last bit may differ.
    for read in (lambda run: last_checkpoint(run)[0], lambda run: load_model(run).weights):
        resumed, unbroken = read(broken), read(whole)
        assert resumed.keys() == unbroken.keys()
        for name in resumed:
            if "heads/bias" not in name:  # a softmax ignores it: Adam moves it by rounding alone
                np.testing.assert_allclose(resumed[name], unbroken[name], atol=2e-5, err_msg=name)
    for key in ("loss", "dev_f1"):
        resumed, unbroken = (
            [r | {"seconds": 0} for r in metric_rows(f, key)] for f in (broken, whole)
        )
        assert resumed == [pytest.approx(row, abs=1e-4) for row in unbroken]
    assert [path.name for path in broken.glob("*checkpoint-*")] == [
        "checkpoint-000000150.safetensors"
    ]


def test_a_short_run_leaves_all_of_its_files(tiny_run):
    assert [(row["step"], row["examples"]) for row in metric_rows(tiny_run)] == [
        (2, 16),
        (4, 32),
        (6, 48),
    ]
    assert [row["step"] for row in metric_rows(tiny_run, "dev_em")] == [6]
    assert json.loads((tiny_run / "flags.json").read_text())["embedding_size"] == 256
    assert "CPU:0" in (tiny_run / "log.txt").read_text().upper()
    table = "vocabulary.safetensors"
    assert (tiny_run / table).samefile(tiny_run / "best_checkpoint" / table)
    tags = EventAccumulator(str(tiny_run)).Reload().Tags()
    assert {f"{s}/{m}" for s in ("train", "dev") for m in ("loss", "F1", "EM")} <= set(
        tags["scalars"]
    )
    assert "dev/example_0" in tags["tensors"]
    assert "dev/attention_0" in tags["images"]
    assert EventAccumulator(str(tiny_run)).Reload().PluginTagToContent("hparams")


@pytest.fixture
def run(tiny_run, tmp_path):
    return shutil.copytree(tiny_run, tmp_path / "run")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"hidden_size": 9}, "hidden_size = 8, not 9"),
        ({"model_name": "gebidaf"}, "model_name = 'baseline', not 'gebidaf'"),
        ({"optimizer": "muon"}, "optimizer"),
        ({"train_path": ROOT / "gebidaf/sample/dev.json"}, "training data = '144 questions"),
    ],
)
def test_another_model_or_other_data_is_refused(run, change, message):
    before = contents(run)
    with pytest.raises(InputError, match=message):
        train(run, **change)
    assert contents(run) == before


def test_a_second_process_is_refused(run):
    with FileLock(run / ".lock"), pytest.raises(InputError, match="another process"):
        train(run)


def test_a_saved_model_is_not_trained_over(run):
    with pytest.raises(InputError, match="--init_from"):
        train(run / "best_checkpoint", **TINY)


def test_a_loss_that_is_not_finite_keeps_the_last_good_checkpoint(run):
    with pytest.raises(InputError, match="not finite at step 8"):
        train(run, max_steps=20, learning_rate=1e36, save_every=1)
    tensors, header = last_checkpoint(run)
    assert header["progress"]["step"] == 6
    assert all(np.isfinite(tensor).all() for tensor in tensors.values())


def test_a_full_disk_leaves_the_checkpoint_whole(run, monkeypatch):
    def full(descriptor):
        if os.fstat(descriptor).st_size > 10_000:
            raise OSError(errno.ENOSPC, "No space left on device")

    before = max(run.glob("checkpoint-*")).read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space left"):
        train(run, max_steps=8)
    assert [path.read_bytes() for path in run.glob("*checkpoint-*")] == [before]


def test_a_newer_format_is_refused_by_name(run):
    path = run / "best_checkpoint" / "model.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 3}))
    with pytest.raises(InputError, match="format version 3"):
        Reader.load(run)


def test_a_budget_in_minutes_becomes_steps_once(tmp_path):
    train(tmp_path, **TINY, minutes=0.15, decay_fraction=0.5)
    progress = last_checkpoint(tmp_path)[1]["progress"]
    assert progress["step"] == progress["total_steps"] > 0
    train(tmp_path, minutes=0.15)
    assert last_checkpoint(tmp_path)[1]["progress"] == progress


def test_learning_rate_schedule():
    recipe = Recipe(learning_rate=2.0, warmup_steps=10, decay_fraction=0.5)
    assert [learning_rate(recipe, step, 100) for step in (1, 10, 51, 76, 100)] == [
        0.2,
        2,
        2,
        1,
        0.04,
    ]


def test_fine_tuning_holds_out_passages_and_follows_long_answers(tiny_run, tmp_path):
    long = " ".join(["word"] * 30)
    rows = [
        {"question": "What?", "context": f"Part {i}: <b>{long}</b>.", "answer": long}
        for i in range(8)
    ]
    path, folder = write_rows(tmp_path / "own.jsonl", rows), tmp_path / "tuned"
    settings = {"init_from": tiny_run, "train_path": path, "xla": False}
    with pytest.raises(InputError, match="hidden_size=8"):
        train(folder, **settings, hidden_size=9)
    assert not folder.exists()
    tuned, parent = (
        load_model(train(folder, **settings, max_steps=1)),
        load_model(tiny_run),
    )
    assert "holding out 1 whole passages of 8" in (folder / "log.txt").read_text()
    assert tuned.reading.max_ans_len == 29
    moves = [np.abs(tuned.weights[name] - weight).max() for name, weight in parent.weights.items()]
    assert 0 < max(moves) < 0.01
    [card] = EventAccumulator(str(folder)).Reload().Tensors("dev/example_0")
    assert b"&lt;b&gt;" in card.tensor_proto.string_val[0]


def test_starter_files_and_glove_in_the_data_folder(tmp_path):
    for split in ("train", "dev"):
        lines = {"context": "the bell is bronze .", "question": "what is it ?", "span": "3 3"}
        for suffix, line in lines.items():
            (tmp_path / f"{split}.{suffix}").write_text(f"{line}\n")
    (tmp_path / "glove.6B.100d.txt").write_text("bell 1 0 0\nbronze 0 1 0\nunseen 0 0 1\n")
    settings = {"model_name": "baseline", "data_dir": tmp_path, "batch_size": 1, "xla": False}
    model = load_model(train(tmp_path / "run", **settings, max_steps=1))
    assert model.architecture.embedding_size == 3
    assert model.vocabulary.table.find("Unseen") == [2]


def test_mixed_precision_learns(tmp_path):
    train(tmp_path, **TINY, mixed_precision=True, max_steps=40, learning_rate=0.01)
    first, last = (row["loss"] for row in metric_rows(tmp_path))
    assert last < first - 0.5


def test_jax_trains_without_tensorflow_and_both_backends_read_the_model_alike(tmp_path):
    settings = TINY | {"model_name": "gebidaf", "xla": True, "max_steps": 40, "learning_rate": 0.01}
    script = f"""
import sys
sys.modules["tensorflow"] = None
import gebidaf
best = gebidaf.train({str(tmp_path)!r}, **{settings!r})
print(gebidaf.Reader.load(best).answer("When was it retired?", {TOWN!r})[0].score)
"""
    environment = os.environ | {"KERAS_BACKEND": "jax"}
    score = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, env=environment)
    first, last = (row["loss"] for row in metric_rows(tmp_path))
    assert last < first - 0.5
    [answer] = Reader.load(tmp_path, xla=False).answer("When was it retired?", TOWN)
    assert answer.score == pytest.approx(float(score), abs=1e-4)
