import io
import zipfile
from pathlib import Path

import pytest

from drb_async.errors import UsageError
from drb_async.reports.files import read_report
from drb_async.reports.sources import read_claims
from drb_async.web.text import docx
from drb_async.web.text.formats import format_of
from drb_async.web.text.worker import read
from tests.fakes.documents import as_docx, laid_out_pdf

A, B = "https://a.example/tide", "https://b.example/eels_(fish)"
TIDE, EELS = "The tide reaches six metres.", "Eels cross wet grass."


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def report_of(name, body):
    Path(name).write_bytes(body.encode() if isinstance(body, str) else body)
    return read_report(Path(name))


def cited(name, body):
    return [(c.text, c.url) for c in read_claims(report_of(name, body)).claims if not c.inherited]


def run(text):
    return f'<w:r><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(text, more="", properties=""):
    return f"<w:p><w:pPr>{properties}</w:pPr>{run(text)}{more}</w:p>"


@pytest.mark.parametrize(
    "html",
    [
        f'<nav><a href="{B}">Home</a></nav><p>{TIDE}<a href="{A}">[1]</a><p>{EELS}<a href="{B}">[2]</a>',
        f"<p style='white-space: pre-wrap'>{TIDE}[1] {EELS}[2]\n\n[1] {A}\n[2] {B}",
        f"<pre>{TIDE}[1] {EELS}[2]\n\n[1] {A}\n[2] {B}</pre>",
        f"<p>{TIDE}<sup>4</sup> {EELS}[5]<h2>References</h2><ol start=4><li>{A}<li>{B}</ol>",
        f"""<table><tr><td><p>{TIDE}<a href="#n2" id=r><sup>2</sup></a><span hidden>Open it</span>
        <p>{EELS}<a href="#n3">[3]</a></table>
        <ol><li>Not cited<li id=n2><p>Tides.<p><a href="{A}">Read</a> <a href="#r">↩</a><li id=n3>{B}</ol>""",
    ],
)
def test_html_keeps_its_links_numbers_and_footnotes(html):
    assert cited("a.html", html) == [(TIDE, A), (EELS, B)]


def test_a_table_keeps_its_headers():
    html = f'<table><tr><th>Port<th>Tide<tr><td>Oslo | East<td><p>6 m<p><a href="{A}">[1]</a></table>'
    assert cited("a.html", html) == [("Port: Oslo | East; Tide: 6 m", A)]


def test_docx_keeps_its_footnotes_and_the_numbers_of_an_interrupted_list():
    item = '<w:numPr><w:ilvl w:val="0"/><w:numId w:val="1"/></w:numPr>'
    body = as_docx(
        paragraph(TIDE, '<w:r><w:footnoteReference w:id="7"/></w:r>')
        + paragraph(f"{EELS}[2]")
        + paragraph("References")
        + paragraph("Crabs. https://c.example/", properties=item)
        + paragraph("Read in May.")
        + paragraph(f"Eels. {B}", properties=item),
        footnotes=f'<w:footnote w:id="7">{paragraph(A)}</w:footnote>',
        numbering='<w:abstractNum w:abstractNumId="0"><w:lvl w:ilvl="0"><w:numFmt w:val="decimal"/></w:lvl>'
        '</w:abstractNum><w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>',
    )
    assert cited("a.docx", body) == [(TIDE, A), (EELS, B)]


def test_a_cited_docx_is_a_readable_page():
    body = as_docx(paragraph(TIDE) + paragraph(EELS))
    assert read(body, format_of(body, "application/octet-stream"), None).page.text == f"{TIDE}\n{EELS}"


def test_a_pdf_is_read_across_lines_and_pages_with_its_footnotes_and_links():
    head = (72, 770, 9, "Report on the coast")
    first = [head, (72, 700, 10, "The tide reaches"), (72, 688, 10, "six"), (300, 30, 9, "1")]
    second = [head, (72, 700, 10, "metres."), (114, 704, 6, "1"), (72, 660, 10, EELS)]
    second += [(200, 660, 10, "[2]", B), (72, 100, 8, f"1 {A}"), (300, 30, 9, "2")]
    assert cited("a.pdf", laid_out_pdf(first, second)) == [(TIDE, A), (EELS, B)]


def test_a_pdf_keeps_its_tables_and_a_source_list_whose_numbers_are_drawn_last():
    page = [(72, 700, 10, "Port"), (200, 700, 10, "Tide"), (72, 680, 10, "Oslo"), (200, 680, 10, "6 m [2]")]
    page += [
        (72, 640, 14, "References"),
        (90, 620, 10, B),
        (90, 608, 10, "Tides of the north. https://a.exa"),
    ]
    page += [(90, 596, 10, "mple/tide"), (72, 620, 10, "1."), (72, 608, 10, "2.")]
    assert cited("a.pdf", laid_out_pdf(page)) == [("Port: Oslo; Tide: 6 m", A)]


def bomb():
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", b" " * (docx.MOST_XML + 1))
    return packed.getvalue()


REFUSED = {
    "empty.pdf": (lambda: b"", "an empty file"),
    "cut.pdf": (lambda: laid_out_pdf([])[:40], "a broken PDF"),
    "blank.pdf": (lambda: laid_out_pdf([]), "no text"),
    "cut.docx": (lambda: as_docx(paragraph(TIDE))[:-30], "a broken DOCX"),
    "locked.docx": (lambda: b"\xd0\xcf\x11\xe0" + bytes(500), "with a password"),
    "bomb.docx": (bomb, "unpacks to more than"),
    "shell.html": (lambda: "<script>draw()</script>", "no text"),
    "huge.html": (lambda: "<p>" * 6_000_000, "over the limit of 16 MB"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_document_that_cannot_be_read_is_refused_by_name(name):
    body, reason = REFUSED[name]
    with pytest.raises(UsageError, match=f"{name}: cannot be read as a report: .*{reason}"):
        report_of(name, body())
