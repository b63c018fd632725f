import io
import json
import shlex
import shutil
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import pytest
from conftest import ROOT, TOWN, write_rows

from gebidaf import InputError, __version__
from gebidaf.cli.flags import MODE_NAMES, parse
from gebidaf.cli.help import _USAGES
from gebidaf.config import SAMPLE_DIR
from gebidaf.models.registry import configure
from gebidaf.training.schedule import check_recipe

BELL = "--question=What is the bell made of?"


def test_help_and_check_data_load_no_backend():
    script = """
import sys
from gebidaf.cli import main
main(["--help"])
main(["--mode=check_data", "--json_in_path=sample"])
assert not {"tensorflow", "keras", "jax", "nltk"} & sys.modules.keys()
"""
    out = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True)
    assert all(word in out for word in (*MODE_NAMES, "--max_gradient_norm", '"questions": 36'))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--mode=fly"], "mode must be one of"),
        (["--hiden_size=3"], "Did you mean: hidden_size"),
        (["--batch_size=many"], "batch_size"),
        (["--dropout=2"], "dropout must be from 0 to 0.95"),
        (["--decay_fraction=0.5"], "need num_epochs"),
        (["--model_name=gebidaf_plus", "--nogate"], "gebidaf_plus has no setting gate"),
        (["--plugin=absent.py"], "no Python file"),
        (["train"], "unexpected argument"),
        (["--flagfile=absent"], "cannot read absent"),
        (["--train_path=absent.json"], "cannot read absent.json"),
        (["--mode=eval"], "needs --json_in_path"),
        (["--mode=eval", "--json_in_path=sample", "--ckpt_load_dir=absent"], "no folder absent"),
        (["--mode=eval", "--json_in_path=sample", "--hidden_size=3"], "contradicts"),
        (["--mode=eval", "--json_in_path=sample", "--class_half"], "16 dev articles"),
        (["--mode=official_eval", "--json_in_path=sample", "--json_out_path=."], "is a folder"),
        (["--mode=answer", BELL], "--context"),
        (["--mode=answer", "--question=", "--context=x"], "question is empty"),
        (["--mode=answer", BELL, "--context=x", "--top_k=9999"], "top_k"),
        (["--mode=answer", BELL, "--context_path=."], "holds no file"),
    ],
)
def test_a_mistake_gets_one_line_and_status_2(cli, arguments, message):
    status, out, err = cli(*arguments)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert not list(Path().glob("experiments/*"))


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("experiments/*.flags")), ids=lambda path: path.stem
)
def test_every_recipe_is_found_by_name_and_all_of_its_flags_take_effect(path, cli):
    _, settings = parse([f"--flagfile={path.stem}"])
    assert settings == parse([f"--flagfile={path}"])[1] != {}
    config = configure(settings)
    assert settings.items() <= config.flat().items()
    is_partial = path.stem in ("fast", "squad2_fast")  # These leave the length to the user.
    with pytest.raises(InputError, match="need num_epochs") if is_partial else nullcontext():
        check_recipe(config.recipe)


@pytest.mark.parametrize("mode", MODE_NAMES)
def test_one_modes_help_has_an_example_and_only_flags_that_exist(cli, mode):
    _, out, _ = cli(f"--mode={mode}", "--help")
    assert parse(shlex.split(out.splitlines()[2])[1:])[0].mode == mode
    assert ("--learning_rate" in out) == (mode == "train")
    assert all(f"{name} " in out for name in _USAGES[mode].flags.split())


def test_version(cli):
    assert cli("--version") == (0, f"gebidaf {__version__}\n", "")


