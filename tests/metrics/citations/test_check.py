import re
from contextlib import asynccontextmanager
from random import Random

import pytest

from drb_async.errors import Cause, StorageError, Unfinished
from drb_async.hub.hub import open_hub
from drb_async.judges.judge import Judge
from drb_async.metrics.citations import hosted
from drb_async.metrics.citations.calibrate import Labelled, judge_labelled
from drb_async.metrics.citations.check import Checker, citation_judge
from drb_async.metrics.citations.estimate import expected_load
from drb_async.metrics.citations.local import judge as local
from drb_async.records.calls import Job
from drb_async.records.pages import Link, Page
from drb_async.records.reports import Claim, Report, Task
from drb_async.records.scores import Method, Model, Verdict
from drb_async.settings import Settings
from drb_async.store import batches, reports
from drb_async.web.web import Web
from tests.fakes.provider import FakeProvider

pytestmark = pytest.mark.anyio

JOB = Job("agent", "task", "citations")
MODEL = Model("openai", "gpt-5.4-mini", "low")
A, B, C = (f"https://example.org/{name}" for name in "abc")
ABSTRACT, PAPER = "https://arxiv.org/abs/2401.00001", "https://arxiv.org/pdf/2401.00001"
WALL = "Please sign in."


def filler(lines):
    return "".join(f"Item {n}: the board of the harbour met and noted the minutes.\n" for n in range(lines))


def reader(call):
    """A judge for which "Red & blue." is supported if it is shown the `sign` of both words."""
    source, _, asked = call.prompt.partition("</source>")
    passages = re.findall(r"^<\d+> ([^<]*)", source, re.MULTILINE)
    entries = {}
    for number, claim in re.findall(r"<claim (\d+)(?: shared)?>(.*)</claim>", asked):
        signs = [sign(part).strip() for part in claim.rstrip(".").split(" & ")]
        found = [n for one in signs for n, text in enumerate(passages, 1) if one in text]
        shown = sum(one in source for one in signs)
        label = "supported" if shown == len(signs) else "partial" if shown else "absent"
        entries[number] = {"reason": "Seen.", "passages": found or [1], "relevant": True, "label": label}
    return {"usable": WALL not in source or "sign-" in source, "claims": entries}


def sign(word):
    """Evidence that shares no word with its claim, so that no search finds it."""
    return f"sign-{word.lower()[::-1]}.\n"


class Desk:
    def __init__(self, hub, checker):
        self.hub, self.checker = hub, checker

    async def store(self, pages, fetcher="direct"):
        for url, text in pages.items():
            link, text = (text, "") if isinstance(text, Link) else (Link.READABLE, text)
            await self.hub.pages.save(Page(url, link, fetcher, text))

    async def check(self, *claims, audit=False):
        await self.hub.results.save_claims(JOB, claims)
        return await self.checker.check_report(JOB, claims, audit=audit)

    async def saved(self, column="coalesce(verdict, link, unfinished)"):
        query = f"SELECT {column} FROM verdicts ORDER BY number"
        return await self.hub.writer.run(lambda db: [value for (value,) in db.execute(query)])


@pytest.fixture
def provider(monkeypatch):
    with FakeProvider(answer=reader) as provider:
        provider.install(monkeypatch)
        yield provider


@pytest.fixture
def desk(tmp_path, provider):
    @asynccontextmanager
    async def open_desk(pages=None, evidence="passages", model=MODEL, **options):
        settings = Settings(out=tmp_path / "out", offline=True, **options)
        async with open_hub(settings) as hub:
            await hub.writer.run(reports.save_task, Task("task", "1", "Prompt", "own", "en"))
            await hub.writer.run(reports.save_report, Report("agent", "1", "Prompt", "Text"), "task")
            judge = None if model.provider == "local" else Judge(hub, model, settings)
            desk = Desk(
                hub,
                Checker(
                    hub,
                    Web(hub, settings),
                    citation_judge(hub, judge, evidence, settings.local_model),
                    evidence,
                ),
            )
            await desk.store(pages or {})
            try:
                yield desk
            finally:
                if judge:
                    await judge.close()

    return open_desk


async def test_one_call_judges_all_claims_on_a_page_and_dead_links_cost_none(desk, provider):
    async with desk({A: sign("red"), B: Link.NOT_FOUND}) as d:
        await d.check(
            Claim("Red.", A),
            Claim("Red.", B),
            Claim("Blue.", f"{A}#part"),
            Claim("Red.", None),
            Claim("Red & blue.", f"{A}?utm_source=x"),
            Claim("Green.", A, inherited=True),
        )
        assert await d.saved() == ["supported", "not_found", "absent", "no_url", "partial", None]
        assert (await d.saved("evidence"))[0] == sign("red").strip()
    assert provider.count == 1


