"""metrics.jsonl, TensorBoard and log.txt. None of them needs TensorFlow."""

import html
import json
import logging
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from gebidaf.errors import InputError
from gebidaf.files import write_text
from gebidaf.formats.examples import Example

_CARDS = 8
_CARD_CHARS = 2000


class _LogFile(logging.FileHandler):
    def handleError(self, record: logging.LogRecord) -> None:
        """A full disk is reported once, by the next save, and not with each line."""


@contextmanager
def logging_to(path: Path) -> Iterator[None]:
    logger = logging.getLogger("gebidaf")
    handler = _LogFile(path, encoding="utf-8", errors="backslashreplace", delay=True)
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
        with suppress(OSError):
            handler.close()


class Metrics:
    def __init__(self, folder: Path, step: int, evaluated_step: int) -> None:
        """Drops the rows that a killed run wrote after its last checkpoint."""
        from tensorboard.compat.proto import event_pb2, summary_pb2
        from tensorboard.summary.writer.record_writer import RecordWriter

        self._event, self._summary = event_pb2.Event, summary_pb2.Summary
        self._records = RecordWriter
        self._rows_path = folder / "metrics.jsonl"
        self._events_path = folder / f"events.out.tfevents.{time.time_ns()}.gebidaf"
        lines = self._rows_path.read_text().split("\n")[:-1] if self._rows_path.exists() else []
        rows = ((line, json.loads(line)) for line in lines)
        kept = (
            f"{line}\n"
            for line, row in rows
            if row["step"] <= (evaluated_step if "dev_f1" in row else step)
        )
        write_text(self._rows_path, "".join(kept))
        self._emit(file_version="brain.Event:2")
        self._emit(step=step + 1, session_log={"status": "START"})  # TensorBoard's own purge

    @contextmanager
    def _appending(self, path: Path) -> Iterator[Any]:
        try:
            with path.open("ab") as file:
                yield file
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror}") from None

    def _emit(self, **fields: Any) -> None:
        with self._appending(self._events_path) as file:
            event = self._event(wall_time=time.time(), **fields)
            self._records(file).write(event.SerializeToString())

    def row(self, values: Mapping[str, float]) -> None:
        with self._appending(self._rows_path) as file:
            file.write(f"{json.dumps(values)}\n".encode())

    def scalars(self, step: int, values: Mapping[str, float]) -> None:
        entries = [{"tag": tag, "simple_value": value} for tag, value in values.items()]
        self._emit(step=step, summary=self._summary(value=entries))

    def hyperparameters(self, settings: Mapping[str, Any]) -> None:
        from tensorboard.plugins.hparams.summary_v2 import hparams_pb

        self._emit(summary=hparams_pb(settings))

    def image(self, step: int, tag: str, png: bytes) -> None:
        value = {"tag": tag, "image": {"encoded_image_string": png}}
        self._emit(step=step, summary=self._summary(value=[value]))

    def cards(self, step: int, examples: Sequence[Example], predictions: Sequence[str]) -> None:
        from tensorboard.plugins.text.summary_v2 import text_pb

        for number, index in enumerate(range(0, len(examples), len(examples) // _CARDS or 1)):
            if number == _CARDS:
                break
            example = examples[index]
            fields = {
                "Question": example.question,
                "Context": example.context[:_CARD_CHARS],
                "Answer": " | ".join(example.answers or ["(no answer)"]),
                "Prediction": predictions[index] or "(no answer)",
            }
            # Markdown leaves a block of HTML alone, so escaping HTML keeps the text as text.
            card = "".join(
                f"<p><strong>{name}:</strong> {html.escape(' '.join(text.split()))}</p>"
                for name, text in fields.items()
            )
            summary = text_pb(f"dev/example_{number}", card.encode("utf-8", "replace"))
            self._emit(step=step, summary=summary)
