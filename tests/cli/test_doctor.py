import math
import shutil

import pytest

from drb_async.benchmarks import download
from drb_async.cli.doctor import doctor
from tests.fakes.provider import KEY, Raw

LOOPBACK = {"allow_private_hosts": True, "fetcher": "direct"}


@pytest.fixture
def examine(study, capsys):
    def examined(**options):
        return doctor(LOOPBACK | options), capsys.readouterr().out

    study.fill()
    return examined


@pytest.mark.parametrize("judge", ["openai:gpt-5.4-mini", "gemini:gemini-3.5-flash-lite"])
def test_it_tries_all_that_a_run_uses_for_under_ten_cents_and_changes_nothing(study, examine, judge):
    status, said = examine(tier="batch", judge=judge)
    lines = said.splitlines()[:-2]
    assert (status, [line for line in lines if not line.startswith("ok")]) == (0, [])
    for thing in ("input", "fetcher direct", "key and model", "schema", "usage", "effort and cache", "batch"):
        assert any(f"{thing}:" in line for line in lines), thing
    assert (0 < study.provider.usd < 0.1, len(study.provider.batches.made), study.out.exists()) == (
        True,
        2,
        False,
    )


def test_the_cap_holds_for_an_expensive_judge(study, examine):
    study.provider.tariffs["gpt-5.5"] = study.provider.tariffs["gpt-5.5"]._replace(input=50, output=100)
    _, said = examine(metrics="race", price=["gpt-5.5=50/100"])
    assert ("could pass the cap" in said, study.provider.usd < 0.1) == (True, True)


@pytest.mark.parametrize(
    ("fault", "way_out"),
    [
        (Raw(401, {"error": f"No such key: {KEY}"}), "Check OPENAI_API_KEY"),
        ("no_model", "Check the model's name"),
        ("no_credit", "Add credit"),
        ("garbage", "Here is my view"),
        ("no_usage", "worst case"),
    ],
)
def test_a_judge_that_fails_is_named_with_the_way_out(study, examine, fault, way_out):
    study.provider.fault = lambda call: fault if call.model == "gpt-5.5" else None
    status, said = examine()
    assert (status, way_out in said, KEY in said) == (2, True, False)
    assert ("FAIL  openai:gpt-5.5" in said, "FAIL  openai:gpt-5.4-mini" in said) == (True, False)


def test_a_missing_key_bad_input_and_a_failed_download_hide_no_other_finding(study, examine, monkeypatch):
    monkeypatch.delenv("GEMINI_API_KEY")
    monkeypatch.setattr(download, "cache_folder", lambda: study.folder / "cache")
    shutil.rmtree(study.folder / "data")
    status, said = examine(benchmark="drb", judge="gemini:gemini-4-neon", race_judge="openai:gpt-5.5")
    assert (status, "FAIL  input" in said, "GEMINI_API_KEY is not set" in said) == (2, True, True)
    assert "ok    openai:gpt-5.5, schema" in said


def test_pages_that_cannot_be_fetched_are_listed(examine):
    status, said = examine(allow_private_hosts=False, metrics="fact")
    assert (status, "FAIL  fetcher direct" in said, "--allow-private-hosts" in said) == (2, True, True)


def test_the_reader_is_tried_and_gets_no_private_page_unasked(study, examine, monkeypatch):
    monkeypatch.setenv("JINA_BASE_URL", study.web.reader_url)
    monkeypatch.setenv("JINA_API_KEY", "a-key-for-jina")
    assert "note  fetcher jina: not tried" in examine(fetcher="auto", metrics="fact")[1]
    assert "ok    fetcher jina" in examine(fetcher="jina", metrics="fact")[1]


def test_a_batch_that_has_not_ended_is_no_failure(study, examine):
    study.provider.batches.polls = math.inf
    status, said = examine(metrics="fact", tier="batch", wait=False)
    assert (status, "was accepted and has not ended" in said) == (0, True)
