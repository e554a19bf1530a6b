"""Counts each fact once. A judge says what repeats what, and is believed only where that is safe."""

import re
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from drb_async.metrics.citations.local.numbers import counts, numbers
from drb_async.metrics.citations.words import letters
from drb_async.metrics.grounding.candidates import Candidate
from drb_async.metrics.grounding.statements import Statement, StatementOutcome
from drb_async.reports.markdown.sentences import size

_NUMBERED = re.compile(r"[(\[]?[^\W\d]{0,12} ?#?\d{1,4}[^\W\d]?[:)\]] ?(?!\d)")
_SHORTEST_SENTENCE = 5  # words


class Exclusions(Struct, frozen=True):
    """What a judge makes of a report's candidates, by their places."""

    no_fact: set[int]
    repeats: dict[int, list[int]]  # each adds nothing to those others


def statements(
    found: Sequence[Candidate], outcomes: Sequence[StatementOutcome], selection: Exclusions
) -> list[Statement]:
    facts = [place for place in range(len(found)) if place not in selection.no_fact]
    # For each fact, the statements that it is counted as.
    counted_as = {place: {original} for place, original in originals(found, outcomes, facts).items()}
    stand_ins: dict[frozenset[int], int] = {}

    def resolved(places: Sequence[int]) -> set[int]:
        waiting, seen = set(places), set()
        while waiting:
            seen |= waiting
            waiting = {other for place in waiting for other in counted_as[place]} - seen
        return {place for place in seen if place in counted_as[place]}

    # Of two that repeat each other, the grounded one stays, and failing that the earlier.
    for place in sorted(selection.repeats, key=lambda place: (outcomes[place] == "grounded", -place)):
        others = selection.repeats[place]
        if counted_as.get(place) != {place} or not others or not all(n in counted_as for n in others):
            continue
        if outcomes[place] == "contradicted" or not has_numbers_of(found[place], [found[n] for n in others]):
            continue
        if place in (kept := resolved(others)):
            continue
        if outcomes[place] == "grounded" and any(outcomes[n] != "grounded" for n in kept):
            # It may be the true part of a falsehood, so it lends no support. It still counts only once.
            kept = {stand_ins.setdefault(frozenset(kept), place)}
        counted_as[place] = kept
    return [Statement(found[n].start, found[n].end, outcomes[n]) for n in facts if n in counted_as[n]]


def unnumbered(one: Candidate, outcome: StatementOutcome) -> Candidate:
    """ "Fact 36:" makes no new fact of a grounded sentence. In any other line, the number may be the lie."""
    label = _NUMBERED.match(one.text) if outcome == "grounded" and one.kind != "row" else None
    rest = one.text[label.end() :] if label else ""
    return replace(one, text=rest) if size(rest) >= _SHORTEST_SENTENCE else one


def originals(
    found: Sequence[Candidate], outcomes: Sequence[StatementOutcome], places: Sequence[int]
) -> dict[int, int]:
    """For each place, the best supported of those that differ from it only in case and punctuation."""
    best: dict[str, int] = {}
    return {
        n: best.setdefault(letters(found[n].text), n)
        for n in sorted(places, key=lambda n: (outcomes[n] != "grounded", outcomes[n] == "uncited"))
    }


def has_numbers_of(repeat: Candidate, others: Sequence[Candidate]) -> bool:
    """A changed number makes another statement."""
    theirs = [number for other in others for number in numbers(other.text)]
    return all(any(map(number.agrees_with, theirs)) for number in counts(repeat.text))
