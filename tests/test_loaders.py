import datetime
import gzip
import http.server
import sys
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from email.message import EmailMessage

import docx
import pytest
from conftest import TOWN
from document_files import WORD_NAMESPACE, pdf, saved, word, workbook, zipped
from docx.oxml import parse_xml
from hypothesis import given, settings
from hypothesis import strategies as st

from gebidaf import InputError
from gebidaf.config import MAX_DOCUMENT_CHARS
from gebidaf.documents import kinds, workers
from gebidaf.documents.loaders import load_document

CAFE = "The café charges £3."
FILES = {
    "a.pdf": pdf([CAFE]),
    "a.pdf.gz": gzip.compress(pdf([CAFE])),
    "no suffix": pdf([CAFE]),
    "a.docx": word(CAFE),
    "a.xlsx": workbook("Prices", [[CAFE]]),
    "a.rtf": rb"{\rtf1\ansi{\fonttbl{\f0 Arial;}}The caf\'e9 {\b charges} \u163?3.\par}",
    "A.HTM": b"<p>The caf&eacute; <span class=x>charges</span>\n &pound;3.",
    "page.doc": f"<!DOCTYPE html><p>{CAFE}".encode("cp1252"),
    "a.xhtml": f'<?xml version="1.0" encoding="UTF-8"?><html><p>{CAFE}</p></html>'.encode(),
    "a.eml": f"Subject: Prices\n\n{CAFE}".encode(),
    "a.csv": CAFE.encode("utf-8-sig"),
    "README": CAFE.encode("cp1252"),
    "a.log": CAFE.encode("utf-16"),
}


def lines_of(name, content):
    return load_document(name, content).text.strip().splitlines()


@pytest.mark.parametrize("name", FILES)
def test_each_format_gives_its_text(name):
    assert CAFE in load_document(name, FILES[name]).text


@pytest.mark.parametrize("name", ["a.txt", "a.md", "a.rst", "notes"])
def test_a_plain_file_keeps_its_own_text(name):
    text = "# Title\r\n\r\n<b>*bold*</b>\r\n"
    assert load_document(name, text.encode()).text == text


def test_a_pdf_has_pages_paragraphs_and_whole_words():
    first = ["One line,", "and a bro-", "ken word.", "Broken.", "", "Well-", "known."]
    document = load_document("a.pdf", pdf(first, [], [TOWN]))
    assert document.text == f"One line,\nand a broken word.\nBroken.\n\nWell-known.\n{TOWN}\n"
    assert [document.page_at(document.text.index(word)) for word in ("One", "The old")] == [1, 3]


def test_what_was_typed_into_a_pdf_form_is_read():
    shown = b"BT /F 10 Tf 2 2 Td (Riverside) Tj ET"
    field = b"<< /Type /Annot /Subtype /Widget /FT /Tx /T (t) /V (Riverside) /F 4 "
    field += b"/Rect [100 778 200 792] /AP << /N 5 0 R >> >>"
    look = b"<< /Subtype /Form /BBox [0 0 100 14] /Resources << /Font << /F 3 0 R >> >> "
    look += b"/Length %d >>\nstream\n%b\nendstream" % (len(shown), shown)
    form = pdf(
        ["Branch:"],
        catalog="/AcroForm << /Fields [4 0 R] >>",
        page_entries="/Annots [4 0 R]",
        extra=[field, look],
    )
    assert load_document("a.pdf", form).text.split() == ["Branch:", "Riverside"]


def test_a_word_file_keeps_headings_lists_tables_and_tracked_insertions():
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Ref 42"
    document.add_heading("Fees")
    document.add_paragraph("Bring a card", "List Bullet")
    for cell, text in zip(
        document.add_table(1, 2).rows[0].cells, ["Adult", "£4\nor £5"], strict=True
    ):
        cell.text = text
    changes = (
        "<del><r><delText>May</delText></r></del><ins><r><t>June</t></r></ins>"
        "<sdt><sdtContent><r><t>, 2031</t></r></sdtContent></sdt>"
    )
    document.add_paragraph("Due in ")._p.extend(
        parse_xml(f'<p xmlns="{WORD_NAMESPACE}">{changes}</p>')
    )
    expected = ["Ref 42", "", "Fees", "- Bring a card", "| Adult | £4 or £5 |", "Due in June, 2031"]
    assert lines_of("a.docx", saved(document)) == expected


