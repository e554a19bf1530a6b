import os
from functools import cache, lru_cache, partial

import httpcore2
import pytest
from hypothesis import settings
from jinja2 import Environment, FileSystemBytecodeCache

from drb_async.metrics.citations.local import judge
from tests.fakes.provider import FakeProvider
from tests.fakes.study import Study
from tests.fakes.web import FakeWeb

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# Or each of the hundreds of processes that tests start would compile the package again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(autouse=True)
def no_real_service(monkeypatch):
    """No test sees the developer's keys or endpoints."""
    for name in list(os.environ):
        if name.endswith(("_API_KEY", "_BASE_URL")):
            monkeypatch.delenv(name)


@pytest.fixture
def study(tmp_path, monkeypatch):
    """The current folder is an empty study, and the keys lead to its provider."""
    with FakeProvider() as provider, FakeWeb(hosts=4) as web:
        provider.install(monkeypatch)
        monkeypatch.setenv("DRB_BENCHMARK_URL", f"{web.url}/no-benchmark")
        monkeypatch.chdir(tmp_path)
        made = Study(tmp_path, provider, web)
        yield made
        for process in made.started:
            process.kill()
            process.communicate()


@pytest.fixture(autouse=True)
def no_wait_for_busy_sites(monkeypatch):
    monkeypatch.setattr("drb_async.sweep.session.RETRY_SECONDS", 0)


@pytest.fixture(autouse=True, scope="session")
def costly_things_made_once(tmp_path_factory):
    """A run makes each of these once, and the tests would make them for every run."""
    templates = FileSystemBytecodeCache(tmp_path_factory.mktemp("templates"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("jinja2.Environment", partial(Environment, bytecode_cache=templates))
        patch.setattr(httpcore2, "default_ssl_context", cache(httpcore2.default_ssl_context))
        patch.setattr(judge, "Reader", lru_cache(1)(judge.Reader))
        yield
