"""Finds the source lists of a report, wherever they stand and whether or not they have a title."""

import re
from itertools import takewhile

from msgspec import Struct
from msgspec.structs import replace

from drb_async.reports.markdown.entries import Entry, PossibleEntry, entries_of
from drb_async.reports.markdown.marks import Mark, number
from drb_async.reports.markdown.styles import Trust


class SourceList(Struct, frozen=True):
    first: int  # lines[first:last] are the list with its title
    last: int
    entries: list[Entry]


_QUALIFIER = (
    r"(?:the|key|main|primary|secondary|selected|cited|additional|further|full|complete|numbered|data|all|web"
    r"|official|academic|other|supporting|relevant|useful|research|information|list of|and|&"
    r"|主要|核心|关键|部分|相关|全部|代表性|数据|信息|资料|内容|及|与|和)"
)
# These mean nothing else. "Sources" may be those of a river, so its lines must look like entries.
_CERTAIN = (
    r"references?|bibliography|works? (?:cited|consulted)|literature cited|citations?|(?:foot|end)notes"
    r"|[参參]考(?:文[献獻]|[资資]料|[来來]源|内容|链接|书目)|引用(?:的著作|文[献獻]|[来來]源|资料)?"
    r"|referencias|références|literaturverzeichnis|obras citadas|참고 ?(?:문헌|자료)"
)
_POSSIBLE = (
    r"sources?|notes|links|urls|reading|resources|[来來]源|[资資]料|文[献獻]|[参參]考|链接|出处|注释|延伸阅读"
    r"|出典|quellen|fuentes"
)
_TITLE = re.compile(
    rf"(?:<\w+>|[\W\d_]|[一二三四五六七八九十]+、|[IVX]+\.|(?:appendix|附录) ?\w?\b)*+(?:{_QUALIFIER} ?)*"
    rf"(?:(?P<certain>{_CERTAIN})|{_POSSIBLE})"
    rf"(?:[ /,、]*+(?:{_QUALIFIER}|{_CERTAIN}|{_POSSIBLE}|list|table|index|used|consulted"
    r"|列表|清单|汇总|一览|如下|are|as follows|below))*"
    r"(?:\**+ ?[(（][^()（）]*+[)）])?(?:</\w+>|[\W_])*+",
    re.IGNORECASE,
)
_BIBLIOGRAPHIC = re.compile(
    r"(?:[^\s.,，(（:]++ ?){1,7}+[.,，(（].{0,300}?\b(?:19\d\d|20\d\d|n\.d)[a-z]?[.,;:)）]"
)
_YEAR = re.compile(r"(?:19|20)\d\d")
_DATED = re.compile(r"20\d\d\W*$")
_SECOND_SUBJECT = re.compile(rf"(?:and|&|[及与和]).*{_QUALIFIER}\W*$", re.IGNORECASE)
_DEEPEST = 6
_LONGEST_TITLE = 80
_LONGEST_ENTRY = 400


def has_title(text: str) -> bool:
    return any(
        len(line) < _LONGEST_TITLE + 10 and _TITLE.fullmatch(line) for line in text.splitlines() if line
    )


def find_source_lists(text: str, lines: list[PossibleEntry]) -> list[SourceList]:
    return _Finder(text, lines).lists()


def _is_a_year(mark: Mark) -> bool:
    return len(mark.labels) == 1 and 1800 <= (number(mark.labels[0]) or 0) < 2100


