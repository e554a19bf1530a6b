"""Verdicts from a hosted model: a first look at a page, then a wider one at what is still in doubt."""

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from drb_async.errors import Cause, Unfinished
from drb_async.judges.concurrency import attempt, each, in_groups
from drb_async.judges.judge import Judge
from drb_async.metrics.citations.evidence import FIRST, WIDER, EvidenceFinder
from drb_async.metrics.citations.passages import Passage
from drb_async.metrics.citations.question import Answer, VerdictPrompt
from drb_async.metrics.citations.verdicts import ClaimOutcome, completed, stronger
from drb_async.records.calls import Job
from drb_async.records.pages import Page
from drb_async.records.reports import Claim
from drb_async.records.scores import Verdict

MOST_CLAIMS = 16
# In bytes. More than this is read in parts, which costs less than the rates for long contexts.
MOST_TEXT = 400_000
_LONGEST_TITLE = 200
# What a claim adds to the schema and the reply, in bytes of prompt.
_CLAIM_WEIGHT = 500


def direct_and_inherited(claims: Sequence[Claim]) -> list[list[Claim]]:
    kinds = ([claim for claim in claims if claim.inherited == inherited] for inherited in (False, True))
    return [kind for kind in kinds if kind]


class HostedJudge:
    def __init__(self, judge: Judge, *, choose_passages: bool) -> None:
        self._judge, self._choose = judge, choose_passages

    async def outcomes(
        self, job: Job, claims: Sequence[Claim], page: Page, *, audit: bool
    ) -> list[ClaimOutcome]:
        """What only the audit asks never shares a call with FACT's questions, whose answers it could sway."""
        evidence, title = EvidenceFinder(page.text), page.title[:_LONGEST_TITLE]
        found: dict[Claim, ClaimOutcome] = {}

        async def judge(kind: Sequence[Claim]) -> None:
            outcomes = await attempt(self._two_looks(job, kind, evidence, title, audit=audit))
            found.update(outcomes if isinstance(outcomes, dict) else dict.fromkeys(kind, outcomes))

        await each(judge, direct_and_inherited(claims))
        return [found[claim] for claim in claims]

    async def _two_looks(
        self, job: Job, claims: Sequence[Claim], evidence: EvidenceFinder, title: str, *, audit: bool
    ) -> dict[Claim, ClaimOutcome]:
        found: dict[Claim, ClaimOutcome] = {}
        in_doubt: set[Claim] = set()
        incomplete: dict[Claim, Verdict] = {}

        async def look(group: Sequence[Claim]) -> bool:
            excerpt = evidence.excerpt(group, FIRST) if self._choose else evidence.whole()
            translate = not excerpt.whole and evidence.needs_translation(group)
            answer = await self._ask(job, VerdictPrompt(group, excerpt.passages, title, translate))
            for claim, verdict, keywords in zip(group, answer.verdicts, answer.keywords, strict=True):
                found[claim] = verdict
                if excerpt.whole:
                    continue
                if not answer.usable or verdict.label == "absent":
                    in_doubt.add(claim)
                elif audit and verdict.label == "partial":
                    incomplete[claim] = verdict
                if keywords:
                    evidence.search_also(claim, keywords)
            return answer.usable

        async def look_wider(group: Sequence[Claim]) -> bool | Unfinished:
            question = VerdictPrompt(group, evidence.excerpt(group, WIDER).passages, title)
            answer = await attempt(self._ask(job, question))
            # A page that was real at the first look does not become a wall at the second.
            if isinstance(answer, Unfinished) or answer.usable or not usable:
                for place, claim in enumerate(group):
                    wider = answer if isinstance(answer, Unfinished) else answer.verdicts[place]
                    found[claim] = completed(incomplete[claim], wider) if claim in incomplete else wider
            return answer if isinstance(answer, Unfinished) else answer.usable

        usable = any(await each(look, in_groups(claims, MOST_CLAIMS)))
        if claims[0].inherited:
            kinds = [[claim for claim in claims if claim in in_doubt or claim in incomplete]]
        else:
            kinds = [[claim for claim in claims if claim in chosen] for chosen in (in_doubt, incomplete)]
        wider = await attempt(each(look_wider, [g for kind in kinds for g in in_groups(kind, MOST_CLAIMS)]))
        if usable or (isinstance(wider, list) and any(wider)):
            return found
        return dict.fromkeys(claims, wider if isinstance(wider, Unfinished) else None)

    async def together(self, job: Job, claim: Claim, parts: Sequence[Verdict]) -> Verdict:
        passages = [Passage(part.evidence, after_gap=place > 0) for place, part in enumerate(parts)]
        question = VerdictPrompt([claim], passages)
        answer = await self._judge.ask(job, question.request(self._judge.model), question.parse)
        return stronger(parts[0], answer.verdicts[0])

    async def _ask(self, job: Job, question: VerdictPrompt) -> Answer:
        """A question that is too long for the model is asked in halves, so that nothing goes unread."""
        claims, passages = question.claims, question.passages
        if not passages:
            return Answer(False, [Verdict("absent", False)] * len(claims), [""] * len(claims))
        text = sum(len(passage.text.encode()) for passage in passages)
        if text <= MOST_TEXT:
            try:
                return await self._judge.ask(job, question.request(self._judge.model), question.parse)
            except Unfinished as failure:
                if failure.cause is not Cause.TOO_LONG or (len(claims) == 1 and len(passages) < 4):
                    raise
        asked = sum(len((claim.context + claim.text).encode()) + _CLAIM_WEIGHT for claim in claims)
        if len(claims) == 1 or (len(passages) >= 4 and text > asked):
            return await self._ask_half_the_passages(job, question)
        middle = len(claims) // 2
        halves = [replace(question, claims=half) for half in (claims[:middle], claims[middle:])]
        first, second = await each(partial(self._ask, job), halves)
        usable = first.usable or second.usable
        return Answer(usable, first.verdicts + second.verdicts, first.keywords + second.keywords)

    async def _ask_half_the_passages(self, job: Job, question: VerdictPrompt) -> Answer:
        passages, middle = question.passages, len(question.passages) // 2
        # The halves overlap, since a sentence may run over the cut.
        halves = [replace(question, passages=half) for half in (passages[: middle + 1], passages[middle:])]
        first, second = await each(partial(self._ask, job), halves)

        async def merge(place: int) -> Verdict:
            one, other = first.verdicts[place], second.verdicts[place]
            if one.label == other.label == "partial":
                return await self.together(job, question.claims[place], [one, other])
            return stronger(one, other)

        verdicts = await each(merge, range(len(question.claims)))
        return Answer(first.usable or second.usable, verdicts, first.keywords)
