import subprocess
import sys

import pytest
from conftest import ROOT, TOWN
from hypothesis import given, settings
from hypothesis import strategies as st

from gebidaf import InputError, Reader, evaluate, read_dataset
from gebidaf.config import BUNDLED_DIR, MAX_DOCUMENT_CHARS
from gebidaf.data.corpus import Corpus

WHEN = "When was the old ferry retired?"


@pytest.fixture(scope="module")
def passages(sample):
    return list(dict.fromkeys(example.context for example in sample))


def test_the_bundled_reader_is_small_and_reads_the_sample(reader):
    assert sum(path.stat().st_size for path in BUNDLED_DIR.rglob("*")) <= 48e6
    assert evaluate(reader, "sample")["f1"] > 80


def test_an_answer_far_into_a_text(reader, passages):
    text = f"{' '.join(passages * 3)} 🚢🚢 {TOWN}"
    [answer] = reader.answer(WHEN, text)
    assert (answer.text, answer.start) == ("1974", text.index("1974"))


def test_an_answer_is_found_wherever_the_windows_are_cut(reader, passages):
    words = " ".join(passages).split()
    texts = [" ".join([*words[:cut], ".", TOWN, *words[cut:400]]) for cut in range(140, 260, 7)]
    found = reader.answer_many([(WHEN, text) for text in texts])
    assert [answers[0].start for answers in found] == [text.index("1974") for text in texts]


def test_batches_follow_the_token_budget(reader, passages):
    member = Reader.load("bundled:fast").predictor
    corpus = Corpus([(WHEN, [text]) for text in [" ".join(passages * 30)] + [TOWN] * 63])
    shapes = [job.shape for job in member.jobs(member.batcher(corpus), member.windows(corpus))]
    assert max(shape.rows * shape.context for shape in shapes) <= member.reading.batch_tokens


def test_only_the_spans_that_exist(reader):
    answers = reader.answer("When?", "Friday.", top_k=20, min_score=0)
    assert [answer.text for answer in answers] == ["Friday", "."]
    assert sum(answer.score for answer in answers) <= 1


def test_empty_contexts_have_no_answer_and_harm_no_other_row(reader):
    found = reader.answer_many(
        [(WHEN, text) for text in ("", " \n", "\u200b", [], TOWN)], min_score=0
    )
    assert [[answer.text for answer in answers] for answers in found] == [[], [], [], [], ["1974"]]
    assert reader.answer(WHEN, "") == reader.answer_many([]) == []


def test_a_long_question_is_answered(reader):
    question = f"{'I have been wondering about this for a long time. ' * 10}{WHEN}"
    assert reader.answer(question, TOWN, min_score=0)[0].text == "1974"


def test_batch_mates_change_no_answer(reader, passages):
    [alone] = reader.answer(WHEN, TOWN)
    mates = [(f"Who is {'z' * 40}?", " ".join(passages[:count])) for count in (1, 2, 9)]
    [beside] = reader.answer_many([*mates, (WHEN, TOWN)])[-1]
    assert (beside.start, beside.end) == (alone.start, alone.end)
    assert beside.score == pytest.approx(alone.score, abs=1e-4)


INVOICE = (
    "INVOICE 2291\nHosting   £135.00\n\nSubtotal: £675.00\nVAT (20%): £135.00\nTotal Due: £810.00"
)
FAQ = """Contents
1. How do I reset my password?
2. Can I change my plan?

1. How do I reset my password?

Open Settings and choose Reset password. We will send you a link.

2. Can I change my plan?

Yes, at any time, from the Billing page."""
CHATTER = "I have been wondering about this for a long time. " * 4


@pytest.mark.parametrize(
    ("question", "context", "expected"),
    [
        ("What is the total due?", INVOICE, "£810.00"),
        ("where are the settings", "The settings are in config.yaml.", "config.yaml"),
        ("where are logs", "Logs go to /var/log/my-app/out.log.", "/var/log/my-app/out.log"),
        ("How do I reset my password?", FAQ, "Open Settings and choose Reset password"),
        ("when was the fery retierd", TOWN, "1974"),
        (f"{CHATTER}{WHEN} {CHATTER}", TOWN, "1974"),
        ("Who built the Eiffel Tower?", "The mill was built by Thomas Hale in 1840.", None),
    ],
    ids=range(7),
)
def test_questions_as_people_type_them(reader, question, context, expected):
    assert [answer.text for answer in reader.answer(question, context)] == [expected][
        : bool(expected)
    ]


