"""Every expected figure here is worked out by hand from the definitions."""

from pytest import approx

from drb_async.errors import Cause
from drb_async.records.calls import Attempt, Bill, Job
from drb_async.records.pages import Link
from drb_async.records.reports import Origin
from drb_async.results.leaderboard import rows, tables
from drb_async.results.summary import summarise
from drb_async.store import ledger
from tests.fakes.runs import building, cited


def values(figures):
    return {name: found.value for name, found in figures.items()}


def test_fact_by_the_official_code_and_by_the_paper(tmp_path):
    with building(tmp_path, ["fact"]) as run:
        run.citations("a", 1, ["supported", "partial", "supported", "absent", Link.NOT_FOUND])
        run.citations("a", 2, ["supported", "contradicted", cited(None, inherited=True)])
        run.citations("a", 3, [Link.NO_URL], unresolved_markers=1)
        run.citations("a", 4, [], uncited_sources=7)
        agent = summarise(run.db).agents["a"]
    assert values(agent.fact.figures) == approx(
        {
            "citation_accuracy": 4 / 6,
            "effective_citations": 4 / 3,  # task 3 cites, though to no URL, and task 4 does not
            "citation_accuracy_paper": (3 / 4 + 1 / 2 + 0 + 0) / 4,
            "effective_citations_paper": 4 / 4,
            "link_works": 6 / 8,
            "unknown": 2 / 8,
            "no_claim": 0,
            "coverage": 1,
        }
    )
    beside = agent.citations
    assert (beside.citations, beside.links, beside.dead_links) == (8, 7, 1)
    assert (beside.unresolved_markers, beside.uncited_sources, beside.reports_without_citation) == (1, 7, 1)


def test_the_audit_counts_inherited_claims_and_gives_unreadable_pages_nothing(tmp_path):
    with building(tmp_path, ["audit"]) as run:
        first = ["supported", cited("supported", inherited=True), "partial", cited("absent", relevant=False)]
        run.citations("a", 1, [*first, Link.PAYWALL, Link.BLOCKED, Link.TIMEOUT, Link.UNUSABLE])
        run.citations("a", 2, [Link.NO_URL, Link.NO_URL])
        summary = summarise(run.db)
    assert values(summary.agents["a"].audit.figures) == approx(
        {
            "fact_check_mean": (2 / 8 + 0) / 2,
            "link_works": 4 / 10,
            "relevant_content": 3 / 10,
            "fact_check": 2 / 10,
            "fact_check_per_statement": 2 / 10,
            "relevant_content_readable": 3 / 4,
            "fact_check_readable": 2 / 4,
            "blocked": 2 / 10,
            "task_success": 1 / 2,
            "no_claim": 0,
            "coverage": 1,
        }
    )
    assert summary.agents["a"].race.tasks == summary.agents["a"].fact.tasks == 0


def test_a_statement_is_supported_by_one_source_or_by_all_together(tmp_path):
    shared = [cited("partial", "Three parts.", together="supported") for _ in range(3)]
    one_will_do = [cited("supported", "One fact."), cited(Link.NOT_FOUND, "One fact.")]
    neither = [cited("partial", "Too much.", together="partial"), cited("absent", "Too much.")]
    with building(tmp_path, ["audit"]) as run:
        run.citations("a", 1, [*shared, *one_will_do, *neither])
        found = values(summarise(run.db).agents["a"].audit.figures)
    assert (found["fact_check"], found["fact_check_per_statement"]) == approx((1 / 7, 2 / 3))


