"""Fills a run.db through the store's own functions: by hand, or at random to any size."""

from contextlib import contextmanager
from random import Random

import msgspec

from drb_async.errors import Cause, Unfinished
from drb_async.metrics.citations.verdicts import CitationCounts
from drb_async.metrics.race.arithmetic import CriterionScore, RaceScore
from drb_async.metrics.registry import version_of
from drb_async.records.calls import Job
from drb_async.records.identity import task_key
from drb_async.records.pages import Link, Page
from drb_async.records.reports import DIMENSIONS, Claim, Criterion, RaceCriteria, Report, Task
from drb_async.records.scores import Checked, Method, Model, Verdict
from drb_async.store import file, notes, pages, reports, scores

SCORES = (*DIMENSIONS, "overall_score")
RACE_CRITERIA = RaceCriteria(
    dict.fromkeys(DIMENSIONS, 0.25),
    tuple(Criterion(d, f"Point {n} of {d}", "Why it matters.", 0.2) for d in DIMENSIONS for n in range(5)),
)


def cited(outcome, text=None, url=None, *, inherited=False, relevant=True, together=None, evidence=""):
    """A claim for `Builder.citations`. Its outcome is a verdict's label, a `Link`, a `Cause` or None."""
    return {
        "outcome": outcome,
        "text": text,
        "url": url,
        "inherited": inherited,
        "relevant": relevant,
        "together": together,
        "evidence": evidence,
    }


class Builder:
    """Tasks are named by their ids. A task or a report that is first named in a result is made up."""

    def __init__(self, db, metrics, protocol):
        self.db, self.metrics, self.tasks, self.articles = db, tuple(metrics), {}, {}
        self.note("metrics", self.metrics)
        judges = {
            "race": Model("openai", "gpt-5.5", "medium"),
            "citations": Model("openai", "gpt-5.4-mini", "low"),
        }
        methods = {family: Method(protocol, judge) for family, judge in judges.items()}
        self.note(
            "methods", {f: msgspec.structs.replace(m, version=version_of(f, m)) for f, m in methods.items()}
        )

    def note(self, name, value):
        with notes.editing(self.db) as kept:
            setattr(kept, name, value)

    def task(
        self,
        id,
        *,
        suite="benchmark",
        language="en",
        topic="",
        reference="A reference.",
        race_criteria=RACE_CRITERIA,
    ):
        prompt = f"Question {id}?"
        self.tasks[id] = Task(
            task_key(prompt), str(id), prompt, suite, language, topic, race_criteria, reference
        )
        reports.save_task(self.db, self.tasks[id])
        return self.tasks[id]

    def report(self, agent, id, article="A report.", origin=None):
        task = self.tasks.get(id) or self.task(id)
        self.articles[agent, id] = article
        reports.save_report(self.db, Report(agent, str(id), task.prompt, article, origin=origin), task.key)

    def page(self, url, text="A page.", link=Link.READABLE, fetcher="direct"):
        pages.save(self.db, Page(url, link, fetcher, text))

    def race(self, agent, id, score, *, replicate=0, criteria=(), **dimensions):
        """`score` is a number or a `Cause`. It is absolute if the task has no reference."""
        job = self._begin(agent, id, ["race"], replicate)
        values = dict.fromkeys(SCORES, score) | dimensions
        if isinstance(score, Cause):
            outcome = Unfinished(score)
        elif self.tasks[id].reference is None:
            outcome = RaceScore(None, values, criteria)
        else:
            outcome = RaceScore(values, None, criteria)
        scores.finish(self.db, job, {"race": outcome})

    def citations(self, agent, id, claims, *, replicate=0, metrics=None, **counts):
        """Each claim is a `cited(...)`, or just its outcome. One `Cause` leaves the report unfinished."""
        metrics = metrics or [metric for metric in self.metrics if metric != "race"]
        job = self._begin(agent, id, metrics, replicate)
        claims = [claim if isinstance(claim, dict) else cited(claim) for claim in claims]
        scores.save_claims(self.db, job, [self._claim(agent, id, n, c) for n, c in enumerate(claims)])
        scores.save_checked(self.db, job, [_checked(n, c) for n, c in enumerate(claims) if c["outcome"]])
        for number, claim in enumerate(claims):
            if claim["together"]:
                scores.save_together(self.db, job, [number], claim["together"])
        cause = next((c["outcome"] for c in claims if isinstance(c["outcome"], Cause)), None)
        outcome = Unfinished(cause) if cause else CitationCounts(**counts)
        scores.finish(self.db, job, dict.fromkeys(metrics, outcome))

    def _begin(self, agent, id, metrics, replicate):
        if (agent, id) not in self.articles:
            self.report(agent, id)
        job = Job(
            agent, self.tasks[id].key, "race" if "race" in metrics else "citations", replicate=replicate
        )
        scores.begin(self.db, job, dict.fromkeys(metrics, "fingerprint"))
        return job

    def _claim(self, agent, id, number, claim):
        text = claim["text"] or f"Statement {number}."
        url = (
            None if claim["outcome"] is Link.NO_URL else claim["url"] or f"https://example.org/{id}/{number}"
        )
        start = self.articles[agent, id].find(text)
        return Claim(text, url, claim["inherited"], *((start, start + len(text)) if start >= 0 else (0, 0)))


