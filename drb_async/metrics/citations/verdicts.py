"""What a citation judge gives, and what its verdicts mean beside one another."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from drb_async.errors import Unfinished
from drb_async.records.calls import Job
from drb_async.records.pages import Page
from drb_async.records.reports import Claim
from drb_async.records.scores import Label, Verdict

# None: the judge found a wall or an error page.
ClaimOutcome = Verdict | Unfinished | None

# One part of a source may lack what another states. A conflict outweighs support for some of a claim.
_STRENGTH = ("no_claim", "absent", "beyond_local", "partial", "contradicted", "supported")


class CitationCounts(Struct, frozen=True):
    """The `detail` of a finished `fact` or `audit` result."""

    unresolved_markers: int = 0
    uncited_sources: int = 0


def plain_label(verdict: Label | None) -> Label:
    """A verdict in FACT's three labels."""
    if verdict in (None, "unknown", "beyond_local", "no_claim"):
        return "unknown"
    return "supported" if verdict in ("supported", "partial") else "unsupported"


class CitationJudge(Protocol):
    async def outcomes(
        self, job: Job, claims: Sequence[Claim], page: Page, *, audit: bool
    ) -> list[ClaimOutcome]:
        """One for each claim. With `audit`, it also looks for the rest of a partly supported one."""

    async def together(self, job: Job, claim: Claim, parts: Sequence[Verdict]) -> Verdict:
        """The verdict on what several partial verdicts point at. Seeing more cannot make it weaker."""


class Provisional(Unfinished):
    """A `partial` verdict whose further look failed. FACT can use it, and the audit cannot yet."""

    def __init__(self, verdict: Verdict, failure: Unfinished) -> None:
        super().__init__(failure.cause, failure.detail)
        self.verdict = verdict


class SplitSupport(Struct, frozen=True):
    """A statement whose sources each support a part of it."""

    numbers: list[int]  # its claims, one for each source
    parts: list[Verdict]


def has_label(outcome: ClaimOutcome, label: Label) -> bool:
    return isinstance(outcome, Verdict) and outcome.label == label


def completed(partial: Verdict, further: ClaimOutcome) -> ClaimOutcome:
    """More text can only make `partial` supported. FACT counts the two alike, so it never moves."""
    if isinstance(further, Unfinished):
        return Provisional(partial, further)
    return further if has_label(further, "supported") else partial


def stronger(one: Verdict, other: Verdict) -> Verdict:
    """The verdict on two texts, from those on each."""
    return max(one, other, key=lambda verdict: (_STRENGTH.index(verdict.label), bool(verdict.relevant)))


def with_shared_marked(claims: Sequence[Claim]) -> list[Claim]:
    sources = Counter((claim.text, claim.start, claim.end) for claim in claims)
    return [replace(c, shared=True) if sources[c.text, c.start, c.end] > 1 else c for c in claims]


def may_add_up(claims: Sequence[Claim], verdicts: Mapping[int, Verdict]) -> Iterator[SplitSupport]:
    """`verdicts` are by the claims' numbers."""
    statements = defaultdict(list)
    for number, claim in enumerate(claims):
        statements[claim.text, claim.start, claim.end].append(number)
    for numbers in statements.values():
        judged = [verdicts[number] for number in numbers if number in verdicts]
        # The local judge may call half a sentence `absent`, and still points at it. Mirrors add nothing.
        parts = list({v.evidence: v for v in judged if v.evidence and v.label != "contradicted"}.values())
        if len(parts) > 1 and all(verdict.label != "supported" for verdict in judged):
            yield SplitSupport(numbers, parts)
