import numpy as np
import pytest
from conftest import TINY, TOWN, metric_rows
from hypothesis import given
from hypothesis import strategies as st

from gebidaf import Reader, evaluate, export, train
from gebidaf.data.corpus import Corpus
from gebidaf.data.tokens import split_words
from gebidaf.inference.decoding import Evidence, WindowLogits
from gebidaf.inference.excerpts import SEPARATOR, choose_runs, run_texts
from gebidaf.training.excerpting import excerpted

WHEN = "When was the old ferry retired?"
PARTS = ["Ab", "cd", " ", ". ", "\n", "\n\n", "1,5", "'s", "-", "\u200b"]
TEXTS = st.lists(st.sampled_from(PARTS), max_size=150).map("".join)


@given(st.lists(TEXTS, min_size=1, max_size=3), st.integers(8, 60), st.integers(0, 2**32))
def test_an_excerpt_keeps_its_budget_and_its_tokens(passages, budget, seed):
    corpus = Corpus([("What?", passages)])
    words = [word for passage in passages for word in split_words(passage)]
    logits = np.random.default_rng(seed).normal(0, 4, (2, len(words))).astype("f")
    runs = choose_runs(corpus, 0, Evidence([WindowLogits(0, logits)], True), budget)
    kept = [word for start, end in runs for word in words[start:end]]
    assert split_words(SEPARATOR.join(run_texts(corpus, 0, runs))) == kept
    assert bool(words) <= len(kept) <= budget


def test_a_tables_row_comes_with_its_column_names():
    rows = "".join(f"Item{number}  {number}0  kg\n" for number in range(30))
    corpus = Corpus([("What?", [f"Some prose.\n\nName  Weight  Unit\n{rows}"])])
    logits = np.zeros((2, corpus.passages.lengths[0]), "f")
    logits[:, 6 + 3 * 20 + 1] = 30
    runs = choose_runs(corpus, 0, Evidence([WindowLogits(0, logits)], True), 9)
    assert run_texts(corpus, 0, runs) == ["Name  Weight  Unit", "Item19  190  kg\nItem20  200  kg"]


def test_training_excerpts_keep_their_answers(sample, tiny_run):
    cut = excerpted(sample, Reader.load(tiny_run).predictor, 16)
    assert [one.context[slice(*one.span)] for one in cut] == [one.answers[0] for one in sample]
    assert np.median([len(split_words(one.context)) for one in cut]) <= 16


def test_any_reader_can_be_either_stage(tiny_run):
    fast = Reader.load("bundled:fast")
    [alone] = fast.answer(WHEN, TOWN)
    [second] = Reader.load(tiny_run, careful="bundled:fast").answer(WHEN, TOWN)
    [first] = Reader.load(["bundled:fast"] * 2, careful=tiny_run, fast_weight=0.9).answer(
        WHEN, TOWN
    )
    assert alone.text == second.text == first.text == "1974"
    sure = Reader.load("bundled:fast", careful=tiny_run, sure_score=0.1)
    sure.predictor.careful.engine = None
    assert sure.answer(WHEN, TOWN)[0].text == "1974"
    assert sure.answer(WHEN, "") == []


def test_two_stages_are_fine_tuned_resumed_and_exported_as_one(tiny_run, tmp_path):
    data = {name: TINY[name] for name in ("train_path", "dev_path", "xla")}
    run = tmp_path / "run"
    train(run, init_from=tiny_run, careful=tiny_run, **data, excerpt_len=30, max_steps=2)
    reader = Reader.load(train(run, max_steps=3, xla=False))
    assert [metric_rows(one)[-1]["step"] for one in (run / "fast_stage", run)] == [2, 3]
    assert reader.predictor.staging.excerpt_len == 30
    best = max(row["dev_f1"] for row in metric_rows(run, "dev_f1"))
    assert evaluate(reader, "sample")["f1"] == pytest.approx(best)
    [answer] = reader.answer(WHEN, TOWN)
    [exported] = Reader.load(export(tmp_path / "onnx", run, "onnx")).answer(WHEN, TOWN)
    assert (exported.text, exported.score) == (answer.text, pytest.approx(answer.score, abs=1e-4))
