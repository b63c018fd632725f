import json
import shutil
from statistics import fmean

import numpy as np
import pytest
from conftest import ROOT, TOWN, write_rows
from hypothesis import given, settings
from hypothesis import strategies as st

from gebidaf import compare, evaluate
from gebidaf.evaluation.comparison import bootstrap_interval


@pytest.fixture
def data(tmp_path):
    row = {"question": "What is the bell\x1b[2J made of?", "context": TOWN, "answer": "bronze"}
    return write_rows(tmp_path / "rows.jsonl", [row | {"id": str(n)} for n in range(40)])


def predictions(*texts):
    return {str(n): texts[n] if n < len(texts) else "bronze" for n in range(40)}


def test_each_sides_wins_come_widest_first(data):
    first, second = (
        predictions("bronze", "of bronze", "hall", "x"),
        predictions("town", *["bronze"] * 2, "y"),
    )
    comparison = compare(first, second, data)
    assert comparison["scores"] == [evaluate(first, data), evaluate(second, data)]
    assert [[one["id"] for one in won] for won in comparison["wins"]] == [["0"], ["2", "1"]]
    assert comparison["f1_gap"] == pytest.approx(100 / 3 / 40)
    low, high = comparison["f1_gap_interval"]
    assert low < 0 < comparison["f1_gap"] < high


def test_the_interval_is_paired(data):
    half_wrong = predictions(*["hall"] * 20)
    assert compare(half_wrong, half_wrong, data)["f1_gap_interval"] == [0, 0]


@settings(max_examples=8)
@given(st.integers(0, 1000))
def test_the_interval_is_that_of_drawing_the_questions_one_by_one(seed):
    generator = np.random.default_rng(seed)
    gaps = generator.choice([-100, -40, 0, 25, 100], 200, p=generator.dirichlet([3] * 5))
    means = generator.choice(gaps, (10_000, 200)).mean(1)
    expected = np.percentile(means, (2.5, 97.5))
    assert bootstrap_interval(gaps) == pytest.approx(expected, abs=0.2 * means.std())
    assert fmean(bootstrap_interval(gaps)) == pytest.approx(gaps.mean(), abs=1)


def test_the_command_compares_predictions_files(cli, data, tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(predictions(*["hall"] * 20)))
    (tmp_path / "b.json").write_text(json.dumps(predictions()))
    flags = ["--mode=compare", f"--json_in_path={data}"]
    status, out, _ = cli(*flags, "--predictions_path=a.json,b.json")
    assert status == 0
    assert "+50.00" in out and "B is better" in out and "\x1b" not in out
    for names, cause in (("a.json", "takes two runs"), ("a.json,c.json", "no file c.json")):
        status, _, err = cli(*flags, f"--predictions_path={names}")
        assert (status, cause in err) == (2, True)


def test_the_command_names_the_settings_in_which_runs_differ(cli, data, tmp_path):
    for name, learning_rate in (("a", 0.001), ("b", 0.003)):
        run = shutil.copytree(ROOT / "tests" / "format_1", tmp_path / "experiments" / name)
        flags = json.loads((run / "flags.json").read_text())
        (run / "flags.json").write_text(json.dumps(flags | {"learning_rate": learning_rate}))
    _, out, _ = cli(
        "--mode=compare", "--experiment_name=a,b", f"--json_in_path={data}", "--json", "--noxla"
    )
    comparison = json.loads(out)
    assert comparison["settings"] == {"learning_rate": [0.001, 0.003]}
    assert (comparison["f1_gap"], comparison["wins"]) == (0, [[], []])