async def test_many_claims_are_split_and_keep_their_own_verdicts(desk, provider):
    async with desk({A: "".join(sign(f"w{n}") for n in range(0, 40, 3))}) as d:
        await d.check(*(Claim(f"W{n}.", A, inherited=n > 9) for n in range(40)), audit=True)
        assert await d.saved() == ["absent" if n % 3 else "supported" for n in range(40)]
    assert provider.count == 3


async def test_an_absent_claim_gets_a_wider_look_and_a_rerun_is_free(desk, provider):
    for _ in range(2):
        async with desk({A: sign("red") + filler(250) + sign("blue")}) as d:
            await d.check(Claim("Red.", A), Claim("Blue.", A))
            assert await d.saved() == ["supported", "supported"]
    first, wider = provider.calls
    assert len(first.prompt) < len(wider.prompt) / 4
    assert "Red." not in wider.prompt


@pytest.mark.parametrize(("audit", "label"), [(True, "supported"), (False, "partial")])
async def test_a_partial_claim_gets_a_wider_look_where_that_can_raise_a_score(desk, audit, label):
    async with desk({A: sign("red") + filler(250) + sign("blue")}) as d:
        await d.check(Claim("Red & blue.", A), audit=audit)
        assert await d.saved() == [label]


@pytest.mark.parametrize("audit_first", [False, True])
async def test_fact_is_the_same_with_and_without_the_audit(desk, provider, audit_first):
    def fickle(call):
        """Any change to the question changes the answer."""
        reply, random = reader(call), Random(call.prompt)
        for entry in reply["claims"].values():
            entry["label"] = random.choice(["supported", "contradicted", *["partial", "absent"] * 3])
        return reply | {"usable": random.random() < 0.8}

    provider.answer = fickle
    urls = [f"{ABSTRACT[:-2]}{n:02}" for n in range(20)]
    pages = {url: url + filler(150) for one in urls for url in (one, one.replace("abs", "pdf"))}
    claims = [Claim(f"W{n}.", url, inherited=n > 3) for url in urls for n in range(7)]
    as_fact = "iif(inherited, NULL, coalesce(replace(verdict, 'partial', 'supported'), link))"
    async with desk(pages) as d:
        await d.check(*claims, audit=audit_first)
        before, bought = await d.saved(as_fact), provider.count
        await d.check(*claims, audit=not audit_first)
        assert await d.saved(as_fact) == before
    assert {"supported", "absent", "contradicted"} <= set(before)
    assert (provider.count == bought) == audit_first


@pytest.mark.parametrize(
    ("claims", "failing", "saved"),
    [
        ([Claim("Red.", A), Claim("Tan.", A, inherited=True)], "Tan.", ["supported", "refused"]),
        ([Claim("Red.", A), Claim("Red.", C, inherited=True)], "nothing", ["supported", "offline"]),
        ([Claim("Red & pink.", A)], "Item 200:", ["partial"]),
        ([Claim("Red & pink.", ABSTRACT)], "The paper", ["partial"]),
        ([Claim("Red & blue.", url) for url in (B, ABSTRACT)], "<...>", ["partial", "partial"]),
    ],
)
async def test_a_failed_call_that_only_the_audit_needs_leaves_fact_finished(
    desk, provider, claims, failing, saved
):
    provider.fault = lambda call: "refusal" if failing in call.prompt else None
    pages = {A: sign("red") + filler(250), B: sign("blue"), ABSTRACT: sign("red"), PAPER: "The paper"}
    async with desk(pages) as d:
        assert isinstance(await d.check(*claims, audit=True), Unfinished)
        assert await d.saved() == saved


async def test_a_claim_in_another_language_is_sought_deep_in_the_page(desk):
    async with desk({A: filler(900) + sign("潮汐")}) as d:
        await d.check(Claim("潮汐.", A))
        assert await d.saved() == ["supported"]


async def test_a_huge_page_in_another_language_is_searched_with_the_judges_translation(desk, provider):
    def translator(call):
        reply = reader(call)
        if "keywords" in call.schema["$defs"]["v"]["properties"]:
            reply["claims"]["1"]["keywords"] = "tides"
        return reply

    provider.answer = translator
    async with desk({A: filler(6000) + "The tide: " + sign("潮汐") + filler(100)}) as d:
        await d.check(Claim("潮汐.", A))
        assert await d.saved() == ["supported"]


