"""Data and predictions as other tools save them."""

import csv
import io
import json
import logging

import numpy as np
import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gebidaf import InputError, evaluate, read_dataset
from gebidaf.evaluation.prediction_files import read_predictions
from gebidaf.formats.inspection import as_squad, summarise
from gebidaf.formats.labels import locate
from gebidaf.formats.printed import parse_printed

CONTEXT = "The mill burned in 1903; its wheel, of dark oak, survived."
GOLD = [
    ("1", "When did it burn?", ["1903"], [19]),
    ("2", "What is the wheel made of?", ["dark oak", "oak"], [39, 44]),
]


def rows(answer):
    return [{"id": i, "question": q, "context": CONTEXT, **answer(t, s)} for i, q, t, s in GOLD]


def nested(texts, starts):
    return {"answers": {"text": texts, "answer_start": starts}}


def listed(texts, starts, key="answer_start"):
    return [{"text": text, key: start} for text, start in zip(texts, starts, strict=True)]


def save(path, table):
    """Saves rows in the format of the path's suffix; a sheet gets each cell as it prints."""
    if path.suffix == ".parquet":
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(table), path)
    elif path.suffix == ".xlsx":
        workbook = openpyxl.Workbook()
        lines = [["Quiz"], [], list(table[0]), *(row.values() for row in table)]
        for line in lines:
            workbook.active.append([int(c) if str(c).isdigit() else str(c) for c in line])
        workbook.create_sheet("Notes").append(["nothing"])
        workbook.save(path)
    elif path.suffix == ".csv":
        text = io.StringIO()
        csv.writer(text).writerows([table[0], *(row.values() for row in table)])
        path.write_bytes(text.getvalue().encode())
    else:
        path.write_text(json.dumps(table))
    return path


def as_gold(dataset):
    assert dataset.skips == dataset.repairs == []
    assert {example.context for example in dataset.examples} == {CONTEXT}
    return [(e.id, e.question, list(e.answers), list(e.starts)) for e in dataset.examples]


@pytest.mark.parametrize("suffix", [".json", ".csv", ".xlsx", ".parquet"])
@pytest.mark.parametrize(
    "answer",
    [
        nested,
        lambda t, s: {"answers": listed(t, s)},
        lambda t, s: {"answers.text": t, "answers.answer_start": s},
        lambda t, s: {"text": t, "answer_start": s},
        lambda t, s: {"Answer Text": t, "answerStart": s},
        lambda t, s: {"answer1": t[0], "answer2": "".join(t[1:])},
        lambda t, s: {
            "answer": [{"start": b, "end": b + len(a)} for a, b in zip(t, s, strict=True)]
        },
    ],
)
def test_the_same_names_work_in_every_format(tmp_path, suffix, answer):
    assert as_gold(read_dataset(save(tmp_path / f"x{suffix}", rows(answer)))) == GOLD


@pytest.mark.parametrize(
    "answer",
    [
        lambda t, s: nested(np.array(t, object), np.array(s, np.int32)),
        lambda t, s: nested(list(np.array(t)), list(np.array(s))),
        lambda t, s: {"answers": np.array(listed(t, s))},
        lambda t, s: {"answers.text": np.array(t), "answers.answer_start": np.array(s)},
        lambda t, s: {"answers": json.dumps(listed(t, s))},
    ],
)
def test_cells_that_numpy_printed(tmp_path, answer):
    with np.printoptions(linewidth=20):
        assert as_gold(read_dataset(save(tmp_path / "x.csv", rows(answer)))) == GOLD


@given(st.lists(st.text(max_size=40), max_size=8))
def test_any_printed_texts_are_read_back(texts):
    array = np.array(texts, object)
    assert parse_printed(str(array)) == texts
    assert parse_printed(str({"text": array})) == {"text": texts}


