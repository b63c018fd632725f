"""Nothing is lost or sent out, and damage gets a clear error."""

import json
import os
import shutil
import subprocess
import sys
import threading
import tracemalloc
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT, TINY
from filelock import FileLock

from gebidaf import InputError, Reader, evaluate, gpus, read_dataset
from gebidaf.config import BUNDLED_DIR, SAMPLE_DIR
from gebidaf.evaluation.prediction_files import read_predictions, write_predictions
from gebidaf.files import read_text
from gebidaf.tensor_files import pack_text, read_tensors, write_tensors
from gebidaf.training.run_folder import RunFolder
from gebidaf.vectors.vocabulary import FILE_NAME, Vocabulary

FORMAT_1 = ROOT / "tests" / "format_1"
OTHER_FILES = {
    "labelled.json": (SAMPLE_DIR / "train.json").read_bytes(),
    "model.json": (FORMAT_1 / "best_checkpoint" / "model.json").read_bytes(),
    "row.json": b'{"question": "Who?", "context": "The cook", "answer": "cook"}',
    "sheet.csv": b"id,question,context,answer\n1,Who?,The cook,cook\n",
    "page.html": b"<!doctype html><title>Mine</title>",
}


def python(script, **environment):
    kept = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
    command = [sys.executable, "-c", script]
    return subprocess.check_output(command, cwd=ROOT, env=kept | environment, text=True)


@pytest.mark.parametrize("name", OTHER_FILES)
def test_no_output_replaces_a_file_of_another_kind(cli, tmp_path, name):
    path = tmp_path / name
    path.write_bytes(OTHER_FILES[name])
    for mode in ("official_eval", "check_data"):
        status, _, err = cli(f"--mode={mode}", "--json_in_path=sample", f"--json_out_path={path}")
        assert status == 2 and "delete it or name another" in err
    with pytest.raises(InputError, match="is not a report"):
        evaluate({read_dataset("sample").examples[0].id: ""}, "sample", report_path=path)
    with pytest.raises(InputError, match="is not predictions"):
        write_predictions(path, {"a": "b"})
    assert path.read_bytes() == OTHER_FILES[name]


@pytest.mark.parametrize("name", ["out.json", "out.csv", "out.json.gz"])
def test_predictions_replace_earlier_predictions(tmp_path, name):
    for answer in ("first", "second"):
        write_predictions(tmp_path / name, {"a": answer})
    assert read_predictions(tmp_path / name) == {"a": "second"}


def test_a_report_and_clean_data_replace_their_own_kind(cli, tmp_path):
    predictions = {example.id: "" for example in read_dataset("sample").examples}
    for _ in range(2):
        assert cli("--mode=check_data", "--json_in_path=sample", "--json_out_path=c.json")[0] == 0
        assert evaluate(predictions, "sample", report_path=tmp_path / "report.html")["total"]


@pytest.mark.parametrize("name", ["metrics.jsonl", "flags.json", "log.txt", "best_checkpoint/x"])
def test_training_leaves_a_folder_that_is_no_run_alone(cli, tmp_path, name):
    path = tmp_path / "mine" / name
    path.parent.mkdir(parents=True)
    path.write_text("my notes\n")
    before = sorted(tmp_path.rglob("*"))
    status, _, err = cli("--train_dir=mine", "--train_path=sample")
    assert status == 2 and "is no run" in err
    assert sorted(tmp_path.rglob("*")) == before and path.read_text() == "my notes\n"


def test_a_run_that_stopped_before_its_first_checkpoint_starts_again(tmp_path):
    run = RunFolder(tmp_path / "run")
    for _ in range(2):
        with run.locked():
            assert run.latest() is None
            (run.path / "metrics.jsonl").write_text("{}\n")


def test_a_lock_is_deleted_only_once_it_is_released(tmp_path, monkeypatch):
    events = []
    release, unlink = FileLock.release, Path.unlink
    monkeypatch.setattr(
        FileLock, "release", lambda *a, **k: (events.append("release"), release(*a, **k))
    )
    monkeypatch.setattr(Path, "unlink", lambda p, **k: (events.append(p.name), unlink(p, **k)))
    with RunFolder(tmp_path / "run").locked():
        pass
    assert events.index("release") < events.index(".lock")
    assert not (tmp_path / "run").exists()


def test_reading_a_small_file_takes_little_memory():
    read_text(SAMPLE_DIR / "dev.json")
    tracemalloc.start()
    read_text(SAMPLE_DIR / "dev.json")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2**23


