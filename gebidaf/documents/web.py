"""The text of a web page. Nothing that the page refers to is fetched, and no script is run."""

import re

import lxml.html
from inscriptis.css_profiles import CSS_PROFILES
from inscriptis.html_engine import Inscriptis
from inscriptis.model.config import ParserConfig

from gebidaf.documents.tables import row_line

_UNSEEN = "//nav | //template | //svg | //noscript | //*[@hidden]"
_BLOCKS = ("table", "h1", "h2", "h3", "h4", "h5", "h6")
_LONGEST_ROW_CHARS = 1000


def html_text(source: str) -> str:
    parser = lxml.html.HTMLParser(encoding="utf-8", huge_tree=True)
    page = lxml.html.document_fromstring(f"{source}<p>".encode(), parser)
    title = " ".join(page.findtext("head/title", "").split())
    for element in page.xpath(_UNSEEN):
        element.clear(keep_tail=True)
    _flatten_tables(page)
    text = _rendered(page)
    return text if title in text else f"{title}\n\n{text}"


def _rendered(element: lxml.html.HtmlElement) -> str:
    text = Inscriptis(element, ParserConfig(css=CSS_PROFILES["strict"])).get_text()
    return re.sub(r"\n\s*\n", "\n\n", text).strip() + "\n"


def _flatten_tables(page: lxml.html.HtmlElement) -> None:
    """Makes a line of each row. Inscriptis would set cells side by side, and mix their lines."""
    for row in list(page.iter("tr")):
        cells = list(row.iterchildren("td", "th"))
        is_layout = next(row.iter(*_BLOCKS), None) is not None
        if is_layout or len(cells) < 2 or len(row.text_content()) > _LONGEST_ROW_CHARS:
            continue
        for cell in cells:
            cell.tag = "div"
        line = row_line(map(_rendered, cells))
        row[:] = []
        row.text = line
    for element in page.iter("table", "tr", "td", "th"):
        element.tag = "p" if element.tag == "table" else "div"
