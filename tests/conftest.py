import gc
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from gebidaf.config import SAMPLE_DIR

gc.set_threshold(100_000)  # as the command does: tracing is much quicker
os.environ["HF_HUB_OFFLINE"] = "1"
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=150
)
settings.load_profile("seeded")

ROOT = Path(__file__).parents[1]
COMMAND = [sys.executable, str(ROOT / "main.py")]
TOWN = "The old ferry was retired in 1974. Its bell is made of bronze. It hangs in the town hall."

# The smallest model, with no compiling, for tests of everything round the network.
TINY = {
    "model_name": "baseline",
    "hidden_size": 8,
    "word_pieces": "bundled",
    "train_path": "sample",
    "dev_path": "sample",
    "batch_size": 8,
    "xla": False,
}


def as_flags(settings):
    return [f"--{name}={value}" for name, value in settings.items()]


def run_process(*arguments, **options):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)


def metric_rows(folder, key="loss"):
    rows = map(json.loads, (Path(folder) / "metrics.jsonl").read_text().splitlines())
    return [row for row in rows if key in row]


def write_rows(path, rows):
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return path


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs the command in this process, in an empty folder, and returns (status, out, err)."""
    from gebidaf.cli import main

    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        try:
            main([str(argument) for argument in arguments])
            status = 0
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def reader():
    from gebidaf import Reader

    return Reader.load(xla=False)


@pytest.fixture(scope="session")
def sample():
    from gebidaf import read_dataset

    return read_dataset(SAMPLE_DIR / "train.json").examples


@pytest.fixture(scope="session")
def tiny_run(tmp_path_factory):
    """A finished run, which tests must not change."""
    from gebidaf import train

    folder = tmp_path_factory.mktemp("runs") / "tiny"
    train(folder, **TINY, max_steps=6, print_every=2)
    return folder


@pytest.fixture(scope="session", params=["chromium", "firefox"])
def browser(request):
    from browsers import BROWSERS

    with BROWSERS[request.param]() as driver:
        yield driver
