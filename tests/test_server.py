import gc
import html
import json
import mimetypes
import re
import shlex
import subprocess
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection

import httpx
import pytest
from conftest import COMMAND, TOWN
from hypothesis import given
from hypothesis import strategies as st
from servers import JSON, GatedReader, serving, wait_until

from gebidaf import InputError
from gebidaf.config import MAX_REQUEST_BYTES
from gebidaf.serving import admission, schemas, store

GOOD = {"question": "What is the bell made of?", "context": TOWN}
LONG = GOOD | {"context": TOWN + " " * 200_000}
BAD = [
    b"",
    b"{",
    b"[1]",
    b"\xff\xfe\xfd",
    b"[" * 100_000,
    b'{"question": "Who?", "context": "x", "min_score": NaN}',
    b'{"question": "Who?", "context": "x", "\\ud800": 1}',
    *(
        json.dumps(GOOD | change).encode()
        for change in (
            {"question": " "},
            {"question": "why " * 5000},
            {"context": 3},
            {"top_k": 10**30},
            {"topk": 2},
            {"context": None},
            {"collection": "both"},
        )
    ),
]


@pytest.fixture(scope="module")
def client(reader):
    with serving(reader) as client:
        yield client


@pytest.fixture
def held(reader):
    """A server's client, and its reader, which waits to be let go."""
    gated = GatedReader(reader)
    with serving(gated) as client, gated.closed():
        yield client, gated


@contextmanager
def sent(client, query, stated_bytes=None):
    """Posts a question and gives the connection, without waiting for the reply."""
    body = json.dumps(query).encode()
    with closing(HTTPConnection("127.0.0.1", client.base_url.port, timeout=30)) as connection:
        length = {"Content-Length": stated_bytes or len(body)}
        connection.request("POST", "/answer", body, JSON | length)
        yield connection


def new_collection(client, **texts):
    collection_id = client.post("/collections").json()["id"]
    for name, text in texts.items():
        client.put(
            f"/collections/{collection_id}/documents/{name}", content=text
        ).raise_for_status()
    return collection_id


def names_in(client, collection_id):
    return [one["name"] for one in client.get(f"/collections/{collection_id}").json()["documents"]]


