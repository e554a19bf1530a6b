"""All that can be learned of a claim without the model: its passage, and what the page lacks."""

import re

import numpy as np
from msgspec import Struct

from drb_async.metrics.citations.local.arithmetic import compares_figures, derivable
from drb_async.metrics.citations.local.conflicts import Conflict, conflict
from drb_async.metrics.citations.local.lexicon import Floats, Term
from drb_async.metrics.citations.local.numbers import Number, restated
from drb_async.metrics.citations.local.source import IndexedPage, has_english_grammar
from drb_async.metrics.citations.words import acronyms, language, language_of_page, letters, plain, stem

MOST_SENTENCES = 5
MOST_TOKENS, MOST_ENGLISH_TOKENS = 90, 300  # of those sentences, for the model
WORTH_A_SENTENCE = 0.35  # the weight of terms that a further sentence must add
NEIGHBOUR, CONTEXT = 0.3, 0.15  # how much adjoining the passage, or fitting the context, favours a sentence

_SUPERLATIVE = re.compile(
    r"(?i)\b(?:the|['’]s) (?:\w+ )?(?:\w{3,}est|best|worst|most|least|only|first) "
    r"|最(?![终后近初])|唯一|首[个次家]"
)
_ANY_RANK = re.compile(
    r"(?i)\w{3,}est\b|\b(?:best|worst|most|least|only|sole|first|1st|top|record|leading)\b|最|唯一|首|第一"
)


class Features(Struct, frozen=True):
    claim: str  # as the model reads it
    closest: str  # the sentence that holds most of the claim
    excerpt: str  # what the model reads of the passage
    evidence: str  # the passage as the page has it, a sentence a line
    coverage: float  # the share of the claim's weight that the passage holds
    closeness: float  # the share that the closest sentence holds
    topical: float  # the share that the whole page holds
    missing_words: tuple[str, ...]  # from the passage, the weightiest first
    missing_numbers: tuple[str, ...]  # from the whole page
    missing_names: tuple[str, ...]
    missing_superlative: bool  # the passage ranks nothing
    conflict: Conflict | None
    verbatim: bool
    english: bool  # both the claim and the passage
    translated: bool
    arithmetic: bool  # it may follow from the passage's figures


def examine(source: IndexedPage, claim: str, context: str = "") -> Features | None:
    """None when the claim or the page has no words."""
    claim, context = plain(claim), plain(context)
    terms = source.lexicon.terms(claim)
    if not terms or not source.sentences:
        return None
    weights = np.array([term.weight for term in terms], np.float32)
    literal = np.stack([source.literal(term) for term in terms])
    held = np.maximum(literal, np.stack([source.alike(term) for term in terms]))
    chosen = _copy_of(claim, source, weights @ literal)
    verbatim = bool(chosen)
    chosen = chosen or _choose(weights, held, 1 + CONTEXT * _fit(source, context))
    passage = [source.sentences[place] for place in chosen]
    ours, theirs = language(claim), language(" ".join(passage))
    # `language` takes Dutch or Polish for English.
    foreign = not (source.english or has_english_grammar(" ".join(passage)))
    if theirs == "english" and foreign and language_of_page(f" {claim.lower()}") == "en":
        theirs = "other"
    translated = ours != theirs and None not in (ours, theirs)
    # Words that are only alike find the passage, but within one language they are weak evidence.
    counted = held if translated else (held + literal) / 2
    gaps = weights * (1 - counted[:, chosen].max(axis=1))
    nowhere = [term for term, row in zip(terms, literal, strict=True) if not row.any()]
    english = not foreign and {ours, theirs} <= {"english", None}
    # A page's first line often names the subject that its sentences call "she" or "it".
    excerpt = _excerpt(source, *(([*chosen, 0], MOST_ENGLISH_TOKENS) if english else (chosen, MOST_TOKENS)))
    figures = _figures(nowhere, months=theirs in (None, "english", "han"))
    return Features(
        claim=restated(claim, excerpt),
        closest=passage[0],
        excerpt=excerpt,
        evidence="\n".join(source.quotes[place] for place in sorted(chosen)),
        coverage=float(1 - gaps.sum() / weights.sum()),
        closeness=float(weights @ counted[:, chosen[0]] / weights.sum()),
        topical=float(weights @ counted.max(axis=1) / weights.sum()),
        missing_words=tuple(
            terms[n].text for n in np.argsort(-gaps, kind="stable") if gaps[n] > weights[n] / 2
        ),
        missing_numbers=tuple(figure.text for figure in figures),
        # Names are translated too, except those that Chinese leaves in Latin letters.
        missing_names=() if translated and ours != "han" else _names(nowhere, claim, source),
        missing_superlative=bool(_SUPERLATIVE.search(claim)) and not any(map(_ANY_RANK.search, passage)),
        conflict=None if verbatim else conflict(claim, passage),
        verbatim=verbatim,
        english=english,
        translated=translated,
        arithmetic=all(derivable(figure, claim, passage) for figure in figures)
        and (bool(figures) or compares_figures(claim, passage)),
    )


def _copy_of(claim: str, source: IndexedPage, overlap: Floats) -> list[int]:
    """A whole sentence that is the claim. A part of one would not do: "Some say that" may precede it."""
    wanted = letters(claim)
    best = np.flatnonzero(overlap == overlap.max())[:1000].tolist()
    return [place for place in best if letters(source.sentences[place]) == wanted][:1]


def _fit(source: IndexedPage, context: str) -> Floats:
    """For each sentence, the share of the context's terms in it."""
    terms = source.lexicon.terms(context)
    total = sum((source.literal(term) for term in terms), np.zeros(len(source.sentences), np.float32))
    return total / np.float32(max(1, len(terms)))


def _choose(weights: Floats, held: Floats, favour: Floats) -> list[int]:
    """The sentence that holds most of the claim, then those that add most to it."""
    chosen: list[int] = []
    have, near = np.zeros_like(weights), np.zeros_like(favour)
    for _ in range(MOST_SENTENCES):
        gains = weights @ np.maximum(held - have[:, None], 0) * (favour + near)
        place = int(gains.argmax())
        if chosen and gains[place] < WORTH_A_SENTENCE:
            break
        chosen.append(place)
        have = np.maximum(have, held[:, place])
        near[max(0, place - 1) : place + 2] = NEIGHBOUR
    return chosen


def _excerpt(source: IndexedPage, chosen: list[int], tokens_left: int) -> str:
    """As many of the chosen sentences as the model has time for, in the page's order."""
    kept: list[int] = []
    for place in dict.fromkeys(chosen):
        size = len(source.lexicon.model.tokens(source.sentences[place]))
        if size <= tokens_left or not kept:
            kept.append(place)
            tokens_left -= size
    return " ".join(source.sentences[place] for place in sorted(kept))


def _figures(nowhere: list[Term], months: bool) -> list[Number]:
    """Without `months`, the page is in a language whose names for them we do not know."""
    figures = (term.number for term in nowhere if term.number and not term.number.spelled)
    return [number for number in figures if months or not number.month]


def _names(nowhere: list[Term], claim: str, source: IndexedPage) -> tuple[str, ...]:
    """The names that the page does not give, even as initials."""
    given = set(source.masthead)
    for acronym, name in acronyms(claim).items():
        if any(acronym in sentence for sentence in source.sentences):
            given |= {stem(word) for word in name.split()}
    return tuple(term.text for term in nowhere if term.name and term.keys[0] not in given)
