"""Recognises text that arrived as a page and is none: a wall, a soft 404, a shell or a blank.

Wording alone never decides, since articles quote it. The page must also have little else to say.
"""

import re
from dataclasses import dataclass, field

from msgspec.structs import replace

from drb_async.records.pages import Link, Page
from drb_async.web.links import with_status
from drb_async.web.wall_wording import (
    CONSENT,
    HINTS,
    LOGIN,
    MISSING,
    PAYWALL,
    SHELL,
    SIGNS,
    SIMPLIFIED,
    SMALL_TALK,
    THIS_VISIT,
    Sign,
)

LONGEST_WALL = 30_000  # characters
# Bytes of UTF-8, in which a Chinese character weighs about what it says.
ENOUGH_SUBSTANCE = 800
EARLY_LINES = 3

_NOT_PROSE = ("you", "You", "ookie", "](http", "您", "请")
_MARKDOWN = re.compile(r"!\[[^\]\n]{0,200}\]|\(https?://[^)\s]{0,2000}\)|[\[\]*`]|^[#>\s-]{1,12}")
_LINK_LINE = re.compile(r"[\s*#+\d.-]{0,12}\[.{0,600}\]\(http\S{0,2000}( \".{0,200}\")?\)\s?")
# The head of a page saved from the Jina reader as plain text.
_READER_WARNING = re.compile(r"Title:.*\n(?:.*\n){0,8}Warning: Target URL returned error ([45]\d\d)")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])")
_QUOTED = re.compile(r'"[^"]{3,200}"|“[^”]{3,200}”|「[^」]{2,100}」')
_TITLE_PARTS = re.compile(r"\s[-–—·:]+\s|\s?[|_｜]\s?|(?<=[一-鿿])[-–—]+|[-–—]+(?=[一-鿿])")


@dataclass
class _TextProfile:
    substance: int = 0  # sentences and table rows that tell of something
    scraps: int = 0  # shorter lines: a menu, or a list of facts
    links: int = 0  # in Markdown, where a line of nothing else is a menu's
    talk: int = 0  # sentences that a wall might say
    titles: set[Sign] = field(default_factory=set)
    headlines: set[Sign] = field(default_factory=set)
    phrases: set[Sign] = field(default_factory=set)
    hints: set[Sign] = field(default_factory=set)


def screen(page: Page) -> Page:
    if page.link is not Link.READABLE:
        return page
    found = _by_text(page)
    return replace(page, link=found[0], detail=found[1]) if found else page


def _by_text(page: Page) -> tuple[Link, str] | None:
    text = page.text
    if text.lstrip().startswith("scrape failed:"):
        return Link.UNREACHABLE, "the official harness could not scrape it"
    if warned := _READER_WARNING.match(text):
        status = int(warned[1])
        return with_status(page, status).link, f"HTTP {status}"
    if _is_titled_missing(page):
        return MISSING.link, MISSING.detail
    if len(text) > LONGEST_WALL or _is_plainly_prose(text):
        return None
    seen = _profile(page.title, text)
    if seen.substance >= ENOUGH_SUBSTANCE:
        return None
    for sign in SIGNS:
        if _shows(sign, seen):
            return sign.link, sign.detail
    return None if re.search(r"[^\W_]", text) else (Link.NO_TEXT, "a blank page")


def _is_titled_missing(page: Page) -> bool:
    """An error page may be long with other stories. An article about the error keeps coming back to it."""
    title = _plain(page.title or page.text[:200].partition("\n")[0])
    first, *site = _TITLE_PARTS.split(title)
    if len(site) > 2 or first.isdigit() or not MISSING.headline.fullmatch(first.strip(" .!。！")):
        return False
    return len(re.findall("404|not found|不存在|找不到", page.text, re.IGNORECASE)) <= 4


def _is_plainly_prose(text: str) -> bool:
    """A shortcut for the usual page, which would otherwise meet every pattern."""
    size = 0
    for line in text.split("\n"):
        if len(line) > 60 and not any(word in line for word in _NOT_PROSE):
            size += len(line.encode(errors="replace"))
            if size > 2 * ENOUGH_SUBSTANCE:
                return True
    return False


def _shows(sign: Sign, seen: _TextProfile) -> bool:
    titled, phrases = sign in seen.titles, sign in seen.phrases
    headed = titled or sign in seen.headlines
    rest = seen.substance + seen.scraps // 4
    if sign is PAYWALL:
        return phrases or (titled and seen.substance < 400)  # a teaser is not the article
    if sign in (LOGIN, CONSENT, SHELL):
        # Real pages carry these words too: in a menu, a banner or a widget.
        if titled and sign is not SHELL:
            return seen.substance <= min(400, 1.5 * seen.talk)
        if sign is LOGIN:
            return phrases and rest < 60
        return (headed or phrases) and seen.substance == 0 and seen.scraps + seen.links < 100
    if headed and phrases:
        return seen.substance < max(300, seen.talk)
    if headed:
        return (seen.substance if titled else rest) < min(300, max(40, 1.5 * seen.talk))
    if sign in seen.hints and rest < 15 and seen.talk < 600:
        return True
    return phrases and (rest < 30 or (rest < 300 and seen.talk > 1.5 * rest))


def _profile(title: str, text: str) -> _TextProfile:
    seen = _TextProfile()
    lines = (plain for line in text.split("\n") if not _LINK_LINE.fullmatch(line) and (plain := _plain(line)))
    seen.links = 10 * text.count("](http")
    seen.titles = _headlines(_plain(title))
    for number, line in enumerate(lines):
        headlines = _headlines(line)
        if number == 0 and not title:
            seen.titles = headlines  # supplied text starts with its title
        # Further down, a bare "404" or "Blocked" is likelier a cell or a label.
        if headlines and (number < EARLY_LINES or len(line.encode()) > 11):
            seen.headlines |= headlines
        for sentence in _SENTENCE_END.split(line):
            _weigh(sentence, seen, headline=bool(headlines))
        if seen.substance >= ENOUGH_SUBSTANCE:
            break
    return seen


def _weigh(sentence: str, seen: _TextProfile, *, headline: bool) -> None:
    size = len(sentence.encode(errors="replace"))
    if size > 600:
        seen.substance += size
        return
    unquoted = _QUOTED.sub("", sentence)
    signs = [sign for sign in SIGNS if sign.phrase.search(unquoted)] if size > 5 else []
    seen.phrases.update(signs)
    if THIS_VISIT.search(unquoted):
        seen.hints.update(sign for sign, words in HINTS.items() if words.search(unquoted))
    if signs or headline or SMALL_TALK.search(unquoted):
        seen.talk += size
    elif size >= 80 or sentence.startswith("|") or (size >= 20 and sentence.endswith((".", "。", '"', "”"))):
        seen.substance += size
    else:
        seen.scraps += size


def _headlines(line: str) -> set[Sign]:
    if len(line) > 120 or line.startswith("|"):
        return set()
    parts = {part.strip(" .!?…。！？") for part in (line, *_TITLE_PARTS.split(line))}
    return {sign for sign in SIGNS for part in parts if sign.headline.fullmatch(part)}


def _plain(line: str) -> str:
    return (
        _MARKDOWN.sub("", line)
        .removeprefix("Title: ")
        .strip(" \t\r=")
        .lower()
        .replace("’", "'")
        .translate(SIMPLIFIED)
    )
