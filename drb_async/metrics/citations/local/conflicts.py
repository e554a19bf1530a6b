"""A claim that follows a sentence of the page but for a number, a name, a negation or an order.

Overlap rates such a claim highest of all, and the model sometimes overlooks the change.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import permutations, product
from typing import Literal

from msgspec import Struct

from drb_async.metrics.citations.local.numbers import MONTH, Number, counts, numbers
from drb_async.metrics.citations.words import HAN, HAN_THAN, NEGATION, acronyms, is_content, stem

TOKEN = re.compile(rf"[{HAN}%$€£¥]|[^\W\d_{HAN}]+")
NAME = re.compile(r"(?<![A-Za-z])[A-Z][A-Za-zÀ-ž]+(?: [A-Z][A-Za-zÀ-ž]+)*")
CLAUSE_END = re.compile(r"[,;:。!?()—]|\b(?:but|though|although|whereas|while|if|unless|because)\b")
THAN = re.compile(rf"\bthan\b|{HAN_THAN}")
FOLLOWS = 0.8  # the share of words that two texts need in common to be about the same thing


class Conflict(Struct, frozen=True):
    kind: Literal["number", "name", "negation", "order"]
    claimed: str
    found: str


class Slot(Struct, frozen=True):
    """A number or a name, with the token on each side."""

    text: str
    before: str
    after: str


def conflict(claim: str, passage: Sequence[str]) -> Conflict | None:
    """`passage` has the sentence closest to the claim first."""
    closest = passage[0]
    wrong_number = _row(claim, passage) or _number(claim, closest, " ".join(passage))
    return wrong_number or _order(claim, closest) or _name(claim, closest) or _negation(claim, closest)


def _row(claim: str, passage: Sequence[str]) -> Conflict | None:
    """The claim names one row of a table, and takes its number from another."""
    ours = numbers(claim)

    def claimed(cell: str) -> list[Number]:
        return [mine for mine in ours if any(map(mine.agrees_with, numbers(cell)))]

    def named(cell: str) -> bool:
        return _share(cell, claim) == 1 if _stems(cell) else bool(claimed(cell))

    rows = [line.strip("| ").split("|") for line in passage if line.startswith("|")]
    for right, wrong in permutations(rows, 2):
        if len(right) == len(wrong) and named(right[0]) and not named(wrong[0]):
            for cell, other in zip(right[1:], wrong[1:], strict=True):
                taken = [
                    n for n in claimed(other) if n.kind == "amount" and n not in claimed("|".join(right))
                ]
                if taken and numbers(cell) and not claimed(cell):
                    return Conflict("number", taken[0].text, cell.strip())
    return None


def _number(claim: str, sentence: str, passage: str) -> Conflict | None:
    ours, theirs, nearby = numbers(claim), numbers(sentence), numbers(passage)
    shared = _share(claim, sentence)
    rivals = [number for number in counts(sentence) if not any(mine.agrees_with(number) for mine in ours)]
    for mine in counts(claim):
        if any(map(mine.agrees_with, theirs)):
            continue
        # A number that another sentence of the passage gives may be right, so it takes more to call it wrong.
        sides, needed = (2, FOLLOWS) if any(map(mine.agrees_with, nearby)) else (1, 0.6)
        for rival in rivals if shared >= needed else []:
            slots = _slot(claim, mine.text, mine.end), _slot(sentence, rival.text, rival.end)
            if mine.kind == rival.kind and _sides(*slots) >= sides:
                return Conflict("number", mine.text, rival.text)
    return None


def _order(claim: str, sentence: str) -> Conflict | None:
    """The same comparison, with its two sides exchanged."""
    ours, theirs = THAN.split(claim), THAN.split(sentence)
    if len(ours) != 2 or len(theirs) != 2 or _share(claim, sentence) < 1 or NEGATION.search(sentence):
        return None
    (left, right), (first, second) = map(_stems, ours), map(_stems, theirs)
    if (left - right) & (second - first) and (right - left) & (first - second):
        return Conflict("order", "", "")
    return None


def _name(claim: str, sentence: str) -> Conflict | None:
    for mine, rival in product(_own_names(claim, sentence), _own_names(sentence, claim)):
        shared = _share(claim.replace(mine.text, ""), sentence)
        if shared >= FOLLOWS and _sides(mine, rival) >= (1 if shared == 1 else 2):
            return Conflict("name", mine.text, rival.text)
    return None


def _negation(claim: str, sentence: str) -> Conflict | None:
    """One text denies a clause that the other states with no denial at all."""
    if _share(NEGATION.sub(" ", claim), sentence) < FOLLOWS:
        return None
    for denying, stating in ((claim, sentence), (sentence, claim)):
        for clause in [] if NEGATION.search(stating) else CLAUSE_END.split(denying):
            denial = NEGATION.search(clause)
            if denial and _share(clause[denial.end() :], stating) >= FOLLOWS:
                return Conflict("negation", *((denial[0], "") if denying is claim else ("", denial[0])))
    return None


def _own_names(text: str, other: str) -> Iterator[Slot]:
    """The runs of capitalised words in `text` that `other` has in no form."""
    known = _stems(other) | {stem(short) for short in acronyms(other)}
    own = TOKEN.sub(lambda word: word[0] if _stems(word[0]) - known else " " * len(word[0]), text)
    for name in NAME.finditer(own):
        if name[0] not in MONTH and not any(short in other for short in acronyms(name[0])):
            yield _slot(text, name[0], name.end())


def _slot(text: str, found: str, end: int) -> Slot:
    before, after = TOKEN.findall(text, 0, end - len(found)), TOKEN.search(text, end)
    return Slot(found, stem(before[-1]) if before else "", stem(after[0]) if after else "")


def _sides(mine: Slot, rival: Slot) -> int:
    return (mine.before == rival.before) + (mine.after == rival.after)


def _share(part: str, whole: str) -> float:
    stems = _stems(part)
    return len(stems & _stems(whole)) / max(1, len(stems))


def _stems(text: str) -> set[str]:
    return {stem(token) for token in TOKEN.findall(text) if is_content(token)}
