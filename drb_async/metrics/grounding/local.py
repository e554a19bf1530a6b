"""The same choices with the local judge: facts by their form, and repeats by entailment.

Where the form leaves doubt, a line is a statement: a wrong guess then costs the report, and hides no lie.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Iterator, Sequence

from msgspec import Struct

from drb_async.metrics.citations.local.numbers import numbers
from drb_async.metrics.citations.words import terms
from drb_async.metrics.grounding.candidates import Candidate
from drb_async.metrics.grounding.counting import Exclusions, has_numbers_of, originals
from drb_async.metrics.grounding.statements import StatementOutcome
from drb_async.reports.markdown.sentences import size

Implies = Callable[[Sequence[tuple[str, str]]], Awaitable[list[float]]]

# The share of a line's terms that others must hold, and the model's certainty that they imply it. Taking a
# line for a repeat lowers the score if it is grounded and raises it if not, so the second takes more proof.
_GROUNDED, _NOT_GROUNDED = (0.45, 0.8), (0.6, 0.9)
_NEARLY_ALL = 0.8  # the model finds almost anything implied by a long premise, so that needs more
_SAME_FIGURES = 0.1  # certainty enough for a grounded line that has the terms and the figures of another
_LONGEST_LABEL = 5  # words
_MOST_JOINED = 6  # lines that one recap may draw on

_SECTION_NUMBER = re.compile(
    r"^\W*(?:(?:Part|Section|Chapter|Step|Table|Figure) )?(?:\d\d?(?:\.\d\d?)*\b|.{1,3}、)"
)
_VERB = re.compile(
    r"\b(?:is|are|was|were|has|have|had|will|can|did|does|fell|rose|grew|won|lost|sank|broke|made|took)\b"
    r"|(?<=\w )(?!based|related)\w{2,}ed\b|[了是已曾]",
    re.IGNORECASE,
)
_NO_ASSERTION = re.compile(
    r"(?:This|The following|The next) (?:report|section|table|overview|analysis|review) "
    r"|(?:Below|Here) (?:is|are) "
    r"|(?:I|We) (?:recommend|suggest|advise|propose|hope|will)\b|(?:Let me|Let's|Please|Consider) "
    r"|(?:[\w'-]+ ){1,5}(?:should|ought to) (?!have\b|be noted|know|note)"
    r"|(?:In my (?:opinion|view),?|(?:I|We) (?:think|feel|believe|find)(?: that)?) (?:\w+ ){1,5}"
    r"(?:beautiful|ugly|impressive|interesting|fascinating|remarkable|important|promising|good|bad)\W*$"
    r"|本(?:报告|文|节|章)|以下|下表|建议"
)
_FURTHER_CLAUSE = re.compile(
    r"\b(?:that|which|who|because|since|as|after|given|how|why|when|where)\b|[:;] ?\w|因为|由于"
)
_MANY = re.compile(r"(?i)\b(?:dozens|hundreds|thousands|[mb]illions)\b")
_PRESUPPOSES = re.compile(r"(?i)\b(?:that|did|why)\b|为什么|为何")


def asserts_a_fact(candidate: Candidate) -> bool:
    text = candidate.text
    is_title = candidate.kind == "title" or (
        candidate.kind == "text" and size(text) <= _LONGEST_LABEL and not text.endswith((".", "。", "!"))
    )
    if is_title:
        text = _SECTION_NUMBER.sub("", text)
    kinds = {number.kind for number in numbers(text) if not number.spelled}
    if candidate.kind == "row" or "amount" in kinds or _MANY.search(text):
        return True
    if text.endswith("?"):
        return bool(kinds or _PRESUPPOSES.search(text))
    if is_title:
        return bool(_VERB.search(text))
    opening = _NO_ASSERTION.match(text)
    if not opening:
        return True
    return bool(kinds or _FURTHER_CLAUSE.search(text, opening.end()) or _VERB.search(text, opening.end()))


async def select(
    implies: Implies, found: Sequence[Candidate], outcomes: Sequence[StatementOutcome]
) -> Exclusions:
    no_fact = {n for n, one in enumerate(found) if outcomes[n] != "contradicted" and not asserts_a_fact(one)}
    facts = sorted({*originals(found, outcomes, [n for n in range(len(found)) if n not in no_fact]).values()})
    tests = list(_tests(found, outcomes, facts))
    repeats: dict[int, list[int]] = {}
    for test, certainty in zip(tests, await implies([test.pair for test in tests]), strict=True):
        if certainty > test.bar:
            repeats.setdefault(test.place, test.others)
    return Exclusions(no_fact, repeats)


class _Test(Struct, frozen=True):
    """A line repeats the others if the pair's first text implies its second."""

    place: int
    others: list[int]
    pair: tuple[str, str]
    bar: float


def _tests(
    found: Sequence[Candidate], outcomes: Sequence[StatementOutcome], facts: Sequence[int]
) -> Iterator[_Test]:
    own = {place: set(terms(found[place].text)) for place in facts}
    holders = defaultdict(list)
    for place in facts:
        for term in own[place]:
            holders[term].append(place)

    def closest(place: int, wanted: set[str]) -> list[int]:
        shared = Counter(n for term in wanted for n in holders[term] if n != place)
        rivals = (n for n in shared if outcomes[place] != "grounded" or outcomes[n] == "grounded")
        return sorted(rivals, key=lambda n: (-shared[n], n))[:2]

    def joined(place: int) -> list[int]:
        lines: list[int] = []
        rest = own[place]
        while len(lines) < _MOST_JOINED and (best := closest(place, rest)) and len(rest & own[best[0]]) > 1:
            lines.append(best[0])
            rest = rest - own[best[0]]
        return lines if len(lines) > 1 and _share(own[place], own[place] - rest) >= _NEARLY_ALL else []

    for place in facts:
        line, grounded = found[place], outcomes[place] == "grounded"
        least, bar = _GROUNDED if grounded else _NOT_GROUNDED
        # They may be all that a translation shares.
        has_figures = grounded and any(not (one.month or one.spelled) for one in numbers(line.text))
        for n in closest(place, own[place]):
            alike = _share(own[place], own[n]) >= least
            if (alike or has_figures) and has_numbers_of(line, [found[n]]):
                yield _Test(
                    place, [n], (found[n].text, line.text), _SAME_FIGURES if alike and has_figures else bar
                )
                if grounded and alike and n < place and _share(own[n], own[place]) >= least:
                    yield _Test(place, [n], (line.text, found[n].text), bar)  # the same with filler added
        if (others := joined(place)) and has_numbers_of(line, [found[n] for n in others]):
            yield _Test(place, others, (" ".join(found[n].text for n in others), line.text), bar)


def _share(wanted: set[str], held: set[str]) -> float:
    return len(wanted & held) / len(wanted)