async def test_a_wall_is_unusable_and_a_long_page_that_opens_like_one_is_not(desk):
    pages = {A: WALL, B: f"{WALL}\n{filler(250)}{sign('red')}", C: f"{WALL}\n{filler(250)}"}
    async with desk(pages) as d:
        await d.check(*(Claim("Red.", url) for url in pages))
        assert await d.saved() == ["unusable", "supported", "unusable"]


async def test_a_failed_wider_look_is_no_verdict_and_loses_no_other(desk, provider):
    provider.fault = lambda call: "garbage" if len(call.prompt) > 10_000 else None
    async with desk({A: sign("red") + filler(250), B: sign("red")}) as d:
        with pytest.raises(Unfinished) as failure:
            await d.check(Claim("Red.", A), Claim("Blue.", A), Claim("Red.", B))
        assert failure.value.cause is Cause.GARBAGE
        assert await d.saved() == ["supported", "garbage", "supported"]


async def test_an_unchecked_page_is_the_cause_only_when_nothing_else_is_left(desk):
    async with desk({A: sign("red")}, tier="batch") as d:
        await d.hub.writer.run(batches.empty_queue)
        with pytest.raises(Unfinished) as failure:
            await d.check(Claim("Red.", A), Claim("Red.", B))
        assert failure.value.cause is Cause.DEFERRED
        assert await d.saved() == ["deferred", "offline"]


async def test_a_fault_of_ours_costs_one_source(desk, monkeypatch, caplog):
    real = hosted.EvidenceFinder
    monkeypatch.setattr(hosted, "EvidenceFinder", lambda text: real(None if text == "Odd." else text))
    async with desk({A: "Odd.", B: sign("red")}) as d:
        with pytest.raises(Unfinished, match="internal"):
            await d.check(Claim("Red.", A), Claim("Red.", B))
        assert await d.saved() == ["internal", "supported"]
    assert "Traceback" in caplog.text


async def test_a_storage_error_is_raised_as_itself(desk, monkeypatch):
    async def full(*_):
        raise StorageError("The disk is full.")

    async with desk() as d:
        monkeypatch.setattr(d.hub.results, "save_checked", full)
        with pytest.raises(StorageError):
            await d.check(Claim("Red.", None), Claim("Red.", A))


@pytest.mark.parametrize(("evidence", "label"), [("whole", "supported"), ("first-5000", "absent")])
async def test_the_other_kinds_of_evidence_take_one_look(desk, provider, evidence, label):
    async with desk({A: filler(2000) + sign("red")}, evidence) as d:
        await d.check(Claim("Red.", A))
        assert await d.saved() == [label]
    assert provider.count == 1


async def test_a_page_too_long_for_the_model_is_read_in_parts(desk, provider):
    provider.context = 3000
    async with desk({A: sign("red") + filler(500) + sign("blue")}, "whole") as d:
        await d.check(*(Claim(text, A) for text in ("Red.", "Blue.", "Red & blue.", "Green.")))
        assert await d.saved() == ["supported", "supported", "supported", "absent"]


async def test_claims_too_many_for_the_model_are_asked_in_halves(desk, provider):
    provider.fault = lambda call: "too_long" if call.prompt.count("</claim>") > 2 else None
    async with desk({A: sign("w4")}) as d:
        await d.check(*(Claim(f"W{n}.", A) for n in range(6)))
        assert await d.saved() == ["absent"] * 4 + ["supported", "absent"]


async def test_a_question_that_cannot_fit_is_unfinished_and_not_absent(desk, provider):
    provider.context = 10
    async with desk({A: filler(20)}) as d:
        with pytest.raises(Unfinished):
            await d.check(Claim("Red.", A), Claim("Blue.", A))
        assert await d.saved() == ["too_long", "too_long"]


async def test_the_paper_is_read_before_a_claim_on_its_abstract_is_absent(desk):
    async with desk({ABSTRACT: sign("red"), PAPER: sign("blue")}) as d:
        await d.check(*(Claim(text, ABSTRACT) for text in ("Red.", "Blue.", "Green.")))
        assert await d.saved() == ["supported", "supported", "absent"]
        assert await d.saved("reason") == ["Seen.", "Full paper: Seen.", "Full paper: Seen."]


@pytest.mark.parametrize("paper", [Link.BLOCKED, WALL])
async def test_an_unreadable_paper_leaves_the_verdict_on_its_abstract(desk, paper):
    async with desk({ABSTRACT: sign("red"), PAPER: paper}) as d:
        await d.check(Claim("Blue.", ABSTRACT))
        assert await d.saved("verdict || ', ' || reason") == ["absent, Abstract only: Seen."]


