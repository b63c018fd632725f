"""Files that a release wrote. They are never regenerated: a new format needs a migration."""

import shutil
from pathlib import Path

import pytest
from conftest import TOWN, metric_rows

from gebidaf import Reader, train

RUN = Path(__file__).parent / "format_1"


def test_a_format_1_model_answers_as_it_did():
    [answer] = Reader.load(RUN, xla=False).answer("When was it retired?", TOWN, min_score=0)
    assert (answer.text, answer.score) == ("the", pytest.approx(0.005355, abs=1e-5))


def test_a_format_1_checkpoint_resumes(tmp_path):
    folder = shutil.copytree(RUN, tmp_path / "run")
    train(folder, max_steps=4, xla=False)
    assert [row["step"] for row in metric_rows(folder)] == [2, 4]
