import os
import pickle
import shutil
import subprocess
import sys
from unittest.mock import Mock

import pandas as pd
import pytest
from conftest import ROOT, TOWN

import gebidaf
from gebidaf import InputError, Reader
from gebidaf.config import BUNDLED_DIR

WHEN, MADE = "When was the old ferry retired?", "What is the bell made of?"
UNRELATED = "Which enzyme copies messenger RNA?"
ROWS = [{"question": question, "context": TOWN} for question in (WHEN, MADE)]


def best(found):
    return [answers[0].text for answers in found]


@pytest.fixture
def ask(reader):
    return gebidaf.pipeline("question-answering", model=reader, device=-1)


def test_rows_are_taken_as_programs_hold_them(reader):
    table = pd.DataFrame(ROWS, index=[7, 3]).assign(id=[1, 2])
    forms = [ROWS, table, table.itertuples(), (row for _, row in table.iterrows())]
    for rows in [*forms, table.to_dict("list"), table[["question", "context"]].to_numpy()]:
        assert best(reader.answer_many(rows)) == ["1974", "bronze"]


def test_a_list_of_paths_or_a_column_is_a_context(reader, tmp_path):
    texts = ["Green.", TOWN]
    for name, text in zip("ba", texts, strict=True):
        (tmp_path / name).write_text(text)
    for context in ([tmp_path / "b", tmp_path / "a"], pd.Series(texts, [5, 0])):
        assert reader.answer(WHEN, context)[0].passage == 1
    with pytest.raises(InputError, match="should be text, not DataFrame"):
        reader.answer(WHEN, pd.DataFrame(ROWS))


def test_a_list_that_is_refilled_is_read_anew(reader):
    def rows():
        passages = []
        for year in ("1974", "1988"):
            passages[:] = [TOWN.replace("1974", year)]
            yield WHEN, passages

    assert best(reader.answer_many(rows())) == ["1974", "1988"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([None], "row 0: expected a .* pair"),
        (None, "expected rows"),
        ([{"question": WHEN, "text": TOWN}], "row 0: there is no 'context'"),
        (pd.DataFrame({"query": [WHEN], "context": [TOWN]}), "there is no 'question'"),
        (pd.DataFrame([*ROWS, {"question": WHEN}]), "row 2: the context should be text"),
        ([(WHEN, [[TOWN]])], "row 0: the context should be text, not list"),
    ],
)
def test_a_bad_row_is_named(reader, rows, message):
    with pytest.raises(InputError, match=message):
        reader.answer_many(rows)


def test_the_pipeline_takes_each_call_form_of_transformers(ask):
    one, two = (ask(**row) for row in ROWS)
    assert one == {"score": one["score"], "start": 29, "end": 33, "answer": "1974"}
    assert type(one["score"]) is float
    assert ask(WHEN, TOWN) == ask(ROWS[0]) == ask(ROWS[:1]) == ask(X=ROWS[0]) == one
    for results in (
        ask(ROWS),
        ask(*ROWS),
        ask(data=ROWS),
        ask(question=[WHEN, MADE], context=TOWN),
        ask(question=[WHEN, MADE], context=[TOWN, TOWN], batch_size=8, doc_stride=64),
        list(ask(row for row in ROWS)),
    ):
        assert results == [pytest.approx(one, abs=1e-4), pytest.approx(two, abs=1e-4)]


def test_the_pipeline_takes_the_options_of_transformers(ask, reader):
    assert [len(result) for result in ask(ROWS, top_k=2)] == [2, 2]
    assert len(gebidaf.pipeline(model=reader, topk=3)(WHEN, TOWN)) == 3
    where = "Where does the bell hang?"
    assert " " in ask(where, TOWN)["answer"]
    assert " " not in ask(where, TOWN, max_answer_len=1)["answer"]


def test_the_pipeline_abstains_only_when_asked_to(ask):
    assert ask(UNRELATED, TOWN)["answer"]
    assert ask(WHEN, TOWN, handle_impossible_answer=True)["answer"] == "1974"
    null, span = ask(UNRELATED, TOWN, handle_impossible_answer=True, top_k=2)
    assert (null["answer"], null["start"], null["end"]) == ("", 0, 0)
    assert span["answer"] and null["score"] > span["score"]


@pytest.mark.parametrize(
    "options",
    [
        {"question": WHEN},
        {"question": [WHEN], "context": [TOWN, TOWN]},
        ROWS[0] | {"top_k": 0},
        ROWS[0] | {"max_answer_len": 0},
        ROWS[0] | {"max_answer_length": 5},
    ],
)
def test_the_pipeline_refuses_a_bad_call_with_a_value_error(ask, options):
    with pytest.raises(ValueError):
        ask(**options)


def test_the_pipeline_knows_a_hub_name_from_a_folder(monkeypatch):
    monkeypatch.setattr(Reader, "load", Mock())
    monkeypatch.chdir(ROOT)
    for name in ("deepset/tinyroberta-squad2", "experiments/mistyped", "bundled:fast"):
        gebidaf.pipeline(name)
    loaded = [call.args[0] for call in Reader.load.call_args_list]
    assert loaded == ["hf://deepset/tinyroberta-squad2", "experiments/mistyped", "bundled:fast"]


def test_the_component_answers_in_a_haystack_pipeline_that_was_saved():
    from gebidaf.integrations.haystack import GebidafReader

    # isort: split
    from haystack import Document, Pipeline
    from haystack.components.retrievers.in_memory import InMemoryBM25Retriever
    from haystack.document_stores.in_memory import InMemoryDocumentStore

    assert os.environ["HAYSTACK_TELEMETRY_ENABLED"] == "false"
    store = InMemoryDocumentStore()
    store.write_documents([Document(content="The pool was new."), Document("town", TOWN)])
    built = Pipeline()
    built.add_component("retriever", InMemoryBM25Retriever(store))
    built.add_component("reader", GebidafReader(top_k=1))
    built.connect("retriever.documents", "reader.documents")
    loaded = Pipeline.loads(built.dumps(), allowed_modules=["gebidaf.*"])
    [answer] = loaded.run({"query": WHEN})["reader"]["answers"]
    assert (answer.data, answer.document.id, answer.document_offset.start) == ("1974", "town", 29)


@pytest.mark.parametrize("engine", ["auto", "keras"])
def test_a_pickled_reader_needs_no_folder_and_keeps_its_settings(tmp_path, engine):
    shutil.copytree(BUNDLED_DIR, tmp_path / "model")
    reader = Reader.load(tmp_path / "model", max_ans_len=2, engine=engine)
    reader.answer(WHEN, [TOWN * 400, "Zebras!"])
    pickled = pickle.dumps(reader)
    assert b"Zebras!" not in pickled
    shutil.rmtree(tmp_path / "model")
    twin = pickle.loads(pickle.dumps(pickle.loads(pickled)))
    question = "Where does the bell hang?"
    assert twin.answer(question, TOWN, 3, 0) == reader.answer(question, TOWN, 3, 0)


def test_the_dask_example_answers_a_table_on_a_local_cluster(tmp_path):
    years = [str(year) for year in range(1900, 2000)]
    table = pd.DataFrame({"question": WHEN, "context": [TOWN.replace("1974", y) for y in years]})
    table.to_parquet(tmp_path / "table.parquet")
    script = [sys.executable, ROOT / "examples" / "dask_table.py", "table.parquet", "answers"]
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    subprocess.run(script, cwd=tmp_path, env=environment, check=True, timeout=200)
    assert pd.read_parquet(tmp_path / "answers")["answer"].tolist() == years
