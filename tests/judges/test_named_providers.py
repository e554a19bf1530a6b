import pytest

from drb_async import UsageError
from tests.fakes.provider import FakeProvider

LAB = {"judge": "lab:tiny", "metrics": "fact"}


@pytest.fixture
def lab(study):
    with FakeProvider() as server:
        server.key = None
        server.entry = lambda more="": (study.folder / "drb.toml").write_text(
            f'[providers.lab]\nbase_url = "{server.url}/openai/v1/"\n{more}\n'
        )
        server.entry()
        study.fill()
        yield server


def test_own_server_checks_citations_and_gets_nothing_of_openais(study, lab, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "org-fake")
    lab.entry("extra_body = { enable_thinking = false }")
    results = study.evaluate(judge="lab:tiny", race_judge="openai:gpt-5.5")
    assert (results.complete, lab.count, study.provider.count) == (True, 24, 6)
    assert all(
        call.body["enable_thinking"] is False and "fake" not in str(call.headers) for call in lab.calls
    )
    assert results.summary.spent_usd == pytest.approx(study.provider.usd, rel=0.01)


def test_its_own_key_is_needed_sent_and_blanked(study, lab, monkeypatch):
    lab.entry('key_env = "LAB_TOKEN"')
    with pytest.raises(UsageError, match="LAB_TOKEN is not set"):
        study.evaluate(**LAB)
    monkeypatch.setenv("LAB_TOKEN", "a-private-value")
    lab.key, lab.answer = "a-private-value", lambda call: "Bearer a-private-value"
    with pytest.raises(UsageError, match=r"Bearer \[key\]"):
        study.evaluate(**LAB)


@pytest.mark.parametrize("price", ['"0.75/4.5"', '{ "gpt-5.4-mini" = "0.75/4.5", other = "9/9" }'])
def test_its_own_price_holds(study, lab, price):
    lab.entry(f"price = {price}")
    results = study.evaluate(judge="lab:gpt-5.4-mini", metrics="fact")
    assert results.summary.spent_usd == pytest.approx(lab.usd, rel=0.01)


def test_other_extra_fields_are_another_method_and_get_other_replies(study, lab):
    study.evaluate(**LAB)
    lab.entry("extra_body = { top_k = 1 }")
    with pytest.raises(UsageError, match="--rejudge"):
        study.evaluate(**LAB)
    assert (study.evaluate(rejudge=True, **LAB).complete, lab.count) == (True, 36)


@pytest.mark.parametrize(
    ("setting", "value", "form"),
    [
        ("refused_formats", {"json_schema"}, {"type": "json_object"}),
        ("refused_formats", {"json_schema", "json_object"}, None),
        ("ignores_schemas", True, {"type": "json_object"}),
    ],
)
@pytest.mark.parametrize("concurrency", [1, 64])
def test_server_that_refuses_or_ignores_schemas_gets_the_shape_in_the_prompt(
    study, lab, setting, value, form, concurrency
):
    setattr(lab, setting, value)
    assert study.evaluate(concurrency=concurrency, **LAB).complete
    assert lab.calls[-1].body.get("response_format") == form


def test_one_bad_reply_does_not_take_schemas_from_a_server_that_obeys_them(study, lab):
    lab.fault = lambda call: "garbage" if call.number == 10 else None
    assert study.evaluate(concurrency=1, **LAB).complete
    assert {call.body["response_format"]["type"] for call in lab.calls} == {"json_schema"}


def test_a_ready_made_provider_takes_another_address_from_python(study, lab):
    entry = {"base_url": f"{lab.url}/dashscope/v1", "price": "0.4/1.2"}
    assert study.evaluate(
        judge="dashscope:qwen-plus", metrics="fact", providers={"DashScope": entry}
    ).complete
    assert lab.count == 18


@pytest.mark.parametrize(
    ("text", "judge", "said"),
    [
        ('[providers.lab]\napi_key = "private"', "lab:m", "unknown field `api_key`"),
        ('[providers.lab]\nkey_env = "my-private-key"', "lab:m", "name of the variable"),
        ('[providers.lab]\nbase_url = "http://me:private@gpu/v1"', "lab:m", "password"),
        ("[providers.lab]\nextra_body = { n = 8 }", "lab:m", "cannot set n"),
        ("[providers.lab]", "lab:m", r"base_url of \[providers.lab\] is not set"),
        ('[providers.lab]\nbase_url = "gpu:8000"', "lab:m", "not an http"),
        ('[providers.lab]\nbase_url = "https://models.example/v1"', "lab:m", "no known price"),
        ('[providers.lab]\nbase_url = "http://gpu/v1"', "lbb:m", "lab:MODEL"),
        ('[providers.openai]\nbase_url = "http://gpu/v1"', "openai:gpt-5.5", "built in"),
        ('[providers]\nbase_url = "http://gpu/v1"', "lab:m", "heading of its own"),
    ],
)
def test_a_wrong_entry_is_told_its_fault_and_shows_no_secret(study, text, judge, said):
    (study.fill().folder / "drb.toml").write_text(text)
    with pytest.raises(UsageError, match=said) as refusal:
        study.evaluate(judge=judge, metrics="fact")
    assert ("private" in str(refusal.value), study.requests()) == (False, 0)


def test_a_second_judge_is_refused_and_a_shared_maker_is_said(study):
    study.fill(agents=1).agent("langchain-odr-gpt-4.1", [1, 2, 3])
    twice = study.command("run", "--judge", "openai:gpt-5.5", "--judge=gemini:gemini-4-neon")
    assert (twice.returncode, "--judge is given twice" in twice.stderr, study.requests()) == (2, True, 0)
    said = "may favour langchain-odr-gpt-4.1, which"
    assert said in study.command("plan").stdout
    study.evaluate(metrics="race")
    assert said in (study.out / "leaderboard.md").read_text("utf-8")