class _Finder:
    def __init__(self, text: str, lines: list[PossibleEntry]) -> None:
        self.text = text
        self.lines = lines
        self.linked = {label for c in lines if c.bracketed and c.url for label in c.labels}
        self.cited: set[str] = set()  # labels used since the last list, and that no bracketed entry has
        self.last_prose = max((i for i, c in enumerate(lines) if c.url or c.marks), default=0)
        self.titled = {i for i, c in enumerate(lines) if self._title(c)}
        # For each level of heading, where the last section of that level begins
        self.last_of_level = {c.line.depth: i for i, c in enumerate(lines) if c.line.kind == "heading"}
        self.last_title = max(self.titled, default=-1)
        # A model's own bibliography may stand right above its tool's list of URLs.
        upwards = range(self.last_title - 1, -1, -1)
        self.above_title = set(
            takewhile(lambda i: lines[i].bracketed or lines[i].line.kind == "rule", upwards)
        )

    def lists(self) -> list[SourceList]:
        found: list[SourceList] = []
        at = rejected = 0
        while at < len(self.lines):
            listed = self._titled(at) if at in self.titled else None
            if not listed and (at >= rejected or self.lines[at].bracketed):
                listed, end = self._untitled(at, found[-1].last if found else 0)
                rejected = max(rejected, end)
            if listed:
                found.append(listed)
                self.cited.clear()
                at = listed.last
                continue
            for mark in self.lines[at].marks:
                if not mark.url and mark.trust is not Trust.LISTED and not _is_a_year(mark):
                    self.cited.update(label for label in mark.labels if label not in self.linked)
            at += 1
        return self._with_headings(found)

    def _with_headings(self, found: list[SourceList]) -> list[SourceList]:
        """A heading with nothing but sources under it is their title, whatever it says."""
        end = 0
        for index in reversed(range(len(found))):
            first, last = found[index].first, found[index].last
            end = end if index + 1 < len(found) and found[index + 1].first == last else last
            if first <= (found[index - 1].last if index else 0) or first in self.titled:
                continue
            above = self.lines[first - 1]
            ends_section = end == len(self.lines) or self.lines[end].line.kind in ("heading", "rule")
            if ends_section and above.line.kind == "heading" and not above.marks:
                found[index] = replace(found[index], first=first - 1)
        return found

    def _title(self, candidate: PossibleEntry) -> re.Match[str] | None:
        line = candidate.line
        if line.end - line.start > _LONGEST_TITLE or candidate.marks or line.kind == "row":
            return None
        return _TITLE.fullmatch(self.text, line.start, line.end)

    def _titled(self, at: int) -> SourceList | None:
        title = self.lines[at]
        certain = bool((found := self._title(title)) and found["certain"])
        # The last section may annotate its sources, or link them as prose would.
        level = title.line.depth if title.line.kind == "heading" else _DEEPEST
        last_section = all(index <= at for depth, index in self.last_of_level.items() if depth <= level)
        closing = last_section and not (self.linked or self.cited)
        closing = closing and (at == self.last_title or self._is_part(self.last_title, level))
        closing = closing and not (found and re.search("(?i)resources|notes", found[0]))
        members: list[PossibleEntry] = []
        last = at + 1
        for index in range(at + 1, len(self.lines)):
            candidate = self.lines[index]
            if index == at + 1 and candidate.line.kind == "rule":
                continue
            # Up to three lines may stand between entries: a subtitle, a table's head, an entry's own title.
            another = index in self.titled and not self._is_part(index, level)
            if index - last > 3 or another or self._leaves(title, candidate, certain, closing):
                break
            if self._belongs(title, candidate, certain, resumes=index > last and bool(members)):
                members.append(candidate)
                last = index + 1
            elif not (certain or members) and self.text.endswith((".", "。"), 0, candidate.line.end):
                break
        entries = self._entries(members)
        convincing = sum(bool(e.url) or not self.cited.isdisjoint(e.labels) for e in entries)
        if members and not convincing and self._discusses(at, members):
            return None
        if entries and (certain or members[0].bracketed or 2 * convincing >= len(entries)):
            return SourceList(at, last, entries)
        return None

    def _is_part(self, index: int, level: int) -> bool:
        line = self.lines[index].line
        return line.kind == "heading" and line.depth > level

    def _discusses(self, at: int, members: list[PossibleEntry]) -> bool:
        """As "References and further research" may: it has prose or a second subject, and lists no work."""
        title, first = self.lines[at].line, self.lines[at + 1]
        if any(c.bracketed or _YEAR.search(self.text, c.line.start, c.line.end) for c in members):
            return False
        prose = (
            first is not members[0] and first.line.kind == "text" and first.line.end - first.line.start > 60
        )
        return prose or bool(_SECOND_SUBJECT.search(self.text, title.start, title.end))

    @staticmethod
    def _leaves(title: PossibleEntry, candidate: PossibleEntry, certain: bool, closing: bool) -> bool:
        head, line = title.line, candidate.line
        if line.kind == "heading":
            return head.kind != "heading" or line.depth <= head.depth or line.end - line.start > 60
        if line.kind in ("code", "rule") or (head.kind == "item" and line.depth <= head.depth):
            return True
        if closing and line.kind == "item" and head.kind != "item":
            return False
        if candidate.bracketed or (
            candidate.labels and (certain or candidate.url) and head.kind == "heading"
        ):
            return candidate.cites and not (certain or candidate.bracketed)
        return candidate.cites or len(candidate.words) > _LONGEST_ENTRY

    def _belongs(
        self, title: PossibleEntry, candidate: PossibleEntry, certain: bool, *, resumes: bool
    ) -> bool:
        line = candidate.line
        if candidate.bracketed or candidate.only_links or self.text[line.start : line.end] == "```":
            return True
        if resumes:
            return bool(candidate.url) and (title.line.kind == "heading" or bool(candidate.labels))
        if candidate.url or line.kind == "item" or (candidate.labels and line.kind != "heading"):
            return True
        return certain and line.kind == "text" and bool(_BIBLIOGRAPHIC.match(self.text, line.start, line.end))

    def _untitled(self, at: int, floor: int) -> tuple[SourceList | None, int]:
        """The list that starts at this line, if one does, and the end of the lines that were considered."""
        head = self.lines[at]
        if head.line.kind == "heading" or not (head.labels or head.only_links):
            return None, at
        last = at + 1
        while last < len(self.lines) and self._continues(head, last):
            last += 1
        members = self.lines[at:last]
        entries = self._entries(members)
        accepted = (
            self._bracketed_entry(at, last, entries) if head.bracketed else self._run(at, last, entries)
        )
        if not accepted:
            return None, at if head.bracketed else last
        first = at
        while head.line.kind == "row" and first > floor and self.lines[first - 1].line.kind == "row":
            first -= 1
        return SourceList(first, last, entries), last

    def _continues(self, head: PossibleEntry, index: int) -> bool:
        candidate = self.lines[index]
        line = candidate.line
        if line.kind in ("heading", "rule", "code") or candidate.bracketed:
            return False
        if not head.labels:
            return candidate.only_links and not candidate.labels
        if candidate.labels:
            return not head.bracketed
        nested = line.depth > head.line.depth and not line.opens and not candidate.cites
        return candidate.only_links or nested

    def _bracketed_entry(self, at: int, last: int, entries: list[Entry]) -> bool:
        head = self.lines[at]
        if head.defines and head.marks:
            return True
        own = head.marks[0] if head.marks else None
        if own and own.url and own.labels:  # "[[1]](URL) Title", or a citation on a line of its own
            return (
                bool(head.words) and not head.cites and at > self.last_title and self._beside_entry(at, last)
            )
        if entries[0].url:
            return not (head.cites and len(head.words) > _LONGEST_ENTRY / 2)
        if not own or own.trust is Trust.DOMINANT:
            return False
        if head.line.kind == "row" or head.cites or not head.words[:1].strip(".,;。，；"):
            return False
        beside_links = at in self.above_title or self._beside_entry(at, last, linked=True)
        if not (beside_links or self.linked.isdisjoint(head.labels)):
            return False
        return not head.words[0].islower() and (last == len(self.lines) or self._beside_entry(at, last))

    def _beside_entry(self, at: int, last: int, *, linked: bool = False) -> bool:
        neighbours = self.lines[max(0, at - 1) : at] + self.lines[last : last + 1]
        return any(c.bracketed and (c.url or not linked) for c in neighbours)

    def _run(self, at: int, last: int, entries: list[Entry]) -> bool:
        """Whether an ordinary list, or a run of links, is a list of sources."""
        members = self.lines[at:last]
        if 2 * sum(bool(entry.url) for entry in entries) < len(entries) + sum(c.cites for c in members) * 2:
            return False
        closes = last > self.last_prose
        if self._is_under_text(at):
            return False
        if members[0].labels:
            cited = any(not self.cited.isdisjoint(entry.labels) for entry in entries)
            if cited and (at > self.last_title or closes):
                return True
            return (
                closes and len(entries) > 1 and all(c.only_links or _DATED.search(c.words) for c in members)
            )
        if any(mark.labels for c in members for mark in c.marks):
            return False
        above = self.lines[at - 1].line.kind if at else "rule"
        several = len(members) > 2 and not members[0].line.depth
        worded = any(mark.words for c in members for mark in c.marks)
        return (closes and (several or above == "rule")) or (not worded and above in ("heading", "rule"))

    def _is_under_text(self, at: int) -> bool:
        """Links right under a sentence, or under "Useful pages:", are citations and no bibliography."""
        above, head = self.lines[at - 1].line, self.lines[at]
        if not at or above.kind != "text" or not head.only_links or self.cited:
            return False
        return self.text[above.start : above.end].rstrip("*").endswith((":", "：")) or not head.line.opens

    def _entries(self, members: list[PossibleEntry]) -> list[Entry]:
        entries: list[Entry] = []
        head = None
        for candidate in members:
            line = candidate.line
            follows = head and not candidate.labels and (line.kind != "item" or line.depth > head.line.depth)
            if self.text.startswith("```", line.start):
                continue
            if head and follows and (head.labels or (candidate.only_links and not entries[-1].url)):
                entries[-1] = entries[-1].completed_by(entries_of(candidate, self.text)[0])
            else:
                entries += entries_of(candidate, self.text)
                head = candidate
        return entries