def test_a_page_keeps_headings_lists_and_rows_and_drops_what_is_not_shown():
    page = """<title>Pool</title><style>p {color: red}</style><script>var x = 1</script>
        <nav>Home</nav><p hidden>Old</p><!-- note --><h1>Fees</h1><ol><li>Pay<li>Swim</ol>
        <table><tr><th>Who<th>Fee<tr><td>Adult<td><p>£4</p><p>or £5</p></table>"""
    lines = [line.strip() for line in lines_of("a.html", page.encode()) if line.strip()]
    assert lines == ["Pool", "Fees", "1. Pay", "2. Swim", "| Who | Fee |", "| Adult | £4 or £5 |"]


def test_a_page_with_many_unclosed_tags_is_read_to_its_end():
    assert lines_of("a.html", b"<div>Line" * 600 + b"<p>The end")[-1] == "The end"


def test_nothing_that_a_page_refers_to_is_fetched(tmp_path):
    asked = []

    class Recorder(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    (tmp_path / "other.txt").write_text("another file")
    with http.server.HTTPServer(("127.0.0.1", 0), Recorder) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        url = f"http://127.0.0.1:{server.server_port}/"
        page = f'<!DOCTYPE html SYSTEM "{url}" [<!ENTITY e SYSTEM "{tmp_path}/other.txt">]>'
        page += f'<img src="{url}"><iframe src="{url}"></iframe><p>Text &e;'
        try:
            text = load_document("a.html", page.encode()).text
        finally:
            server.shutdown()
    assert "Text" in text and "another file" not in text and not asked


def test_an_email_has_its_headers_body_and_attachments():
    message = EmailMessage()
    message["From"], message["Subject"] = "Café <desk@example.org>", "Prices"
    message.set_content(f"<p>{CAFE}</p>", "html", cte="base64")
    message.add_attachment(pdf([TOWN]), "application", "pdf", filename="town.pdf")
    message.add_attachment(b"\x89PNG\0", "image", "png", filename="logo.png")
    assert list(filter(None, lines_of("a.eml", message.as_bytes()))) == [
        "From: Café <desk@example.org>",
        "Subject: Prices",
        CAFE,
        "Attachment: town.pdf",
        TOWN,
        "Attachment: logo.png (not read: not a kind of file that can be read)",
    ]


def test_each_message_of_a_mailbox_is_read():
    box = "".join(f"From a@example.org Mon May  5 2025\nSubject: {n}\n\nHi\n\n" for n in (1, 2))
    assert lines_of("a.mbox", box.encode()) == ["Subject: 1", "", "Hi", "", "Subject: 2", "", "Hi"]


@pytest.mark.parametrize("delimiter", ",;\t")
def test_each_cell_of_a_sheet_is_given_its_column(delimiter):
    rows = ["Stock||", "Item|Count|Due", '"Nuts, large"|12|2031-05-04', "Bolts||2031-06-01"]
    lines = lines_of("a.csv", "\r\n".join(rows).replace("|", delimiter).encode())
    assert lines[2:] == [
        "| Item: Nuts, large | Count: 12 | Due: 2031-05-04 |",
        "| Item: Bolts | Due: 2031-06-01 |",
    ]


def test_a_workbook_reads_as_its_csv():
    rows = [["Item", "Count", "Due"], ["Nuts", 12, datetime.date(2031, 5, 4)]]
    as_csv = "\n".join(",".join(map(str, row)) for row in rows).encode()
    assert lines_of("a.xlsx", workbook("Stock", rows)) == ["Stock", *lines_of("a.csv", as_csv)]


def test_a_sheet_without_a_header_keeps_its_rows_as_they_are():
    assert lines_of("a.csv", b"Nuts,12,4\nBolts,3,5")[1] == "| Bolts | 3 | 5 |"
    assert lines_of("a.csv", b"Name,Riverside\nOpened,1911")[1] == "| Opened | 1911 |"
    assert len(lines_of("a.tsv", b'Nuts\t"large\nBolts\t3\nPins\t4')) == 3


_LOCK = f"<< /Filter /Standard /V 1 /R 2 /P -4 /O <{'11' * 32}> /U <{'22' * 32}> >>"
UNREADABLE = {
    "cut.pdf": (pdf([TOWN])[:150], "a damaged PDF"),
    "scan.pdf": (pdf([], []), "a scan needs OCR"),
    "locked.pdf": (pdf([TOWN], trailer=f"/Encrypt {_LOCK} /ID [<00> <00>]"), "password"),
    "error page.pdf": (b"<html>Not found</html>", "not the PDF file"),
    "cut.docx": (FILES["a.docx"][:2000], "damaged"),
    "locked.docx": (b"\xd0\xcf\x11\xe0" + bytes(600), "password"),
    "old.doc": (b"\xd0\xcf\x11\xe0" + bytes(600), "save it as .docx"),
    "photo.png": (b"\x89PNG\r\n\x1a\n\0\0", "not a kind of file"),
    "other.zip": (zipped({"a.txt": TOWN}), "not a kind of file"),
    "empty.txt": (b"", "empty"),
    "blank.html": (b"<!-- -->", "holds no text"),
    "binary.txt": (b"ab\xff\0\0\x81" * 9, "not UTF-8"),
    "long.txt.gz": (gzip.compress(b"a " * (MAX_DOCUMENT_CHARS // 2 + 1), 1), "10,000,000"),
}


@pytest.mark.parametrize("name", UNREADABLE)
def test_an_unreadable_file_is_refused_with_its_name_and_cause(name):
    content, cause = UNREADABLE[name]
    with pytest.raises(InputError, match=f"^{name}: .*{cause}"):
        load_document(name, content)


@pytest.mark.parametrize("packed", [gzip.compress(bytes(9000)), zipped({"word/a": bytes(9000)})])
def test_the_size_limit_holds_for_what_a_file_unpacks_to(packed, monkeypatch):
    monkeypatch.setattr(kinds, "MAX_FILE_BYTES", 8000)
    with pytest.raises(InputError, match="limit of 8,000 bytes"):
        kinds.extract("a", packed)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits memory")
@pytest.mark.parametrize(
    ("limit", "value", "cause"),
    [("MAX_MEMORY_BYTES", 200 * 2**20, "200 MiB of memory"), ("MAX_SECONDS", 0.1, "0.1 seconds")],
)
def test_a_file_that_exhausts_its_parser_is_refused_and_the_next_is_read(
    limit, value, cause, monkeypatch
):
    swollen = pdf(zlib.compress(b"BT /F 10 Tf (a) Tj ET " * 3_000_000, 1))
    with monkeypatch.context() as patch, pytest.raises(InputError, match=cause):
        patch.setattr(workers, limit, value)
        load_document("a.pdf", swollen)
    assert CAFE in load_document("a.pdf", FILES["a.pdf"]).text


def test_threads_get_their_own_files():
    numbers = [str(number) for number in range(40)]
    with ThreadPoolExecutor(8) as threads:
        texts = threads.map(lambda n: load_document("a.pdf", pdf([n])).text.strip(), numbers)
        assert list(texts) == numbers


@settings(max_examples=100)
@given(st.sampled_from(sorted(FILES)), st.floats(0, 1), st.binary(max_size=8), st.booleans())
def test_a_damaged_file_gives_text_or_an_input_error(name, where, noise, is_cut):
    content = FILES[name]
    offset = int(where * len(content))
    damaged = content[:offset] + noise + (b"" if is_cut else content[offset + len(noise) :])
    with suppress(InputError):
        assert load_document(name, damaged).text.strip()