def _checked(number, claim):
    outcome = claim["outcome"]
    if isinstance(outcome, Cause):
        return Checked(number, None, unfinished=outcome)
    if isinstance(outcome, Link):
        return Checked(number, outcome)
    reason = f"The page leaves this {outcome}."
    return Checked(number, Link.READABLE, Verdict(outcome, claim["relevant"], reason, claim["evidence"]))


@contextmanager
def building(out, metrics=("race", "fact", "audit"), protocol="fast"):
    with file.changing(out) as db:
        yield Builder(db, metrics, protocol)


def fill(out, agents=2, tasks=10, *, claims=128, sources=25, page_size=2000, protocol="fast", seed=0):
    """A finished run in which each agent is a little worse than the one before. The defaults are real sizes,
    but for `page_size`, whose real median is 10,000."""
    random = Random(seed)
    words = ["".join(random.choices("aeioubcdfghklmnprst", k=random.randint(2, 9))) for _ in range(3000)]
    prose = " ".join(random.choices(words, k=50_000 + page_size))

    def text(size):
        start = random.randrange(len(prose) - size)
        return prose[start : start + size].strip()

    with building(out, protocol=protocol) as run:
        for id in range(1, tasks + 1):
            run.task(id, language="zh" if id <= tasks / 2 else "en", topic=f"Topic {id % 22}")
            ease = random.gauss(0, 0.03)
            for place in range(agents):
                agent, skill = f"agent-{place + 1:02}", ease - 0.01 * place
                urls = [
                    f"https://host{random.randrange(300)}.example/{place}/{id}/{n}" for n in range(sources)
                ]
                links = random.choices([Link.READABLE, Link.NOT_FOUND, Link.BLOCKED], [88, 5, 7], k=sources)
                for url, link in zip(urls, links, strict=True):
                    run.page(url, text(page_size) if link is Link.READABLE else "", link)
                labels = ["supported", "partial", "contradicted", "absent"]
                made = []
                for number, label in enumerate(
                    random.choices(labels, [0.6 + 4 * skill, 0.1, 0.05, 0.25], k=claims)
                ):
                    source = number * sources // claims
                    outcome = label if links[source] is Link.READABLE else links[source]
                    sentence = f"{text(150).capitalize()}."
                    made.append(
                        cited(outcome, sentence, urls[source], inherited=number % 5 < 2, evidence=text(500))
                    )
                run.report(
                    agent, id, "".join(c["text"] + (" " if n % 5 < 4 else "\n\n") for n, c in enumerate(made))
                )
                run.citations(agent, id, made)
                criteria = tuple(
                    CriterionScore(c.dimension, c.text, 0.05, text(300), random.randint(4, 9), 7)
                    for c in RACE_CRITERIA.criteria
                )
                values = {name: 0.5 + skill + random.gauss(0, 0.02) for name in SCORES}
                run.race(agent, id, values.pop("overall_score"), criteria=criteria, **values)
