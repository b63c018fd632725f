import subprocess
import sys

import numpy as np
import pytest
from conftest import ROOT, TOWN

from gebidaf import InputError, Reader, export
from gebidaf.backend import tf
from gebidaf.data.batches import WINDOW, Shape
from gebidaf.data.corpus import Corpus
from gebidaf.inference.loading import load_model
from gebidaf.models.network import build_network
from gebidaf.models.registry import configure


def run_on(engine):
    names = ("start_logits", "end_logits", "attention")
    return lambda batch: dict(zip(names, engine.run(batch, names), strict=True))


def check_against_keras(member, run):
    corpus = Corpus([("When was the ferry retired?", [TOWN * 20]), ("What?", ["A bell."])])
    for length, shape in ((3, Shape(2, 4, 6)), (40, Shape(3, 64, 9)), (250, Shape(2, 256, 32))):
        windows = np.array([(0, 0, length), (1, corpus.passages.firsts[1], 3)], WINDOW)
        batch = member.batcher(corpus).batch(windows, shape)
        expected, outputs, real = (
            run_on(member.engine)(batch),
            run(batch),
            batch["context"][:2] > 0,
        )
        for name, values in expected.items():
            np.testing.assert_allclose(
                np.asarray(outputs[name])[:2][real], values[:2][real], atol=1e-3
            )


@pytest.fixture(scope="module")
def fast():
    return Reader.load("bundled:fast", engine="keras").predictor


def test_saved_model(fast, tmp_path):
    loaded = tf.saved_model.load(str(export(tmp_path / "out", "bundled:fast")))
    serve = loaded.signatures["serving_default"]
    check_against_keras(fast, lambda batch: serve(**batch))
    with pytest.raises(InputError, match="in use"):
        export(tmp_path / "out")


@pytest.mark.parametrize("name", ["gebidaf", "charbidaf_attention"])
def test_onnx_of_the_papers_models(name, tmp_path):
    model = load_model("bundled:fast")
    model.architecture = configure(
        {"model_name": name, "hidden_size": 6, "embedding_size": 256}
    ).architecture
    rng = np.random.default_rng(0)
    variables = build_network(model.architecture).named_variables()
    model.weights = {n: v.numpy() + 0.02 * rng.random(v.shape, "f") for n, v in variables.items()}
    model.save(tmp_path / "model")
    onnx = Reader.load(export(tmp_path / "out", tmp_path / "model", "onnx")).predictor
    keras = Reader.load(tmp_path / "model", xla=False).predictor
    check_against_keras(keras, run_on(onnx.engine))


def test_onnx_of_the_bundled_reader_answers_without_tensorflow(fast, tmp_path):
    onnx = Reader.load(export(tmp_path, "bundled:fast", "onnx")).predictor
    check_against_keras(fast, run_on(onnx.engine))
    script = f"""
import sys, gebidaf
print(gebidaf.Reader.load({str(tmp_path)!r}).answer("What is the bell made of?", {TOWN!r})[0].text)
assert not {{"tensorflow", "keras"}} & sys.modules.keys()
"""
    assert (
        subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True) == "bronze\n"
    )


def test_int8_changes_little_and_leaves_each_window_on_its_own(tmp_path):
    exact, rough = (
        Reader.load("bundled:fast"),
        Reader.load(export(tmp_path, "bundled:fast", "onnx", True)),
    )
    pair = "What is the bell made of?", TOWN
    [expected], [alone] = exact.answer(*pair), rough.answer(*pair)
    assert (alone.text, alone.score) == (expected.text, pytest.approx(expected.score, abs=0.05))
    assert alone.score != expected.score
    assert rough.answer_many([pair, ("Who?", TOWN * 9)])[0] == [alone]
