"""The text of a Word file: a line for each paragraph, list item and table row."""

import io
from collections.abc import Iterator
from typing import Any

import docx
from docx.oxml import parse_xml
from docx.oxml.ns import qn

from gebidaf.documents.tables import row_line

_PARAGRAPH, _ROW, _CELL, _TEXT = qn("w:p"), qn("w:tr"), qn("w:tc"), qn("w:t")
_TEXT_BOX = qn("w:txbxContent")
_CHARACTERS = {qn("w:tab"): "\t", qn("w:br"): "\n", qn("w:cr"): "\n", qn("w:noBreakHyphen"): "-"}
_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"
# Formatting, text that tracked changes have removed, and the second copy of each text box.
_UNSEEN = {qn("w:pPr"), qn("w:rPr"), qn("w:del"), qn("w:moveFrom"), _FALLBACK}
_STYLE = f"{qn('w:pPr')}/{qn('w:pStyle')}"
_NUMBERING = f"{qn('w:pPr')}/{qn('w:numPr')}"


def word_lines(content: bytes) -> Iterator[str]:
    """The headers, the body, and then the notes and footers.

    The XML is walked here because python-docx's own `text` leaves out tracked insertions, form
    fields and text boxes.
    """
    document = docx.Document(io.BytesIO(content))

    def related(*kinds: str) -> list[Any]:
        links = document.part.rels.values()
        return [parse_xml(to.target_part.blob) for to in links if to.reltype.endswith(kinds)]

    headers, footers = related("/header"), related("/footnotes", "/endnotes", "/footer")
    parts = [*headers, document.element.body, *footers]
    for text in dict.fromkeys("\n".join(_lines(part)).strip("\n") for part in parts):
        if text.strip():
            yield f"{text}\n\n"


def _lines(element: Any) -> Iterator[str]:
    for child in element:
        if child.tag == _PARAGRAPH:
            yield _paragraph(child)
        elif child.tag == _ROW:
            yield row_line(" ".join(_lines(cell)) for cell in _cells(child))
        elif child.tag not in _UNSEEN:
            yield from _lines(child)


def _cells(element: Any) -> Iterator[Any]:
    for child in element:
        yield from [child] if child.tag == _CELL else _cells(child)


def _paragraph(paragraph: Any) -> str:
    text = "".join(_runs(paragraph))
    style = paragraph.find(_STYLE)
    style_name = "" if style is None else style.get(qn("w:val"), "")
    if style_name.startswith(("Heading", "Title")):
        return f"\n{text}"
    is_item = style_name.startswith("List") or paragraph.find(_NUMBERING) is not None
    return f"- {text}" if is_item and text else text


def _runs(element: Any) -> Iterator[str]:
    for child in element:
        if child.tag == _TEXT:
            yield child.text or ""
        elif child.tag in _CHARACTERS:
            yield _CHARACTERS[child.tag]
        elif child.tag == _TEXT_BOX:
            yield "\n".join(["", *_lines(child), ""])
        elif child.tag not in _UNSEEN:
            yield from _runs(child)