def test_an_agent_gains_nothing_by_leaving_tasks_out(tmp_path):
    with building(tmp_path) as run:
        for id, score in enumerate([0.4, 0.5, 0.6], 1):
            run.race("whole", id, score, insight=0.3)
            run.citations("whole", id, ["supported"])
        run.race("picky", 3, 0.9)
        run.citations("picky", 3, ["supported", "supported"])
        run.report("picky", 2, " \n")
        run.report("picky", 4, "")  # nobody answered this one
        summary = summarise(run.db)
    whole, picky = summary.agents["whole"], summary.agents["picky"]
    assert (summary.common_tasks, summary.rankings["race"].order) == (3, ("whole", "picky"))
    assert values(whole.race.figures)["insight"] == approx(0.3)
    assert values(picky.race.figures)["overall_score"] == approx(0.3)
    assert values(picky.race.figures)["overall_answered"] == approx(0.9)
    assert (picky.race.tasks, picky.race.missing, picky.empty_reports) == (1, 2, 2)
    assert values(picky.fact.figures)["effective_citations_paper"] == approx(2 / 3)
    assert values(picky.audit.figures)["task_success"] == approx(1 / 3)


def test_skipping_or_dodging_bad_reports_wins_no_rank_on_citations(tmp_path):
    with building(tmp_path, ["fact", "audit"]) as run:
        for id in range(12):
            run.citations("whole", id, ["supported", "supported" if id < 3 else "absent"])
            run.citations("silent", id, ["supported"] if id < 3 else [])
            run.citations("padding", id, ["supported"] * 99 if id < 3 else ["absent"])
            if id < 3:
                run.citations("picky", id, ["supported"])
        summary = summarise(run.db)
    for metric, pooled in (("fact", "citation_accuracy"), ("audit", "fact_check")):
        whole, *others = (summary.agents[a].on(metric) for a in ("whole", "picky", "silent", "padding"))
        assert (whole.rank, whole.tied_with) == (1, ())
        assert all(o.rank == 2 and o.figures[pooled].value > whole.figures[pooled].value for o in others)
    for table in tables(summary)[:2]:
        assert table.rows[0][:3] == ("1", "whole", "62.5")
        assert table.rows[1][table.columns.index("Pooled")] == "97.1"


def test_work_that_we_left_unfinished_enters_no_denominator(tmp_path):
    with building(tmp_path, ["race", "fact"]) as run:
        for id, score in enumerate([0.2, 0.4, 0.9], 1):
            run.race("a", id, score)
            run.citations("a", id, ["supported"])
        run.race("b", 1, 0.5)
        run.race("b", 2, Cause.BUDGET)
        run.report("b", 3)
        run.citations("b", 1, ["absent", Cause.PROVIDER])
        run.citations("b", 2, ["supported"])
        summary = summarise(run.db)
    a, b = summary.agents["a"], summary.agents["b"]
    assert (a.race.figures["overall_score"].value, a.race.judged["overall_score"].value) == approx((0.2, 0.5))
    assert (a.race.tasks, a.race.ranked_tasks, b.race.unfinished) == (3, 1, {"budget": 1, "not_begun": 1})
    assert b.fact.figures["citation_accuracy"].value == 1
    assert summary.common_tasks == 0  # RACE has task 1, and FACT task 2
    assert "2 of 3 tasks left out as unfinished" in " ".join(tables(summary)[0].footnotes)


def test_with_no_common_task_figures_are_shown_and_not_ranked(tmp_path):
    with building(tmp_path, ["race"]) as run:
        run.race("a", 1, 0.4321)
        run.report("b", 1)
        summary = summarise(run.db)
    table = tables(summary)[0]
    assert "not ranked" in table.title
    assert [row[:3] for row in table.rows] == [("–", "a", "43.21"), ("–", "b", "–")]
    assert [row["race_overall_score"] for row in rows(summary)] == [None, None]


def test_a_metric_on_few_tasks_does_not_shrink_the_others(tmp_path):
    with building(tmp_path, ["race", "audit"]) as run:
        for id in range(5):
            run.race("a", id, 0.5)
        run.citations("a", 0, ["supported"], metrics=["fact", "audit"])
        summary = summarise(run.db)
    assert {measure: ranking.tasks for measure, ranking in summary.rankings.items()} == {
        "race": 5,
        "audit": 1,
    }
    assert summary.common_tasks == 1


