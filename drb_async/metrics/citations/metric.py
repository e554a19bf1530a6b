"""FACT and the audit, from their options to one report's verdicts. One pass over the pages serves both."""

from collections.abc import Callable, Iterator
from pathlib import Path

from msgspec.structs import replace

from drb_async import keys
from drb_async.benchmarks.drb.harness import Stage, read_prompts
from drb_async.errors import Unfinished, UsageError
from drb_async.judges.models import KEYS_IN_WORDS, default_model
from drb_async.metrics.citations import check, estimate, figures, question
from drb_async.metrics.citations.official import validation
from drb_async.metrics.citations.official.extraction import extract_claims
from drb_async.metrics.citations.panel import CitationPanel
from drb_async.metrics.citations.verdicts import CitationCounts, CitationJudge
from drb_async.metrics.context import Assignment, Context, Services, Setup
from drb_async.metrics.protocol import Family, Metric
from drb_async.records.calls import Load
from drb_async.records.scores import LOCAL, NO_JUDGE, Method, Model, ProtocolName
from drb_async.reports.markdown import extraction
from drb_async.settings import Settings
from drb_async.store.listing import StoredReport, StoredTask

_STAGES: tuple[Stage, ...] = ("extract", "deduplicate", "validate")


class _CitationFamily(Family):
    name, title, holds, size = "citations", "Citations", "verdicts", "small"
    follows_citations, panel = True, CitationPanel

    def method(self, settings: Settings, protocol: ProtocolName, judge: Model, old: Method | None) -> Method:
        evidence = settings.evidence or (old and old.evidence) or "passages"
        judge = LOCAL if judge == NO_JUDGE else judge
        return Method(protocol, judge, evidence=evidence if protocol == "fast" else None)

    def set_up(self, method: Method, settings: Settings, checkout: Callable[[], Path]) -> Setup:
        if method.protocol != "official":
            return Setup(method, notices=tuple(_about_local(settings)) if method.judge == LOCAL else ())
        if settings.evidence not in (None, "whole"):
            raise UsageError(
                f"--evidence {settings.evidence}: the official protocol judges whole pages.\n"
                "Leave it out, or pass --protocol fast."
            )
        prompts = read_prompts(checkout(), _STAGES)
        slow = settings.fetcher == "auto" and not (settings.offline or keys.variable("JINA_API_KEY"))
        notice = "The official protocol reads pages through Jina, which is slow without JINA_API_KEY."
        return Setup(replace(method, prompts=prompts.hash(_STAGES)), prompts, (notice,) if slow else ())


class Fact(Metric):
    name, title, family, detail = "fact", "FACT", _CitationFamily(), CitationCounts
    measures = (figures.FACT,)

    def obstacle(self, method: Method) -> str:
        if method.protocol == "official" and method.judge == LOCAL:
            return f"--protocol official needs a large model.\nSet {KEYS_IN_WORDS}, or name one with --judge."
        return ""

    def identity(self, method: Method) -> object:
        if method.protocol == "official":
            return validation.VERSION
        if method.judge != LOCAL:
            return extraction.version(), check.VERSION, question.INSTRUCTIONS, question.TRANSLATE
        from drb_async.metrics.citations.local import judge  # it loads numpy

        return extraction.version(), check.VERSION, judge.VERSION

    def inputs(self, method: Method, task: StoredTask, report: StoredReport, *, is_reference: bool) -> object:
        return method.protocol == "official" and task.language  # the harness has a prompt for each

    def estimate(self, assignment: Assignment) -> Iterator[Load]:
        """It covers the audit's share of the pass too."""
        method, claims = assignment.method, assignment.claims
        if method.protocol == "official":
            prompts, language = assignment.setup.prompts, assignment.task.language
            yield from estimate.official_loads(method.judge, prompts, language, assignment.report, claims)
        else:
            yield estimate.expected_load(claims, method, audit=Audit.name in assignment.metrics)

    async def score(self, context: Context) -> CitationCounts:
        await context.once(_check_report)
        return _counts(context)


class Audit(Metric):
    name, title, family, detail = "audit", "Audit", Fact.family, CitationCounts
    measures = (figures.AUDIT,)
    needs = ("fact",)

    def obstacle(self, method: Method) -> str:
        if method.protocol == "official":
            return (
                "The official protocol gives no audit and no grounding.\n"
                "Leave them out of --metrics, or pass another --out."
            )
        return ""

    def identity(self, method: Method) -> object:
        return Fact().identity(method)

    def estimate(self, assignment: Assignment) -> tuple[()]:
        return ()

    async def score(self, context: Context) -> CitationCounts:
        if failure := await context.once(_check_report):
            raise failure
        return _counts(context)


async def _check_report(context: Context) -> Unfinished | None:
    """Raises what leaves FACT unfinished, and returns what leaves only the audit so."""
    job, services, claims = context.job, context.services, context.claims
    await services.hub.results.save_so_far(job, (Fact.name, Audit.name), _counts(context))
    if context.method.protocol != "official":
        await services.hub.results.save_claims(job, claims)
        checker = services.shared(_checker, context.setup)
        return await checker.check_report(job, claims, audit=Audit.name in context.metrics)
    judge, prompts, language = context.judge, context.setup.prompts, context.task.language
    extracted = await extract_claims(judge, job, prompts, language, context.report, claims)
    extracted = [*context.report.with_own_pages(extracted)]
    await services.hub.results.save_claims(job, extracted)
    await validation.Validator(judge, services.web, prompts).check_report(job, language, extracted)
    return None


def judge_of(services: Services, setup: Setup) -> CitationJudge:
    hosted, folder = services.judges.get(setup.method.judge), services.settings.local_model
    return check.citation_judge(services.hub, hosted, setup.method.evidence, folder)


def _checker(services: Services, setup: Setup) -> check.Checker:
    return check.Checker(services.hub, services.web, services.shared(judge_of, setup), setup.method.evidence)


def _counts(context: Context) -> CitationCounts:
    return CitationCounts(context.extraction.unresolved_markers, context.extraction.uncited_sources)


def _about_local(settings: Settings) -> Iterator[str]:
    yield "The local judge runs on your CPU, for free."
    if not settings.judge and (better := default_model("small", None, settings)):
        yield f"{settings.out} began with it. To change, add --judge {better} --rejudge."
