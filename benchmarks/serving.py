"""Our answers over HTTP, to one client and to sixteen, beside the same calls in Python."""

import argparse
import http.client
import json
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import Any

import numpy as np

from benchmarks.timing import Figures, document, isolated, median_ms, seconds, whole_paragraphs
from gebidaf import Reader, read_dataset
from gebidaf.config import BUNDLED
from gebidaf.formats.examples import Example

CLIENTS = (1, 16)


class Client(http.client.HTTPConnection):
    def call(self, method: str, path: str, body: str = "") -> Any:
        self.request(method, path, body.encode(), {"Content-Type": "application/json"})
        response = self.getresponse()
        reply = json.load(response)
        if response.status >= 400:
            raise RuntimeError(f"{method} {path} gave {response.status}: {reply}")
        return reply

    def ask(self, question: str, context: str) -> Any:
        return self.call("POST", "/answer", json.dumps({"question": question, "context": context}))


@contextmanager
def running_server(source: str) -> Iterator[int]:
    """Gives the port."""
    command = [sys.executable, "-m", "gebidaf", "--mode=serve", f"--ckpt_load_dir={source}"]
    with subprocess.Popen([*command, "--port=0"], stderr=subprocess.PIPE, text=True) as server:
        try:
            line = next(line for line in server.stderr or () if "serving on" in line)
            yield int(line.rpartition(":")[2])
        finally:
            server.terminate()


def under_load(port: int, examples: Sequence[Example], clients: int) -> Figures:
    """Each client keeps its connection, and asks again as soon as it has an answer."""

    def latencies(share: Sequence[Example]) -> list[float]:
        with closing(Client("127.0.0.1", port)) as client:
            return [seconds(client.ask, example.question, example.context) for example in share]

    shares = [examples[first::clients] for first in range(clients)]
    times: list[list[float]] = []
    with ThreadPoolExecutor(clients) as pool:
        elapsed = seconds(lambda: times.extend(pool.map(latencies, shares)))
    median, slowest = 1000 * np.percentile(np.concatenate(times), (50, 99))
    return {"per_second": len(examples) / elapsed, "median_ms": median, "p99_ms": slowest}


def in_python(source: str, sample: Sequence[Example]) -> float:
    reader = Reader.load(source)
    reader.warm_up(batches=False)
    return median_ms(reader.answer, sample)


def over_http(sample: Sequence[Example], dev: Sequence[Example], source: str = BUNDLED) -> Figures:
    figures = {"python_median_ms": isolated(in_python, source, sample)}
    with running_server(source) as port:
        with closing(Client("127.0.0.1", port)) as client:
            client.call("GET", "/health")
            first = seconds(client.ask, sample[0].question, sample[0].context)
            figures["first_request_ms"] = 1000 * first
            # A blank text is not read, so this is the cost of all that is round the network.
            figures["blank_text_ms"] = median_ms(
                lambda question, _: client.ask(question, ""), sample
            )
        for clients in CLIENTS:
            measured = under_load(port, sample, clients)
            figures |= {f"{clients}_clients_{name}": value for name, value in measured.items()}
        with closing(Client("127.0.0.1", port)) as client:
            text = document(dev, 100_000)
            figures["100000_words_seconds"] = seconds(client.ask, dev[0].question, text)
            collection = client.call("POST", "/collections")["id"]
            client.call("PUT", f"/collections/{collection}/documents/long.txt", text)

            def ask_stored(question: str, _: str) -> None:
                query = {"question": question, "collection": collection}
                client.call("POST", "/answer", json.dumps(query))

            figures["100000_stored_words_ms"] = median_ms(ask_stored, sample[:20])
    return figures


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.serving", description=__doc__)
    parser.add_argument("--dev_path", default="data/dev-v1.1.json")
    parser.add_argument("--ckpt_load_dir", default=BUNDLED)
    parser.add_argument("--questions", type=int, default=500)
    options = parser.parse_args()
    dev = read_dataset(options.dev_path).examples
    sample = whole_paragraphs(dev, options.questions)
    for name, value in over_http(sample, dev, options.ckpt_load_dir).items():
        print(f"{name}={value:.4g}")


if __name__ == "__main__":
    main()
