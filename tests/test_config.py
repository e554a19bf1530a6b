from dataclasses import asdict
from datetime import datetime
from pathlib import Path

import pytest

from drb_async.config import deadline_seconds, load_settings
from drb_async.errors import UsageError
from drb_async.settings import Settings


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(toml=None, **given):
        if toml is not None:
            Path("drb.toml").write_bytes(toml if isinstance(toml, bytes) else toml.encode())
        return load_settings(given)

    return load


def test_every_default_passes_its_own_checks(load):
    assert load() == load(**asdict(Settings())) == Settings()


def test_what_is_given_wins_over_the_file_even_when_false_or_zero(load):
    toml = 'budget = 9\noffline = true\nconcurrency = 3\nreports = "mine"'
    settings = load(toml, budget=0, offline=False, concurrency=None, reports=())
    assert settings == Settings(budget=0, offline=False, concurrency=3, reports=(Path("mine"),))


@pytest.mark.parametrize(
    ("toml", "expected"),
    [
        ("\ufeffHost-RPS = 5\r\n", {"host_rps": 5}),
        ("[run]\nhostRps = '5'", {"host_rps": 5}),
        ('budget = "$300"', {"budget": 300}),
        ('budget = "$1,300"', {"budget": 1300}),
        ('budget = ".5"\nlimit = "1e3"\nconcurrency = 8.0', {"budget": 0.5, "limit": 1000, "concurrency": 8}),
        ('offline = 1\nevidence = "FIRST_5000"', {"offline": True, "evidence": "first-5000"}),
        ('metrics = "RACE, fact,"', {"metrics": ("race", "fact")}),
        ('metrics = ["race,fact", "race"]', {"metrics": ("race", "fact")}),
        ('reports = "a,b.jsonl"', {"reports": (Path("a,b.jsonl"),)}),
        ('out = "~/runs"', {"out": Path.home() / "runs"}),
        ('out = "sk-learn-agents-final-results"', {"out": Path("sk-learn-agents-final-results")}),
        ('ids = [1, 7.0, "51-53,q-1"]', {"ids": ("1", "7", "51", "52", "53", "q-1")}),
        ('combined = "0.5,0.5"', {"combined": (0.5, 0.5)}),
        ('offline = "yes"\nwait = "False"', {"offline": True, "wait": False}),
        ("deadline = 07:30:00", {"deadline": "07:30:00"}),
        ('[price]\nm = "1/2"', {"price": ("m=1/2",)}),
    ],
)
def test_a_file_as_users_type_it_is_understood(load, toml, expected):
    assert load(toml) == Settings(**expected)


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ("concurency = 3", 'drb.toml, concurency: no such option. Did you mean "concurrency"'),
        ("only_zh = true", 'Did you mean "language"'),
        ("host-rps = 1\nhost_rps = 2", "given twice"),
        ("out = results", "not valid TOML.*line 1"),
        ('out = "C:\\new"', "single quotes"),
        ('out = "é"'.encode("cp1252"), "not UTF-8"),
        ('out = ["a"]', "one value"),
        ('tier = "cheap"', "not one of standard, flex, batch"),
        ("budget = nan", "budget: 'nan' is not a plain number"),
        ("budget = inf", "budget: 'inf' is not a plain number"),
        ("budget = -1", "from 0"),
        ("budget = true", "not a plain number"),
        ('budget = "1,500"', "not a plain number"),
        ("concurrency = 0", "from 1"),
        ("concurrency = 1.5", "whole number"),
        ("combined = [0.6, 0.6]", "sum to 1"),
        ("combined = [1]", "two weights"),
        ('offline = "maybe"', "not one of true, false"),
        ("metrics = []", "none is named"),
        ('ids = "1-999999999"', "at most 100,000"),
        ('ids = "60-51"', "upward"),
        ('deadline = "8"', "not a time"),
        ("refetch = true\noffline = true", "--refetch .* --offline"),
        ('agents = "a,b"\nforget = "b"', "--agents selects b"),
    ],
)
def test_a_bad_option_is_named(load, toml, message):
    with pytest.raises(UsageError, match=message):
        load(toml)


@pytest.mark.parametrize("line", ['OPENAI_API_KEY = "{}"', 'judge = "sk-{}"', 'tier = "AIza{}"', "sk-{} = 1"])
def test_a_key_is_sent_to_the_environment_and_never_shown(load, line):
    secret = "Zx81" * 8
    with pytest.raises(UsageError, match="environment") as refusal:
        load(line.format(secret))
    assert "Zx81" not in str(refusal.value)


def test_the_example_runs_beside_a_file_that_names_other_input(load):
    assert load('reports = "mine"\nids = "7"', example=True) == Settings(example=True)
    with pytest.raises(UsageError, match="--example has its own reports"):
        load(example=True, reports=["mine"])


@pytest.mark.parametrize(
    ("text", "minutes"),
    [("8h", 480), ("90m", 90), ("1h 30min", 90), ("1.5H", 90), ("23:00", 60), ("7:30", 570)],
)
def test_a_deadline_is_a_span_or_the_next_such_time(text, minutes):
    assert deadline_seconds(text, datetime(2026, 1, 14, 22)) == minutes * 60
