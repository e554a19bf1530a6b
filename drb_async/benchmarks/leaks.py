"""Citations of what a report was not to use: its task's blocked source, or the benchmark's own data."""

import re
from collections.abc import Iterable
from urllib.parse import unquote

from drb_async.benchmarks import BENCHMARKS
from drb_async.records.identity import page_url
from drb_async.records.reports import Claim, Task

VERSION = 1  # raise it when other URLs would count
_ARXIV = re.compile(r"arxiv(?:\.org/(?:abs|pdf|html)/|\.)(\d{4}\.\d{4,5})")


def leaks(task: Task, claims: Iterable[Claim]) -> tuple[str, ...]:
    """One URL for each page."""
    blocked = task.checklist.blocked if task.checklist else None
    works = [_address(url) for url in (blocked.urls if blocked else ()) if url.strip()]
    names = [name for one in BENCHMARKS if one.suite == task.suite for name in one.published_as]
    # A work's address may go on, as to /pdf or ?download=1. A site's front page blocks only itself.
    patterns = [rf"^{re.escape(work)}{'(?:$|[/?&#])' if '/' in work else '$'}" for work in works]
    # A pattern that starts with a literal is found many times sooner.
    patterns += [rf"{name}(?<![a-z\d]{name})(?:v\d+)?(?![a-z\d])" for name in map(re.escape, names)]
    if not patterns:
        return ()
    leak = re.compile("|".join(patterns))
    pages = {_address(url): url for url in dict.fromkeys(claim.url for claim in claims) if url}
    return tuple(url for page, url in pages.items() if leak.search(page))


def _address(url: str) -> str:
    plain = unquote(page_url(url.strip())).lower()
    if paper := _ARXIV.search(plain):
        return f"arxiv.org/abs/{paper[1]}"
    return re.sub(r"^(?:https?://)?(?:www\.)?", "", plain, count=1).rstrip("/")
