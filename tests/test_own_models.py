import json
import shutil
import subprocess
import sys

import pytest
from conftest import ROOT, TOWN, metric_rows, run_process

import gebidaf
from gebidaf.backend import keras
from gebidaf.models.network import build_network
from gebidaf.models.registry import configure

PLUGIN = f"--plugin={ROOT / 'examples' / 'own_model.py'}"
ASK = ("--mode=answer", "--question=What is the bell made of?", f"--context={TOWN}", "--json")


def test_the_example_trains_resumes_and_answers_in_a_new_process(cli, tmp_path):
    flags = [PLUGIN, "--model_name=own_model", "--train_path=sample", "--dev_path=sample"]
    flags += ["--num_heads=3", "--hidden_size=8", "--learning_rate=0.02", "--print_every=5"]
    assert cli(*flags, "--max_steps=10", "--experiment_name=broken")[0] == 0
    assert cli(PLUGIN, "--max_steps=20", "--experiment_name=broken", "--noxla")[0] == 0
    assert cli(*flags, "--max_steps=20", "--experiment_name=whole", "--noxla")[0] == 0
    run = tmp_path / "experiments" / "whole"
    broken, whole = (
        [r["loss"] for r in metric_rows(run.with_name(n))] for n in ("broken", "whole")
    )
    assert broken == pytest.approx(whole, abs=0.25)  # XLA draws other dropout masks.
    assert whole[-1] < whole[0] - 1
    assert json.loads((run / "flags.json").read_text())["num_heads"] == 3
    assert "MultiHeadAttention" in (run / "log.txt").read_text()

    here = json.loads(cli(PLUGIN, *ASK, f"--ckpt_load_dir={run}")[1])["answers"][0]
    there = json.loads(run_process(PLUGIN, *ASK, f"--ckpt_load_dir={run}").stdout)["answers"][0]
    assert (there["text"], there["score"]) == (here["text"], pytest.approx(here["score"], abs=1e-5))
    without = run_process(*ASK, f"--ckpt_load_dir={run}")
    assert (without.returncode, without.stderr.count("\n")) == (2, 1)
    assert "no model 'own_model'" in without.stderr


def test_a_network_is_a_keras_model_with_a_config():
    network = build_network(configure({"model_name": "baseline", "hidden_size": 4}).architecture)
    twin = type(network).from_config(network.get_config())
    assert isinstance(twin, keras.Model)
    assert twin.named_variables().keys() == network.named_variables().keys()
    assert twin.architecture == network.architecture


def test_a_model_cannot_take_a_name_that_is_in_use():
    with pytest.raises(gebidaf.InputError, match="built-in"):
        gebidaf.register_model("gebidaf")
    with pytest.raises(gebidaf.InputError, match="unknown setting: speed"):
        gebidaf.register_model("mine", preset={"speed": 1})


def test_a_flag_added_to_flags_py_works(tmp_path):
    for name in ("main.py", "flags.py"):
        shutil.copy(ROOT / name, tmp_path)
    (tmp_path / "gebidaf").symlink_to(ROOT / "gebidaf")
    with (tmp_path / "flags.py").open("a") as file:
        file.write('flags.DEFINE_integer("mine", 1, "My own.")\n')
    with (tmp_path / "main.py").open("a") as file:
        file.write("    print(FLAGS.is_parsed() and FLAGS.mine)\n")
    command = [sys.executable, tmp_path / "main.py", "--mode=check_data", "--json_in_path=sample"]
    assert subprocess.check_output([*command, "--mine=7"], text=True).endswith("}\n7\n")
    assert "My own." in subprocess.check_output([*command, "--help"], text=True)
