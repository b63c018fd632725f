import json
import os
import socket
import subprocess
import time

import pytest
from conftest import COMMAND, TINY, as_flags, metric_rows, run_process

from gebidaf import train

SETTINGS = TINY | {"max_steps": 60, "print_every": 1, "save_every": 5, "dropout": 0.0}


def losses(folder):
    return [row["loss"] for row in metric_rows(folder)]


@pytest.fixture(scope="module")
def on_one_device(tmp_path_factory):
    return losses(train(tmp_path_factory.mktemp("one"), **SETTINGS).parent)


def test_a_batch_in_parts_gives_the_same_losses(on_one_device, tmp_path):
    train(tmp_path, **SETTINGS, part_tokens=150)
    assert losses(tmp_path) == pytest.approx(on_one_device, abs=1e-3)


def test_two_logical_devices_give_the_losses_of_one(on_one_device, tmp_path):
    done = run_process(
        *as_flags(SETTINGS),
        f"--train_dir={tmp_path}",
        "--strategy=mirrored",
        "--xla",
        "--cpu_replicas=2",
    )
    assert "CPU:1" in done.stderr
    assert losses(tmp_path) == pytest.approx(on_one_device, abs=1e-3)


def test_two_workers_give_the_losses_of_one_and_resume_after_a_kill(on_one_device, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        cluster = {"worker": [f"127.0.0.1:{server.getsockname()[1]}" for server in (a, b)]}
    workers = []

    def start():
        for index in range(2):
            task = {"cluster": cluster, "task": {"type": "worker", "index": index}}
            command = [*COMMAND, *as_flags(SETTINGS), f"--train_dir={tmp_path / str(index)}"]
            workers.append(
                subprocess.Popen(command, env=os.environ | {"TF_CONFIG": json.dumps(task)})
            )
        return workers[-2:]

    try:
        chief, other = start()
        rows = tmp_path / "0" / "metrics.jsonl"
        while chief.poll() is None and not (rows.exists() and rows.read_text().count("\n") > 11):
            time.sleep(0.002)
        other.kill()
        assert chief.wait(120) == 2
        assert [worker.wait(120) for worker in start()] == [0, 0]
    finally:
        for worker in workers:
            worker.kill()
    assert losses(tmp_path / "0") == pytest.approx(on_one_device, abs=1e-3)
    assert not (tmp_path / "1").exists()
