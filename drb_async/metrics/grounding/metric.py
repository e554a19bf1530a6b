"""The `grounding` metric. It adds one question to the verdicts that the audit has bought."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, cast

from msgspec.structs import replace

from drb_async.errors import UNCHECKED, Unfinished
from drb_async.judges.concurrency import attempt, finished
from drb_async.judges.tokens import estimate_tokens
from drb_async.metrics.citations.metric import Audit, Fact, judge_of
from drb_async.metrics.context import Assignment, Context
from drb_async.metrics.grounding import hosted, local
from drb_async.metrics.grounding.candidates import Candidate, candidates, claims_on, outcome_of
from drb_async.metrics.grounding.counting import statements, unnumbered
from drb_async.metrics.grounding.figures import GroundingMeasure
from drb_async.metrics.grounding.statements import Statements
from drb_async.metrics.protocol import Metric
from drb_async.records.calls import Load
from drb_async.records.scores import LOCAL, Method
from drb_async.store.listing import StoredClaim

if TYPE_CHECKING:
    from drb_async.metrics.citations.local.judge import LocalJudge

VERSION = 1  # raise it when the choice or the count of statements would change
_REPLY_SHARE = 0.05  # of the report's tokens
_TOKENS_A_LOCAL_TEST = 150


class Grounding(Metric):
    name, title, family, detail = "grounding", "Grounding", Fact.family, Statements
    measures = (GroundingMeasure(),)
    needs = (Audit.name,)

    def obstacle(self, method: Method) -> str:
        return Audit().obstacle(method)

    def identity(self, method: Method) -> object:
        if self.obstacle(method):
            return Fact().identity(method)
        return VERSION, method.judge != LOCAL and hosted.INSTRUCTIONS

    def estimate(self, assignment: Assignment) -> Iterator[Load]:
        judge, tokens = assignment.method.judge, estimate_tokens(assignment.extraction.cleaned)
        if judge == LOCAL:
            yield Load(judge, tokens / _TOKENS_A_LOCAL_TEST, 0, 0)
        else:
            calls = 1 + tokens // hosted.MOST_TOKENS
            asked = tokens + calls * estimate_tokens(hosted.INSTRUCTIONS)
            yield Load(judge, calls, asked, _REPLY_SHARE * tokens)

    async def score(self, context: Context) -> Statements:
        job, found, chosen = context.job, candidates(context.report), None
        if context.method.judge != LOCAL:
            chosen = await attempt(hosted.select(context.judge, job, found, claims_on(found, context.claims)))
        audit = await context.outcome_of(Audit.name)
        if isinstance(chosen, Unfinished) or (isinstance(audit, Unfinished) and audit.cause not in UNCHECKED):
            finished([chosen, audit])

        claims = claims_on(found, await context.verdicts())
        outcomes = list(map(outcome_of, found, claims))
        found = list(map(unnumbered, found, outcomes))
        if chosen and not isinstance(chosen, Unfinished):
            no_fact = {place for place in chosen.no_fact if not _was_weighed(found[place], claims[place])}
            selection = replace(chosen, no_fact=no_fact)
        else:
            judge = cast("LocalJudge", context.services.shared(judge_of, context.setup))
            selection = await local.select(partial(judge.implies, job), found, outcomes)
        result = Statements(statements(found, outcomes, selection))
        if isinstance(audit, Unfinished):  # with few pages lacking, the report is ranked meanwhile
            await context.services.hub.results.save_so_far(job, [self.name], result)
            raise audit
        return result


def _was_weighed(candidate: Candidate, claims: Sequence[StoredClaim]) -> bool:
    """A judge that could have said `no_claim` found a fact in it. So a lie must talk its way past both."""
    own = (claim for claim in claims if candidate.start <= claim.start and claim.end <= candidate.end)
    return any(claim.verdict not in (None, "no_claim") for claim in own)