def test_the_bundled_reader_is_used_only_where_there_is_no_run(cli, tiny_run):
    command = ("--mode=official_eval", "--json_in_path=sample")
    Path("experiments/results/gebidaf").mkdir(parents=True)  # The repository's records are no run.
    shutil.copy(tiny_run / "flags.json", "experiments/results/gebidaf")
    assert "model: bundled" in cli(*command)[2]
    assert len(json.loads(Path("predictions.json").read_text())) == 36
    shutil.copytree(tiny_run, "experiments/mine")
    assert "model: experiments/mine" in cli(*command)[2]
    _, out, _ = cli("--mode=eval", "--json_in_path=sample", "--predictions_path=predictions.json")
    assert (
        json.loads(out)["f1"]
        == json.loads((tiny_run / "metrics.jsonl").read_text().splitlines()[-1])["dev_f1"]
    )
    shutil.copytree(tiny_run, "experiments/other")
    status, _, err = cli(*command)
    assert status == 2
    assert "mine, other" in err
    assert cli(*command, "--ckpt_load_dir=experiments/mine/best_checkpoint,bundled")[0] == 0


def test_show_examples_uses_the_runs_own_dev_data(cli, tiny_run, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    _, out, _ = cli("--mode=show_examples", f"--train_dir={tiny_run}")
    assert out.count("QUESTION:") == out.count("PREDICTED:") == 10
    assert "\033[1;32m" in out


def test_answer_marks_the_sentence_and_passes_no_escape_codes(cli):
    context = f"\033]0;title\007 {TOWN.replace('Its', chr(27) + ' Its')}"
    _, out, _ = cli("--mode=answer", BELL, f"--context={context}", "--top_k=1")
    assert out.splitlines()[1] == "   \ufffd Its bell is made of [[bronze]]."


def test_answer_in_a_loop_as_json(cli, monkeypatch):
    Path("town.txt").write_text(TOWN)
    monkeypatch.setattr(
        sys, "stdin", io.StringIO("When was the ferry retired?\n\nWho wrote the opera?\n")
    )
    _, out, err = cli("--mode=answer", "--context_path=town.txt", "--json", "--noxla")
    first, second = (json.loads(line)["answers"] for line in out.splitlines())
    assert (first[0]["text"], first[0]["source"], second) == ("1974", "town.txt", [])
    assert err.count("model:") == 1


def test_check_data_reports_by_id_and_writes_a_clean_file(cli):
    labels = {"moved": ("bronze", 3), "gone": ("silver", 3), "none": ("", None)}
    rows = [
        {
            "id": name,
            "question": "What?",
            "context": TOWN,
            "answers": [{"text": text, "answer_start": at}],
        }
        for name, (text, at) in labels.items()
    ]
    path = write_rows(Path("rows.jsonl"), rows)
    report = json.loads(
        cli("--mode=check_data", f"--json_in_path={path}", "--json_out_path=clean.json")[1]
    )
    assert [report[key] for key in ("questions", "unanswerable", "repaired", "skipped")] == [
        3,
        1,
        1,
        1,
    ]
    assert (report["repairs"][0]["id"], report["skips"][0]["id"]) == ("moved", "gone")
    clean = json.loads(cli("--mode=check_data", "--json_in_path=clean.json")[1])
    assert [clean[key] for key in ("questions", "unanswerable", "repaired", "skipped")] == [
        2,
        1,
        0,
        0,
    ]
    assert (
        "is an input"
        in cli("--mode=check_data", f"--json_in_path={path}", f"--json_out_path={path}")[2]
    )


def test_the_preprocessing_scripts_use_files_that_are_there(tmp_path):
    for split in ("train", "dev"):
        shutil.copy(SAMPLE_DIR / f"{split}.json", tmp_path / f"{split}-v1.1.json")
    (tmp_path / "glove.6B.zip").touch()
    scripts = ROOT / "preprocessing"
    subprocess.run(
        [sys.executable, scripts / "squad_preprocess.py", "--data_dir", tmp_path], check=True
    )
    assert (tmp_path / "dev.answer").read_text().splitlines()[:2] == [
        "1904",
        "a brewers ' association",
    ]
    out = subprocess.check_output(
        [sys.executable, scripts / "download_wordvecs.py", "--download_dir", tmp_path], text=True
    )
    assert out.strip().endswith("glove.6B.zip")
