"""The text of an e-mail or a mailbox: headers, body and attachments."""

import email
import email.policy
import re
from collections.abc import Callable, Iterator
from typing import Any

from gebidaf.documents.document import Document
from gebidaf.documents.web import html_text
from gebidaf.errors import InputError
from gebidaf.files import decode_text

Extract = Callable[[str, bytes], Document]

_HEADERS = ("From", "To", "Cc", "Date", "Subject")
_NEXT_IN_MAILBOX = re.compile(rb"\n(?=From \S+ +\w{3} \w{3} )")


def mail_parts(content: bytes, extract: Extract) -> Iterator[str]:
    """`extract` reads the attachments."""
    content = content.removeprefix(b"\xef\xbb\xbf")
    for raw in _NEXT_IN_MAILBOX.split(content) if content.startswith(b"From ") else [content]:
        yield from _message(email.message_from_bytes(raw, policy=email.policy.default), extract)


def _message(message: Any, extract: Extract) -> Iterator[str]:
    yield "".join(f"{name}: {message[name]}\n" for name in _HEADERS if message[name]) + "\n"
    if body := message.get_body(("plain", "html")):
        declared = body.get_content_charset("us-ascii") != "us-ascii"
        text = body.get_content() if declared else decode_text(body.get_payload(decode=True), "it")
        text = html_text(text) if body.get_content_subtype() == "html" else text
        yield text.replace("\r\n", "\n").strip() + "\n\n"
    for attachment in message.iter_attachments():
        if attachment.get_content_type() == "message/rfc822":
            yield from _message(attachment.get_content(), extract)
        elif name := attachment.get_filename():
            try:
                text = extract(name, attachment.get_payload(decode=True) or b"").text
                yield f"Attachment: {name}\n\n{text}\n\n"
            except InputError as error:
                yield f"Attachment: {name} (not read: {error})\n\n"
