"""Trouble that may pass is nobody's score."""

import pytest

import drb_async
from tests.fakes.study import read_jsonl, write_jsonl
from tests.fakes.web import as_html, hang_up, in_turn, reply, stall

TEXT = "Field notes\nThe count of samples is repeated every year, in the spring season."
ABSTRACT = "https://arxiv.org/abs/2401.01234"
TROUBLES = [
    (reply(status=503), "unreachable"),
    (reply(status=507), "unreachable"),
    (reply(status=429), "blocked"),
    (reply(status=429, headers={"Retry-After": "121"}), "blocked"),
    (reply(as_html("Too many requests"), 403), "blocked"),
    (reply(as_html("Service temporarily unavailable")), "unreachable"),
    (hang_up, "unreachable"),
    (stall, "timeout"),
]


@pytest.fixture(autouse=True)
def quick_tries(monkeypatch):
    monkeypatch.setattr("drb_async.web.requester.BACKOFF", 0.001)
    monkeypatch.setattr("drb_async.web.jina.BACKOFF", 0.001)


def evaluate(study, **options):
    return study.evaluate(**{"metrics": ["fact", "audit"]} | options)


def links(results):
    return [claim["link"] for claim in results.claims()]


def ten_minutes_pass(study):
    study.sql("UPDATE unchecked SET failing_since = failing_since - 600")


@pytest.mark.parametrize(("trouble", "settled"), TROUBLES)
def test_a_failure_counts_only_once_it_has_lasted(study, trouble, settled):
    study.agent("ash", [1])
    study.web.pages["/1/1"] = trouble
    options = {"page_timeout": 0.5} if trouble is stall else {}
    results = evaluate(study, **options)
    assert (results.exit_status, links(results)[0]) == (4, None)
    ten_minutes_pass(study)
    results = evaluate(study, **options)
    assert (results.exit_status, links(results)) == (0, [settled, "readable", "readable"])
    assert not (study.out / "unchecked.jsonl").exists()


def test_the_next_command_reads_a_site_that_came_back_and_buys_nothing_twice(study):
    study.fill()
    good = dict(study.web.pages)
    study.web.pages |= {"/1/1": reply(status=429, headers={"Retry-After": "121"}), "/2/2": reply(status=502)}
    assert [evaluate(study).exit_status for _ in range(2)] == [4, 4]
    study.web.pages = good
    assert evaluate(study).complete
    assert set(study.provider.bought.values()) == {1}
    evaluate(study, out="undisturbed")
    assert study.published() == study.published(study.folder / "undisturbed")


@pytest.mark.parametrize("tier", ["standard", "batch"])
def test_a_page_is_tried_again_late_in_the_run(study, tier):
    study.agent("ash", [1])
    study.web.pages["/1/1"] = in_turn(*[reply(status=502)] * 3, TEXT)
    results = evaluate(study, tier=tier)
    assert (results.exit_status, set(links(results))) == (0, {"readable"})


def test_nothing_is_settled_while_no_host_answers(study):
    study.agent("ash", [1])
    study.web.pages["/1/1"] = reply(status=503)
    evaluate(study)
    ten_minutes_pass(study)
    study.web.pages = dict.fromkeys(study.web.pages, reply(status=503))
    assert links(evaluate(study)) == [None, "readable", "readable"]


def test_a_failing_robots_file_is_passing_trouble_too(study):
    study.agent("ash", [1], sources=1)
    study.web.add("/robots.txt", reply(status=503))
    assert evaluate(study, robots=True).exit_status == 4
    del study.web.pages["/robots.txt"]
    assert links(evaluate(study, robots=True)) == ["readable"]


@pytest.mark.parametrize(("sources", "ranked"), [(10, 1), (9, 0)])
def test_a_report_with_nine_tenths_checked_is_ranked_with_its_coverage(study, sources, ranked):
    study.agent("ash", [1], sources)
    url = study.web.add("/1/1", reply(status=500), host=1)
    results = evaluate(study)
    assert results.exit_status == 4
    assert url in results.message
    assert read_jsonl(study.out / "unchecked.jsonl") == [
        {"url": url, "cause": "site", "detail": "HTTP 500", "pairs": 1, "settled": False}
    ]
    for standing in (results.summary.agents["ash"].fact, results.summary.agents["ash"].audit):
        assert standing.ranked_tasks == ranked
        if ranked:
            assert (standing.figures["link_works"].value, standing.figures["coverage"].value) == (1, 0.9)
            assert "Checked" in (study.out / "leaderboard.md").read_text("utf-8")


