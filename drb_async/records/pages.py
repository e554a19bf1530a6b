"""What came of following a link."""

from enum import StrEnum

from msgspec import Struct


class Link(StrEnum):
    READABLE = "readable"
    # The link is dead.
    NO_URL = "no_url"  # the citation leads to no URL
    NOT_FOUND = "not_found"  # 404, 410 or a soft 404
    UNREACHABLE = "unreachable"  # no such host, a refused connection, bad TLS, a redirect loop, a lasting 5xx
    TIMEOUT = "timeout"
    UNSEEN = "unseen"  # a rollout cites it, and never saw it
    # Our guard did not request it: another scheme, a private address or a file outside --sources.
    REFUSED = "refused"
    # The site kept us out.
    BLOCKED = "blocked"  # a bot wall, a consent or login page, a 403, a lasting 429
    PAYWALL = "paywall"
    ROBOTS = "robots"
    # Something answered, and it gave no text to judge.
    TOO_LARGE = "too_large"
    UNSUPPORTED = "unsupported"  # an image, a video, an archive, a broken file
    NO_TEXT = "no_text"  # a blank, a script's empty shell, a scan
    UNUSABLE = "unusable"  # it looked readable, and the judge found a wall or an error page
    # Our reader keeps failing on it, which says nothing about the link. It enters no figure.
    UNCHECKED = "unchecked"


DEAD = frozenset({Link.NO_URL, Link.NOT_FOUND, Link.UNREACHABLE, Link.TIMEOUT, Link.UNSEEN})
KEPT_OUT = frozenset({Link.BLOCKED, Link.PAYWALL, Link.ROBOTS})
LINK_WORDS = {
    Link.READABLE: "Read",
    Link.NO_URL: "The citation leads to no URL",
    Link.NOT_FOUND: "Page not found",
    Link.UNREACHABLE: "Site unreachable",
    Link.TIMEOUT: "Timed out",
    Link.UNSEEN: "Cited, and never seen",
    Link.REFUSED: "Not requested",
    Link.BLOCKED: "Bot wall, login or refusal",
    Link.PAYWALL: "Paywall",
    Link.ROBOTS: "Forbidden by robots.txt",
    Link.TOO_LARGE: "Too large",
    Link.UNSUPPORTED: "Not a text document",
    Link.NO_TEXT: "No text on the page",
    Link.UNUSABLE: "The judge found a wall or an error page",
    Link.UNCHECKED: "Our page reader keeps failing on it",
}


class Page(Struct, frozen=True):
    url: str  # as `page_url` spells it
    link: Link
    fetcher: str  # "direct", "browser", "jina", "pages", "import", "file" or "report" (beside the article)
    text: str = ""  # a block or table row a line; rows start with "|", PDF pages with "[page N]"
    title: str = ""
    final_url: str = ""
    redirects: tuple[str, ...] = ()
    http_status: int | None = None
    detail: str = ""  # why it is unreadable, in a few words
    fetched_at: str = ""  # ISO 8601, UTC
    passing: bool = False  # the failure may pass by itself, so it is stored only once it has lasted
