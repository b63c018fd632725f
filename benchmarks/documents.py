"""Times long texts, folders and file formats, and compares with Haystack on one folder.

python -m benchmarks.documents --dev_path=data/dev-v1.1.json

The formats and the PDF are made with LibreOffice, whose `soffice` must be on the PATH.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from email.message import EmailMessage
from pathlib import Path
from statistics import fmean, median

from benchmarks.timing import Figures, command, document, isolated, matrix_product_rate, seconds
from gebidaf import Collection, Reader, read_dataset
from gebidaf.config import BUNDLED
from gebidaf.documents.loaders import load_document
from gebidaf.evaluation.metrics import score
from gebidaf.formats.examples import Example

Rows = Iterator[tuple[str, Figures]]
Ask = Callable[[str], str]

PEER_MODEL = "deepset/tinyroberta-squad2"
_FILTERS = {"pdf": "pdf", "docx": "docx:MS Word 2007 XML", "html": "html", "rtf": "rtf"}
_WORDS_ON_A_PAGE = 700
_PARAGRAPHS_IN_A_FILE = 6


def long_text(options: argparse.Namespace, dev: Sequence[Example], folder: Path) -> Rows:
    text = document(dev, options.words)
    held = {context: text.find(context) for context in {example.context for example in dev}}
    examples = [example for example in dev if example.span and held[example.context] >= 0]
    asked = _sample(examples, options.questions)
    screened = isolated(_ask_text, options.model, text, asked, False)
    yield f"{options.words:,} words", screened
    few = asked[: options.questions_read_all]
    for name, read_all in (("screened", False), ("read whole", True)):
        yield (
            f"{len(few)} questions, {name}",
            isolated(_ask_text, options.model, text, few, read_all),
        )

    collection = Collection(text)

    def is_let_through(example: Example) -> bool:
        start, end = (held[example.context] + offset for offset in example.span or ())
        return any(a <= start and end <= b for _, a, b in collection.excerpts(example.question))

    yield "the screen", {"questions": len(examples), "recall": fmean(map(is_let_through, examples))}


def _ask_text(model: str, text: str, examples: Sequence[Example], read_all: bool) -> Figures:
    reader = Reader.load(model)
    return _timed(lambda question: _best(reader, question, text, read_all), examples)


def cold_starts(options: argparse.Namespace, dev: Sequence[Example], folder: Path) -> Rows:
    ask = [sys.executable, "-m", "gebidaf", "--mode=answer", f"--question={dev[0].question}"]
    ask += [f"--ckpt_load_dir={options.model}"]
    yield "one paragraph", command([*ask, f"--context={dev[0].context}"], 3)

    book = _write(folder / "book.txt", document(dev, options.pages * _WORDS_ON_A_PAGE))
    [pdf] = _converted([book], "pdf")
    pages = len(load_document(pdf.name, pdf.read_bytes()).page_starts)
    yield f"a PDF of {pages} pages", command([*ask, f"--context_path={pdf}"], 3)

    paragraphs, rng = list(dict.fromkeys(example.context for example in dev)), random.Random(0)
    for count in (options.files, 10 * options.files):
        for number in range(count):
            text = "\n\n".join(rng.sample(paragraphs, _PARAGRAPHS_IN_A_FILE))
            _write(folder / str(count) / f"{number}.txt", text)
        flags = [f"--context_path={folder / str(count)}", f"--index_dir={folder / f'index{count}'}"]
        yield f"{count:,} files, first start", command([*ask, *flags])
        yield f"{count:,} files, second start", command([*ask, *flags], 3)


def formats(options: argparse.Namespace, dev: Sequence[Example], folder: Path) -> Rows:
    """How fast each format is loaded, and what saving a document in it costs in F1."""
    labelled = read_dataset(options.documents_path).examples if options.documents_path else dev
    contexts = list(dict.fromkeys(example.context for example in labelled))[: options.documents]
    examples = [one for one in labelled if one.answers and one.context in contexts]
    plain = [_write(folder / f"{number}.txt", text) for number, text in enumerate(contexts)]
    files = {"txt": plain} | {kind: _converted(plain, kind) for kind in _FILTERS}
    files["eml"] = [_as_mail(path) for path in plain]
    reader = Reader.load(options.model)
    for kind, paths in files.items():
        Collection.from_path(paths[0])  # starts the worker, and imports the parser
        started = time.perf_counter()
        loaded = [load_document(path.name, path.read_bytes()).text for path in paths]
        figures = {"files_per_second": len(paths) / (time.perf_counter() - started)}
        text_of = dict(zip(contexts, loaded, strict=True))
        found = reader.answer_many([(e.question, text_of[e.context]) for e in examples], 1, 0)
        yield kind, figures | {"f1": _f1(examples, [one[0].text if one else "" for one in found])}

    rows = (f'{n},"{e.title}",{len(e.context)},{len(e.question)}' for n, e in enumerate(dev))
    sheet = _write(folder / "sheet.csv", "\n".join(["Row,Title,Context,Question", *rows]))
    for path in (sheet, _as_workbook(sheet)):
        taken = min(seconds(load_document, path.name, path.read_bytes()) for _ in range(3))
        yield path.suffix[1:], {"rows_per_second": len(dev) / taken}


def _converted(paths: Sequence[Path], kind: str) -> list[Path]:
    folder = paths[0].parent
    office = ["soffice", "--headless", f"-env:UserInstallation={(folder / 'profile').as_uri()}"]
    office += ["--infilter=Text (encoded):UTF8", "--convert-to", _FILTERS[kind]]
    subprocess.run([*office, "--outdir", folder, *paths], check=True, capture_output=True)
    return [path.with_suffix(f".{kind}") for path in paths]


def _as_mail(path: Path) -> Path:
    message = EmailMessage()
    message.set_content(path.read_text(encoding="utf-8"))
    return _write(path.with_suffix(".eml"), message.as_string())


def _as_workbook(path: Path) -> Path:
    import pandas

    pandas.read_csv(path).to_excel(path.with_suffix(".xlsx"), index=False)
    return path.with_suffix(".xlsx")


def peer(options: argparse.Namespace, dev: Sequence[Example], folder: Path) -> Rows:
    """One file for each article. The cold time runs from an empty process to the first answer."""
    from huggingface_hub import snapshot_download

    articles: dict[str, list[str]] = {}
    for context, title in {example.context: example.title for example in dev}.items():
        articles.setdefault(title, []).append(context)
    for number, paragraphs in enumerate(articles.values()):
        _write(folder / f"{number}.txt", "\n\n".join(paragraphs))
    examples = _sample([example for example in dev if example.answers], options.questions)
    weights = snapshot_download(PEER_MODEL, allow_patterns=["*.json", "*.txt", "*.safetensors"])
    ours = isolated(_from_cold, _gebidaf, options.model, folder, examples, time.time())
    theirs = isolated(_from_cold, _haystack, weights, folder, examples, time.time())
    yield "Haystack", theirs
    times = {f"{key}_times_faster": theirs[key] / ours[key] for key in ("cold_seconds", "later_ms")}
    yield "gebidaf", ours | times


def _from_cold(
    system: Callable[[str, Path], Ask],
    model: str,
    folder: Path,
    examples: Sequence[Example],
    launched: float,
) -> Figures:
    ask = system(model, folder)
    ready = time.time() - launched
    figures = _timed(ask, examples)
    return {"cold_seconds": ready + figures.pop("first_seconds")} | figures


def _gebidaf(model: str, folder: Path) -> Ask:
    reader, collection = Reader.load(model), Collection.from_path(folder)
    return lambda question: _best(reader, question, collection)


def _haystack(model: str, folder: Path) -> Ask:
    """With its defaults: passages of 200 words, of which the reader gets BM25's best ten."""
    os.environ["HAYSTACK_TELEMETRY_ENABLED"] = "false"
    from haystack.components.converters import TextFileToDocument
    from haystack.components.preprocessors import DocumentSplitter
    from haystack.components.retrievers.in_memory import InMemoryBM25Retriever
    from haystack.document_stores.in_memory import InMemoryDocumentStore
    from haystack_integrations.components.readers.transformers import TransformersExtractiveReader

    files = TextFileToDocument().run([*sorted(folder.iterdir())])["documents"]
    store = InMemoryDocumentStore()
    store.write_documents(DocumentSplitter().run(files)["documents"])
    retriever = InMemoryBM25Retriever(store)
    reader = TransformersExtractiveReader(model, top_k=1, no_answer=False)
    reader.warm_up()

    def ask(question: str) -> str:
        answers = reader.run(question, retriever.run(question)["documents"])["answers"]
        return answers[0].data or "" if answers else ""

    return ask


