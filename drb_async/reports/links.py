"""A provider's citation annotations as Markdown links, which is how a report cites."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from urllib.parse import quote

from drb_async.judges.wire import CitedText
from drb_async.records.identity import page_url
from drb_async.reports.markdown.addresses import TAIL, without_prose

_URL = re.compile(rf"https?://{TAIL}+")
# A link, with the brackets that OpenAI puts around one, or an address by itself.
_LINK = re.compile(rf"\(?\[[^\[\]\n]*\]\(<?{_URL.pattern}[^()\n]*\)\)?|{_URL.pattern}")
_HOST = re.compile(r"https?://(?:[^/?#]*@)?(?:www\.)?([\w.-]+)", re.IGNORECASE)
# What a model writes for a citation, where the service has not replaced it.
_PLACEHOLDER = re.compile(r"\ue200[^\ue200\ue201]*\ue201|【[^【】]*†[^【】]*】|\[\d+\]")
_GAP = 3  # as in 'words. (' between the cited words and their link


def with_links(parts: Sequence[CitedText]) -> str:
    texts, unplaced = [], {}
    for part in parts:
        text, urls = _linked(part)
        texts.append(text.strip())
        unplaced.update(dict.fromkeys(urls))
    if unplaced and any(texts):
        # Listed but not cited: a guess at their place would have some statement judged against them.
        texts += ["## Sources", "\n".join(f"- {_link(url)}" for url in unplaced)]
    return "\n\n".join(filter(None, texts))


def _linked(part: CitedText) -> tuple[str, list[str]]:
    """The text, and the URLs whose offsets lie outside it."""
    text, links = part.text, list(_LINK.finditer(part.text))
    ends = [link.end() for link in links]
    edits: dict[tuple[int, int], dict[str, str]] = defaultdict(dict)
    unplaced = []
    for one in part.annotations:
        if not _HOST.match(one.url):
            continue
        if not (0 <= one.start <= one.end <= len(text) and one.end):
            unplaced += [] if one.url in text else [one.url]
            continue
        near = [link for link in links[bisect_left(ends, one.start) :] if link.start() <= one.end + _GAP]
        if any(_leads_to(link[0], one.url) for link in near):
            continue
        end = len(text[: one.end].rstrip())
        if around := next((link for link in near if link.start() < end < link.end()), None):
            end = around.end()
        start = one.start if _PLACEHOLDER.fullmatch(text, one.start, end) else end
        edits[start, end][page_url(one.url)] = one.url
    pieces, at = [], 0
    for (start, end), urls in sorted(edits.items()):
        pieces += [text[at:start].rstrip(" "), f" ({', '.join(map(_link, urls.values()))})"]
        at = max(at, end)
    return "".join([*pieces, text[at:]]), unplaced


def _leads_to(link: str, url: str) -> bool:
    return any(page_url(url) in (page_url(u), page_url(without_prose(u))) for u in _URL.findall(link))


def _link(url: str) -> str:
    host = _HOST.match(url)
    address = re.sub(r"[\s\x00-\x1f<>\"`|\\\[\]{}]", lambda found: quote(found[0]), url)
    if not _URL.fullmatch(address):
        address = quote(address, safe="%/:?#&=+,;@!$'*")
    return f"[{host[1] if host else 'source'}]({address})"
