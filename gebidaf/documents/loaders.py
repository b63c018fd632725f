"""From a file's name and bytes to its text. Python, the command and the server all load here."""

from gebidaf.documents.document import Document
from gebidaf.documents.kinds import check_size, extract, kind_of
from gebidaf.documents.workers import extract_in_worker
from gebidaf.errors import InputError


def load_document(name: str, content: bytes) -> Document:
    """The text of a file. An InputError names the file and says why it cannot be read."""
    loaded = document_or_reason(name, content)
    if isinstance(loaded, str):
        raise InputError(f"{name}: {loaded}")
    return loaded


def document_or_reason(name: str, content: bytes) -> Document | str:
    """The text of a file, or the reason why it cannot be read. Threads may call this at once."""
    try:
        check_size(len(content))
        is_plain = kind_of(name, content) == "text"
        return extract(name, content) if is_plain else extract_in_worker(name, content)
    except InputError as error:
        return str(error)