async def test_a_paper_that_we_did_not_fetch_is_unfinished_unless_the_user_gave_the_pages(desk):
    claims = Claim("Red.", ABSTRACT), Claim("Blue.", ABSTRACT)
    async with desk({ABSTRACT: sign("red")}) as d:
        with pytest.raises(Unfinished):
            await d.check(*claims)
        assert await d.saved() == ["supported", "offline"]
        await d.store({ABSTRACT: sign("red")}, "pages")
        await d.check(*claims)
        assert await d.saved() == ["supported", "absent"]


async def test_sources_that_each_support_a_part_are_judged_together(desk, provider):
    cited = {
        "Red & blue.": (A, B),
        "Red & blue & pink.": (A, B),
        "Red & green.": (A, B, C),
        "Red & tan.": (A, B),
    }
    claims = [Claim(text, url) for text, urls in cited.items() for url in urls]
    async with desk({A: sign("red"), B: sign("blue") + sign("green"), C: sign("red") + sign("green")}) as d:
        await d.check(*claims)
        assert set(await d.saved("together")) == {None}
        await d.check(*claims, audit=True)
        assert await d.saved("together") == ["supported"] * 2 + ["partial"] * 2 + [None] * 5
    assert provider.count == 3 + 2


async def test_labelled_rows_take_the_path_of_a_run(desk, provider):
    provider.fault = lambda call: "refusal" if "Tan." in call.prompt else None
    pairs = [("Red.", filler(250) + sign("red")), ("Red.", WALL), ("Tan.", "Text."), ("Red.", "Text.")]
    done = []
    async with desk(concurrency=1) as d:
        rows = [Labelled(claim, source, "supported") for claim, source in pairs]
        deep, wall, refused, absent = await judge_labelled(d.checker, rows, 4, lambda: done.append(1))
    assert (deep.label, wall, refused.cause, absent.label) == ("supported", None, Cause.REFUSED, "absent")
    assert len(done) == 4


async def test_the_estimate_counts_the_sources_that_a_run_would_check():
    claims = [
        Claim("Red.", A),
        Claim("Blue.", f"{A}#x"),
        Claim("Red.", None),
        Claim("Tan.", B, inherited=True),
    ]
    whole, local = Method("fast", MODEL, "whole"), Method("fast", Model("local"))
    assert (
        expected_load(claims, whole, audit=True).calls == 2 * expected_load(claims, whole, audit=False).calls
    )
    assert [expected_load(claims, local, audit=audit).calls for audit in (False, True)] == [2, 3]
    assert expected_load([], whole, audit=True).tokens_in == 0


@pytest.fixture
def local_calls(monkeypatch):
    """Stands in for the model, which is a large download."""
    calls = []

    class Substring:
        def __init__(self, folder):
            pass

        def verdicts(self, claims, page):
            calls.append(len(claims))
            return [Verdict("supported" if claim.text in page.text else "absent", True) for claim in claims]

    monkeypatch.setattr(local, "fetch_model", lambda folder: folder)
    monkeypatch.setattr(local, "LocalModel", Substring)
    return calls


async def test_the_local_judge_reads_the_whole_page_once(desk, local_calls):
    for _ in range(2):
        async with desk({A: filler(2000) + "Red."}, model=Model("local")) as d:
            await d.check(Claim("Red.", A), Claim("Blue.", A))
            assert await d.saved() == ["supported", "absent"]
    assert local_calls == [2]


async def test_the_local_judge_ends_with_the_call_in_hand_when_the_run_stops(desk, local_calls, monkeypatch):
    async with desk({A: "Red.", B: "Red!"}, model=Model("local")) as d:
        keep = d.hub.calls.keep_free_reply

        async def keep_and_stop(*reply):
            await keep(*reply)
            await d.hub.stop(Cause.INTERRUPTED)

        monkeypatch.setattr(d.hub.calls, "keep_free_reply", keep_and_stop)
        with pytest.raises(Unfinished, match="interrupted"):
            await d.check(*(Claim(f"W{n}.", url) for n in range(16) for url in (A, B)))
    assert local_calls == [8]


async def test_a_missing_local_model_stops_the_run_with_its_own_message(desk, tmp_path):
    async with desk({A: "Red."}, model=Model("local"), local_model=tmp_path / "none") as d:
        with pytest.raises(Unfinished, match="--local-model"):
            await d.check(Claim("Red.", A))
        assert d.hub.dispatcher.stopped.cause is Cause.CREDENTIALS
