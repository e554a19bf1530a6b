import json

import pytest

from drb_async.errors import UsageError
from drb_async.records.pages import Link, Page
from drb_async.reports.pages import page_row, read_pages

URL = "https://a.example/owls"


@pytest.fixture
def read(tmp_path):
    def read(*rows):
        path = tmp_path / "pages.jsonl"
        path.write_text("\n".join(map(json.dumps, rows)))
        return list(read_pages(path))

    return read


def test_exported_pages_come_back_unchanged(read):
    pages = [
        Page(
            URL, Link.READABLE, "jina", " Owls.\n", "Owls", f"{URL}/", (URL,), 200, "", "2026-05-01T00:00:00Z"
        ),
        Page(f"{URL}2", Link.NOT_FOUND, "direct", http_status=404, detail="HTTP 404"),
    ]
    assert read(*map(page_row, pages)) == pages


def test_a_page_is_known_by_the_url_that_citations_lead_to(read):
    assert read({"URL": f" {URL}?utm_source=x#top", "Text": "Owls."}) == [
        Page(URL, Link.READABLE, "pages", "Owls.")
    ]


@pytest.mark.parametrize("text", [None, "", " \n"])
def test_a_blank_page_is_unreadable(read, text):
    assert read({"url": URL, "text": text})[0].link is Link.NO_TEXT


def test_the_first_readable_row_wins(read):
    rows = [(URL, None), (f"{URL}#a", "One."), (f"{URL}#b", "Two."), (f"{URL}#a", "One.\n")]
    assert [page.text for page in read(*({"url": url, "text": text} for url, text in rows))] == ["One."]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"url": URL, "text": "One."}, {"url": URL, "text": "Two."}], "line 1 and .*line 2 give different"),
        ([{"url": URL, "body": "One."}], 'no "text" field'),
        ([{"url": URL, "link": URL, "body": "One."}], 'no "text" field'),
        ([{"url": "a.example", "text": "One."}], "whole address"),
        ([{"url": URL, "link": "dead"}], "Use one of: readable"),
        ([{"url": URL, "text": "x", "http_status": "OK"}], "whole number"),
        ([], "holds no pages"),
    ],
)
def test_bad_pages_are_refused(read, rows, message):
    with pytest.raises(UsageError, match=message):
        read(*rows)


def test_row_with_no_address_is_passed_over(read):
    assert [page.url for page in read({"url": "", "text": "failed"}, {"url": URL, "text": "Owls."})] == [URL]