FLAT = rows(nested)
LAYOUTS = {
    "columns": {key: {str(n): row[key] for n, row in enumerate(FLAT)} for key in FLAT[0]},
    "lists": {key: [row[key] for row in FLAT] for key in FLAT[0]},
    "split": {"columns": list(FLAT[0]), "data": [list(row.values()) for row in FLAT]},
    "by id": {row["id"]: {key: row[key] for key in list(row)[1:]} for row in FLAT},
    "wrapped": {"name": "mill", "examples": FLAT},
    "passage retrieval": [
        {"id": i, "question": q, "answers": t, "positive_ctxs": [{"text": CONTEXT}, {"text": "x"}]}
        for i, q, t, _ in GOLD
    ],
    "label studio": [
        {
            "id": int(i),
            "data": {"text": CONTEXT, "question": q},
            "annotations": [
                {"was_cancelled": True, "result": [{"value": {"start": 0, "text": "The"}}]},
                {"result": [{"value": value} for value in listed(t, s, "start")]},
            ],
        }
        for i, q, t, s in GOLD
    ],
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_json_layouts(tmp_path, name):
    assert as_gold(read_dataset(save(tmp_path / "x.json", LAYOUTS[name]))) == GOLD


@pytest.mark.parametrize("name", ["x.json", "x.csv"])
def test_unusual_names_are_given_by_a_flag_that_the_refusal_names(tmp_path, cli, name):
    path = save(tmp_path / name, [{"ask": "When?", "body": CONTEXT, "reply": "1903"}])
    status, _, err = cli("--mode=check_data", f"--json_in_path={path}")
    assert status == 2 and "--fields=" in err
    fields = "--fields=question=ask,context=body,answer=reply"
    status, out, _ = cli("--mode=check_data", f"--json_in_path={path}", fields)
    assert (status, json.loads(out)["questions"], json.loads(out)["skipped"]) == (0, 1, 0)


def test_a_context_merged_down_a_workbook_serves_each_row(tmp_path):
    path = save(tmp_path / "x.xlsx", FLAT)
    workbook = openpyxl.load_workbook(path)
    workbook.active.merge_cells("C4:C5")
    workbook.save(path)
    assert as_gold(read_dataset(path)) == GOLD


def one_answer(tmp_path, **fields):
    table = [{"question": "Who?", "context": CONTEXT, "answer": "mill"} | fields]
    return read_dataset(save(tmp_path / "x.csv", table)).examples[0].answers


@pytest.mark.parametrize(
    "fields",
    [
        {"is_impossible": "yes"},
        {"is_impossible": 1.0},
        {"answerable": "FALSE"},
        {"answer": "CANNOTANSWER", "context": f"{CONTEXT} CANNOTANSWER"},
        {"answer": "ANSWERNOTFOUND"},
        {"answer": "[No Answer]"},
    ],
)
def test_ways_to_say_that_there_is_no_answer(tmp_path, fields):
    assert one_answer(tmp_path, **fields) == ()


def test_what_cannot_be_read_is_refused(tmp_path):
    with pytest.raises(InputError, match="line 2: is_impossible should be true or false"):
        one_answer(tmp_path, is_impossible="perhaps")
    with pytest.raises(InputError, match="line 2: cannot read the list"):
        one_answer(tmp_path, answer="{'text': array(['mill', ...")


@pytest.mark.parametrize("separator", ["\t", ","])
def test_a_stray_quote_does_not_join_rows(tmp_path, separator):
    text = 'question|context|answer\nWho?|"Halt said Jo.|Jo\nHow long?|It is 3"|3\n'
    (tmp_path / "x.csv").write_text(text.replace("|", separator))
    with pytest.raises(InputError, match="line 2: a quote"):
        read_dataset(tmp_path / "x.csv")


def test_a_cell_of_several_lines_is_no_stray_quote(tmp_path):
    assert one_answer(tmp_path, context="A mill, 1,200 years old\nand wide, too") == ("mill",)


@pytest.mark.parametrize(
    ("text", "stated", "context", "start"),
    [
        ("5", None, "It has 15 rooms.", None),
        ("5", 7, "It has 15 rooms.", None),
        ("200", None, "It has 1,200 rooms.", None),
        ("art", None, "A party.", None),
        ("5", 9, "It has 15 rooms, 5 shut.", 17),
        ("caf\xe9", None, "A cafe\u0301.", 2),
        ("bell", None, "It has bells.", 7),
        ("1200.0", None, "It has 1,200 rooms.", 7),
        ("red", None, "A red cart stood by a red barn.", 22),
    ],
)
def test_an_answer_is_not_found_inside_another_word(text, stated, context, start):
    found = locate(text, stated, context, "What colour is the barn?")
    assert (found and found.start) == start


@pytest.mark.parametrize(
    ("filler", "count"),
    [
        ("a\r\n", lambda text: len(text.replace("\r\n", "\n"))),
        ("a\n", lambda text: len(text.replace("\n", "\r\n"))),
        ("🌊 ", lambda text: len(text.encode("utf-16-le")) // 2),
        ("é ", lambda text: len(text.encode())),
    ],
)
def test_offsets_that_another_tool_counted(filler, count):
    before = f"{filler * 31}12 or "
    assert locate("12", count(before), f"{before}12 or 12 or 12", "").start == len(before)


def test_a_guess_among_occurrences_is_reported(tmp_path):
    table = [{"question": "Which?", "context": "oak or oak", "answer": "oak"}]
    [note] = summarise(read_dataset(save(tmp_path / "x.json", table)))["notes"]
    assert "ambiguous" in note["why"]


def test_a_test_set_with_its_answers_held_back_is_not_scored(tmp_path):
    path = save(tmp_path / "x.json", rows(lambda t, s: nested([], [])))
    with pytest.raises(InputError, match="no answers to score"):
        evaluate({"1": "", "2": ""}, path)


def test_scoring_against_an_answer_that_is_not_in_the_context_says_so(tmp_path, caplog):
    path = save(tmp_path / "x.csv", rows(lambda t, s: {"answer": " | ".join(t)}))
    assert evaluate({"1": "1903", "2": "oak"}, path)["answer_not_in_context"] == 1
    assert "line 3" in caplog.text


@pytest.mark.parametrize("total", ["Total", "Total,,", ",Grand total:,1", "TOTAL,1,1"])
def test_a_row_of_totals_is_left_out(tmp_path, total):
    (tmp_path / "x.csv").write_text(f"question,context,answer\nWho?,The cook,cook\n{total}\n")
    dataset = read_dataset(tmp_path / "x.csv")
    assert len(dataset.examples) == 1 and not dataset.allows_no_answer
    assert [skip["place"] for skip in summarise(dataset)["skips"]] == ["line 3"]


def test_a_blank_answer_is_reported(tmp_path, caplog):
    (tmp_path / "x.csv").write_text("question,context,answer\nWho?,The cook,cook\nWhy?,The cook,\n")
    with caplog.at_level(logging.WARNING):
        dataset = read_dataset(tmp_path / "x.csv")
    assert "may abstain" in caplog.text and "line 3" in caplog.text
    assert [example.place for example, _ in dataset.notes] == ["line 3"]


@pytest.mark.parametrize(
    "detected", [[{"char_spans": [[39, 46]]}], {"char_spans": [{"start": [39], "end": [46]}]}]
)
def test_mrqa_is_keyed_by_qid_and_scored_against_its_answers(tmp_path, detected):
    asked = {"id": "x", "qid": "q", "question": "Of?", "answers": ["oak wood"]}
    paragraph = {"context": CONTEXT, "qas": [asked | {"detected_answers": detected}]}
    dataset = read_dataset(save(tmp_path / "x.json", paragraph))
    assert evaluate({"q": "dark oak"}, dataset) == {"exact_match": 0, "f1": 50, "total": 1}
    cleaned = read_dataset(save(tmp_path / "clean.json", as_squad(dataset)))
    assert dataset.examples[0].span == cleaned.examples[0].span == (39, 47)


@pytest.mark.parametrize(
    ("name", "predictions"),
    [
        ("x.json", [{"id": 1, "prediction_text": "1903", "no_answer_probability": 0.0}]),
        ("x.json", {"predictions": [{"id": "1", "answer": "1903", "score": 0.9}]}),
        ("x.json", {"1": [{"text": "1903"}, {"text": "mill"}]}),
        ("x.json", {"id": {"0": "1"}, "prediction": {"0": "1903"}}),
        ("x.csv", [{"id": "1", "PredictionString": "1903"}]),
        ("x.xlsx", [{"id": "1", "answer": "gold", "Predicted": "1903"}]),
    ],
)
def test_layouts_of_predictions(tmp_path, name, predictions):
    assert read_predictions(save(tmp_path / name, predictions)) == {"1": "1903"}


def test_a_data_file_is_not_taken_for_predictions(tmp_path):
    with pytest.raises(InputError, match="no prediction"):
        read_predictions(save(tmp_path / "x.json", rows(lambda t, s: {"answer": t[0]})))
