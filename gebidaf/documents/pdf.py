"""The text of a PDF, page by page."""

import re
from collections.abc import Iterator
from ctypes import c_double
from itertools import pairwise

import pypdfium2 as pdfium

from gebidaf.errors import InputError

_LINE = re.compile(r"[^\r\n]+")
_LETTERS = re.compile(r"[^\W\d_]+")
# PDFium joins two lines that a hyphen parts, and puts a mark in its place.
_BROKEN_WORD = re.compile(r"\b(\w{1,40})[\ufffe\x02](?=(\w{0,40}))|[\ufffe\x02]")
_PARAGRAPH_GAP = 1.25
_LOCKED = (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY)


def pdf_pages(content: bytes) -> list[str]:
    """A hyphen at a line's end only broke a word if that word stands unbroken elsewhere, or if
    that is the rule in this document and the two halves are not words themselves."""
    pages = list(_pages(content))
    text = "".join(pages).lower()
    broken = [head + tail for head, tail in _BROKEN_WORD.findall(text)]
    if not broken:
        return pages
    words = set(_LETTERS.findall(re.sub(f"(?:{_BROKEN_WORD.pattern})\\w*", " ", text)))
    hyphenates = 2 * sum(word in words for word in broken) > len(broken)

    def mended(found: re.Match[str]) -> str:
        head, tail = found[1] or "", found[2] or ""
        is_compound = not tail.islower() or {head.lower(), tail} <= words
        is_one_word = (head + tail).lower() in words or (hyphenates and not is_compound)
        return head if is_one_word else f"{head}-"

    return [_BROKEN_WORD.sub(mended, page) for page in pages]


def _pages(content: bytes) -> Iterator[str]:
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
    return "".join(line[0].rstrip() + end for line, end in zip(lines, breaks, strict=True))


def _baseline(page: pdfium.PdfTextPage, offset: int) -> float:
    x, y = c_double(), c_double()
    character = pdfium.raw.FPDFText_GetCharIndexFromTextIndex(page, offset)
    pdfium.raw.FPDFText_GetCharOrigin(page, character, x, y)
    return y.value