def _best(reader: Reader, question: str, context: str | Collection, read_all: bool = False) -> str:
    answers = reader.answer(question, context, min_score=0, read_all=read_all)
    return answers[0].text if answers else ""


def _timed(ask: Ask, examples: Sequence[Example]) -> Figures:
    texts: list[str] = []
    first, *later = (seconds(lambda q: texts.append(ask(q)), one.question) for one in examples)
    return {"first_seconds": first, "later_ms": 1000 * median(later), "f1": _f1(examples, texts)}


def _f1(examples: Sequence[Example], texts: Sequence[str]) -> float:
    return score(examples, texts, False)["f1"]


def _sample(examples: Sequence[Example], count: int) -> list[Example]:
    return random.Random(0).sample(examples, min(count, len(examples)))


def _write(path: Path, text: str) -> Path:
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def main() -> None:
    sections = {section.__name__: section for section in (long_text, cold_starts, formats, peer)}
    parser = argparse.ArgumentParser("python -m benchmarks.documents", description=__doc__)
    parser.add_argument("--dev_path", default="data/dev-v1.1.json")
    parser.add_argument("--documents_path", help="a data file whose contexts are converted")
    parser.add_argument("--model", default=BUNDLED)
    parser.add_argument("--sections", nargs="+", choices=sections, default=list(sections))
    parser.add_argument("--words", type=int, default=100_000)
    parser.add_argument("--questions", type=int, default=80)
    parser.add_argument("--questions_read_all", type=int, default=30)
    parser.add_argument("--pages", type=int, default=300)
    parser.add_argument("--files", type=int, default=2000, help="and ten times as many")
    parser.add_argument("--documents", type=int, default=40, help="how many are converted")
    options = parser.parse_args()
    dev = read_dataset(options.dev_path).examples
    print(f"matrix product: {isolated(matrix_product_rate):.0f} GFLOP/s", flush=True)
    for section in options.sections:
        with tempfile.TemporaryDirectory() as folder:
            for name, figures in sections[section](options, dev, Path(folder)):
                print(f"{name}:", *(f"{k}={v:.4g}" for k, v in figures.items()), flush=True)


if __name__ == "__main__":
    main()
