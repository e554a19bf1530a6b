"""The prompt that asks for verdicts, the shape of its reply, and what a reply means."""

from collections.abc import Sequence
from importlib.resources import files
from typing import Any, Literal, get_args

import msgspec
from msgspec import Struct

from drb_async.judges.prompts import in_order, inert, numbered, strict_object
from drb_async.judges.tokens import output_limit
from drb_async.judges.wire import Request
from drb_async.metrics.citations.passages import Passage
from drb_async.records.reports import Claim
from drb_async.records.scores import Model, Verdict

INSTRUCTIONS = files("drb_async.metrics.citations").joinpath("verdicts.txt").read_text("utf-8")
TRANSLATE = files("drb_async.metrics.citations").joinpath("keywords.txt").read_text("utf-8")
_MOST_POINTED = 6

_Label = Literal["supported", "partial", "contradicted", "absent", "no_claim"]
_PER_CLAIM = 150
_LONGEST_REASON = 500


class _Entry(Struct, frozen=True):
    reason: str
    passages: list[int]
    relevant: bool
    label: _Label
    keywords: str = ""


class _Reply(Struct, frozen=True):
    usable: bool
    claims: dict[str, _Entry]


class Answer(Struct, frozen=True):
    usable: bool
    verdicts: list[Verdict]
    keywords: list[str]  # for each claim, in the source's language; empty unless asked for


class VerdictPrompt(Struct, frozen=True):
    claims: Sequence[Claim]
    passages: Sequence[Passage]
    title: str = ""
    translate: bool = False

    def request(self, model: Model) -> Request:
        most = output_limit(model, _PER_CLAIM * (1 + len(self.claims)))
        system = INSTRUCTIONS + TRANSLATE if self.translate else INSTRUCTIONS
        return Request(self._source() + self._claims(), most, system, schema=self._schema())

    def parse(self, text: str) -> Answer:
        reply = msgspec.json.decode(text, type=_Reply)
        entries = in_order(reply.claims, len(self.claims))
        return Answer(reply.usable, list(map(self._verdict, entries)), [entry.keywords for entry in entries])

    def _source(self) -> str:
        # Numbers stand in angle brackets because a page cannot forge those, and has its own [7].
        lines = ["<source>", f"<title>{inert(self.title)}</title>"] if self.title else ["<source>"]
        heading = ""
        for number, passage in enumerate(self.passages, 1):
            if passage.after_gap:
                lines.append("<...>")
            if (passage.after_gap or number == 1) and passage.heading not in ("", heading):
                lines.append(inert(heading := passage.heading))
            lines.append(f"<{number}> {inert(passage.text)}")
        return "\n".join(lines) + "\n</source>\n"

    def _claims(self) -> str:
        lines = []
        for number, claim in enumerate(self.claims, 1):
            context = f"<context>{inert(claim.context)}</context>" if claim.context else ""
            lines.append(f"<claim {number}{' shared' * claim.shared}>{context}{inert(claim.text)}</claim>")
        return "\n".join(lines)

    def _schema(self) -> dict[str, Any]:
        pointer = {"type": "integer", "minimum": 1, "maximum": len(self.passages)}
        entry = strict_object(
            reason={"type": "string"},
            passages={"type": "array", "items": pointer, "minItems": 1, "maxItems": _MOST_POINTED},
            relevant={"type": "boolean"},
            label={"type": "string", "enum": list(get_args(_Label))},
            **({"keywords": {"type": "string"}} if self.translate else {}),
        )
        reply = strict_object(usable={"type": "boolean"}, claims=numbered(len(self.claims), "v"))
        return reply | {"$defs": {"v": entry}}

    def _verdict(self, entry: _Entry) -> Verdict:
        reason = entry.reason.strip()[:_LONGEST_REASON]
        if entry.label in ("absent", "no_claim"):
            return Verdict(entry.label, entry.relevant, reason)
        if not entry.passages or not all(1 <= number <= len(self.passages) for number in entry.passages):
            raise ValueError(f"expected passages from 1 to {len(self.passages)}")
        lines, heading = [], ""
        for number in sorted(set(entry.passages)):
            passage = self.passages[number - 1]
            if passage.heading not in ("", heading):
                lines.append(heading := passage.heading)
            lines.append(passage.text)
        # A source that bears out any of a claim is on its topic.
        relevant = entry.relevant or entry.label != "contradicted"
        return Verdict(entry.label, relevant, reason, "\n".join(lines))