def test_a_failed_call_beside_an_unchecked_page_still_unranks_its_report(study):
    study.agent("ash", [1], 20)
    study.web.pages["/1/1"] = reply(status=500)
    study.provider.answer = lambda call: "No." if "Station 20 " in call.prompt else None
    assert evaluate(study).summary.agents["ash"].fact.tasks == 0


def test_a_page_that_the_reader_never_reads_ends_up_in_no_figure(study, monkeypatch):
    monkeypatch.setenv("JINA_BASE_URL", study.web.reader_url)
    study.agent("ash", [1], sources=1)
    evaluate(study, fetcher="jina")
    study.agent("ash", [1, 2], sources=1)
    study.web.reader_errors = [(400, "Unexpected")] * 2
    assert evaluate(study, fetcher="jina").exit_status == 4
    ten_minutes_pass(study)
    study.web.reader_errors = [(400, "Unexpected")]
    results = evaluate(study, fetcher="jina")
    assert (results.exit_status, links(results)) == (0, ["readable", "unchecked"])
    figures = results.summary.agents["ash"].fact.figures
    assert (figures["link_works"].value, figures["coverage"].value) == (1, 0.5)
    assert figures["citation_accuracy_paper"].out_of == 1
    assert [page["settled"] for page in read_jsonl(study.out / "unchecked.jsonl")] == [True]
    assert set(links(evaluate(study, fetcher="jina", refetch=True))) == {"readable"}


def test_an_evaluator_reads_a_site_that_came_back(study):
    report = study.report("ash", 1)
    study.web.pages["/1/1"] = in_turn(*[reply(status=503)] * 3, TEXT)
    with drb_async.Evaluator(
        metrics=["fact"], allow_private_hosts=True, fetcher="direct", host_rps=1000
    ) as one:
        with pytest.raises(drb_async.Unfinished, match="site"):
            one.score(report["prompt"], report["article"])
        assert one.score(report["prompt"], report["article"]).figures["fact_link_works"] == 1


def test_failures_that_an_earlier_version_stored_stay_until_refetch_and_are_not_reused(study):
    study.agent("ash", [1])
    study.web.pages["/1/1"] = reply(status=404)
    evaluate(study)
    study.sql("UPDATE pages SET link = 'unreachable', http_status = 503 WHERE link = 'not_found'")
    study.web.pages["/1/1"], before = TEXT, study.requests()
    assert evaluate(study).complete
    assert study.requests() == before
    assert "--refetch" in (study.out / "run.log").read_text("utf-8")
    assert set(links(evaluate(study, out="other", reuse=study.out))) == {"readable"}
    assert set(links(evaluate(study, refetch=True))) == {"readable"}


@pytest.fixture
def abstract(study, monkeypatch):
    """A report that cites an abstract, and a judge that finds its claim in the paper alone."""
    paper = study.web.at("/paper")
    monkeypatch.setattr(
        "drb_async.metrics.citations.check.full_paper", lambda url: paper if url == ABSTRACT else None
    )
    study.save(
        "ash", [{"id": 1, "prompt": "Why?", "article": f"The tide rose by 4 metres ([a]({ABSTRACT}))."}]
    )

    def answer(call):
        label = "supported" if "THEPAPER" in call.prompt else "absent"
        return {
            "usable": True,
            "claims": {"1": {"reason": "So.", "passages": [1], "relevant": True, "label": label}},
        }

    study.provider.answer = answer
    write_jsonl(study.folder / "abstract.jsonl", [{"url": ABSTRACT, "text": TEXT}])
    return paper


@pytest.mark.parametrize("offline", [True, False])
@pytest.mark.parametrize("way", ["pages", "refetch"])
def test_a_verdict_without_the_paper_is_replaced_when_it_arrives(study, abstract, offline, way):
    results = evaluate(study, pages="abstract.jsonl", offline=offline)
    assert (results.exit_status, [claim["verdict"] for claim in results.claims()]) == (0, ["absent"])
    study.web.add("/paper", f"{TEXT} THEPAPER")
    write_jsonl(study.folder / "paper.jsonl", [{"url": abstract, "text": f"{TEXT} THEPAPER"}])
    results = evaluate(study, **{"pages": "paper.jsonl"} if way == "pages" else {"refetch": True})
    assert (results.exit_status, [claim["verdict"] for claim in results.claims()]) == (0, ["supported"])


def test_a_paper_that_is_down_is_listed_and_leaves_its_claim_unchecked(study, abstract):
    study.web.add("/paper", reply(status=503))
    results = evaluate(study, pages="abstract.jsonl")
    assert (results.exit_status, links(results)) == (4, [None])
    assert [page["url"] for page in read_jsonl(study.out / "unchecked.jsonl")] == [abstract]