def test_a_changed_byte_in_a_tensor_file_is_noticed(tmp_path):
    path = tmp_path / "x.safetensors"
    write_tensors(path, {"b": np.arange(4.0), "a": np.float32(2), "c": np.zeros((0, 3))}, {})
    assert read_tensors(path)[0]["b"].tolist() == [0, 1, 2, 3]
    path.write_bytes(path.read_bytes()[:-1] + b"\x07")
    with pytest.raises(InputError, match="checksum"):
        read_tensors(path)


@pytest.mark.parametrize("index", [np.array([255], np.uint8), pack_text('{"model": ')])
def test_a_damaged_vocabulary_is_named(tmp_path, index):
    tensors, header = read_tensors(shutil.copy(FORMAT_1 / FILE_NAME, tmp_path))
    write_tensors(tmp_path / FILE_NAME, tensors | {"index": index}, header | {"of_pieces": True})
    with pytest.raises(InputError, match=f"{FILE_NAME} is damaged"):
        Vocabulary.load(tmp_path)


def test_importing_turns_telemetry_off():
    script = "import gebidaf, json, os; print(json.dumps(dict(os.environ)))"
    environment = json.loads(python(script))
    assert environment["ORT_DISABLE_TELEMETRY"] == environment["HF_HUB_DISABLE_TELEMETRY"] == "1"


class CutShort(BaseHTTPRequestHandler):
    """A hub that promises more bytes than it sends."""

    def do_HEAD(self):
        self.send_response(200)
        for name, value in {"X-Repo-Commit": "a" * 40, "ETag": "b", "Content-Length": 99}.items():
            self.send_header(name, value)
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(b"{")


def test_a_cut_download_from_the_hub_is_an_input_error(tmp_path):
    script = (
        "import time, gebidaf.hub\n"
        "time.sleep = lambda seconds: None\n"
        "try: gebidaf.hub.fetch('hf://some/model', 'config.json')\n"
        "except gebidaf.InputError as error: print(error)"
    )
    with ThreadingHTTPServer(("127.0.0.1", 0), CutShort) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        endpoint = f"http://127.0.0.1:{server.server_port}"
        out = python(script, HF_ENDPOINT=endpoint, HF_HOME=str(tmp_path), HF_HUB_OFFLINE="0")
        server.shutdown()
    assert "config.json could not be downloaded" in out and out.count("\n") == 1


def test_the_gpu_flag_is_refused_without_that_gpu(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setattr("gebidaf.backend.gpu_count", lambda: 0)
    status, _, err = cli("--gpu=0", "--train_path=sample")
    assert status == 2 and "0 can be used" in err
    assert list(tmp_path.iterdir()) == []
    assert cli("--gpu=-1", "--mode=check_data", "--json_in_path=sample")[0] == 0


@pytest.mark.parametrize(("visible", "is_reported"), [("0", True), ("-1", False)])
def test_an_unusable_gpu_is_reported_unless_it_was_hidden(
    monkeypatch, caplog, visible, is_reported
):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    monkeypatch.setattr(gpus, "has_nvidia_gpu", lambda: True)
    gpus.report_unusable_gpu.__wrapped__()
    assert ("present but unusable" in caplog.text) == is_reported


def test_the_library_leaves_the_process_as_it_was(tmp_path):
    script = f"""
import ctypes, logging, os, random
import numpy
os.dup2 = ctypes.CDLL.mallopt = None
import keras, gebidaf
random.seed(1), numpy.random.seed(1)
before = dict(os.environ), random.getstate(), logging.getLogger("gebidaf").level
gebidaf.train({str(tmp_path / "run")!r}, **{TINY!r}, max_steps=1)
added = os.environ.keys() - before[0].keys()
assert added <= {{"TF_FORCE_GPU_ALLOW_GROWTH", "XLA_PYTHON_CLIENT_PREALLOCATE"}}, added
assert (random.getstate(), logging.getLogger("gebidaf").level) == before[1:]
assert numpy.random.random() == numpy.random.RandomState(1).random()
"""
    ours = ("TF_CPP_MIN_LOG_LEVEL", "TF_CPU_ALLOCATOR_USE_BFC")
    environment = {name: value for name, value in os.environ.items() if name not in ours}
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, env=environment, check=True)


def test_the_bundled_reader_is_not_tuned_when_it_is_named_by_its_path():
    reader = Reader.load(BUNDLED_DIR / ".." / BUNDLED_DIR.name)
    with pytest.raises(InputError, match="your own"):
        evaluate(reader, "sample", tune_threshold=True)
