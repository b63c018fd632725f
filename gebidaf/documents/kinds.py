"""Which kind of file is this, and which function turns it into pages of text?"""

import gzip
import io
import re
import zipfile
from collections.abc import Iterable
from pathlib import PurePath

from gebidaf.config import MAX_DOCUMENT_CHARS
from gebidaf.documents.document import Document
from gebidaf.errors import InputError
from gebidaf.files import decode_text

MAX_FILE_BYTES = 200_000_000
"""Also holds for what a file unpacks to."""
HEAD_BYTES = 4096
"""`kind_of` needs no more of a file than this."""

_SIGNATURES = {b"%PDF-": "PDF", b"{\\rtf": "RTF", b"PK\x03\x04": "zip", b"\x1f\x8b": "gzip"}
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_BINARY_SUFFIXES = {".pdf": "PDF", ".docx": "Word", ".xlsx": "Excel"}
_TEXT_SUFFIXES = {
    **dict.fromkeys((".txt", ".md", ".markdown", ".rst"), "text"),
    **dict.fromkeys((".html", ".htm", ".xhtml"), "HTML"),
    **dict.fromkeys((".eml", ".mbox", ".mht", ".mhtml"), "e-mail"),
    **dict.fromkeys((".csv", ".tsv"), "CSV"),
}
_PICTURE_SUFFIXES = (".svg", ".ps", ".eps")
_HTML_START = re.compile(rb"\W*(?:<\?xml[^>]*>\s*)?<(?:!doctype\s+html|html)", re.IGNORECASE)
_UNICODE_MARKS = (b"\xff\xfe", b"\xfe\xff")
_CONTROL = re.compile(rb"[\x00-\x06\x0e-\x19]")
_UNKNOWN = "not a kind of file that can be read"


def kind_of(name: str, content: bytes) -> str:
    """A file's first bytes count for more than its name. Refuses an unknown kind."""
    head = content[:HEAD_BYTES]
    suffix = PurePath(name.lower().removesuffix(".gz")).suffix
    for signature, kind in _SIGNATURES.items():
        if head.lstrip().startswith(signature):
            return kind
    if not head:
        raise InputError("the file is empty")
    if head.startswith(_OLD_OFFICE):
        if suffix in _BINARY_SUFFIXES:
            raise InputError("locked with a password, or in Office's old format")
        raise InputError("in Office's old format; save it as .docx, .xlsx or .eml")
    if suffix == ".pdf" and b"%PDF-" in head:
        return "PDF"
    if suffix in _BINARY_SUFFIXES:
        raise InputError(f"damaged, or not the {_BINARY_SUFFIXES[suffix]} file that its name says")
    if suffix in _TEXT_SUFFIXES:
        return _TEXT_SUFFIXES[suffix]
    if _HTML_START.match(head):
        return "HTML"
    is_binary = _CONTROL.search(head) and not head.startswith(_UNICODE_MARKS)
    if is_binary or suffix in _PICTURE_SUFFIXES:
        raise InputError(_UNKNOWN)
    return "text"


def check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(f"over the limit of {MAX_FILE_BYTES:,} bytes, packed or unpacked")


def extract(name: str, content: bytes) -> Document:
    """The file's text. An InputError gives the reason why it has none, without the file's name."""
    check_size(len(content))
    kind = kind_of(name, content)
    try:
        if kind == "gzip":
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_FILE_BYTES + 1)
            return extract(name, content)
        starts, parts, length = [], [], 0
        for part in _parts(kind, name, content):
            starts.append(length)
            parts.append(part)
            length += len(part)
            if length > MAX_DOCUMENT_CHARS:
                raise InputError(f"over the limit of {MAX_DOCUMENT_CHARS:,} characters")
    except (InputError, MemoryError, ImportError):
        raise
    except Exception as error:  # Each parser has exceptions of its own for a damaged file.
        raise InputError(f"a damaged {kind} file ({error!s:.100})") from None
    text = "".join(parts)
    if not text.strip():
        raise InputError("holds no text; a scan needs OCR" if kind == "PDF" else "holds no text")
    return Document(name, text, tuple(starts) if kind == "PDF" else ())


def _parts(kind: str, name: str, content: bytes) -> Iterable[str]:
    """The text in pieces, which for a PDF are its pages. Each library is imported when needed."""
    if kind == "PDF":
        from gebidaf.documents.pdf import pdf_pages

        return pdf_pages(content)
    if kind == "zip":
        return _office_parts(content)
    if kind == "e-mail":
        from gebidaf.documents.mail import mail_parts

        return mail_parts(content, extract)
    text = _decoded(name, content)
    if kind == "HTML":
        from gebidaf.documents.web import html_text

        return [html_text(text)]
    if kind == "RTF":
        from striprtf.striprtf import rtf_to_text

        return [rtf_to_text(text, errors="replace")]
    if kind == "CSV":
        from gebidaf.documents.tables import csv_lines

        return csv_lines(text)
    return [text]


def _decoded(name: str, content: bytes) -> str:
    try:
        text = decode_text(content, name)
    except InputError:
        raise InputError("not UTF-8, UTF-16 or Windows-1252 text") from None
    if "\0" in text:
        raise InputError("not text, since it holds NUL characters")
    return text


def _office_parts(content: bytes) -> Iterable[str]:
    members = zipfile.ZipFile(io.BytesIO(content)).infolist()
    check_size(sum(member.file_size for member in members))
    folders = {member.filename.partition("/")[0] for member in members}
    if "word" in folders:
        from gebidaf.documents.word import word_lines

        return word_lines(content)
    if "xl" in folders:
        from gebidaf.documents.tables import workbook_lines

        return workbook_lines(content)
    raise InputError(_UNKNOWN)
