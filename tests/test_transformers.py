import json

import numpy as np
import pytest
from conftest import TOWN, write_rows
from tiny_transformers import plain_logits, write_model

from gebidaf import InputError, Reader, evaluate, export, train
from gebidaf.data.corpus import Corpus

QUESTION = "When was the ferry retired?"
ROWS = [
    {"question": QUESTION, "context": TOWN, "answer": "1974"},
    {"question": "What is the bell made of?", "context": TOWN, "answer": "bronze"},
    {"question": "Where does it hang?", "context": TOWN, "answer": "in the town hall"},
    {"question": "Who sold the moon?", "context": TOWN, "answer": ""},
]


@pytest.fixture(scope="module")
def texts(sample):
    return [example.context for example in sample[::6]] + [TOWN]


@pytest.mark.parametrize("kind", ["bert", "roberta", "distilbert"])
def test_logits_are_those_of_the_plain_equations(kind, texts, tmp_path):
    tokenizer = write_model(tmp_path / kind, kind, texts)
    names = ("<s>", "</s>") if kind == "roberta" else ("[CLS]", "[SEP]")
    cls, sep = map(tokenizer.token_to_id, names)
    question, context = (tokenizer.encode(t, add_special_tokens=False) for t in (QUESTION, TOWN))
    lead = [cls, *question.ids, *[sep] * (1 + (kind == "roberta"))]
    segments = [0] * len(lead) + [1] * (len(context.ids) + 1)
    logits = plain_logits(tmp_path / kind, kind, [*lead, *context.ids, sep], segments)
    logits = logits[len(lead) :] - logits[0]

    corpus = Corpus([(QUESTION, [TOWN]), ("Why?", [texts[0]])])
    [window] = Reader.load(tmp_path / kind).predictor.read(corpus)[0].windows
    offsets = corpus.passages.offsets[corpus.passages.tokens_of(0)]
    ends = np.array(context.offsets)[:, 1]
    last = ends.searchsorted(offsets[:, 1])
    first = np.append(0, last[:-1] + 1)
    np.testing.assert_allclose(window.logits, [logits[first, 0], logits[last, 1]], atol=1e-3)


def test_a_text_of_many_pieces_for_each_word_still_fits(texts, tmp_path):
    write_model(tmp_path / "bert", "bert", texts)
    text = " ".join(["qzxjvkwqzxjvkw"] * 300)
    [answer] = Reader.load(tmp_path / "bert").answer("What?", text, min_score=0)
    assert set(answer.text.split()) == {"qzxjvkwqzxjvkw"}


def test_a_model_without_a_head_is_trained_saved_and_exported(texts, tmp_path):
    write_model(tmp_path / "bert", "bert", texts, head=False)
    with pytest.raises(InputError, match="no question-answering head"):
        Reader.load(tmp_path / "bert")
    path = write_rows(tmp_path / "rows.jsonl", ROWS)
    data = {"train_path": path, "dev_path": path, "negatives": 0, "batch_size": 4, "xla": False}
    recipe = {"learning_rate": 0.01, "dropout": 0, "max_steps": 120}
    best = train(tmp_path / "run", init_from=tmp_path / "bert", **data, **recipe)
    reader = Reader.load(best)
    assert evaluate(reader, path)["exact_match"] == 100
    [exported] = Reader.load(export(tmp_path / "onnx", best, "onnx")).answer(QUESTION, TOWN)
    [answer] = reader.answer(QUESTION, TOWN)
    assert (exported.text, exported.score) == ("1974", pytest.approx(answer.score, abs=1e-3))
    attention = reader.attention(QUESTION, TOWN)
    assert np.shape(attention.weights) == (6, len(attention.context_words))


def test_other_kinds_of_model_are_refused_by_name(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "gpt2"}))
    with pytest.raises(InputError, match="is a gpt2 model"):
        Reader.load(tmp_path)
