import csv
import shutil

import pytest
from conftest import TOWN, write_rows

from gebidaf import InputError, Reader, evaluate, predict
from gebidaf.config import BUNDLED_DIR
from gebidaf.evaluation.metrics import mark
from gebidaf.evaluation.prediction_files import read_predictions, write_predictions

MARKUP = "<script>document.title = 'run'</script>"
ROWS = [
    {"id": "when", "question": "When was the ferry retired?", "context": TOWN, "answer": "1974"},
    {
        "id": "what",
        "question": "What is the bell made of?",
        "context": MARKUP + TOWN,
        "answer": "bronze",
    },
    {"id": "who", "question": "Who composed the opera?", "context": TOWN, "answer": ""},
    {"id": "why", "question": "Why do comets have tails?", "context": TOWN, "answer": ""},
]
PREDICTIONS = {"when": "1974.", "what": "of bronze", "who": "", "why": "town hall"}


@pytest.fixture
def data(tmp_path):
    return write_rows(tmp_path / "rows.jsonl", ROWS)


@pytest.mark.parametrize(
    ("prediction", "answers", "version_2", "expected"),
    [
        ("The  Town-Hall!", ["townhall"], False, (1, 1)),
        ("a red red door", ["blue", "red door frame"], False, (0, 2 / 3)),
        ("", ["."], False, (1, 0)),
        ("", [".", "door"], True, (0, 0)),
        ("the", [], True, (1, 1)),
        ("door", [], True, (0, 0)),
        (None, [], True, (0, 0)),
    ],
)
def test_marks(prediction, answers, version_2, expected):
    assert mark(prediction, answers, version_2) == pytest.approx(expected)


def test_scores_with_unanswerable_questions(data):
    assert evaluate(PREDICTIONS, data) == pytest.approx(
        {"exact_match": 50, "f1": 200 / 3, "total": 4, "avna": 75}
        | {"HasAns_exact": 50, "HasAns_f1": 250 / 3, "HasAns_total": 2}
        | {"NoAns_exact": 50, "NoAns_f1": 50, "NoAns_total": 2}
    )
    assert evaluate({"when": "1974"}, data)["missing"] == 3
    with pytest.raises(InputError, match="no prediction has an id"):
        evaluate({"other": "1974"}, data)


def test_a_model_abstains_only_where_the_file_allows(reader, data, tmp_path):
    assert predict(reader, data) == {"when": "1974", "what": "bronze", "who": "", "why": ""}
    assert all(predict(reader, data, abstain=False).values())
    unlabelled = write_rows(tmp_path / "open.jsonl", [row | {"answer": None} for row in ROWS])
    assert predict(reader, unlabelled)["who"] == ""  # It was trained on unanswerable questions.
    other = Reader.load()
    other.predictor.trained_on_unanswerable = False
    assert all(predict(other, unlabelled).values())
    assert predict(other, unlabelled, abstain=True)["who"] == predict(other, data)["who"] == ""
    with pytest.raises(InputError, match="no answers to score"):
        evaluate(reader, unlabelled)


def test_a_tuned_threshold_is_saved_with_the_model(reader, tmp_path):
    data = write_rows(tmp_path / "rows.jsonl", [row | {"is_impossible": 1} for row in ROWS])
    with pytest.raises(InputError, match="your own"):
        evaluate(reader, data, tune_threshold=True)
    folder = shutil.copytree(BUNDLED_DIR, tmp_path / "copy")
    scores = evaluate(Reader.load(folder, xla=False), data, tune_threshold=True)
    assert evaluate(reader, data)["f1"] < scores["f1"] == 100
    assert Reader.load(folder).predictor.calibration.threshold == pytest.approx(scores["threshold"])


def test_the_csv_runs_no_formula_and_reads_back(tmp_path):
    predictions = {"b": "=1+1", "a": 'one, "two"\nthree', "-c": "'@x", "d": ""}
    write_predictions(tmp_path / "out.csv", predictions)
    with (tmp_path / "out.csv").open(newline="") as file:
        rows = list(csv.reader(file))
    assert rows[0] == ["Id", "Predicted"]
    assert ["b", "'=1+1"] in rows
    assert read_predictions(tmp_path / "out.csv") == predictions