def test_a_model_that_cuts_a_question_says_so(caplog):
    Reader.load("bundled:fast", question_len=8).answer(CHATTER + WHEN, TOWN)
    assert "lose their middle" in caplog.text


def test_the_bundled_readers_answer_alike_in_keras(reader):
    [onnx], [keras] = (r.answer(WHEN, TOWN) for r in (reader, Reader.load(engine="keras")))
    assert (keras.text, keras.score) == (onnx.text, pytest.approx(onnx.score, abs=0.02))


def test_the_question_mark_changes_nothing(reader):
    assert reader.answer(WHEN[:-1], TOWN, top_k=3) == reader.answer(WHEN, TOWN, top_k=3)


def test_longer_lists_begin_with_shorter_ones(reader):
    one, four, five = (reader.answer(WHEN, [TOWN, TOWN], top_k=k) for k in (1, 4, 5))
    assert (five[:1], five[:4]) == (one, four)
    assert len({(answer.passage, answer.start, answer.end) for answer in five}) == 5


def test_a_short_irrelevant_passage_does_not_look_certain(reader):
    [answer] = reader.answer("When does the shop close?", ["Green.", "The shop closes at nine."])
    assert (answer.text, answer.passage) == ("nine", 1)


def test_an_unrelated_question_gets_no_answer(reader, passages):
    question = "Which enzyme copies messenger RNA?"
    assert reader.answer(question, TOWN) == reader.answer(question, " ".join(passages * 5)) == []
    assert reader.answer(question, TOWN, min_score=0)


@settings(max_examples=40)
@given(st.text(st.characters(exclude_categories=()), max_size=60))
def test_answers_are_slices_of_any_text(reader, text):
    answers = reader.answer("What?", text, top_k=4, min_score=0)
    assert all(text[a.start : a.end] == a.text != "" and 0 <= a.score <= 1 for a in answers)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([(WHEN, TOWN), (" ", TOWN)],), "row 1: the question is empty"),
        (([("why " * 5000, TOWN)],), "limit of 10,000"),
        (([(WHEN, "x" * (MAX_DOCUMENT_CHARS + 1))],), "limit of 10,000,000"),
        (([(WHEN, None)],), "should be text"),
        (([(WHEN, [TOWN, 3])],), "passage 1 should be text"),
        (([WHEN],), "pair"),
        (([], 0), "top_k"),
        (([], 1, 2), "min_score"),
    ],
    ids=range(8),
)
def test_bad_input_is_named(reader, arguments, message):
    with pytest.raises(InputError, match=message):
        reader.answer_many(*arguments)


def test_a_model_without_a_null_token_always_answers(tiny_run):
    answers = Reader.load(tiny_run, xla=False).answer(
        "Which enzyme?", ["One", "two", "three"], top_k=9
    )
    assert sum(answer.score for answer in answers) == pytest.approx(1, abs=1e-5)


def test_ensembles_of_unlike_models(reader, tiny_run):
    pairs = [(example.question, example.context) for example in read_dataset("sample").examples]
    alone = Reader.load(["bundled"] * 2).answer_many(pairs, min_score=0)
    assert [a.text for [a] in alone] == [a.text for [a] in reader.answer_many(pairs, min_score=0)]
    twins = Reader.load(["bundled"] * 3).answer_many(pairs, min_score=0)
    assert [a.score for [a] in twins] == pytest.approx([a.score for [a] in alone], abs=1e-4)
    plain, weighed = (
        Reader.load(["bundled", tiny_run], weigh, xla=False).answer(WHEN, TOWN)[0]
        for weigh in (False, True)
    )
    assert plain.text == weighed.text == "1974"
    assert plain.score < weighed.score < 1


def test_a_reader_answers_in_a_forked_process_which_then_ends():
    script = f"""
import os, sys, gebidaf
reader = gebidaf.Reader.load(sure_score=1)
pairs = [({WHEN!r}, {TOWN!r})] * 3
before = reader.answer_many(pairs), reader.answer(*pairs[0])
if not os.fork():
    sys.exit((reader.answer_many(pairs), reader.answer(*pairs[0])) != before)
assert os.wait()[1] == 0
assert not {{"tensorflow", "keras"}} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, timeout=60, check=True)
