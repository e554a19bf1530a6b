import pytest
from hypothesis import given
from hypothesis import strategies as st

from drb_async.records.pages import Link
from drb_async.web.text import pdf
from drb_async.web.text.formats import Format, format_of
from drb_async.web.text.worker import read
from tests.fakes.web import as_pdf

FACT = "The bridge opened in 1932."


def page_of(body, media_type="text/html", charset=None):
    body = body.encode() if isinstance(body, str) else body
    return read(body, format_of(body, media_type), charset).page


def test_tables_lists_and_captions_keep_their_shape():
    page = page_of("""<title> Ports </title><style>p {}</style><h1>Traffic</h1><ul><li>Oslo<li>Kiel</ul>
        <table><caption>Ships a year</caption><tr><th>Port<th>2023<th>Open
        <tr><td rowspan=2>Oslo<br>East<td>10<sup>3</sup><td><img alt="Yes"><tr><td>1 | 2<td>No</table>
        <figure><img src=a><figcaption>The quay</figcaption></figure><p hidden>More<script>x()</script>""")
    assert page.title == "Ports"
    assert page.text.split("\n") == [
        *("Traffic", "- Oslo", "- Kiel", "Ships a year", "| Port | 2023 | Open |"),
        *("| Oslo East | 10^3 | Yes |", "| Oslo East | 1 ¦ 2 | No |", "The quay", "More"),
    ]


def test_a_table_that_lays_out_a_page_is_not_a_row():
    data = "<table><tr><td>a<td>b<tr><td>1<td>2</table>"
    page = page_of(f"<table><tr><td>Menu<td><p>One<p>Two{data}<tr><td>x<td>y</table>")
    assert page.text == "Menu\nOne\nTwo\n| a | b |\n| 1 | 2 |\nx\ny"


@pytest.mark.parametrize(
    ("text", "label", "codec"),
    [
        ("朱镕基视察了大桥。", "gb2312", "gbk"),
        ("臺灣的橋樑。", "big5", "big5"),
        ("橋は開通した。", "shift_jis", "sjis"),
    ],
)
def test_declared_encodings_are_read(text, label, codec):
    declared = f"<meta charset={label}><p>{text}"
    assert page_of(declared.encode(codec)).text == text
    assert page_of(declared.encode(codec), charset="ISO-8859-1").text == text
    assert page_of(declared.encode(), charset="nonsense").text == text
    assert page_of(text.encode(codec), "text/plain", label).text == text
    assert (
        page_of(f'<?xml version="1.0" encoding="{label}"?><a>{text}</a>'.encode(codec), "").text
        == f"a: {text}"
    )


@pytest.mark.parametrize(
    ("body", "media_type", "text"),
    [
        ("if a <b> c &amp;\r\n\r\nd", "text/plain", "if a <b> c &amp;\nd"),
        (FACT.encode("utf-16"), "text/plain", FACT),
        ('{"rate": 1.50, "rows": [{"a": "\\u6865", "b": [1, 2]}]}', "", "rate: 1.50\nrows: a: 桥\nb: 1, 2"),
        ('{"cut": ', "application/json", '{"cut":'),
        ('<r><v year="2020">7</v><d><![CDATA[a < b]]></d></r>', "text/xml", "v year=2020: 7\nd: a < b"),
        (as_pdf("One", "", "Three"), "text/html", "[page 1]\nOne\n[page 3]\nThree"),
    ],
)
def test_other_formats_are_read(body, media_type, text):
    assert page_of(body, media_type).text == text


def test_a_pdf_past_the_limit_is_not_read_in_part(monkeypatch):
    monkeypatch.setattr(pdf, "MOST_PAGES", 2)
    assert page_of(as_pdf("a", "b", "c")).link is Link.TOO_LARGE


@pytest.mark.parametrize(
    ("html", "link"),
    [
        (
            "<nav>Home</nav><div id=app></div><footer>Acme was founded in 1901.</footer><script></script>",
            Link.NO_TEXT,
        ),
        ("<h1>Acme</h1><div id=root></div><script src=a.js></script>", Link.NO_TEXT),
        ("<body><noscript>Dieses Angebot braucht Skripte.</noscript><script></script>", Link.NO_TEXT),
        ("<p>Un instant</p><div id=px-captcha></div>", Link.BLOCKED),
        (f"<nav>{f'<p>{FACT}' * 50}</nav><h1>Page not found</h1>", Link.NOT_FOUND),
        (
            f"<div id=root>{FACT}</div><noscript>Please enable JavaScript.</noscript><script></script>",
            Link.READABLE,
        ),
        (f"<nav>{f'<p>{FACT * 10}' * 30}<script></script>", Link.READABLE),
    ],
)
def test_menus_neither_hide_a_wall_nor_make_one(html, link):
    assert page_of(html).link is link


TAGS = [
    "table",
    "tr",
    "td",
    "th",
    "caption",
    "sup",
    "svg",
    "template",
    "nav",
    "select",
    "li",
    "a",
    "title",
    "plaintext",
    "button",
    "frameset",
    "math",
]
PIECES = [
    *(f"<{end}{tag}>" for tag in TAGS for end in ("", "/")),
    "<td colspan=999 rowspan=9>",
    "1",
    "字",
    "\0",
]


@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join).map(str.encode) | st.binary())
def test_any_body_gives_tidy_lines_or_a_reason(body):
    for kind in (Format.HTML, Format.XML, Format.JSON, Format.TEXT, Format.PDF):
        page = read(body, kind, None).page
        assert page.detail or all(line and line == line.strip() for line in page.text.split("\n"))
