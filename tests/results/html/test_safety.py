"""Text stays text, and the page asks for nothing but its own files."""

import re
import shutil

import pytest
from aiohttp import web

from drb_async.errors import Cause, Unfinished
from drb_async.metrics.race.arithmetic import CriterionScore
from drb_async.records.calls import Job
from drb_async.records.pages import Link, Page
from drb_async.records.reports import Task
from drb_async.results.outputs import write_outputs
from drb_async.store import pages, reports, scores
from tests.fakes.runs import building, cited
from tests.fakes.serving import Server


@pytest.fixture
def listener():
    """A server that any request from the page would reach."""

    async def hit(request):
        server.hits.append(request.path)
        return web.Response()

    app = web.Application()
    app.router.add_route("*", "/{path:.*}", hit)
    with Server(app) as server:
        server.hits = []
        yield server


@pytest.mark.parametrize("bypass_csp", [False, True], ids=["as shipped", "without its policy"])
def test_a_hostile_run_runs_no_script_and_loads_nothing(tmp_path, view, listener, bypass_csp):
    url = listener.url
    evil = (
        f"\"'></script></title></style><script>ran=1</script><img src={url}/img onerror=ran=1>"
        f"<svg onload=ran=1><iframe src={url}/frame></iframe><link rel=stylesheet href={url}/css>"
        f'<meta http-equiv=refresh content="0;{url}/away"><!-- {{{{ 7 * 7 }}}} \u2028");ran=1;//'
    )
    schemes = [
        "javascript:ran=1",
        " JaVaScRiPt:ran=1",
        "data:text/html,x",
        "file:///x",
        url.removeprefix("http:"),
    ]
    links = " ".join(f"[link]({scheme})" for scheme in schemes)
    article = f"# {evil}\n\n{evil} {links} ![i]({url}/md)\n\n|{evil}|\n|-|\n|<sup>{evil}</sup>|"
    agents = [evil, "__proto__", "../../out"]
    with building(tmp_path) as run:
        run.tasks[1] = Task("key", evil, evil, "benchmark", evil, evil, None, article)
        reports.save_task(run.db, run.tasks[1])
        pages.save(run.db, Page(f"{url}/page", Link.READABLE, "direct", evil, evil, schemes[0], detail=evil))
        for agent in agents:
            run.report(agent, 1, article)
            run.race(agent, 1, 0.4, criteria=(CriterionScore("insight", evil, 1, evil, 1, 9),))
            claims = [cited("absent", evil, link, evidence=evil) for link in (f"{url}/page", evil, *schemes)]
            run.citations(agent, 1, [*claims, cited(Cause.PROVIDER)])
            scores.finish(run.db, Job(agent, "key", "citations"), {"fact": Unfinished(Cause.PROVIDER, evil)})
    viewer = view(bypass_csp=bypass_csp)
    page = viewer.page

    def check():
        assert page.evaluate("globalThis.ran") is None
        assert page.locator("body :is(img, iframe, link, meta, style, [onload], [onerror])").count() == 0
        addresses = page.eval_on_selector_all("a", "links => links.map((a) => a.getAttribute('href'))")
        assert [address for address in addresses if not re.match(r"#|https?://", address)] == []

    for name in ("leaderboard", "tasks", "claims", "failures", "spending"):
        viewer.go(name, text=evil)
        check()
    for agent in agents:
        assert viewer.go("agent", agent=agent).page.locator("h1:visible").text_content() == agent
        check()
        for part in ({"tab": "criteria"}, {"tab": "reference"}, {"claim": 0}):
            viewer.go("report", task="key", agent=agent, **part)
            check()
        assert page.locator("aside blockquote").first.text_content() == evil
    assert listener.hits == []
    own = re.escape(tmp_path.as_uri()) + r"/(report\.html|report_files/[a-z]+-[0-9a-f]{20}\.js)"
    assert [request for request in viewer.requests if not re.fullmatch(own, request)] == []


def test_the_policy_would_stop_a_fault_in_our_own_code(tmp_path, view, listener):
    with building(tmp_path) as run:
        run.race("ash", 1, 0.5)
    page = view().page
    image = "(src) => new Promise((done) => Object.assign(new Image(), {onerror: () => done(), src}))"
    page.evaluate(image, listener.url)
    assert listener.hits == []
    with pytest.raises(Exception, match="TrustedHTML"):
        page.evaluate("document.body.innerHTML = '<b>markup</b>'")


def test_the_page_alone_keeps_its_leaderboard_and_says_what_is_missing(tmp_path, view):
    with building(tmp_path) as run:
        run.race("ash", 1, 0.5)
    viewer = view()
    shutil.rmtree(tmp_path / "report_files")
    assert "Keep that folder beside this page" in viewer.go("report", 1, agent="ash").texts(".notice")[0]
    assert viewer.go("agent", agent="oak").texts(".notice") == ["This run has no agent “oak”."]
    assert "50.00" in viewer.go("constructor").texts(".ranking td")


def test_the_files_of_a_replaced_report_go(tmp_path):
    for article in ("The first draft.", "The second draft."):
        with building(tmp_path) as run:
            run.report("ash", 1, article)
        write_outputs(tmp_path)
    [file] = tmp_path.glob("report_files/report-*")
    assert "The second draft." in file.read_text()
