import gzip
import json

import pytest

from gebidaf import InputError, read_dataset
from gebidaf.formats.starter_files import write_starter_files

CONTEXT = "The naïve mill burned in 1903; its wheel, of oak, survived."
ROWS = [("a", "When did it burn?", "1903", 25), ("b", "What is the wheel made of?", "oak", 45)]
QAS = [{"id": i, "question": q, "answers": [{"text": t, "answer_start": s}]} for i, q, t, s in ROWS]
PARAGRAPHS = [{"context": CONTEXT, "qas": QAS}]
SQUAD = json.dumps(
    {"data": [{"title": "Mill", "paragraphs": PARAGRAPHS}]}, ensure_ascii=False, indent=1
)
FLAT = [
    {"id": i, "question": q, "context": CONTEXT, "answers": {"text": [t], "answer_start": [s]}}
    for i, q, t, s in ROWS
]
MRQA = {
    "context": CONTEXT,
    "qas": [
        {
            "qid": i,
            "question": q,
            "answers": [t],
            "detected_answers": [{"text": t, "char_spans": [[s, s + len(t) - 1]]}],
        }
        for i, q, t, s in ROWS
    ],
}


def sheet(separator, header="id,question,context,answer", quote='"'):
    rows = [separator.join([i, q, f"{quote}{CONTEXT}{quote}", t]) for i, q, t, _ in ROWS]
    return "\n".join([header.replace(",", separator), *rows, ""])


FILES = {
    "squad.json": SQUAD.encode(),
    "bom.json": SQUAD.encode("utf-8-sig"),
    "wide.json": SQUAD.encode("utf-16"),
    "squad.json.gz": gzip.compress(SQUAD.encode()),
    "no-suffix": SQUAD.encode(),
    "paragraphs.json": json.dumps(PARAGRAPHS).encode(),
    "rows.json": json.dumps(FLAT).encode(),
    "under-data.json": json.dumps({"data": FLAT}).encode(),
    "rows.jsonl": "\r\n\r\n".join(map(json.dumps, FLAT)).encode(),
    "lines-named.json": "\r".join(map(json.dumps, FLAT)).encode(),
    "mrqa.jsonl.gz": gzip.compress(f'{{"header": {{}}}}\n{json.dumps(MRQA)}\n'.encode()),
    "plain.csv": sheet(",").encode(),
    "windows.csv": sheet(",").encode("cp1252"),
    "spaced.csv": sheet(", ").encode(),
    "EXCEL.CSV": f"Quiz;;;\n\n{sheet(';', 'ID,Question, Context ,ANSWER')};;;\n".replace(
        "\n", "\r\n"
    ).encode("utf-8-sig"),
    "hinted.csv": f"sep=|\n{sheet('|')}".encode(),
    "unicode.txt": sheet("\t", quote="").encode("utf-16"),
    "plain.tsv.gz": gzip.compress(sheet("\t").encode()),
    "old-mac.csv": sheet(",").replace("\n", "\r").encode(),
}


def read(tmp_path, name, content):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return read_dataset(path)


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_examples(tmp_path, name):
    dataset = read(tmp_path, name, FILES[name])
    assert [(e.id, e.question, *e.answers, *e.starts) for e in dataset.examples] == ROWS
    assert {example.context for example in dataset.examples} == {CONTEXT}
    assert dataset.repairs == dataset.skips == []


def labelled(tmp_path, context, text, start, question="Which?"):
    row = {
        "question": question,
        "context": context,
        "answers": [{"text": text, "answer_start": start}],
    }
    return read(tmp_path, "one.json", [row])


@pytest.mark.parametrize(
    ("context", "text", "stated", "span", "repaired"),
    [
        ("We met at Dock Two at noon.", "Dock Two", 12, (10, 18), True),
        ("🌊🌊 From Monday to the next Monday.", "Monday", 29, (27, 33), True),
        ("It is in the loft.", "the loft", -1, (9, 17), True),
        ("It is in the loft.", "The  Loft", None, (9, 17), True),
        ("  It holds 40 litres.", " 40 litres ", 10, (11, 20), False),
        ("It shut in the 1970s.", "1970", 15, (15, 19), False),
        ("In 1904 he was 19.", "19", None, (15, 17), False),
    ],
)
def test_offsets(tmp_path, context, text, stated, span, repaired):
    dataset = labelled(tmp_path, context, text, stated)
    assert dataset.examples[0].span == span
    assert bool(dataset.repairs) == repaired


def test_without_an_offset_the_occurrence_near_the_question_words_is_taken(tmp_path):
    context = f"The gate is red. {'Nothing else here. ' * 12}The barn door is red."
    dataset = labelled(tmp_path, context, "red", None, "What colour is the barn door?")
    assert dataset.examples[0].span[0] == context.rindex("red")


