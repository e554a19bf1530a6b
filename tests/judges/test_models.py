import ast
import subprocess
import sys
from pathlib import Path

import pytest

from drb_async.errors import UsageError
from drb_async.judges.models import default_model, maker, parse_model
from drb_async.judges.providers import PROVIDERS, provider_of
from drb_async.keys import without_keys
from drb_async.records.scores import Model
from drb_async.settings import Settings


@pytest.mark.parametrize(
    ("spec", "asked", "expected"),
    [
        ("openai:gpt-5.5", None, Model("openai", "gpt-5.5", "low")),
        (" OpenAI: o4-mini ", "high", Model("openai", "o4-mini", "high")),
        ("openai:gpt-4.1", None, Model("openai", "gpt-4.1")),
        ("openai:gpt-4.1", "none", Model("openai", "gpt-4.1")),
        ("openai:gpt-5.3-chat-latest", None, Model("openai", "gpt-5.3-chat-latest")),
        ("gemini:models/gemini-4-neon", None, Model("gemini", "gemini-4-neon", "low")),
        ("openrouter:openai/gpt-6-luna", None, Model("openrouter", "openai/gpt-6-luna", "low")),
        ("openrouter:qwen/qwen3-8b:free", None, Model("openrouter", "qwen/qwen3-8b:free")),
        ("compatible:gpt-oss:20b", None, Model("compatible", "gpt-oss:20b")),
        ("compatible:gpt-oss:20b", "high", Model("compatible", "gpt-oss:20b", "high")),
        ("local", "high", Model("local")),
    ],
)
def test_effort_goes_only_to_models_that_take_one(spec, asked, expected):
    assert parse_model(spec, asked, "small", Settings()) == expected


@pytest.mark.parametrize(
    ("spec", "effort", "way_out"),
    [
        ("gpt-5.5", None, "openai:gpt-5.5"),
        ("google:gemini-4-neon", None, "gemini:gemini-4-neon"),
        ("ollama:llama3", None, "compatible:MODEL"),
        ("openai/gpt-5.5", None, "openrouter:openai/gpt-5.5"),
        ("openrouter:gpt-5.5", None, "openrouter:openai/gpt-5.5"),
        ("openai", None, "openai:gpt-5.4-mini"),
        ("local:qwen", None, "compatible:qwen"),
        ("gemini:gemini 4?", None, "spelling"),
        ("", None, "openai:MODEL"),
        ("openai:gpt-4.1", "high", "Effort high"),
        ("gemini:gemini-4-neon", "none", "low, medium or high"),
    ],
)
def test_a_wrong_judge_is_told_the_way_out(spec, effort, way_out):
    with pytest.raises(UsageError, match=way_out):
        parse_model(spec, effort, "large", Settings())


def test_the_default_judges_follow_the_keys(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", ' "" ')
    assert default_model("large", None, Settings()) is None
    for variable, expected in [
        ("OPENROUTER_API_KEY", Model("openrouter", "openai/gpt-5.5", "medium")),
        ("GEMINI_API_KEY", Model("gemini", "gemini-3.1-pro-preview", "medium")),
        ("OPENAI_API_KEY", Model("openai", "gpt-5.5", "medium")),
    ]:
        monkeypatch.setenv(variable, "a-key")
        assert default_model("large", None, Settings()) == expected
    assert default_model("small", "high", Settings()) == Model("openai", "gpt-5.4-mini", "high")


def test_the_maker_is_the_same_whoever_serves_the_model():
    assert {maker(s) for s in ("openai:o3", "openrouter:openai/gpt-5.5", "compatible:gpt-oss:20b")} == {
        "openai"
    }
    assert {maker(s) for s in ("gemini:gemini-4-neon", "openrouter:google/x", "gemma-3")} == {"google"}
    assert {maker(s) for s in ("local", "compatible:mine", "unknown")} == {""}


def test_a_missing_key_or_address_is_named(monkeypatch):
    with pytest.raises(UsageError, match="GEMINI_API_KEY is not set"):
        provider_of(Model("gemini", "gemini-4-neon"), Settings()).require_key()
    with pytest.raises(UsageError, match="OPENAI_BASE_URL is not set"):
        provider_of(Model("compatible", "mine"), Settings()).require_key()
    for address in ("localhost:8080/v1", "http://localhost:port", "http://[::1", "http://local host"):
        monkeypatch.setenv("OPENAI_BASE_URL", address)
        with pytest.raises(UsageError, match="OPENAI_BASE_URL is not an http"):
            provider_of(Model("compatible", "mine"), Settings()).require_key()


def test_a_tier_that_does_not_exist_is_refused_before_any_call():
    provider_of(Model("local"), Settings()).require_tier("batch")
    provider_of(Model("openai", "gpt-6.1-terra"), Settings()).require_tier("flex")
    with pytest.raises(UsageError, match="standard or batch"):
        provider_of(Model("openai", "gpt-6.2-sol"), Settings()).require_tier("flex")
    with pytest.raises(UsageError, match="standard or flex"):
        provider_of(Model("openrouter", "openai/gpt-5.5"), Settings()).require_tier("batch")


def test_choosing_a_judge_imports_no_sdk():
    code = "import sys, drb_async.judges.models; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"openai", "anthropic", "google.genai", "genai_prices", "aiohttp"} & set(loaded.split())


@pytest.mark.parametrize("name", PROVIDERS)
def test_every_providers_key_is_blanked(monkeypatch, name):
    monkeypatch.setenv(PROVIDERS[name].key_variable, "a-private-value")
    assert without_keys("Bearer a-private-value") == "Bearer [key]"


def test_no_providers_name_is_tested_outside_its_folder():
    found = [
        f"{path}, line {node.lineno}"
        for path in (Path(__file__).parents[2] / "drb_async").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Compare | ast.Subscript | ast.MatchValue)
        for part in ast.walk(node)
        if isinstance(part, ast.Constant)
        and (name := str(part.value).partition(":")[0]) in PROVIDERS
        and name != path.parent.name
    ]
    assert found == []
