import io
import json
import re

import pytest

from drb_async import UsageError
from drb_async.cli.check import check
from tests.fakes.provider_model import schema_reply

NOTES = "Field notes\nThe weather was mild. Station {} counted 100 samples in spring. LABEL{}"


@pytest.fixture
def study(study):
    def answer(call):
        reply, label = schema_reply(call), re.search(r"LABEL(\w+)", str(call.body))
        if not label:  # every line but a heading is a fact
            headings = re.findall(r"<(\d+) heading>", str(call.body["messages"][-1]))
            return {"no_fact": list(map(int, headings)), "repeats": []}
        for claim in reply["claims"].values():
            claim |= {"label": label[1], "passages": [1], "reason": "See \x1b[2Jthe [bold]count."}
        return reply | {"usable": True}

    study.provider.answer = answer
    labels = ("supported", "partial", "absent", "contradicted")
    urls = [study.web.add(f"/{n}", NOTES.format(n, label)) for n, label in enumerate(labels)]
    cited = [f"Station {n} counted {n}50 samples ([notes]({url}))." for n, url in enumerate(urls)]
    gone = f"The survey cost 9 million euros ([audit]({study.web.at('/gone')}))."
    text = "\n\n".join(["# Survey", *cited, gone, "## Later", "The pier was closed in 2021."])
    (study.folder / "draft.md").write_text(text)
    return study


def checked(capsys, file="draft.md", **options):
    status = check({"file": file, "allow_private_hosts": True, "host_rps": 1000, "json": True} | options)
    printed = capsys.readouterr().out
    return status, json.loads(printed) if options.get("json", True) else printed


def test_faults_are_printed_worst_first_with_the_sources_words(study):
    done = study.command("check", "draft.md", "--allow-private-hosts", "--host-rps", "1000")
    assert re.findall(r"^\w.*(?= \(1\)$)", done.stdout, re.M) == [
        *("Contradicted by the source", "Not in the source", "Dead links", "Partly supported", "No citation")
    ]
    assert re.findall(r"line (\d+)", done.stdout) == ["9", "7", "11", "5", "15"]
    assert "closest  “Station 2 counted 100 samples in spring.”" in done.stdout
    assert "1 of 6 statements (17%)" in done.stdout
    assert "\x1b" not in done.stdout
    assert "[bold]" in done.stdout
    assert (study.out / "check/report.html").as_uri() in done.stderr
    assert done.returncode == 0


@pytest.mark.parametrize(("least", "status"), [("16", 0), ("0.2", 1), ("17%", 1), ("0.5%", 0)])
def test_a_threshold_sets_the_exit_status(study, capsys, least, status):
    found = checked(capsys, fail_under=least)
    assert (found[0], found[1]["passed"], found[1]["grounded"]) == (status, not status, pytest.approx(1 / 6))


def test_pasted_text_is_checked_alike_and_nothing_is_bought_twice(study, capsys, monkeypatch):
    _, first = checked(capsys)
    before = study.requests()
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO((study.folder / "draft.md").read_bytes())))
    _, pasted = checked(capsys, "-")
    assert (pasted["findings"], pasted["spent_usd"], study.requests()) == (first["findings"], 0, before)


def test_an_unchecked_report_neither_passes_nor_gets_a_figure(study, capsys):
    status, found = checked(capsys, offline=True, fail_under="0")
    assert (status, found["grounded"], found["passed"], found["complete"]) == (4, None, None, False)
    assert {one["kind"] for one in found["findings"]} == {"uncited", "unfinished"}


def test_a_run_lends_its_pages_and_keeps_its_results(study, capsys):
    ran = study.evaluate("draft.md")  # with a key, and no prompt
    assert (ran.complete, len(ran.claims())) == (True, 5)
    (study.folder / "drb.toml").write_text('ids = "7"\nmetrics = "race"\nagents = "other"')
    before = study.published()
    study.web.hits.clear()
    assert checked(capsys)[0] == 0
    assert (list(study.web.hits), study.published()) == (["/gone"], before)


def test_a_long_list_is_cut_unless_all_is_asked_for(study, capsys):
    (study.folder / "bare.md").write_text(
        "\n\n".join(f"Pier {n} was closed in {1990 + n}." for n in range(13))
    )
    assert "3 more, which --all shows" in checked(capsys, "bare.md", json=False)[1]
    assert checked(capsys, "bare.md", json=False, all=True)[1].count("Pier") == 13


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"file": "none.md"}, "no such file"),
        ({"file": "empty.md"}, "empty"),
        ({"fail_under": "most"}, "share"),
    ],
)
def test_bad_input_is_refused_before_anything_is_made(study, capsys, options, words):
    (study.folder / "empty.md").write_text("\n")
    with pytest.raises(UsageError, match=words):
        checked(capsys, **options)
    assert not study.out.exists()
