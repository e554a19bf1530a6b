"""What a site's HTTP status says about a link, whichever fetcher met it."""

import re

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