def test_benchmark_own_and_unreferenced_tasks_never_mix(tmp_path):
    with building(tmp_path, ["race"]) as run:
        run.task("x", suite="own")
        run.task("y", suite="own", reference=None)
        for id, score in ((1, 0.4), ("x", 0.6), ("y", 7.5)):
            run.race("a", id, score)
        summary = summarise(run.db)
    own = summary.own_tasks.agents["a"]
    standings = (summary.agents["a"].race, own.race, own.absolute)
    assert [standing.figures["overall_score"].value for standing in standings] == [0.4, 0.6, 7.5]
    assert (summary.common_tasks, summary.own_tasks.common_tasks) == (1, 2)
    assert "Own tasks: Absolute score (not RACE), on 1 task" in [table.title for table in tables(summary)]


def test_the_combined_score_gives_nothing_for_citing_nothing(tmp_path):
    with building(tmp_path) as run:
        run.note("combined", (0.6, 0.4))
        for id, claims in enumerate([["supported"] * 3, ["absent"]]):
            run.race("cites", id, 0.4 + 0.2 * id)
            run.citations("cites", id, claims)
            run.race("silent", id, 0.7)
            run.citations("silent", id, [])
        summary = summarise(run.db)
    scores = {name: agent.combined.figures["combined_score"].value for name, agent in summary.agents.items()}
    assert scores == approx({"cites": 0.6 * 0.5 + 0.4 * (1 + 0) / 2, "silent": 0.6 * 0.7})
    assert summary.agents["silent"].fact.rank == 2
    assert any("not official" in table.title for table in tables(summary))


def test_figures_are_broken_down_by_language_and_topic(tmp_path):
    with building(tmp_path, ["race"]) as run:
        for id, (language, topic, score) in enumerate(
            [("zh", "Law", 0.2), ("zh", "Art", 0.4), ("en", "Art", 0.8)]
        ):
            run.task(id, language=language, topic=topic)
            run.race("a", id, score)
        race = summarise(run.db).agents["a"].race
    found = {group: figures["insight"].value for group, figures in (race.by_language | race.by_topic).items()}
    assert found == approx({"zh": 0.3, "en": 0.8, "Law": 0.2, "Art": 0.6})


def test_replicates_measure_noise_and_leave_the_figures_alone(tmp_path):
    with building(tmp_path, ["race"]) as run:
        run.note("replicates", 3)
        for replicate, score in enumerate([0.5, 0.4, 0.6]):
            run.race("a", 1, score, replicate=replicate)
        run.race("a", 2, 0.1)
        race = summarise(run.db).agents["a"].race
    assert (race.noise.tasks, race.noise.mean, race.noise.deviation) == approx((1, 0.5, 0.1))
    assert race.figures["overall_score"].value == approx(0.3)


def test_a_judge_from_the_agents_maker_is_pointed_out(tmp_path):
    with building(tmp_path, ["race"]) as run:
        run.report("kin", 1, origin=Origin("openrouter:openai/o3", depth=10, searches=7))
        run.report("other", 1, origin=Origin("gemini:gemini-3.1-pro"))
        summary = summarise(run.db)
    assert [agent.same_maker_as for agent in summary.agents.values()] == [("openai:gpt-5.5",), ()]
    assert (summary.agents["kin"].depth, summary.agents["kin"].mean_searches) == (10, 7)
    assert "may favour kin, which seems to share its maker." in tables(summary)[-1].footnotes[-1]


def test_spending_is_what_the_cap_counts(tmp_path):
    with building(tmp_path) as run:
        for id in (1, 2, 3):
            ledger.reserve(run.db, id, Attempt(str(id), Job("a", "t", "race"), "openai:gpt-5.5", 2_000_000))
        ledger.settle(run.db, 1, Bill(500_000, answered_by="gpt-5.5-0423"))
        ledger.settle(run.db, 2, Bill(None))
        summary = summarise(run.db)
    assert (summary.spent_usd, summary.spending.settled, summary.spending.unknown) == (4.5, 0.5, 2)
    assert summary.answered_by == {"openai:gpt-5.5": ("gpt-5.5-0423",)}
