"""robots.txt, as RFC 9309 reads it. The standard library's parser knows no wildcards."""

import asyncio
import math
import re
import time
from collections import defaultdict
from urllib.parse import unquote

from yarl import URL

from drb_async.records.pages import Link
from drb_async.web.addresses import as_spelled
from drb_async.web.client import PRODUCT
from drb_async.web.failures import Blame, Failure
from drb_async.web.requester import PASSING_BLAME, Requester

Rules = list[tuple[str, bool]]  # a pattern, and whether it allows
MOST_BYTES = 500 * 1024
MOST_REDIRECTS = 5
FAILURE_SECONDS = (
    1.0  # the pages that waited for a failed request share its outcome, and later ones ask again
)


class Robots:
    def __init__(self, requester: Requester, *, obey: bool) -> None:
        self._requester, self._obey = requester, obey
        self._known: dict[URL, Rules | Failure] = {}
        self._expires: dict[URL, float] = {}
        self._asking: dict[URL, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def refusal(self, url: URL, rank: int) -> Failure | None:
        if not self._obey or not url.raw_host:
            return None
        site = url.origin()
        async with self._asking[site]:
            if self._expires.get(site, 0) < time.monotonic():
                self._known[site] = found = await self._load(site / "robots.txt", rank)
                passing = isinstance(found, Failure) and found.blame in PASSING_BLAME
                self._expires[site] = time.monotonic() + FAILURE_SECONDS if passing else math.inf
        rules = self._known[site]
        if isinstance(rules, Failure):
            return rules
        return None if allows(rules, url.raw_path_qs) else Failure(Link.ROBOTS, "robots.txt disallows it")

    async def _load(self, url: URL, rank: int) -> Rules | Failure:
        for _ in range(MOST_REDIRECTS + 1):
            reply = await self._requester.request(url, rank)
            if isinstance(reply, Failure):
                return [] if reply.status else reply
            reply.body.seek(0)
            text = reply.body.read(MOST_BYTES).decode("utf-8-sig", "replace")
            reply.close()
            if reply.status >= 500:
                return Failure(
                    Link.ROBOTS, f"robots.txt gave HTTP {reply.status}, which disallows all", Blame.BROKE_OFF
                )
            if not reply.location:
                return rules_for_us(text) if reply.status < 300 else []
            try:
                url = as_spelled(reply.location, url)
            except ValueError:
                break
        return []


def rules_for_us(text: str) -> Rules:
    groups: dict[str, Rules] = {}
    agents: set[str] = set()
    in_rules = False
    for line in text.splitlines():
        field, _, value = line.partition("#")[0].partition(":")
        field, value = field.strip().lower(), value.strip()
        if field == "user-agent":
            agent = re.split(r"[/\s]", value.lower())[0]
            agents, in_rules = (set() if in_rules else agents) | ({agent} & {PRODUCT, "*"}), False
            groups.setdefault(agent, [])
        elif field in ("allow", "disallow"):
            in_rules = True
            for agent in agents if value else ():
                groups[agent].append((value, field == "allow"))
    return groups.get(PRODUCT, groups.get("*", []))


def allows(rules: Rules, path: str) -> bool:
    """The longest pattern that matches decides, and a tie allows."""
    matching = [(len(pattern), allow) for pattern, allow in rules if _matches(pattern, unquote(path))]
    return max(matching, default=(0, True))[1]


def _matches(pattern: str, path: str) -> bool:
    """Not a regular expression, which a pattern of many stars would stall."""
    if pattern.endswith("$"):
        pattern, path = f"{pattern[:-1]}\0", f"{path}\0"
    first, *others = map(unquote, pattern.split("*"))
    if not path.startswith(first):
        return False
    at = len(first)
    for part in others:
        if (at := path.find(part, at)) < 0:
            return False
        at += len(part)
    return True
