"""What a link's HTTP status and addresses say about it, whichever fetcher met them."""

import re
from urllib.parse import urlsplit

from msgspec.structs import replace

from drb_async.records.pages import KEPT_OUT, Link, Page

PASSING = frozenset({408, 425, 500, 502, 503, 504, 520, 521, 522, 523, 524})
# Any other 4xx is a block: sites also say "no robots" with 400, 405, 406, 412, 418 and even 999.
_LINKS = {
    402: Link.PAYWALL,
    404: Link.NOT_FOUND,
    410: Link.NOT_FOUND,
    414: Link.NOT_FOUND,
    408: Link.TIMEOUT,
    504: Link.TIMEOUT,
    522: Link.TIMEOUT,
    524: Link.TIMEOUT,
}
_SLOW_DOWN = re.compile(r"too many requests|rate.?limit|频繁|过快", re.IGNORECASE)

_GATE = re.compile(
    r"^(consent|login|signin|passport|sso|idp)\.|^accounts\.google\.|^validate\.perfdrive\."
    r"|/(log-?in|sign[-_]?in|authwall|captcha|cookieabsent|sorry/index)(\.\w+)?(/|$)"
)
_MISSING_PATH = re.compile(r"/((page-?)?not-?found|(error[-_/]?)?404)(\.\w+)?/?$")

_ARXIV_ABSTRACT = re.compile(
    r"https?://(?:www\.|export\.)?arxiv\.org/abs/"
    r"((?:\d{4}\.\d{4,5}|[a-z-]+(?:\.[a-z]{2})?/\d{7})(?:v\d+)?)/?(?:\?.*)?",
    re.IGNORECASE,
)
_ARXIV_DOI = re.compile(r"https?://(?:dx\.)?doi\.org/10\.48550/arxiv\.(\d{4}\.\d{4,5})/?", re.IGNORECASE)


def with_status(page: Page, status: int) -> Page:
    """`page` has been screened as if all were well. An error's text is never a source."""
    if 200 <= status < 300:
        return replace(page, http_status=status, passing=_may_pass(page, status))
    link = _LINKS.get(status, Link.BLOCKED if 400 <= status < 500 or status > 599 else Link.UNREACHABLE)
    detail = f"HTTP {status}"
    if link is not Link.NOT_FOUND and page.link in (*KEPT_OUT, Link.NOT_FOUND):
        link, detail = page.link, f"{detail}, {page.detail}"
    passing = _may_pass(page, status)
    return replace(page, link=link, text="", http_status=status, detail=detail, passing=passing)


def _may_pass(page: Page, status: int) -> bool:
    """Sites also say "busy" with 200 or 403, and put up lasting walls with 503."""
    if status in (408, 425, 429):
        return True
    if page.link in KEPT_OUT:
        return bool(_SLOW_DOWN.search(f"{page.title} {page.text}"))
    return 500 <= status < 600 or (status < 300 and page.link is Link.UNREACHABLE)


def screen_address(page: Page) -> Page:
    """A redirect may end somewhere else than the cited page, however good the text there."""
    found = _by_address(page) if page.link in (Link.READABLE, Link.NO_TEXT) else None
    return replace(page, link=found[0], detail=found[1]) if found else page


def _by_address(page: Page) -> tuple[Link, str] | None:
    if page.final_url in ("", page.url):
        return None
    try:
        cited, final = urlsplit(page.url.lower()), urlsplit(page.final_url.lower())
    except ValueError:
        return None
    if _GATE.search(final.netloc + final.path) and not _GATE.search(cited.netloc + cited.path):
        return Link.BLOCKED, "a redirect to a login, consent or captcha page"
    if _MISSING_PATH.search(final.path) and "404" not in cited.path and "found" not in cited.path:
        return Link.NOT_FOUND, "a redirect to an error page"
    # A short link, /en/ or /index.html may well mean the home page.
    deep = (
        len(re.findall(r"[^\W_]+", re.sub(r"index|default|home|main|\.\w+$|\b[a-z]{2}\b", "", cited.path)))
        > 1
    )
    same_site = cited.netloc.removeprefix("www.") == final.netloc.removeprefix("www.")
    if deep and same_site and final.path in ("", "/") and not (final.query or final.fragment):
        return Link.NOT_FOUND, "a redirect to the site's home page"
    return None


def full_paper(url: str) -> str | None:
    """The paper behind an arXiv abstract page."""
    found = _ARXIV_ABSTRACT.fullmatch(url) or _ARXIV_DOI.fullmatch(url)
    return f"https://arxiv.org/pdf/{found[1]}" if found else None
