"""The text of a PDF, page by page."""

import re
from collections.abc import Iterator
from ctypes import c_double
from itertools import pairwise

import pypdfium2 as pdfium

from gebidaf.errors import InputError

_LINE = re.compile(r"[^\r\n]+")
_BROKEN_WORD = re.compile("[\ufffe\x02]")  # PDFium puts this for a hyphen that ends a line.
_PARAGRAPH_GAP = 1.25
_LOCKED = (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY)


def pdf_pages(content: bytes) -> Iterator[str]:
    try:
        pdf = pdfium.PdfDocument(content)
    except pdfium.PdfiumError as error:
        if error.err_code in _LOCKED:
            raise InputError("locked with a password") from None
        raise
    with pdf:
        pdf.init_forms()
        for index in range(len(pdf)):
            if pdf.formenv:
                # What was typed into a form becomes text of the page when the page is flattened.
                form = pdf[index]
                form.flatten()
                form.close()
            page = pdf[index]
            yield _page_text(page.get_textpage())
            page.close()


def _page_text(page: pdfium.PdfTextPage) -> str:
    """The page's lines, with a blank line wherever the gap between two is wider than usual."""
    lines = [line for line in _LINE.finditer(page.get_text_range()) if line[0].strip()]
    if not lines:
        return ""
    gaps = [
        _baseline(page, above.end() - 1) - _baseline(page, below.start())
        for above, below in pairwise(lines)
    ]
    # Raised and lowered characters make gaps of a few points, which are no line spacing.
    spacings = sorted(gap for gap in gaps if gap > 6)
    usual = spacings[len(spacings) // 5] if spacings else float("inf")
    breaks = ["\n\n" if gap > _PARAGRAPH_GAP * usual else "\n" for gap in gaps] + ["\n"]
    text = "".join(line[0].rstrip() + end for line, end in zip(lines, breaks, strict=True))
    return _BROKEN_WORD.sub(lambda hyphen: _mended(text, hyphen.start()), text)


def _baseline(page: pdfium.PdfTextPage, offset: int) -> float:
    x, y = c_double(), c_double()
    character = pdfium.raw.FPDFText_GetCharIndexFromTextIndex(page, offset)
    pdfium.raw.FPDFText_GetCharOrigin(page, character, x, y)
    return y.value


def _mended(text: str, offset: int) -> str:
    """A hyphen between two small letters only broke the word; any other belongs to the text."""
    return "" if text[offset - 1 : offset].islower() and text[offset + 1].islower() else "-"
