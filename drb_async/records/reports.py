"""Tasks with their criteria, reports, and the claims in them."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from drb_async.records.identity import own_page, page_url

DIMENSIONS = ("comprehensiveness", "insight", "instruction_following", "readability")
Suite = str  # a benchmark's, or OWN. Each is ranked apart
OWN = "own"
EVALUATOR = "evaluator"  # starts the agent's name of each report that is scored for a reward


class Criterion(Struct, frozen=True):
    dimension: str
    text: str
    explanation: str
    weight: float


class RaceCriteria(Struct, frozen=True):
    """A task's weight for each of `DIMENSIONS`, and its criteria in the order of `DIMENSIONS`."""

    weights: dict[str, float]
    criteria: tuple[Criterion, ...]

    def of(self, dimension: str) -> list[Criterion]:
        return [one for one in self.criteria if one.dimension == dimension]


class Item(Struct, frozen=True, omit_defaults=True):
    criterion: str
    weight: float = 1.0  # below 0 for a fault, which a report "meets" by having it
    group: str = ""


class Blocked(Struct, frozen=True):
    """The work that a task was written from, which agents must not use."""

    title: str = ""
    authors: tuple[str, ...] = ()
    urls: tuple[str, ...] = ()


class Checklist(Struct, frozen=True, omit_defaults=True):
    """Weighted criteria that a report meets or does not."""

    items: tuple[Item, ...]
    question: str = ""  # what the judge is shown, where that is not the agents' prompt
    blocked: Blocked | None = None

    @property
    def groups(self) -> list[str]:
        return list(dict.fromkeys(item.group for item in self.items if item.group and item.weight))


class Task(Struct, frozen=True):
    key: str  # `task_key(prompt)`; for a report with no prompt and no known task, "id:" and its id
    id: str
    prompt: str
    suite: Suite
    language: str  # "en" or "zh", or what a tasks file says
    topic: str = ""
    race_criteria: RaceCriteria | None = None
    reference: str | None = None
    checklist: Checklist | None = None


class Origin(Struct, frozen=True, omit_defaults=True):
    """How `generate` made a report."""

    model: str
    depth: int | None = None  # the most tool calls allowed
    searches: int | None = None  # the tool calls really made
    asked_for: str = ""  # if another model answered than this one
    seconds: float | None = None  # that the user's own agent took


class Report(Struct, frozen=True):
    agent: str
    id: str
    prompt: str  # empty for a Markdown file, which has only an id
    article: str
    sources: dict[str, str] = {}  # from a side field: marker label, such as "1", to URL
    origin: Origin | None = None
    place: str = ""  # for messages: "reports/a.jsonl, line 41"
    texts: dict[str, str] = {}  # of the sources that came with theirs, by `page_url`
    has_checklist: bool = False  # its row has one, which only --tasks reads

    @property
    def source_list(self) -> str:
        """To follow the article in a prompt, since a judge knows only the URLs that it is shown."""
        listed = "".join(f"\n[{label}] {url}" for label, url in self.sources.items())
        return listed and f"\n{listed}"

    def page_of(self, url: str) -> str:
        """The name of the stored page that the URL means in this report."""
        url = page_url(url)
        return own_page(url, self.texts[url]) if url in self.texts else url

    def with_own_pages(self, claims: Iterable["Claim"]) -> tuple["Claim", ...]:
        own = {url: own_page(url, text) for url, text in self.texts.items()}
        return tuple(replace(c, own_page=own.get(c.page or "", "")) if own else c for c in claims)


class Claim(Struct, frozen=True):
    """One statement with one of its sources. A statement with three sources makes three claims."""

    text: str
    url: str | None  # None when the citation leads to no URL
    inherited: bool = False
    start: int = 0  # article[start:end] is the statement; both are 0 for a claim that a model extracted
    end: int = 0
    context: str = ""  # what the judge needs to read `text` alone; it is not itself judged
    marker: str = ""  # the citation's label, such as "7"; empty for a link
    own_page: str = ""  # where the report brought this source's text
    shared: bool = False  # its statement cites other pages too

    @property
    def page(self) -> str | None:
        """The name of the stored page that the claim is judged on."""
        return self.own_page or (page_url(self.url) if self.url else None)


# What `plan` warns of: how a report numbers its sources, or that it is no report.
Anomaly = Literal[
    "from zero", "from zero or one", "no source zero", "past the list", "repeated number", "chatter"
]


class Extraction(Struct, frozen=True):
    claims: tuple[Claim, ...]  # in reading order, once per (text, page)
    cleaned: str  # the article without markers and source lists
    unresolved_markers: int = 0  # distinct markers that lead to no URL
    uncited_sources: int = 0  # listed sources that nothing cites
    signs: tuple[Anomaly, ...] = ()
