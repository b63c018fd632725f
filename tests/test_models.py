import dataclasses

import numpy as np
import pytest
from conftest import TINY, TOWN, write_rows

from gebidaf import Reader, evaluate, train
from gebidaf.data.batches import WINDOW, Batcher, Shape
from gebidaf.data.corpus import Corpus
from gebidaf.inference.loading import load_model
from gebidaf.models.network import build_network
from gebidaf.models.presets import BUILT_IN
from gebidaf.models.registry import configure

VOCABULARY = load_model("bundled:fast").vocabulary
ABLATIONS = [
    {name: False} for name in ("char_cnn", "batch_norm", "co_attention", "self_attention", "gate")
]


RECURRENT = [name for name in BUILT_IN if name != "transformer"]
VARIANTS = [*ABLATIONS, {"model_name": "gebidaf_plus", "layout": True}]


@pytest.mark.parametrize(
    "settings", [{"model_name": name} for name in RECURRENT] + VARIANTS, ids=str
)
def test_padding_and_batch_mates_change_nothing(settings):
    architecture = configure(settings | {"hidden_size": 6, "embedding_size": 256}).architecture
    network = build_network(architecture)
    corpus = Corpus([("Who won?", ["The cook won it."]), (f"What is {'x' * 40} made of?", [TOWN])])
    batcher = Batcher(corpus, VOCABULARY, architecture, 27, null_token=True)
    windows = np.array([(0, 0, 5), (1, 5, 14)], WINDOW)
    alone = network(batcher.batch(windows[:1], Shape(1, 6, 4)))
    beside = network(batcher.batch(windows[::-1], Shape(3, 16, 8)))
    for name in ("start_logits", "end_logits"):
        np.testing.assert_allclose(beside[name][1, :6], alone[name][0], atol=1e-4)
        assert np.ptp(alone[name][0]) > 1e-4
        assert np.isfinite(beside[name]).all()


def test_the_seed_decides_every_random_weight():
    architecture = configure({"model_name": "charbidaf_attention", "hidden_size": 6}).architecture

    def kernels(seed):
        variables = build_network(architecture, seed=seed).named_variables()
        return {name: v.numpy() for name, v in variables.items() if name.endswith("kernel")}

    first, again, other = kernels(1), kernels(1), kernels(2)
    for name, kernel in first.items():
        assert np.array_equal(kernel, again[name]), name
        assert not np.array_equal(kernel, other[name]), name


def test_batch_norm_leaves_padding_out_of_its_statistics():
    architecture = configure({"hidden_size": 6, "embedding_size": 256}).architecture
    network = build_network(architecture)
    batcher = Batcher(
        Corpus([("Who won?", ["The cook won it."])]), VOCABULARY, architecture, 27, False
    )
    tight, padded = (
        network(batcher.batch(np.array([(0, 0, 5)], WINDOW), shape), training=True)["end_logits"]
        for shape in (Shape(1, 5, 3), Shape(2, 9, 4))
    )
    np.testing.assert_allclose(padded[0, :5], tight[0], atol=1e-4)


@pytest.mark.parametrize("name", ["gebidaf", "bidaf", "charbidaf", "charbidaf_attention"])
def test_an_untrained_model_attends_to_equal_words(name):
    architecture = configure({"model_name": name, "embedding_size": 256}).architecture
    words = ["river", "cook", "seven", "painted", "Oslo", "quickly", "under", "violin"]
    corpus = Corpus([(" ".join(words), [" ".join(reversed(words))])])
    corpus.questions.lengths[0] = len(words)  # without the question mark
    batcher = Batcher(corpus, VOCABULARY, architecture, 27, null_token=False)
    batch = batcher.batch(np.array([(0, 0, 8)], WINDOW), Shape(1, 8, 8))
    attention = np.asarray(build_network(architecture)(batch)["attention"])
    assert np.fliplr(attention[0]).diagonal().mean() > 0.5


def test_gebidaf_has_the_size_of_the_papers_equations():
    assert 1.75e6 < build_network(configure({}).architecture).count_params() < 1.85e6


@pytest.mark.parametrize("name", RECURRENT)
def test_a_tiny_set_is_overfitted_and_the_saved_model_answers_alike(name, sample, tmp_path):
    rows = [
        {"question": e.question, "context": e.context[:60], "answer": e.answers[0]} for e in sample
    ]
    rows = [row for row in rows if row["answer"] in row["context"]][:5]
    rows += [row | {"question": "Which planet is largest?", "answer": ""} for row in rows[::4]]
    path = write_rows(tmp_path / "rows.jsonl", rows)
    settings = TINY | {"model_name": name, "train_path": path, "dev_path": path, "hidden_size": 16}
    rate, steps = (0.002, 40) if name == "charbidaf_attention" else (0.01, 80)
    recipe = {"optimizer": "adam", "learning_rate": rate, "dropout": 0.0, "warmup_steps": 10}
    best = train(tmp_path / "run", **settings, **recipe, max_steps=steps, crop_fraction=0.0)
    reader = Reader.load(best.rename(tmp_path / "moved"), xla=False)
    scores = evaluate(reader, path)
    assert scores["exact_match"] == scores["avna"] == reader.predictor.calibration.dev_f1 == 100
    assert reader.answer(rows[-1]["question"], rows[-1]["context"]) == []


def test_presets_are_the_papers_settings():
    first, second = configure({}), configure({"model_name": "charbidaf"})
    assert dataclasses.astuple(first.reading)[:4] == (400, 27, 5, 15)
    assert (first.recipe.optimizer, first.recipe.batch_size, first.recipe.dropout) == (
        "adam",
        100,
        0.15,
    )
    assert (second.recipe.optimizer, second.recipe.learning_rate) == ("adadelta", 0.9)
    assert (second.sources.squad_version, second.sources.glove_corpus) == ("2.0", "840B")
