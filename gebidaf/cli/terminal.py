"""What reaches the terminal: logs, errors, and users' text without control characters."""

import io
import logging
import os
import re
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from gebidaf.documents.document import sentence_around
from gebidaf.errors import InputError

GREEN, YELLOW, DIM = "1;32", "1;33", "2"
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """`text` on one line, without the control characters that a terminal would obey."""
    return _CONTROL.sub("\ufffd", re.sub(r"\s+", " ", text))


def _has_colour() -> bool:
    return not os.environ.get("NO_COLOR") and (sys.stdout.isatty() or "FORCE_COLOR" in os.environ)


def paint(text: str, colour: str) -> str:
    return f"\033[{colour}m{printable(text)}\033[0m" if _has_colour() else printable(text)


def marked(text: str, start: int, end: int, colour: str, whole: bool = False) -> str:
    """The span in its sentence, or in the `whole` text: in colour, or else between brackets."""
    first, last = (0, len(text)) if whole else sentence_around(text, start, end)
    before, after = text[first:start], text[end:last]
    span = paint(text[start:end], colour)
    span = span if _has_colour() else f"[[{span}]]"
    return f"{printable(before).lstrip()}{span}{printable(after).rstrip()}"


class _AboveProgressBar(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        message = record.getMessage()
        is_table = getattr(record, "keeps_blanks", False)
        tqdm.write(_CONTROL.sub("\ufffd", message) if is_table else printable(message), sys.stderr)


@contextmanager
def as_a_command() -> Iterator[None]:
    """Logs to standard error, and turns a user's mistake into one line and exit status 2."""
    logger, handler = logging.getLogger("gebidaf"), _AboveProgressBar()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    logger.propagate = False
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (InputError, OSError) as error:
        print(f"error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt as stop:
        sys.exit(128 + (stop.args[0] if stop.args else signal.SIGINT))
    finally:
        logger.removeHandler(handler)
        logger.propagate = True