def test_four_hundred_requests_from_sixteen_clients(client, reader, sample):
    pairs = [(example.question, example.context) for example in sample]
    expected = reader.answer_many(pairs, top_k=2)
    oversized = b" " * (MAX_REQUEST_BYTES + 1)

    def send(number):
        if number % 100 == 0:
            body = oversized if number % 200 else iter([oversized])  # with and without a length
            assert client.post("/answer", content=body).status_code == 413
        elif number % 5 == 0:
            response = client.post("/answer", content=BAD[number // 5 % len(BAD)])
            assert response.status_code in (400, 422)
            assert 0 < len(response.json()["detail"]) < 200
        else:
            question, context = pairs[number % len(pairs)]
            response = client.post(
                "/answer", json={"question": question, "context": context, "top_k": 2}
            )
            assert response.json()["answers"] == [
                {
                    "text": a.text,
                    "start": a.start,
                    "end": a.end,
                    "score": pytest.approx(a.score, abs=1e-4),
                    "sentence": a.sentence,
                    "line": a.line,
                    "page": None,
                }
                for a in expected[number % len(pairs)]
            ]

    with ThreadPoolExecutor(16) as clients:
        assert len(list(clients.map(send, range(400)))) == 400


def test_passages_and_half_a_surrogate_pair(client):
    body = json.dumps(GOOD | {"context": ["Blue.", f"\ud83d {TOWN}"], "attention": True})
    response = client.post("/answer", content=body).json()
    assert (response["answers"][0]["text"], response["answers"][0]["passage"]) == ("bronze", 1)
    assert [sum(row) for row in response["attention"]["weights"]] == pytest.approx([1] * 7)


@pytest.mark.parametrize("value", [b"1", b"{}", b"[]", b'"ab"', b'"\\"",1'])
@pytest.mark.parametrize("count", [90_000, 2_000_000])
def test_a_body_of_many_values_is_refused_in_little_memory(value, count):
    body = b'{"question": "a", "context": [%s, 1]}' % b",".join([value] * count)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=r"passages|list of texts"):
            schemas.parse_query(body)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 50_000_000


@pytest.mark.parametrize(
    "change", [{}, {"question": " "}, {"top_k": 0}, {"context": None, "collection": "x" * 200_000}]
)
def test_a_body_is_freed_with_its_reply_and_not_by_the_garbage_collector(client, change):
    body = json.dumps(GOOD | change).encode() + b" " * 3_000_000
    gc.disable()
    tracemalloc.start()
    try:
        for content in (body, body + b"}") * 4:
            client.post("/answer", content=iter([content]))
        # The last reply may arrive before its worker has let go of the request.
        assert wait_until(lambda: tracemalloc.get_traced_memory()[0] < 3 * len(body))
    finally:
        tracemalloc.stop()
        gc.enable()


@given(
    st.lists(st.text('\\",[{a\u2022', max_size=12), max_size=16),
    st.sampled_from(["utf-8", "utf-16"]),
)
def test_only_values_count_towards_the_limit_and_not_what_strings_hold(passages, encoding):
    body = json.dumps({"question": "Who?", "context": passages}, ensure_ascii=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(schemas, "_MAX_JSON_VALUES", 12)
        if len(passages) <= 9:
            assert schemas.parse_query(body.encode(encoding)).context == passages
        elif len(passages) > 10:
            with pytest.raises(InputError, match="limit"):
                schemas.parse_query(body.encode(encoding))


@pytest.mark.parametrize(("limit", "value"), [("MAX_WAITING", 2), ("MAX_BYTES_HELD", 700_000)])
def test_a_full_queue_says_when_to_come_back(held, monkeypatch, limit, value):
    client, reader = held
    monkeypatch.setattr(admission, limit, value)
    with ThreadPoolExecutor(6) as pool:
        replies = []
        for _ in range(6):
            replies.append(pool.submit(client.post, "/answer", json=LONG))
            time.sleep(0.05)
        wait_until(lambda: sum(reply.done() for reply in replies) == 3)
        assert client.get("/health").json() == {"status": "ready"}
        short = pool.submit(client.post, "/answer", json=GOOD)
        wait_until(lambda: len(reader.questions) == 2)  # the long ones do not hold it up
        reader.gate.set()
    replies = [reply.result() for reply in (short, *replies)]
    assert sorted(reply.status_code for reply in replies) == [200] * 4 + [503] * 3
    assert all(int(r.headers["Retry-After"]) > 0 for r in replies if r.status_code == 503)
    assert client.post("/answer", json=LONG).status_code == 200


def test_the_question_of_a_client_that_left_is_not_read(held, monkeypatch):
    client, reader = held
    monkeypatch.setattr(admission, "MAX_WAITING", 2)
    with sent(client, LONG) as first:
        wait_until(lambda: reader.questions)
        with ExitStack() as leaving:
            for _ in range(2):
                leaving.enter_context(sent(client, LONG | {"question": "Who left?"}))
            time.sleep(0.2)
        time.sleep(0.2)
        with sent(client, LONG) as last:  # their places are free already
            time.sleep(0.1)
            reader.gate.set()
            assert (first.getresponse().status, last.getresponse().status) == (200, 200)
    assert reader.questions == [LONG["question"]] * 2


def test_a_reading_stops_when_its_client_leaves(held, sample):
    client, reader = held
    text = "\n\n".join(dict.fromkeys(example.context for example in sample))
    passages = [text.replace(" the ", f" the {number} ") for number in range(20)]
    with sent(client, GOOD | {"context": passages, "read_all": True}):
        wait_until(lambda: reader.questions)
    time.sleep(0.2)
    reader.gate.set()
    assert client.post("/answer", json=LONG | {"question": "Who stayed?"}).status_code == 200
    assert reader.answered == ["Who stayed?"]


def test_a_body_that_stops_arriving_is_given_up(client, monkeypatch):
    monkeypatch.setattr(admission, "STALL_SECONDS", 0.1)
    with sent(client, GOOD, stated_bytes=10_000) as connection:
        assert connection.getresponse().status == 408


@pytest.mark.parametrize("host", ["localhost:8000", "LOCALHOST.", "[::1]:80", "127.0.0.2"])
def test_the_loopbacks_names_are_served(client, host):
    assert client.get("/health", headers={"Host": host}).status_code == 200


@pytest.mark.parametrize("host", ["site.invalid", "localhost.invalid:80", "127.0.0.1.invalid", "["])
def test_other_host_names_are_refused(client, host):
    response = client.get("/", headers={"Host": host})
    assert (response.status_code, "--allowed_hosts" in response.text) == (400, True)


def test_another_sites_page_may_link_but_not_post(client):
    headers = {"Sec-Fetch-Site": "cross-site"}
    assert client.get("/", headers=headers).status_code == 200
    assert client.post("/collections", headers=headers).status_code == 403


def test_content_types_do_not_follow_the_systems_table(client, monkeypatch):
    mimetypes.init()
    for name, kind in (("page.js", "text/javascript"), ("page.css", "text/css")):
        monkeypatch.setitem(mimetypes.types_map, name.removeprefix("page"), "text/plain")
        assert client.get(f"/static/{name}").headers["Content-Type"].startswith(kind)


def test_documents_are_sent_once_and_asked_by_their_collection(client):
    mine = new_collection(client, **{"a.txt": "Blue.", "b.html": f"<h1>Town</h1><p>{TOWN}</p>"})
    query = {"question": GOOD["question"], "collection": mine}
    [answer] = client.post("/answer", json=query).json()["answers"]
    assert (answer["text"], answer["source"], answer["passage"]) == ("bronze", "b.html", 1)
    document = f"/collections/{mine}/documents/b.html"
    part = {"start": answer["start"], "length": 6}
    assert client.get(document, params=part).json()["text"] == "bronze"
    damaged = client.put(f"/collections/{mine}/documents/cut.pdf", content=b"%PDF-1.7 cut")
    assert (damaged.status_code, "cut.pdf" in damaged.text) == (422, True)
    client.delete(document)
    assert names_in(client, mine) == ["a.txt"]
    client.delete(f"/collections/{mine}/documents")
    assert client.post("/answer", json=query).status_code == 422


def test_one_client_cannot_read_anothers_documents(client):
    new_collection(client, secret=TOWN)
    other = new_collection(client)
    assert names_in(client, other) == []
    assert client.get(f"/collections/{other}/documents/secret").status_code == 404
    for collection, status in ((other, 422), (None, 422), ("", 404)):
        query = {"question": GOOD["question"], "collection": collection}
        assert client.post("/answer", json=query).status_code == status


def test_stored_documents_are_bounded(reader, monkeypatch):
    monkeypatch.setattr(store, "MAX_CHARS_STORED", 100_000)
    monkeypatch.setattr(store, "MAX_CHARS_OF_A_CLIENT", 50_000)
    text = "word " * 8000
    with serving(reader) as client:
        used, idle = new_collection(client, a=text), new_collection(client, a=text)
        assert "limit" in client.put(f"/collections/{used}/documents/b", content=text).text
        new_collection(client, a=text)
        assert names_in(client, used) == ["a"]
        assert client.get(f"/collections/{idle}").status_code == 404


def test_the_reference_has_a_request_that_works(client):
    page = client.get("/docs").text
    command = html.unescape(re.search(r'class="command"[^>]*>([^<]*)', page)[1])
    *_, url, _, header, _, body = shlex.split(command.replace("\\\n", ""))
    reply = client.post(url, content=body, headers=dict([header.split(": ")])).json()
    example = schemas.EXAMPLES["Answers"]
    assert reply["answers"][0] | {"score": 0} == example["answers"][0] | {"score": 0}
    assert "integer from 1 to 1,000; default 1" in page
    assert "//" not in page.replace(str(client.base_url), "") + client.get("/").text


def test_the_command_serves_a_folder(tmp_path):
    (tmp_path / "old").mkdir()
    (tmp_path / "old" / "town.txt").write_text(TOWN)
    (tmp_path / "cut.pdf").write_text("%PDF-1.7 cut")
    flags = ["--mode=serve", "--port=0", f"--context_path={tmp_path}", "--allowed_hosts=qa.invalid"]
    with subprocess.Popen([*COMMAND, *flags], stderr=subprocess.PIPE, text=True) as server:
        try:
            url = next(line.split()[-1] for line in server.stderr if "serving on" in line)
            headers = {"Host": "qa.invalid"}
            with httpx.Client(base_url=url, headers=headers, timeout=60, trust_env=False) as client:
                client.delete(f"/collections/{new_collection(client)}/documents")
                contents = client.post("/collections")
                reply = client.post("/answer", json={"question": GOOD["question"]}).json()
        finally:
            server.terminate()
    assert [(one["text"], one["source"]) for one in reply["answers"]] == [
        ("bronze", "old/town.txt")
    ]
    assert [one["name"] for one in contents.json()["skipped"]] == ["cut.pdf"]
    assert str(tmp_path) not in contents.text
