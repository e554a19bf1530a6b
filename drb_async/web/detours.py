"""Redirects that end somewhere else than the cited page, however good the text there."""

import re
from urllib.parse import urlsplit

from msgspec.structs import replace

from drb_async.records.pages import Link, Page

_GATE = re.compile(
    r"^(consent|login|signin|passport|sso|idp)\.|^accounts\.google\.|^validate\.perfdrive\."
    r"|/(log-?in|sign[-_]?in|authwall|captcha|cookieabsent|sorry/index)(\.\w+)?(/|$)"
)
_MISSING_PATH = re.compile(r"/((page-?)?not-?found|(error[-_/]?)?404)(\.\w+)?/?$")


def screen_address(page: Page) -> Page:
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
