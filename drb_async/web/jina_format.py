"""What a reply of the Jina reader says: about the page, or about the reader."""

import re

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from drb_async import keys
from drb_async.errors import Cause
from drb_async.records.calls import Signal
from drb_async.records.pages import Link, Page
from drb_async.web.statuses import PASSING, with_status
from drb_async.web.walls import screen

# The reader's status, words in its message, and what they say about the page.
_ABOUT_THE_PAGE = (
    (409, "", Link.TOO_LARGE, "more tokens than we pay for one page"),
    (413, "", Link.TOO_LARGE, "too large for Jina"),
    (451, "private|local|non-public", Link.REFUSED, "a private address"),
    (451, "", Link.BLOCKED, "Jina may not read this site"),
    (400, "resolve|domain|hostname|invalid url|protocol", Link.UNREACHABLE, "no such host, says Jina"),
    (422, "timeout|timed.out", Link.TIMEOUT, "it timed out for Jina"),
    (422, "no content", Link.NO_TEXT, "Jina found no text"),
    (
        422,
        "ERR_(NAME_NOT|CONNECTION_REFUSED|CERT|SSL|TOO_MANY)|resolve",
        Link.UNREACHABLE,
        "Jina could not open it",
    ),
)
_STOPS = {
    401: (
        Cause.CREDENTIALS,
        "Jina refused the request's key.\nSet JINA_API_KEY to a valid key, or pass --fetcher direct.",
    ),
    402: (Cause.CREDIT, "The Jina account is out of credit.\nTop it up, or pass --fetcher direct."),
    404: (Cause.CREDENTIALS, "There is no reader at JINA_BASE_URL (HTTP 404).\nCorrect it, or unset it."),
}


class Answer(Struct, frozen=True):
    page: Page | None = None
    tokens: int | None = 0  # None if the reader may have billed and did not say how much
    problem: str = ""  # the reader's own
    signal: Signal = Signal.ANSWERED
    passing: bool = False
    stops: Cause | None = None


class _Usage(Struct, frozen=True):
    tokens: int | None = None


class _Data(Struct, frozen=True, rename="camel"):
    content: str | None = None
    title: str | None = None
    description: str | None = None
    url: str | None = None
    warning: str | None = None
    http_status: int | None = None
    usage: _Usage | None = None


class _Body(Struct, frozen=True):
    data: _Data | None = None
    code: int | None = None
    message: str | None = None


def answer_of(status: int, raw: bytes | bytearray) -> Answer:
    try:
        body = msgspec.json.decode(raw, type=_Body)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        body = _Body()
    if status == 200 and body.data:
        page, tokens = _page(body.data), body.data.usage.tokens if body.data.usage else None
        return Answer(
            page, None if tokens is None or tokens < 0 else tokens, passing=page.http_status in PASSING
        )
    if status == 200 and (body.code or 200) == 200:
        return Answer(tokens=None, problem="Jina's reply is not the JSON that it documents", passing=True)
    return _error(body.code or status if status == 200 else status, body.message or "")


def _page(data: _Data) -> Page:
    title, warning = data.title or "", data.warning or ""
    # The official harness's layout, so that `--protocol official` judges the same text.
    text = f"{title}\n\n{data.description or ''}\n\n{data.content or ''}"
    page = screen(Page("", Link.READABLE, "jina", text, title, data.url or ""))
    if page.link is Link.READABLE and "CAPTCHA" in warning:
        page = replace(page, link=Link.BLOCKED, detail="a bot wall")
    elif page.link is Link.READABLE and not (data.content or "").strip():
        page = replace(page, link=Link.NO_TEXT, detail="a blank page")
    hidden = re.search(r"Target URL returned error (\d{3})", warning)
    status = int(hidden[1]) if hidden else data.http_status
    return replace(with_status(page, status if status and status >= 400 else 200), http_status=status)


def _error(status: int, message: str) -> Answer:
    if status in _STOPS:
        cause, problem = _STOPS[status]
        return Answer(problem=problem, stops=cause)
    for its_status, words, link, detail in _ABOUT_THE_PAGE:
        if status == its_status and re.search(words, message, re.IGNORECASE):
            return Answer(Page("", link, "jina", detail=detail), passing=status == 422)
    problem = f"Jina answered HTTP {status}: {keys.without_keys(message)[:200]}".removesuffix(": ")
    if status == 429:
        return Answer(problem=problem, signal=Signal.THROTTLED, passing=True)
    return (
        Answer(problem=problem, signal=Signal.FAILED, passing=True)
        if status >= 500
        else Answer(problem=problem, passing=status == 422)
    )
