"""Rules that hold the whole package together."""

import ast
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

from drb_async import UsageError

ROOT = Path(__file__).parent.parent
PACKAGE = ROOT / "drb_async"
LAYERS = (
    {"__main__"},
    {"__init__", "cli"},
    {"api"},
    {"cluster"},
    {"sweep"},
    {"results"},
    {"metrics", "generation"},
    {"benchmarks"},
    {"reports"},
    {"judges", "web"},
    {"hub"},
    {"store"},
    {"config", "user_code"},
    {"settings"},
    {"records", "keys"},
    {"errors"},
)
DEPTH = {name: depth for depth, layer in enumerate(LAYERS) for name in layer}


def imports():
    """(a file's top-level part, the file, a module that it imports)."""
    for path in PACKAGE.rglob("*.py"):
        part = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from ((part, path, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from ((part, path, f"{node.module}.{alias.name}") for alias in node.names)


def test_each_layer_imports_only_from_those_below():
    upward = [
        f"{path.relative_to(ROOT)} imports {module}"
        for part, path, module in imports()
        if module.startswith("drb_async.")
        and (other := module.split(".")[1]) != part
        and DEPTH[other] <= DEPTH[part]
    ]
    assert upward == []


def test_all_sql_is_in_the_store():
    outside = [path for path in PACKAGE.rglob("*.py") if path.parent.name != "store"]
    assert [path.name for path in outside if re.search(r"\bdb\.execute", path.read_text("utf-8"))] == []


def test_dependencies_are_exactly_what_is_imported():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [
        item for name, items in project["optional-dependencies"].items() if name != "dev" for item in items
    ]

    def plain(name):
        return re.sub(r"[._]", "-", re.match(r"[\w.-]+", name)[0].lower())

    declared = {plain(item) for item in (*project["dependencies"], *extras)}
    providers = packages_distributions() | {"uvloop": ["uvloop"], "backports": ["backports.zstd"]}
    modules = {module.partition(".")[0] for _, _, module in imports()}
    modules -= {*sys.stdlib_module_names, "compression", "drb_async"}
    used = {module: {*map(plain, providers.get(module, [module]))} & declared for module in modules}
    assert [module for module, names in used.items() if not names] == []
    assert declared - set().union(*used.values()) == {"uvloop"}  # anyio imports it for us


def test_help_imports_nothing_heavy():
    line = [sys.executable, "-X", "importtime", "-m", "drb_async", "run", "--help"]
    loaded = subprocess.run(line, capture_output=True, text=True, check=True).stderr
    assert not re.search(r"\| +(aiohttp|openai|numpy|rich|anyio)\n", loaded)


NEUTRAL = {
    "budget": 40,
    "deadline": "1h",
    "tier": "flex",
    "wait": False,
    "price": ["gpt-5.5=1/2"],
    "concurrency": 2,
    "rpm": 60_000,
    "tpm": 1e9,
    "timeout": 30,
    "host_rps": 300,
    "local_model": "elsewhere",
}


def test_neutral_settings_change_no_result_and_buy_nothing_again(study):
    study.fill().evaluate()
    study.evaluate(out="other", **NEUTRAL)
    assert study.published(study.folder / "other") == study.published()
    before = study.requests()
    study.evaluate(out="third", reuse="results", **NEUTRAL)
    assert study.requests() == before


@pytest.mark.parametrize(
    "change",
    [
        {"judge": "openai:gpt-5.5"},
        {"race_judge": "openai:gpt-5.4-mini"},
        {"effort": "high"},
        {"race_effort": "high"},
        {"evidence": "first-5000"},
        {"skip_cleaning": True},
    ],
    ids=lambda change: next(iter(change)),
)
def test_method_settings_never_mix_in_one_out(study, change):
    study.fill(agents=1, tasks=1).evaluate()
    with pytest.raises(UsageError, match="--rejudge"):
        study.evaluate(**change)
