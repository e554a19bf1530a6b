"""What became of a claim, in one word. Each word has a sign, so that nothing rests on colour."""

from msgspec import Struct

from drb_async.records.pages import DEAD, KEPT_OUT, Link
from drb_async.store.listing import StoredClaim


class LegendEntry(Struct, frozen=True):
    name: str
    sign: str
    title: str
    meaning: str


# A statement with several sources takes the first of their outcomes. It is not lost while one is unchecked.
OUTCOMES = (
    LegendEntry("supported", "✓", "Supported", "The source says this."),
    LegendEntry("unfinished", "…", "Unfinished", "Not checked yet. It counts in no figure."),
    LegendEntry("partial", "½", "Partly supported", "The source says part of this."),
    LegendEntry("beyond_local", "?", "Beyond the local judge", "A hosted judge can decide it."),
    LegendEntry("contradicted", "✕", "Contradicted", "The source says otherwise."),
    LegendEntry("unsupported", "✕", "Unsupported", "The source does not support this."),
    LegendEntry("absent", "○", "Not in the source", "The source does not say this."),
    LegendEntry("dead", "⊘", "Dead link", "The citation leads to no page."),
    LegendEntry(
        "refused", "–", "Not requested", "A private address, another scheme, or a file outside --sources."
    ),
    LegendEntry("blocked", "■", "Blocked", "The site kept us out, so there is no verdict."),
    LegendEntry("textless", "□", "No text", "The page gave no text to judge."),
    LegendEntry("unknown", "?", "Unknown", "The judge could not tell from the page."),
    LegendEntry("uncited", "∅", "Uncited", "It asserts a fact and cites no source, so it is not grounded."),
    LegendEntry("no_claim", "·", "No claim", "A title, advice or an opinion. It counts in no figure."),
)
UNREAD = ("dead", "refused", "blocked", "textless")


def outcome_of(claim: StoredClaim) -> str:
    if claim.verdict and claim.verdict != "unknown":
        return claim.verdict
    if claim.link in (None, Link.READABLE, Link.UNCHECKED):
        return claim.verdict or "unfinished"
    if claim.link is Link.REFUSED:
        return "refused"
    return "dead" if claim.link in DEAD else "blocked" if claim.link in KEPT_OUT else "textless"