def test_an_absent_answer_is_skipped_and_not_made_unanswerable(tmp_path):
    dataset = labelled(tmp_path, "It is in the loft.", "the cellar", 9)
    assert dataset.trainable == []
    assert dataset.examples[0].answers == ("the cellar",)
    assert not dataset.allows_no_answer


def test_unanswerable_questions_and_generated_ids(tmp_path):
    qas = [
        {"id": 0, "question": "Who?", "answers": []},
        {"id": 1, "question": "Why?", "answers": [{"text": "", "answer_start": None}]},
        {"question": "When?", "answers": [{"text": "1903", "answer_start": 25}] * 3},
        {"question": "When?"},
    ]
    first, second = (
        read(tmp_path, "x.json", [{"context": CONTEXT, "qas": q}]) for q in (qas, qas[2:])
    )
    assert [e.answers for e in first.examples] == [(), (), ("1903",), None]
    assert [e.id for e in first.examples] == ["0", "1", *(e.id for e in second.examples)]
    first.check_unique_ids()


def test_duplicate_ids_are_named_with_both_places(tmp_path):
    dataset = read(tmp_path, "x.json", [FLAT[0] | {"id": 7}, FLAT[1] | {"id": "7"}])
    with pytest.raises(InputError, match=r"'7'.*\[0\].*\[1\]"):
        dataset.check_unique_ids()


def test_a_sheet_cell_that_pandas_printed(tmp_path):
    cell = "{'text': array(['oak'], dtype=object), 'answer_start': array([45], dtype=int32)}"
    content = f'question,context,answers\nWhat?,"{CONTEXT}","{cell}"\n'.encode()
    assert read(tmp_path, "x.csv", content).examples[0].span == (45, 48)


def test_a_blank_answer_cell_is_no_answer_but_a_blank_column_is_no_label(tmp_path):
    header = b"question,context,answer\nWho?,The cook,\n"
    assert read(tmp_path, "x.csv", header).examples[0].answers is None
    assert read(tmp_path, "x.csv", header + b"Who?,The cook,cook\n").examples[0].unanswerable


def test_quotes_in_typed_tab_separated_text_stay(tmp_path):
    content = b'question\tcontext\tanswer\nWho?\t"Go," said the cook.\tthe cook\n'
    assert read(tmp_path, "x.tsv", content).examples[0].context == '"Go," said the cook.'


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("x.json", SQUAD[:60].encode(), r"x\.json, line 6, column \d+"),
        ("x.jsonl", f"{json.dumps(FLAT[0])}\n{{oops\n".encode(), "line 2, column 2"),
        ("x.json", b"", "no questions"),
        ("x.json", b"[" * 100_000, "nested too deeply"),
        ("x.json", b'{"size": 1}', "its keys: size.*--fields"),
        ("x.json", b'[{"question": "Who?"}]', r"\[0\] has no context"),
        ("x.json", b'[{"question": ["Who?"], "context": "x"}]', "question should be text"),
        ("x.json.gz", FILES["squad.json.gz"][:-20], "gzip"),
        ("x.csv", b"PK\3\4\x14\0\xe9\xe9", "save it as UTF-8"),
        ("x.csv", sheet(",", quote="").encode(), "line 2 has 6 cells under 4 columns"),
        ("x.csv", b'question,context\nWho?,"open\nWhy?,shut\n', "line 2: a quote is not closed"),
        ("x.csv", b"a,b\n1,2\n", "no header row"),
        ("x.xlsx", b"PK", "not a whole workbook"),
        ("x.parquet", b"PAR1", "not a whole Parquet file"),
    ],
)
def test_bad_files_are_refused_with_the_cause(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, name, content)


def test_a_detected_span_needs_both_ends(tmp_path):
    def paragraph(span):
        asked = {
            "question": "Who?",
            "answers": ["Ann"],
            "detected_answers": [{"char_spans": [span]}],
        }
        return [{"context": "It was Ann.", "qas": [asked]}]

    assert read(tmp_path, "x.json", paragraph([7.0, 9.0])).examples[0].span == (7, 10)
    with pytest.raises(InputError, match="char_spans"):
        read(tmp_path, "x.json", paragraph([None, 9]))


def test_starter_files_round_trip(tmp_path):
    write_starter_files(read(tmp_path, "x.json", PARAGRAPHS).examples, tmp_path / "train")
    assert (tmp_path / "train.span").read_text() == "5 5\n11 11\n"
    examples = read_dataset(tmp_path / "train.context").examples
    assert [e.context[slice(*e.span)] for e in examples] == ["1903", "oak"]
    assert examples[0].question == "when did it burn ?"
    (tmp_path / "train.span").write_text("5 5\n11 99\n")
    with pytest.raises(InputError, match="line 2"):
        read_dataset(tmp_path / "train.context")
