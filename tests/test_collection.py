import json
import os
import random
import shutil
import string
from itertools import pairwise
from pathlib import Path
from unittest.mock import Mock

import pytest
from conftest import TOWN
from document_files import pdf, word
from hypothesis import given
from hypothesis import strategies as st

from gebidaf import Collection, InputError
from gebidaf.documents import collection, folders
from gebidaf.documents.document import Document, sentence_around
from gebidaf.documents.store import INDEX_FILE

WHEN = "When was the old ferry retired?"


def prose(words, seed=0):
    """Paragraphs of made-up words, in which nothing repeats at length."""
    rng = random.Random(seed)
    lexicon = ["".join(rng.choices(string.ascii_lowercase, k=6)) for _ in range(2000)]
    sentences = [
        f"{' '.join(rng.choices(lexicon, k=10)).capitalize()}." for _ in range(words // 10)
    ]
    return "".join(one + rng.choice([" ", " ", " ", "\n\n"]) for one in sentences).strip()


def read(context, question=WHEN, **options):
    texts = context if isinstance(context, Collection) else Collection(context)
    return [texts.texts[n][start:end] for n, start, end in texts.excerpts(question, **options)]


@pytest.fixture
def folder(tmp_path):
    root = tmp_path / "papers"
    (root / "deep").mkdir(parents=True)
    (root / "deep" / "town.pdf").write_bytes(pdf(["Contents"], ["Part 1", "Boats", "", TOWN]))
    (root / "pool.docx").write_bytes(word("Swimming", "The pool opens at six."))
    (root / "shop.MD").write_bytes("# Shop\r\n\r\nThe shop closes at nine.".encode("utf-16"))
    (root / "cut.pdf").write_bytes(pdf([TOWN])[:150])
    for name in ("photo.png", ".hidden.txt"):
        (root / name).write_bytes(b"\x89\xff\x00")
    return root


def test_one_string_is_one_passage():
    assert Collection(TOWN).texts == Collection(iter([TOWN])).texts == [TOWN]
    with pytest.raises(InputError, match="2 names for 1 texts"):
        Collection([TOWN], ["a", "b"])


def test_an_answer_names_its_file_page_line_and_sentence(reader, folder):
    [ferry], [shop] = reader.answer_many([(WHEN, folder), ("When does the shop close?", folder)])
    assert (ferry.text, ferry.source, ferry.page) == ("1974", str(folder / "deep" / "town.pdf"), 2)
    assert ferry.sentence == "The old ferry was retired in 1974."
    assert (shop.source, shop.page, shop.line) == (str(folder / "shop.MD"), None, 3)


def test_what_cannot_be_read_is_skipped_by_name_with_its_reason(folder, caplog, monkeypatch):
    (folder / "gone.txt").symlink_to("nowhere")
    (folder / "loop").symlink_to(folder)
    (folder / "locked").mkdir()
    os.mkfifo(folder / "pipe")
    scan = os.scandir

    def refusing(path):  # Permissions do not stop the root user.
        if path == str(folder / "locked"):
            raise PermissionError(13, "Permission denied", path)
        return scan(path)

    monkeypatch.setattr(os, "scandir", refusing)
    found = Collection.from_path(folder)
    assert [Path(name).name for name in found.names] == ["pool.docx", "shop.MD", "town.pdf"]
    causes = {
        "cut.pdf": "damaged",
        "gone.txt": "No such file",
        "photo.png": "not a kind of file",
        "pipe": "not a regular file",
        "loop": "a link to a folder",
        "locked": "Permission denied",
    }
    assert [path for path, _ in found.skipped] == [str(folder / name) for name in causes]
    for (path, reason), cause in zip(found.skipped, causes.values(), strict=True):
        assert cause in reason and f"skipped {path}: {reason}" in caplog.text


@pytest.mark.parametrize(("name", "cause"), [("cut.pdf", "damaged"), ("absent", "No such file")])
def test_a_named_file_that_cannot_be_read_is_an_error(folder, name, cause):
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        Collection.from_path([folder / "shop.MD", folder / name])


def test_a_folder_with_nothing_readable_is_an_error(tmp_path):
    (tmp_path / "scan.pdf").write_bytes(pdf([]))
    with pytest.raises(InputError, match=r"no file that can be read.*scan\.pdf.*OCR"):
        Collection.from_path(tmp_path)


def test_with_an_index_only_changed_files_are_read_again(folder, monkeypatch):
    (folder / "long.txt").write_text(prose(9000))
    index_dir, plain = folder / "index", Collection.from_path(folder)
    Collection.from_path(folder, index_dir)
    monkeypatch.setattr(folders, "_load", Mock(wraps=folders._load))
    with monkeypatch.context() as patch:
        patch.setattr(collection, "analyse", None)
        again = Collection.from_path(folder, index_dir)
        assert (again.documents, again.skipped) == (plain.documents, plain.skipped)
        excerpts = again.excerpts(WHEN)
    assert excerpts == plain.excerpts(WHEN) and not folders._load.called

    (folder / "shop.MD").write_text("The shop closes at ten.")
    (folder / "pool.docx").unlink()
    assert "The shop closes at ten." in Collection.from_path(folder, index_dir).texts
    folders._load.assert_called_once_with(str(folder / "shop.MD"))
    kept = (index_dir / INDEX_FILE).read_bytes()
    assert b"at ten" in kept and b"at nine" not in kept and b"The pool" not in kept
    assert (index_dir / INDEX_FILE).stat().st_mode & 0o077 == 0


def test_an_index_names_files_as_they_are_named_now(folder, tmp_path, monkeypatch):
    Collection.from_path(folder, tmp_path / "index")
    monkeypatch.chdir(folder)
    assert Collection.from_path(".", tmp_path / "index").names[0] == "pool.docx"


def test_a_damaged_or_unwritable_index_is_named(folder, tmp_path):
    (tmp_path / INDEX_FILE).write_text(TOWN * 20)
    with pytest.raises(InputError, match="delete it"):
        Collection.from_path(folder, tmp_path)
    with pytest.raises(InputError, match="cannot keep an index"):
        Collection.from_path(folder, folder / "shop.MD")


def test_without_an_index_nothing_is_written(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = sorted(tmp_path.rglob("*"))
    Collection.from_path(folder).excerpts(WHEN)
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.parametrize("question", [WHEN, "ferries retiring", "when was the fery retierd"])
def test_the_screen_finds_a_passage_by_stems_and_despite_typos(question):
    text = f"{prose(20_000)} {TOWN} {prose(20_000, 1)}"
    parts = read(text, question)
    assert any(TOWN[:34] in part for part in parts)
    assert sum(map(len, parts)) < collection.READ_WHOLE_CHARS
    assert read(text, question, read_all=True) == [text]


def test_a_text_of_a_few_pages_is_read_whole():
    assert read(prose(4000)) == [prose(4000)]


def test_a_long_text_is_indexed_once_for_all_of_its_questions(reader, monkeypatch):
    monkeypatch.setattr(collection, "analyse", Mock(wraps=collection.analyse))
    for _ in range(2):
        text = f"{prose(9000, 2)}\n\n{TOWN}"
        [answer] = reader.answer(WHEN, text)
        assert (answer.start, answer.line) == (text.index("1974"), text.count("\n") + 1)
    assert collection.analyse.call_count == 1


@pytest.mark.parametrize("words", [0, 300, 3000, 9000])
@pytest.mark.parametrize("joint", ["", " ", "\n\n", None])
def test_of_twenty_copies_one_is_read(words, joint):
    text = f"{TOWN} {prose(words)}".strip()
    copies = [text] * 20 if joint is None else joint.join([text] * 20)
    assert [part.strip() for part in read(copies)] == [part.strip() for part in read(text)]


def test_twenty_copies_give_the_answer_and_score_of_one(reader, folder):
    for number in range(20):
        shutil.copy(folder / "deep" / "town.pdf", folder / "deep" / f"town{number}.pdf")
    assert reader.answer(WHEN, folder / "deep") == reader.answer(WHEN, folder / "deep" / "town.pdf")
    assert reader.answer(WHEN, " ".join([TOWN] * 20)) == reader.answer(WHEN, TOWN)


def test_short_lines_that_repeat_are_kept():
    text = "".join(
        f"Room {n}\nStatus: open\nKeys are kept at the front desk.\n\n" for n in range(60)
    )
    assert read(text) == [text]


def test_new_text_beside_a_repeat_keeps_its_sentence_and_heading():
    terms = prose(200)
    leases = [
        f"{name} is the tenant of the whole house.\n{terms}\n\nRent\n\nThe rent is {rent}."
        for name, rent in (("Acme", 500), ("Bolt", 700))
    ]
    first, opening, ending = read(leases)
    assert (first, opening) == (leases[0], "Bolt is the tenant of the whole house.\n")
    assert ending.endswith("Rent\n\nThe rent is 700.") and len(ending) < 300


_BLOCKS = [prose(50, 3), prose(90, 4), "\n", " ", "Yes. ", "x" * 700, "\ud800", "İ"]


@given(st.lists(st.lists(st.sampled_from(_BLOCKS), max_size=12).map("".join), max_size=4))
def test_excerpts_are_in_order_and_leave_out_only_what_stood_earlier(texts):
    excerpts = Collection(texts).excerpts(WHEN)
    assert all(a[0] < b[0] or a.end_char <= b.start_char for a, b in pairwise(excerpts))
    kept = "".join(texts[number][start:end] for number, start, end in excerpts)
    assert set(kept.strip()) - set(string.whitespace) == set("".join(texts)) - set(
        string.whitespace
    )
    for block in _BLOCKS[:2]:
        assert (block[20:-20] in kept) == any(block in text for text in texts)


@pytest.mark.parametrize(
    "marked",
    [
        "It rained. {Dr. J. Doe left at [5] p.m. on foot.} It cleared.",
        "Heading\n\n{The line wraps\nat [this] word.}\nNext one.",
        "Bring:\n{- a [towel]}\n- a lock",
        "| a | 1 |\r\n{| b | [2] |}\r\nTotal",
        "From: the desk\n{Date: [5 May]}\nSubject: keys",
        "{[It ends here.]} Not here.",
    ],
)
def test_the_sentence_round_an_answer(marked):
    text = marked.translate(dict.fromkeys(map(ord, "{}[]")))
    start, end = sentence_around(text, marked.index("[") - 1, marked.index("]") - 2)
    assert (start, end) == (marked.index("{"), marked.index("}") - 3)


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_lines_count_from_one(line_end):
    document = Document(None, line_end.join("abc"))
    assert [document.line_at(document.text.index(letter)) for letter in "abc"] == [1, 2, 3]


def test_the_command_shows_the_page_and_names_what_it_skipped(cli, folder):
    flags = ("--mode=answer", "--context_path=papers", "--index_dir=index", "--top_k=1")
    status, out, err = cli(*flags, f"--question={WHEN}")
    assert status == 0 and Path("index", INDEX_FILE).exists()
    assert out.splitlines()[0].endswith(f"{Path('papers/deep/town.pdf')}, page 2)")
    assert f"skipped {Path('papers/cut.pdf')}: a damaged PDF" in err


def test_without_an_answer_the_command_shows_the_closest_passage_as_such(cli):
    flags = ("--mode=answer", f"--context={TOWN}", f"--question={WHEN}", "--min_score=1")
    verdict, label, sentence = cli(*flags)[1].splitlines()
    assert (verdict, sentence.strip()) == ("No answer found.", TOWN[:34])
    assert label.startswith("The closest passage")
    reply = json.loads(cli(*flags, "--json")[1])
    assert (reply["answers"], reply["closest"]["text"]) == ([], "1974")


def test_the_command_reads_a_document_from_standard_input(cli, folder, monkeypatch):
    with open(folder / "deep" / "town.pdf") as piped:
        monkeypatch.setattr("sys.stdin", piped)
        assert "pass --question too" in cli("--mode=answer", "--context_path=-")[2]
        out = cli("--mode=answer", "--context_path=-", f"--question={WHEN}")[1]
    assert out.startswith("1. 1974") and "standard input, page 2" in out
