import gzip
import json
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from safetensors.numpy import save_file

from gebidaf import InputError
from gebidaf.config import BUNDLED_DIR
from gebidaf.formats import downloads
from gebidaf.vectors import glove
from gebidaf.vectors.vocabulary import Vocabulary
from gebidaf.vectors.word_pieces import read_word_pieces

VECTORS = "4 2\r\nsun 0.5 1\r\n.\xa0. 2 3\r\nat 5 4 -5e-1 \r\n\x85 6 7\r\n".encode()


def vector(table, word):
    return table.vectors(Vocabulary(table, [], {}).describe([word])["pieces"])[0].tolist()


@pytest.mark.parametrize("name", ["v.txt", "bom.txt", "v.txt.gz", "v.zip"])
def test_glove_files(tmp_path, name):
    path = tmp_path / name
    path.write_bytes(
        {"bom.txt": b"\xef\xbb\xbf" + VECTORS, "v.txt.gz": gzip.compress(VECTORS)}.get(
            name, VECTORS
        )
    )
    if name == "v.zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("glove.6B.1d.txt", "sun 9\n")
            archive.writestr("glove.6B.2d.txt", VECTORS)
    table = glove.read_glove(path, [], 2)
    assert list(table.row_of) == ["sun", ".\xa0.", "at 5", "\x85"]
    assert table.rows.tolist() == [[0.5, 1], [2, 3], [4, -0.5], [6, 7]]
    assert vector(table, "Sun") == [0.5, 1]
    assert vector(table, "moon") == [0, 0]


def test_rare_words_are_kept_only_if_wanted(tmp_path, monkeypatch):
    monkeypatch.setattr(glove, "COMMONEST_WORDS", 2)
    (tmp_path / "v.txt").write_text("".join(f"{word} 1\n" for word in "abcdef"))
    assert list(glove.read_glove(tmp_path / "v.txt", ["F"], 1).row_of) == ["a", "b", "f"]


@pytest.mark.parametrize("line", ["c 1", "c 1 x", "c nan 1"])
def test_a_bad_vector_is_named_by_its_line(tmp_path, line):
    (tmp_path / "v.txt").write_text(f"a 1 2\nb 3 4\n{line}\n")
    with pytest.raises(InputError, match="line 3"):
        glove.read_glove(tmp_path / "v.txt", [], 2)


def test_lines_that_end_in_carriage_returns_are_not_one_long_word(tmp_path):
    (tmp_path / "v.txt").write_bytes(b"a 1 2\rb 3 4\r")
    with pytest.raises(InputError, match="carriage returns"):
        glove.read_glove(tmp_path / "v.txt", [], 2)


def test_word_pieces_from_a_folder(tmp_path):
    tokenizer = json.loads(Vocabulary.load(BUNDLED_DIR / "fast").table.index)
    rows = np.random.default_rng(0).normal(size=(len(tokenizer["model"]["vocab"]), 12)).astype("f")
    (tmp_path / "tokenizer.json").write_text(json.dumps(tokenizer))
    save_file({"bert.embeddings.word_embeddings.weight": rows}, tmp_path / "model.safetensors")
    table = read_word_pieces(str(tmp_path), 8)
    assert (table.rows.dtype, table.width) == (np.int8, 8)
    pieces = table.find("Harrowmere")
    summed = (table.rows[pieces] * table.scales[pieces, None]).sum(0)
    assert len(pieces) > 1
    assert vector(table, "Harrowmere") == pytest.approx(summed / len(pieces) ** 0.5, abs=1e-5)


@pytest.fixture
def served(tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "dev-v1.1.json").write_text("12345")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def test_a_download_is_whole_or_absent(tmp_path, served, monkeypatch):
    folder = tmp_path / "data"
    remotes = {
        "dev-v1.1.json": downloads.Remote(served, 6),
        "train-v1.1.json": downloads.Remote(served, 1),
    }
    monkeypatch.setattr(downloads, "REMOTES", remotes)
    with pytest.raises(InputError, match="5 bytes, not 6"):
        downloads.squad_file(folder, "dev", "1.1")
    with pytest.raises(InputError, match=r"404.*--train_path.*quick_start"):
        downloads.squad_file(folder, "train", "1.1")
    assert list(folder.iterdir()) == []
    remotes["dev-v1.1.json"] = downloads.Remote(served, 5)
    assert downloads.squad_file(folder, "dev", "1.1").read_text() == "12345"
    remotes.clear()  # a file that is there is not fetched again
    assert downloads.squad_file(folder, "dev", "1.1").exists()
