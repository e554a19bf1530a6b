"""From features to a verdict, asking the model only where its answer can matter.

Plain cases come first: a copied sentence, a copy with one fact changed, arithmetic, another language.
The rest is a weighted sum of the claim's share that the passage holds, missing names and the model's answer.
"""

import math
from collections.abc import Callable, Mapping, Sequence

from msgspec.structs import replace

from drb_async.judges.entailment.model import Entailment
from drb_async.metrics.citations.local.conflicts import Conflict
from drb_async.metrics.citations.local.features import Features
from drb_async.records.scores import Label, Verdict

Read = Callable[[str, str, bool], Entailment]  # a passage, a claim, and whether the English model reads them
Weights = Mapping[bool, Sequence[float]]  # by whether a pair is in English
UNREAD = Entailment(entailed=0, contradicted=0)
BEST_CASE = Entailment(entailed=1, contradicted=0)

# One for each of `signals`, fitted by bench/local_judge.py. A positive sum means supported.
WEIGHTS: Weights = {True: (-1.73, 3.96, -1.0, 0.21, -0.62), False: (-7.61, 11.37, -0.67, 0.18, -1.93)}
PARTIAL = 0.6  # the coverage of a partly supported claim. The model refuses half a claim as it does none.
CERTAIN = 0.99  # from here on, the model needs no help from overlap
IMPOSSIBLE = 0.0004  # below this, no overlap outweighs the English model
SURE = 0.7  # across languages, where overlap says little and the model decides alone
RELEVANT = 0.35  # the share of a claim that a page on its subject holds


def signals(features: Features, reading: Entailment) -> tuple[float, ...]:
    """The log-odds still rank pairs where the probability is all but 0 or 1."""
    entailed = min(max(reading.entailed, 1e-3), 1 - 1e-3)
    log_odds = math.log(entailed / (1 - entailed))
    return 1, features.coverage, bool(features.missing_names), log_odds, reading.contradicted


def consult(features: Features, read: Read) -> Entailment:
    if features.verbatim or (features.conflict and features.conflict.kind in ("number", "order")):
        return UNREAD
    hopeless = features.missing_numbers or _score(features, BEST_CASE, WEIGHTS) <= 0
    # A close sentence may still contradict it, or say it in other words.
    close = features.closeness > (0.5 if features.missing_numbers else 0.25)
    if hopeless and not (close or features.translated):
        return UNREAD
    reading = read(features.excerpt, features.claim, features.english)
    if features.english and reading.entailed < 0.1 and features.closeness > 0.5:
        # Only the multilingual model tells contradiction from silence.
        passage = features.excerpt if features.coverage > 0.95 else features.closest
        return replace(reading, contradicted=read(passage, features.claim, False).contradicted)
    return reading


def label_by_rule(features: Features, reading: Entailment) -> Label | None:
    """The cases that are not weighed."""
    if features.verbatim:
        return "supported"
    if _conflict(features, reading):
        return "contradicted"
    if (
        features.arithmetic
        and (features.translated or features.coverage > 0.5)
        and not features.missing_names
    ):
        return "beyond_local"
    complete = not (features.missing_numbers or features.missing_names)
    if features.translated:
        if complete and reading.entailed > SURE:
            return "supported"
        # Some must fail, or the pairs that are decided would flatter an agent.
        unrelated = features.topical < 0.25 or reading.entailed + reading.contradicted < 0.02
        return "absent" if unrelated or features.missing_numbers else "beyond_local"
    if _denied(features, reading):
        return "contradicted"
    return "supported" if complete and reading.entailed > CERTAIN else None


def label(features: Features, reading: Entailment, weights: Weights = WEIGHTS) -> Label:
    if ruled := label_by_rule(features, reading):
        return ruled
    if _score(features, reading, weights) > 0 and not vetoed(features, reading):
        return "supported"
    # The model cries contradiction at many passages that are merely about something else.
    if reading.contradicted > 0.9 and features.closeness > 0.5:
        return "contradicted"
    return "partial" if features.coverage > PARTIAL else "absent"


def vetoed(features: Features, reading: Entailment) -> bool:
    """Support needs every number, and the model's assent to a changed copy or an added superlative."""
    changed = features.missing_words or reading.contradicted > 0.1
    altered_copy = features.closeness > 0.85 and changed and reading.entailed < 0.1
    refused = features.english and reading.entailed < IMPOSSIBLE
    overstated = features.missing_superlative and reading.entailed < 0.5
    return bool(features.missing_numbers or altered_copy or refused or overstated)


def decide(features: Features, read: Read) -> Verdict:
    reading = consult(features, read)
    found = label(features, reading)
    if found == "absent" and features.topical < RELEVANT:
        cause = (
            "is in another language, and no passage seems to match"
            if features.translated
            else "seems to be about something else"
        )
        return Verdict(found, False, f"The page {cause}.")
    return Verdict(found, True, _reason(found, features, reading), features.evidence)


def _score(features: Features, reading: Entailment, weights: Weights) -> float:
    weighed = zip(weights[features.english], signals(features, reading), strict=True)
    return math.fsum(weight * signal for weight, signal in weighed)


def _conflict(features: Features, reading: Entailment) -> Conflict | None:
    """The model may overrule one, as it does for "President Lee" against "Anna Lee"."""
    return features.conflict if reading.entailed < 0.8 else None


def _denied(features: Features, reading: Entailment) -> bool:
    """The further the passage is from the claim, the surer the model must be."""
    if features.closeness > (0.5 if features.missing_numbers else 0.8):
        return reading.contradicted > 0.5
    return features.coverage > 0.95 and reading.contradicted > 0.95


def _reason(found: Label, features: Features, reading: Entailment) -> str:
    if features.verbatim:
        return "The page says this word for word."
    if conflict := _conflict(features, reading):
        if conflict.kind == "order":
            return "The page has this comparison the other way round."
        if conflict.kind != "negation":
            return f'The page has "{conflict.found}" where the claim has "{conflict.claimed}".'
        denying, stating = ("claim", "page") if conflict.claimed else ("page", "claim")
        return f'The {denying} denies ("{conflict.claimed or conflict.found}") what the {stating} states.'
    if found == "beyond_local":
        cause = "it takes arithmetic" if features.arithmetic else "the page is in another language"
        return f"Beyond the local judge: {cause}. A hosted judge can decide it."
    lacks = _lacks(features)
    if found == "contradicted":
        return f"The model reads the passage as saying otherwise.{lacks}"
    if features.translated:
        does = "implies" if found == "supported" else "does not imply"
        return f"The model finds that the passage, in another language, {does} the claim.{lacks}"
    if found == "supported" and features.coverage < 0.5:
        return "The model finds that the passage says this in other words."
    held = f"holds {features.coverage:.0%} of the claim's wording"
    if found == "supported":
        return f"The passage {held}{', and the model finds it implied' if reading.entailed > 0.5 else ''}."
    return f"The closest passage {held}.{lacks}"


def _lacks(features: Features) -> str:
    if nowhere := features.missing_numbers + features.missing_names:
        return f" Not on the page: {', '.join(nowhere[:5])}."
    if features.missing_words and not features.translated:
        return f" Not in the passage: {', '.join(features.missing_words[:5])}."
    return ""
