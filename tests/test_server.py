import json
import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from conftest import COMMAND, TOWN
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from gebidaf.config import MAX_REQUEST_BYTES

GOOD = {"question": "What is the bell made of?", "context": TOWN}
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
        )
    ),
]


@pytest.fixture(scope="module")
def client():
    with subprocess.Popen(
        [*COMMAND, "--mode=serve", "--port=0"], stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            url = next(
                found[0]
                for line in server.stderr
                if (found := re.search(r"http://127\.0\.0\.1:\d+", line))
            )
            headers = {"Content-Type": "application/json"}
            with httpx.Client(
                base_url=url, headers=headers, timeout=120, trust_env=False
            ) as client:
                yield client
        finally:
            server.terminate()


def test_two_thousand_requests_from_sixteen_clients(client, reader, sample):
    pairs = [(example.question, example.context) for example in sample]
    expected = reader.answer_many(pairs, top_k=2)
    oversized = b" " * (MAX_REQUEST_BYTES + 1)

    def send(number):
        if number % 400 == 0:
            body = oversized if number % 800 else iter([oversized])  # with and without a length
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
                }
                for a in expected[number % len(pairs)]
            ]

    with ThreadPoolExecutor(16) as clients:
        assert len(list(clients.map(send, range(2000)))) == 2000


def test_health_answers_while_a_long_document_is_read(client, sample):
    context = " ".join(example.context for example in sample) * 12 + f" {TOWN}"
    query = {"question": "When was the old ferry retired?", "context": context}
    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(client.post, "/answer", json=query)
        answered = 0
        while not reading.done():
            answered += client.get("/health").json() == {"status": "ready"}
            time.sleep(0.02)
    assert answered > 5
    assert reading.result().json()["answers"][0]["text"] == "1974"


def test_passages_and_half_a_surrogate_pair(client):
    body = json.dumps(GOOD | {"context": ["Blue.", f"\ud83d {TOWN}"], "attention": True})
    response = client.post("/answer", content=body).json()
    assert (response["answers"][0]["text"], response["answers"][0]["passage"]) == ("bronze", 1)
    assert [sum(row) for row in response["attention"]["weights"]] == pytest.approx([1] * 7)


def test_the_api_reference_loads_nothing_from_elsewhere(client):
    assert "/answer" in client.get("/openapi.json").json()["paths"]
    assert "POST /answer" in client.get("/docs").text
    assert not any("//" in client.get(path).text for path in ("/", "/docs", "/static/page.css"))


def test_the_page_in_a_browser(client, browser):
    text = f"🚢🚢🚢 <img src=x onerror=alert(1)> <b>Note</b>. {TOWN}"
    browser.get(str(client.base_url))
    browser.execute_script(
        """const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([arguments[0]], "town.txt"));
        document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));""",
        text,
    )
    wait = WebDriverWait(browser, 60, 0.05)
    wait.until(lambda _: browser.find_element(By.ID, "context").get_property("value") == text)
    browser.find_element(By.ID, "question").send_keys(f"{GOOD['question']}\n")
    first = wait.until(lambda _: browser.find_element(By.CSS_SELECTOR, "#answers li"))
    assert first.find_element(By.TAG_NAME, "mark").text == "bronze"
    assert text in first.text
    assert browser.find_elements(By.CSS_SELECTOR, "main img, main b") == []
    assert len(browser.find_elements(By.CSS_SELECTOR, "#heat tr")) == 1 + 7
    assert browser.find_element(By.CSS_SELECTOR, "#heat mark").text == "bronze"
