"""From a file's name and bytes to its text."""

import json

from gebidaf.documents.document import Document
from gebidaf.errors import InputError


def load_document(name: str, content: bytes) -> Document:
    """The text of a file. An InputError names the file and says why it cannot be read."""
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text or text.startswith(("%PDF-", "{\\rtf")):
        raise InputError(f"{name}: not plain text")
    return Document(name, text)
