"""Which of the URLs that a model extracted may be fetched.

A model can misspell an address, make one up, or be talked into one by the report that it reads.
"""

import re
from collections.abc import Sequence
from urllib.parse import unquote

from drb_async.records.identity import page_url
from drb_async.records.reports import Claim
from drb_async.reports.markdown.addresses import ARXIV, to_url

_IDENTIFIER = re.compile(
    rf"arxiv\.org/(?:abs|pdf)/({ARXIV})(?:\.pdf)?|(?:dx\.)?doi\.org/(10\..+)|pubmed\.ncbi\.nlm\.nih\.gov/(\d+)"
)
_SCHEME = re.compile(r"https?://(?:www\.)?")
_BEGUN = re.compile(r"(?<=[a-z0-9.-])(?<!www\.)(?<!arxiv\.)")
_GOES_ON = re.compile(r"(?!v\d++\b)(?:[./:-]*+[a-z0-9_%=]|/\w)")  # an arXiv id may have a version


class Addresses:
    def __init__(self, text: str, claims: Sequence[Claim]) -> None:
        """`claims` are those that code finds in the report's `text`."""
        self._text = _plain(text)
        self._cited = {_bare(claim.url) for claim in claims if claim.url}

    def url_of(self, written: str) -> str | None:
        """None unless the address stands in the report, or an id there, such as a DOI, leads to it."""
        if (url := to_url(written)) is None:
            return None
        bare = _bare(url)
        identifier = _IDENTIFIER.fullmatch(bare)
        spellings = (
            bare,
            _bare(url, tracking=True),
            *filter(None, identifier.groups() if identifier else ()),
        )
        if bare not in self._cited and not any(map(self._stands, spellings)):
            return None
        # The harness keeps apart statements whose URLs differ only in the passage that they highlight.
        return written if written.startswith(f"{url}#:~:") else url

    def _stands(self, address: str) -> bool:
        """As a whole, and not as the beginning or the end of a longer one."""
        return any(
            not _BEGUN.match(self._text, found.start()) and not _GOES_ON.match(self._text, found.end())
            for found in re.finditer(re.escape(address), self._text)
        )


def _bare(url: str, *, tracking: bool = False) -> str:
    return _SCHEME.sub("", _plain(url.partition("#")[0] if tracking else page_url(url)), count=1).rstrip("/")


def _plain(text: str) -> str:
    return unquote(text).replace("\\", "").replace("&amp;", "&").lower()
