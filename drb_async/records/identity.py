"""When two texts, tasks or URLs are the same."""

import hashlib
import posixpath
import re
import unicodedata
from functools import lru_cache
from urllib.parse import quote, unquote, unquote_plus

import msgspec

_TRACKING = re.compile(
    r"utm_\w+|gclid|gclsrc|dclid|gbraid|wbraid|fbclid|msclkid|yclid|twclid|igshid|srsltid|mc_[ce]id"
    r"|_ga|_gl|_hsenc|_hsmi|mkt_tok|gad_source|spm",
    re.IGNORECASE,
)
_ORIGIN = re.compile(r"(https?://)([^/?]*@)?([^/?]*)(.*)", re.IGNORECASE | re.DOTALL)
_SCHEME = re.compile(r"(?!file:)[a-z][a-z0-9+.-]+:", re.IGNORECASE)
_FILE = re.compile(r"^file:(?://(?:localhost(?=/))?)?(?:/(?=[a-z]:))?", re.IGNORECASE)
# What a single-page site routes by: #/news/1, #!news, #?p=1, #news/1, #view=news&id=1.
_ROUTE = re.compile(r"[/!?]|%2f|%21|[\w-]++/|(?:.*[?&])?\w*id=", re.IGNORECASE)


def digest(*parts: object) -> str:
    """A stable hash of anything that msgspec can encode."""
    return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()[:32]


def task_key(prompt: str) -> str:
    """A task is its prompt, ignoring white space. Ids differ from file to file."""
    return digest(unicodedata.normalize("NFC", "".join(prompt.split())))[:16]


def public_id(id: str) -> int | str:
    """An id as output files spell it: the official formats have numbers."""
    return int(id) if re.fullmatch(r"0|[1-9][0-9]{0,14}", id) else id


@lru_cache(4096)
def page_url(url: str) -> str:
    """The page that a cited URL leads to. Anchors and tracking parameters make no new page; a route does."""
    address, mark, query = url.partition("#")[0].partition("?")
    if address and not _SCHEME.match(address):
        return "file:" + quote(path_of(address))
    if origin := _ORIGIN.fullmatch(address):
        scheme, user, host, path = origin.groups("")
        scheme = scheme.lower()
        host = host.lower().removesuffix(":443" if scheme == "https://" else ":80")
        address = f"{scheme}{user}{host}{path or '/'}"
    return f"{_untracked(address + mark + query)}#{route_of(url)}".removesuffix("#")


def path_of(address: str) -> str:
    """The path that a file's address spells."""
    path = posixpath.normpath(unquote(_FILE.sub("", address)).replace("\\", "/"))
    return re.sub("^/+", "/", path)


def own_page(url: str, text: str) -> str:
    """The name of a text that came with a report. `page_url` gives no such name, so nothing can cite it."""
    return f"text#{digest(url, text)}"


def route_of(url: str) -> str:
    """The URL's fragment, if that chooses a page and not a place in one."""
    fragment = url.partition("#")[2].partition(":~:")[0].partition("#")[0]
    route = _untracked(fragment) if _ROUTE.match(fragment) else ""
    return route if route.strip("/!") else ""


def _untracked(address: str) -> str:
    path, _, query = address.partition("?")
    kept = [p for p in query.split("&") if p and not _TRACKING.fullmatch(unquote_plus(p.partition("=")[0]))]
    return f"{path}?{'&'.join(kept)}" if kept else path
