"""Citations in report.html: each claim in its report with its evidence, and a search over all of them."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from sqlite3 import Connection
from typing import Any
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct

from drb_async.metrics.citations.panel.outcomes import OUTCOMES, UNREAD, outcome_of
from drb_async.metrics.grounding import statements
from drb_async.metrics.protocol import Write
from drb_async.records.pages import LINK_WORDS, Link
from drb_async.records.scores import Label
from drb_async.store import listing, viewing
from drb_async.store.viewing import Visit

_INDEX_BYTES = 1 << 20  # a browser reads this much without a pause that anyone feels
_HOSTS_SHOWN = 15


class CitedPage(Struct, frozen=True, gc=False):
    url: str
    host: str
    visit: Visit | None


class ShownClaim(Struct, frozen=True, omit_defaults=True, gc=False):
    text: str
    outcome: str
    source: int  # its place among the report's sources
    start: int
    end: int
    inherited: bool = False
    context: str = ""
    marker: str = ""
    link: Link | None = None
    relevant: bool | None = None
    reason: str | None = None
    evidence: str | None = None
    together: Label | None = None
    unfinished: str | None = None


class CitationPanel:
    def __init__(self, db: Connection, metrics: Collection[str], write: Write) -> None:
        self._db, self._write = db, write
        # Only these check inherited claims. Otherwise they would look unfinished for ever.
        self._with_inherited = not {"audit", "grounding"}.isdisjoint(metrics)
        # Of the agent in hand: its outcomes, the files that list its claims, and what the next will hold.
        self._outcomes: Counter[str] = Counter()
        self._unread: dict[str, Counter[str]] = defaultdict(Counter)  # by host
        self._indexes: list[str] = []
        self._index: list[msgspec.Raw] = []

    def report(self, agent: str, task: str, suite: str) -> object:
        stored = [c for c in listing.claims(self._db, agent, task) if self._with_inherited or not c.inherited]
        pages, visits = {claim.url: claim.page for claim in stored}, viewing.visits(self._db, agent, task)
        places = {url: place for place, url in enumerate(pages)}
        sources = [
            CitedPage(url or "", _host(url or ""), visits.get(page or "")) for url, page in pages.items()
        ]
        claims = [
            ShownClaim(
                *(c.text, outcome_of(c), places[c.url], c.start, c.end, c.inherited, c.context, c.marker),
                *(c.link, c.relevant, c.reason, c.evidence, c.together, c.unfinished),
            )
            for c in stored
        ]
        self._outcomes.update([claim.outcome for claim in claims])
        for claim in claims:
            if claim.outcome in UNREAD and (host := sources[claim.source].host):
                self._unread[host][claim.outcome] += 1
        if claims:
            entry = task, [(s.url, s.host) for s in sources], [(c.text, c.outcome, c.source) for c in claims]
            self._index.append(msgspec.Raw(msgspec.json.encode(entry)))
        if sum(map(len, self._index)) > _INDEX_BYTES:
            self._write_index(agent)
        # They are marked in the report, and are no claims to count or to search.
        uncited = [one for one in statements.stored(self._db, agent, task) if one.outcome == "uncited"]
        claims += (ShownClaim("", one.outcome, len(sources), one.start, one.end) for one in uncited)
        return {"sources": [*sources, CitedPage("", "", None)] if uncited else sources, "claims": claims}

    def agent(self, agent: str) -> tuple[object, object]:
        if self._index:
            self._write_index(agent)
        found = {"outcomes": self._outcomes, "indexes": self._indexes}, self._unread
        self._outcomes, self._indexes, self._unread = Counter(), [], defaultdict(Counter)
        return found

    def run(self, agents: Sequence[Any]) -> object:
        unread: dict[str, Counter[str]] = defaultdict(Counter)
        for host, outcomes in (pair for own in agents for pair in own.items()):
            unread[host].update(outcomes)
        hosts = sorted(unread.items(), key=lambda pair: (-pair[1].total(), pair[0]))[:_HOSTS_SHOWN]
        return {"outcomes": OUTCOMES, "links": LINK_WORDS, "unread": UNREAD, "hosts": hosts}

    def _write_index(self, agent: str) -> None:
        self._indexes.append(self._write(self._index, "claims", (agent, str(len(self._indexes)))))
        self._index = []


def _host(url: str) -> str:
    try:
        return (urlsplit(url).hostname or "").removeprefix("www.")
    except ValueError:
        return ""
