import asyncio

import drb_async
from drb_async.metrics.citations.check import Checker
from drb_async.records.identity import page_url
from drb_async.web import web


def test_refused_links_are_not_dead_and_the_table_names_the_option(study):
    results = study.fill(agents=1, tasks=1).evaluate(allow_private_hosts=False, metrics="fact,audit")
    counts = study.published()[0]["ash"]["citations"]
    assert results.complete
    assert (counts["refused_links"], counts["dead_links"], counts["textless_links"]) == (3, 0, 0)
    assert "allow-private-hosts" in (study.out / "leaderboard.md").read_text().replace("\\", "")
    assert "--allow-private-hosts" in study.command("report").stdout


def test_an_evaluator_fetches_what_an_earlier_one_had_to_refuse(study):
    report = study.report("ash", 1)
    for allowed, link in ((False, "refused"), (True, "readable")):
        options = {"allow_private_hosts": allowed, "fetcher": "direct", "out": study.out}
        with drb_async.Evaluator(metrics="fact", **options) as evaluator:
            claims = evaluator.score(report["prompt"], report["article"]).claims
        assert {claim["link"] for claim in claims} == {link}


def test_routes_once_read_as_one_page_are_bought_again_only_when_asked(study, monkeypatch):
    site = study.web.add("/", "Field notes\nStation 1 counted 101 samples in the spring season.")
    article = f"Station 1 counted 101 samples [1]. It rained [2].\n\n[1] {site}#/a\n[2] {site}#/b"
    study.save("ash", [{"id": 1, "prompt": "Count the samples.", "article": article}])
    with monkeypatch.context() as older:
        older.setattr("drb_async.records.identity.route_of", lambda url: "")
        study.evaluate(metrics="fact")
    page_url.cache_clear()
    before = study.requests()
    assert "--refetch" in study.command("run", "--metrics", "fact").stderr
    assert study.requests() == before
    assert study.evaluate(metrics="fact", refetch=True).complete
    assert study.sql("SELECT page FROM verdicts ORDER BY 1") == [(f"{site}#/a",), (f"{site}#/b",)]


def test_pages_in_hand_are_bounded_by_their_bytes(study, monkeypatch):
    monkeypatch.setattr(web, "BYTES_IN_MEMORY", 100_000)
    study.fill(agents=1, tasks=1)
    study.agent("ash", [1], sources=6)
    for path in study.web.pages:
        study.web.pages[path] += "\n各站每年春季都会重新清点样本的数量。" * 750  # 41 kB, of 14,000 characters
    in_hand, counts, judge = set(), [], Checker.judge_page

    async def watched(self, job, claims, page, **options):
        in_hand.add(page.url)
        counts.append(len(in_hand))
        await asyncio.sleep(0.1)
        outcomes = await judge(self, job, claims, page, **options)
        in_hand.remove(page.url)
        return outcomes

    monkeypatch.setattr(Checker, "judge_page", watched)
    assert study.evaluate(metrics="fact").complete
    assert (len(counts), max(counts)) == (6, 2)
